"""Every data set that training or a protocol uses, with its terms and its source."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from pulsegate_models.errors import BadInput


@dataclass(frozen=True)
class DataSet:
    name: str
    holds: str
    credit: str
    terms: str
    physionet: str = ""  # project and version, if PhysioNet hosts it
    wanted: str = ".*"  # the files of that project that are read
    elsewhere: str = ""  # otherwise, how to get it

    @property
    def how_to_get(self) -> str:
        return self.elsewhere or f"run `pulsegate data get {self.name}`"


CATALOG = {
    entry.name: entry
    for entry in (
        DataSet(
            "ecg-id",
            "lead I of 90 volunteers, some on several days",
            "Lugovaya 2005, PhysioNet",
            "ODC-By 1.0",
            physionet="ecgiddb/1.0.0",
            wanted=r"Person_\d+/.*",
        ),
        DataSet(
            "heartprint",
            "finger ECG of 199 volunteers, weeks and years apart",
            "Islam et al., Data 7(10):141, 2022",
            "public; licence not confirmed",
            elsewhere="download it from https://doi.org/10.6084/m9.figshare.20105354, "
            "and put its Session-* folders there",
        ),
        DataSet(
            "cinc2017",
            "8,528 hand-held ECG records",
            "Clifford et al. 2017, PhysioNet",
            "ODC-By; not confirmed",
            physionet="challenge-2017/1.0.0",
            wanted=r"training2017\.zip",
        ),
        DataSet(
            "chapman",
            "clinical ECG, 10 s a patient",
            "Zheng et al. 2020, PhysioNet",
            "CC BY 4.0",
            physionet="ecg-arrhythmia/1.0.0",
            wanted=r"WFDBRecords/.*",
        ),
        DataSet(
            "ptb-xl",
            "clinical ECG, 10 s a record, some patients on several days",
            "Wagner et al., Scientific Data 2020, PhysioNet",
            "CC BY 4.0",
            physionet="ptb-xl/1.0.3",
            wanted=r"records100/.*|ptbxl_database\.csv",
        ),
        DataSet(
            "ludb",
            "clinical ECG of 200 patients, with cardiologists' wave marks",
            "Kalyakulina et al. 2020, PhysioNet",
            "ODC-By 1.0",
            physionet="ludb/1.0.1",
            wanted=r"data/\d+\.(hea|dat|i)",
        ),
        DataSet(
            "mitdb",
            "ambulatory ECG with arrhythmias, and reference beats",
            "Moody and Mark 2001, PhysioNet",
            "ODC-By; not confirmed",
            physionet="mitdb/1.0.0",
            wanted=r"\d+\.(hea|dat|atr)",
        ),
        DataSet(
            "nstdb",
            "baseline, electrode and muscle noise",
            "Moody et al. 1984, PhysioNet",
            "ODC-By; not confirmed",
            physionet="nstdb/1.0.0",
            wanted=r"(bw|em|ma)\.(hea|dat)",
        ),
        DataSet(
            "bidmc",
            "lead II and finger PPG of 46 patients in intensive care",
            "Pimentel et al. 2017, PhysioNet",
            "PhysioNet's terms",
            physionet="bidmc/1.0.0",
            wanted=r"bidmc_csv/.*_Signals\.csv",
        ),
        DataSet(
            "nr2-ppg",
            "finger PPG of 30 volunteers, seated and standing",
            "Nakayama et al. 2019",
            "none stated",
            elsewhere="get the UFPR NR2 data set from its authors, "
            "and put its two UFPR NR2 folders there",
        ),
        DataSet(
            "aist-ppg",
            "wrist PPG of 11 volunteers, on four days each",
            "AIST One Month Wrist PPG",
            "MIT",
            elsewhere="get the One Month Wrist PPG Dataset from AIST, "
            "and put its folders A1 to C4 there",
        ),
        DataSet(
            "ppg-bp",
            "finger PPG of 219 patients, 6 s each",
            "Liang et al. 2018",
            "not confirmed",
            elsewhere="get the PPG-BP Database from figshare, and put its Data File folder there",
        ),
        DataSet(
            "usc-bp-ppg",
            "PPG of 56 volunteers, two minutes each",
            "Vasquez Salazar et al. 2024",
            "none stated",
            elsewhere="get sanvsquezsz/PPG-based-BP-assessment from GitHub, "
            "and put its PPG_csv folder there",
        ),
        DataSet(
            "padua",
            "chest-strap ECG and finger PPG of 4 volunteers, on several days",
            "De Paoli and Mistrali 2022",
            "none stated",
            elsewhere="get luciadepaoli/subject-identification-ecg-ppg-signal from GitHub, write "
            "each record's samples under a header as PERSON/YYYYMMDD_HHMMSS_ACTIVITY_ecg.csv and "
            "_ppg.csv, and list them in index.csv as record, ecg_measured_hz and ppg_measured_hz",
        ),
        DataSet(
            "mths",
            "PPG of 62 volunteers, from a phone's camera",
            "Samavati et al. 2022",
            "CC BY-NC-ND; no shipped model is trained on it",
            elsewhere="get the MTHS data set from its authors, and put its Data folder there",
        ),
        DataSet(
            "blink-eog",
            "vertical EOG of 38 volunteers, with paced and random blinks",
            "Kaushik et al., kaushik2613/Blink-Authentication on GitHub",
            "none stated",
            elsewhere="get kaushik2613/Blink-Authentication from GitHub, "
            "and put each person's two files there as NAME/paced.csv and NAME/random.csv",
        ),
        DataSet(
            "blink-eeg",
            "eight channels of EEG of 4 volunteers, with voluntary blinks",
            "belpablo/EEG-of-blinking on GitHub",
            "none stated",
            elsewhere="get belpablo/EEG-of-blinking from GitHub, "
            "and put each person's EDF files in a folder of their own there",
        ),
    )
}


def data_root() -> Path:
    return Path(os.environ.get("PULSEGATE_DATA") or user_data_path("pulsegate") / "data")


def folder(root: Path, name: str) -> Path:
    """Where a data set is. Says how to get it if it is not there."""
    path = root / name
    if not path.is_dir():
        raise BadInput(f"the data set {name} is not at {path}: {CATALOG[name].how_to_get}")
    return path
