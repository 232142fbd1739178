"""A user's own recordings: a folder for each person, with a file or a folder for each visit."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pulsegate_models.datasets.record import Reader, Record, by_person, by_visit
from pulsegate_models.errors import BadInput

_NOT_RECORDINGS = (".md", ".pdf", ".png", ".jpg", ".json", ".ini", ".db", ".html")
_DEEPEST = 4

MayEnter = Callable[[Path], bool]


def _anywhere(folder: Path) -> bool:
    return True


def own_records(folder: Path, reader: Reader) -> list[Record]:
    """To measure on: of two or more people, each with two visits. A lone visit is split in two."""
    people = by_person(listed_records(folder, reader))
    if len(people) < 2:
        raise BadInput(f"{folder} needs a folder of recordings for each of two or more people")
    return [
        record
        for own in people.values()
        for record in (own if len(by_visit(own)) > 1 else _as_two_visits(own))
    ]


def listed_records(folder: Path, reader: Reader, may_enter: MayEnter = _anywhere) -> list[Record]:
    """In the order of their names, with numbers by value."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is no folder")
    records = [
        Record(person.name, visit.name, path, reader)
        for person in filter(Path.is_dir, _listing(folder))
        for visit in _entered(person, may_enter)
        for path in recordings_in(visit, may_enter)
    ]
    if not records:
        raise BadInput(f"{folder} needs a folder of recordings for each person")
    return records


def recordings_in(path: Path, may_enter: MayEnter, depth: int = 0) -> list[Path]:
    """The file itself, or all under a folder."""
    entries = _entered(path, may_enter) if depth < _DEEPEST else [path]
    if entries == [path]:
        return entries
    return [one for entry in entries for one in recordings_in(entry, may_enter, depth + 1)]


def _entered(path: Path, may_enter: MayEnter) -> list[Path]:
    """What cannot be entered stands for itself, and is left to the reader to read or refuse."""
    try:
        return _listing(path) if may_enter(path) else [path]
    except OSError:
        return [path]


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
