"""A user's own recordings: a folder for each person, with a file or a folder for each visit."""

import re
from dataclasses import replace
from pathlib import Path

from pulsegate_models.datasets.record import Reader, Record
from pulsegate_models.errors import BadInput

_NOT_RECORDINGS = (".md", ".pdf", ".png", ".jpg", ".json", ".ini", ".db")


def own_records(folder: Path, reader: Reader) -> list[Record]:
    """In the order of their names, with numbers by value. A lone visit is split in two."""
    records = []
    for person in filter(Path.is_dir, _listing(folder)):
        own = [
            Record(person.name, visit.name, path, reader)
            for visit in _listing(person)
            for path in (_listing(visit) if visit.is_dir() else [visit])
            if path.is_file()
        ]
        records += own if len({record.visit for record in own}) != 1 else _as_two_visits(own)
    if len({record.person for record in records}) < 2:
        raise BadInput(f"{folder} needs a folder of recordings for each of two or more people")
    return records


def _as_two_visits(records: list[Record]) -> list[Record]:
    if len(records) == 1:
        middle_s = records[0].load().seconds / 2
        records = [records[0].between(0, middle_s), records[0].between(middle_s)]
    return [
        replace(record, visit="earlier" if 2 * i < len(records) else "later")
        for i, record in enumerate(records)
    ]


def _listing(folder: Path) -> list[Path]:
    """A WFDB record is listed once, by its header."""
    paths = [
        path
        for path in folder.iterdir()
        if not path.name.startswith((".", "__")) and path.suffix.lower() not in _NOT_RECORDINGS
        if path.suffix == ".hea" or not path.with_suffix(".hea").exists()
    ]
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))
