"""Lists the PPG data sets' records, in their publishers' layouts."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from pulsegate_models.datasets.catalog import folder
from pulsegate_models.datasets.record import Record
from pulsegate_models.recordings import Recording, read

_BIDMC_RATE_HZ = 125
_BIDMC_REPEATS = (7, 8, 9, 21, 22, 23, 39)  # further records of patients 06, 20 and 38
_NR2_RENUMBERED = dict(zip(range(20, 27), (21, 22, 23, 24, 25, 26, 28), strict=True))
_NR2_SAMPLE = re.compile(r"\[(\d{4}-\d\d-\d\d [\d:]{8}\.\d+)\] (\d+)")
_AIST_RATE_HZ = 31.25
_AIST_ROW_SAMPLES = 250  # then three labels
_AIST_MOST_SEPARATE_ROWS = 80  # a session lasts six minutes
AIST_ROW_S = _AIST_ROW_SAMPLES / _AIST_RATE_HZ
_PPG_BP_RATE_HZ = 1000
_MTHS_RATE_HZ = 30
_USC_RATE_HZ = 100


def bidmc(root: Path) -> list[Record]:
    """One record of ECG and PPG for each patient, who is named by its number."""
    paths = sorted(folder(root, "bidmc").rglob("bidmc_*_Signals.csv"))
    records = [Record(path.name.split("_")[1], "1", path, _read_bidmc) for path in paths]
    return [record for record in records if int(record.person) not in _BIDMC_REPEATS]


def nr2(root: Path) -> list[Record]:
    """A visit is "seated" or "standing", then "register" or "template". Numbers are as seated."""
    records = []
    for path in sorted(folder(root, "nr2-ppg").glob("*#[12]/*/subject_*.cap")):
        number = int(path.stem.removeprefix("subject_"))
        seated = path.parts[-3].endswith("1")
        person = number if seated else _NR2_RENUMBERED.get(number, number)
        visit = f"{'seated' if seated else 'standing'} {path.parent.name.lower()}"
        records.append(Record(str(person), visit, path, _read_nr2))
    return records


def nr2_seated(root: Path) -> list[Record]:
    return [record for record in nr2(root) if record.visit.startswith("seated")]


def aist(root: Path) -> list[Record]:
    """A visit is a date. Each record is rows of AIST_ROW_S that were filtered one by one."""
    return [
        Record(path.parts[-5], path.parent.name[:10], path, _read_aist)
        for path in sorted(folder(root, "aist-ppg").glob("*/week*/session*/*/processed.csv"))
    ]


def ppg_bp(root: Path) -> list[Record]:
    """Three records of 2.1 s a person."""
    paths = sorted(folder(root, "ppg-bp").rglob("0_subject/*_?.txt"))
    return [Record(path.stem[:-2], path.stem[-1], path, _read_ppg_bp) for path in paths]


def usc_bp(root: Path) -> list[Record]:
    """One record a person."""
    paths = sorted(folder(root, "usc-bp-ppg").rglob("PPG_subj_*.csv"))
    return [Record(path.stem.removeprefix("PPG_subj_"), "1", path, _read_usc) for path in paths]


def mths(root: Path) -> list[Record]:
    """One record a person."""
    paths = {int(path.stem[7:]): path for path in folder(root, "mths").rglob("signal_*.npy")}
    reader = partial(read, rate_hz=_MTHS_RATE_HZ, signal="ppg")
    return [Record(str(number), "1", paths[number], reader) for number in sorted(paths)]


def _read_bidmc(path: Path) -> Recording:
    table = path.read_text(encoding="utf-8").splitlines()
    names = [name.strip() for name in table[0].split(",")]
    columns = (names.index("II"), names.index("PLETH"))
    ecg, ppg = np.loadtxt(table[1:], delimiter=",", usecols=columns, unpack=True)
    return Recording(_BIDMC_RATE_HZ, ecg=ecg, ppg=ppg)


def _read_nr2(path: Path) -> Recording:
    """The stamps are those of arrival, in bursts, so only their span gives the rate."""
    stamps, samples = zip(*_NR2_SAMPLE.findall(path.read_text(encoding="latin-1")), strict=True)
    seconds = (np.datetime64(stamps[-1]) - np.datetime64(stamps[0])) / np.timedelta64(1, "s")
    return Recording((len(samples) - 1) / seconds, ppg=samples)


def _read_aist(path: Path) -> Recording:
    rows = np.loadtxt(path, delimiter=",", usecols=range(_AIST_ROW_SAMPLES), ndmin=2)
    # As published, a row starts every 2 s. A copy with fewer rows is already free of overlap.
    step = 4 if len(rows) > _AIST_MOST_SEPARATE_ROWS else 1
    return Recording(_AIST_RATE_HZ, ppg=rows[::step].ravel())


def _read_usc(path: Path) -> Recording:
    return Recording(_USC_RATE_HZ, ppg=np.loadtxt(path, usecols=0))


def _read_ppg_bp(path: Path) -> Recording:
    return Recording(_PPG_BP_RATE_HZ, ppg=np.loadtxt(path))
