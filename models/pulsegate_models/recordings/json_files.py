"""JSON and JSON Lines: lists of samples, of rows, of records, or of packets of samples."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.arrays import RATE_NAME, table_of
from pulsegate_models.recordings.dates import Stamps, is_stamp
from pulsegate_models.recordings.names import signal_named
from pulsegate_models.recordings.packets import FEWEST_SAMPLES, is_wrapped
from pulsegate_models.recordings.recording import MOST_CHANNELS
from pulsegate_models.recordings.table import Table, check_size, readable
from pulsegate_models.recordings.text.remarks import says_lost

_LARGEST_BYTES = 2**28
_HEAD = 2**12  # bytes
_OPENING = re.compile(rb'[\s\[]*\{\s*"(?:[^}]|\}[^\r\n])*?"\s*:\s*\[\s*[-\d{[]')
_TEXT_BELOW = re.compile(rb"\}\r?\n\s*[\w\"'#+-]")  # as when the JSON only heads a table
_DEEPEST = 32
_DATED = " (s)"  # after the name of a column of dates, which then holds seconds

_Lists = dict[str, list[Any]]  # by dotted name


def holds_json(path: Path) -> bool:
    """Whether it opens with an object that has a list. Lines without one are read as text."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return bool(_OPENING.match(head)) and not _TEXT_BELOW.search(head)


def open_json(path: Path) -> Table:
    if path.stat().st_size > _LARGEST_BYTES:
        raise BadInput(
            f"a JSON file may hold at most {_LARGEST_BYTES // 2**20} MiB; save it as CSV"
        )
    with readable("JSON file"):
        lists = _flattened(_loaded(path.read_bytes()), "", _DEEPEST)
        arrays = dict(_array(name, values) for name, values in lists.items())
    # Another sensor's list may be longer, and only the longest make up the table.
    rows = max((one.size for name, one in arrays.items() if _names_signal(name)), default=0)
    table = table_of({name: one for name, one in arrays.items() if not 1 < rows < one.size})
    dates = frozenset(i for i, name in enumerate(table.names) if name.endswith(_DATED))
    return replace(table, dates=dates)


def _loaded(content: bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        *lines, last = filter(str.strip, error.doc.split("\n"))
    values = [json.loads(line) for line in lines or [last]]
    with suppress(ValueError):  # it was cut off
        values.append(json.loads(last))
    return values


def _flattened(value: Any, name: str, depth: int) -> _Lists:
    if depth < 0:
        raise BadInput(f"it is nested more than {_DEEPEST} deep")
    if isinstance(value, dict) and len(value) > MOST_CHANNELS:
        value = list(value.values())  # its keys number the rows, as pandas and Firebase write them
    if isinstance(value, dict):
        lists: _Lists = {}
        for key, one in value.items():
            is_nested = isinstance(one, dict | list)
            own = f"{name}.{key}"
            lists |= _flattened(one, own, depth - 1) if is_nested else {own: [one]}
        return lists
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return _joined([_flattened(one, name, depth - 1) for one in value])
    return {name: value if isinstance(value, list) else [value]}


def _joined(records: list[_Lists]) -> _Lists:
    """Records one after another. A packet's single values, such as its time, go in its first row.

    Where sensors take turns, each has packets of its own kind. The one that names a signal is read.
    """
    kinds = defaultdict(list)
    for record in records:
        kinds[tuple(name for name, values in record.items() if len(values) > 1)].append(record)
    kind = max(kinds, key=lambda kind: (any(map(_names_signal, kind)), len(kinds[kind]), kind))
    chosen = kinds[kind] if kind else records
    names = list(dict.fromkeys(name for record in chosen for name in record))
    if any(map(_names_signal, names)) and not any(map(_names_signal, kind)):
        # A short list beside a sample, such as three axes, is no packet.
        short = {name for name in kind if len(chosen[0][name]) < FEWEST_SAMPLES}
        names = [name for name in names if name not in short]
    lengths = [max((len(record.get(name, ())) for name in names), default=0) for record in chosen]
    check_size(sum(lengths), len(names))
    lists: _Lists = {name: [] for name in names}
    for name, values in lists.items():
        for record, length in zip(chosen, lengths, strict=True):
            own = record.get(name, [])
            values += own + [None] * (length - len(own))
    return lists


def _array(name: str, values: list[Any]) -> tuple[str, NDArray[Any]]:
    first = next((value for value in values if value is not None), None)
    if isinstance(first, str) and is_stamp(first) and len(values) > 1:
        return name + _DATED, Stamps().seconds([value or "" for value in values])
    try:
        numbers = _numbers(values)
    except (ValueError, TypeError) as error:
        if _names_signal(name) and isinstance(first, int | float | list):
            raise BadInput(f"{name.strip('.')} is not all numbers: {error}") from error
        return name, np.array(type(first).__name__)
    if RATE_NAME.search(name):  # which every packet may repeat
        return name, np.unique(numbers[np.isfinite(numbers)])
    is_packets = numbers.ndim == 2 and numbers.size and is_wrapped(numbers, numbers[:, -1])
    return name, numbers.ravel() if is_packets else numbers


def _numbers(values: list[Any]) -> NDArray[Any]:
    """A sketch's word for lost contact may have been passed on in a sample's place."""
    try:
        return np.array(values, float)
    except ValueError:
        is_lost = cache(lambda word: not word or says_lost(word))
        return np.array(
            [None if isinstance(one, str) and is_lost(one) else one for one in values], float
        )


def _names_signal(name: str) -> bool:
    return any(map(signal_named, name.split(".")[-2:]))
