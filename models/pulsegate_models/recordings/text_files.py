"""Text tables: an optional preamble and header, then one row of numbers a sample."""

import csv
import math
import re
from collections import Counter
from pathlib import Path

import charset_normalizer
import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.channels import Channels
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.timing import is_time_column, rate_of, stated_rate

_LARGEST_BYTES = 2**30
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_DECIMAL_COMMA = re.compile(r'[ "]*-?\d+(,\d+)?[ "]*')
_Row = tuple[int, list[str]]  # with its line number


def read_text(path: Path, need_rate: bool) -> Channels:
    if path.stat().st_size > _LARGEST_BYTES:
        raise BadInput("a text file may hold at most 1 GiB")
    text = charset_normalizer.from_bytes(path.read_bytes()).best()
    if text is None:
        raise BadInput("this is neither a text table nor a WFDB record with its .hea file")
    lines = str(text).splitlines()
    rows = _split(lines)
    first = _first_data_row(rows)
    width = max(_width(fields) for _, fields in rows[first : first + 100])
    names = _names(rows[first - 1][1] if first else [], width)

    table = {i: _column(rows[first:], i, names[i]) for i in _numeric_columns(rows[first:], width)}
    clocks = [i for i in table if is_time_column(names[i])]
    rate_hz = None
    if need_rate:
        rate_hz = stated_rate(lines[: rows[first][0] - 1])
        if rate_hz is None and clocks:
            rate_hz = rate_of(names[clocks[0]], table[clocks[0]])
    signals = [i for i in table if i not in clocks]
    return Channels([names[i] for i in signals], [table[i] for i in signals], rate_hz)


def _split(lines: list[str]) -> list[_Row]:
    """The rows that hold anything."""
    content = [
        (number, line)
        for number, line in enumerate(lines, start=1)
        if line.strip(' \t,;|"') and not line.lstrip().startswith(("#", "%", "//"))
    ]
    separator = _separator([line for _, line in content])
    try:
        return [
            (number, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            if '"' in line
            else (number, line.split(None if separator == " " else separator))
            for number, line in content
        ]
    except csv.Error as error:
        raise BadInput(f"this is not a table: {error}") from error


def _separator(lines: list[str]) -> str:
    """The one that most lines have."""
    sample = lines[-200:]
    common = (mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample))
    separator = next(common, " ")
    if separator == "," and _DECIMAL_COMMA.fullmatch(sample[-1]):
        # "12,5" is one number if it stands under one name, or if some row has no other reading.
        header = next((line for line in reversed(lines) if not _DECIMAL_COMMA.fullmatch(line)), ",")
        if "," not in header or any(re.match(r'\W*-0,|\W*\d+,0\d+\W*$', line) for line in sample):
            return "\t"
    return separator


def _number(field: str) -> float | None:
    """A comma that was not a separator is a decimal mark."""
    try:
        return float(field.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def _shape(fields: list[str]) -> tuple[int, ...]:
    return tuple(i for i, field in enumerate(fields) if _number(field) is not None)


def _first_data_row(rows: list[_Row]) -> int:
    """Where numbers first stand in the columns that hold them at the end of the file."""
    shapes = Counter(_shape(fields) for _, fields in rows[-200:])
    usual = set(shapes.most_common(1)[0][0]) if shapes else set()
    for index, (_, fields) in enumerate(rows):
        filled = {i for i in usual if i < len(fields) and fields[i].strip().lower() not in _MISSING}
        if filled and filled <= set(_shape(fields)):
            return index
    raise BadInput("there are no rows of numbers in it")


def _width(fields: list[str]) -> int:
    return max(i + 1 for i, field in enumerate(fields) if field.strip() or i == 0)


def _names(header: list[str], width: int) -> list[str]:
    """A line above the data names its columns only if it has enough fields."""
    return [name.strip(" '") for name in header] if len(header) >= width else [""] * width


def _numeric_columns(rows: list[_Row], width: int) -> list[int]:
    numbers = Counter(i for _, fields in rows[:: len(rows) // 200 + 1] for i in _shape(fields))
    return [i for i in range(width) if numbers[i]]


def _column(rows: list[_Row], index: int, name: str) -> Samples:
    values = np.empty(len(rows))
    for position, (line_number, fields) in enumerate(rows):
        field = fields[index].strip() if index < len(fields) else ""
        value = math.nan if field.lower() in _MISSING else _number(field)
        if value is None:
            raise BadInput(f"line {line_number}: {field!r} in column {name or index} is no number")
        values[position] = value
    return values
