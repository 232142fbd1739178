"""Lists the ECG data sets' records, in their publishers' layouts."""

import csv
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from pulsegate_models.datasets.catalog import folder
from pulsegate_models.datasets.record import Reader, Record
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, read

_HEARTPRINT_RATE_HZ = 250
_HEARTPRINT_SAMPLES = 3747  # the rest of each file is not signal
_HEARTPRINT_DUPLICATED = (119, 140)  # their sessions 1 and 2 are the same files


def ecg_id(root: Path) -> list[Record]:
    """Each person's records in the publisher's order. A visit is a date, as YYYY-MM-DD."""
    headers = folder(root, "ecg-id").glob("Person_*/rec_*.hea")
    ordered = sorted(headers, key=lambda path: (path.parent.name, int(path.stem[4:])))
    unfiltered = partial(read, column=0)
    return [Record(path.parent.name, _ecg_id_date(path), path, unfiltered) for path in ordered]


def heartprint(root: Path) -> list[Record]:
    """A visit is a session: 1, 2, 3R or 3L. The last two share some records."""
    return [
        Record(path.parent.name, path.parts[-3].removeprefix("Session-"), path, _read_heartprint)
        for path in sorted(folder(root, "heartprint").glob("Session-*/*/*.txt"))
        if int(path.parent.name) not in _HEARTPRINT_DUPLICATED
    ]


def cinc2017(root: Path) -> list[Record]:
    """Each record stands as its own person, although some people made several."""
    return _one_record_each(folder(root, "cinc2017").rglob("A*.hea"), read)


def cinc2017_labels(root: Path) -> dict[str, str]:
    """By record: N is normal, A atrial fibrillation, O another rhythm, and ~ noise."""
    listing = min(folder(root, "cinc2017").rglob("REFERENCE.csv")).read_text(encoding="utf-8")
    return dict(re.findall(r"^(A\d+),(\S)", listing, re.MULTILINE))


def chapman(root: Path) -> list[Record]:
    return _one_record_each(folder(root, "chapman").rglob("JS*.hea"), _read_lead_i)


def ludb(root: Path) -> list[Record]:
    return _one_record_each(folder(root, "ludb").glob("data/*.hea"), _read_lead_i)


def ptb_xl(root: Path, lead: str = "I") -> list[Record]:
    """The records at 100 Hz, in the order in which they were made. A visit is a date."""
    base = folder(root, "ptb-xl")
    with (base / "ptbxl_database.csv").open(encoding="utf-8") as index:
        rows = sorted(csv.DictReader(index), key=lambda row: row["recording_date"])
    reader = partial(read, column=lead)
    return [
        Record(row["patient_id"].removesuffix(".0"), row["recording_date"][:10], header, reader)
        for row in rows
        if (header := base / f"{row['filename_lr']}.hea").exists()
    ]


def mitdb(root: Path) -> list[Record]:
    return _one_record_each(folder(root, "mitdb").glob("*.hea"), partial(read, column=0))


def _one_record_each(paths: Iterable[Path], reader: Reader) -> list[Record]:
    return [Record(path.stem, "1", path, reader) for path in sorted(paths)]


def _ecg_id_date(header: Path) -> str:
    date = re.search(r"ECG date: (\d\d)\.(\d\d)\.(\d{4})", header.read_text(encoding="utf-8"))
    if date is None:
        raise BadInput(f"{header} has no ECG date, so it is not a record of ecg-id")
    return "-".join(reversed(date.groups()))


def _read_heartprint(path: Path) -> Recording:
    return Recording(_HEARTPRINT_RATE_HZ, ecg=np.loadtxt(path, max_rows=_HEARTPRINT_SAMPLES))


def _read_lead_i(path: Path) -> Recording:
    return read(path, column="I")
