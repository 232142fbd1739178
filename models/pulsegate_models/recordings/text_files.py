"""Text tables: an optional preamble and header, then one row of numbers a sample."""

import csv
import math
import re
from collections import Counter
from pathlib import Path

import charset_normalizer
import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.channels import Channels, signal_named
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.timing import is_time_column, rate_of, stated_rate

_LARGEST_BYTES = 2**30
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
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
    first, width = _find_data(rows)
    names, first = _find_header(rows, first, width)

    numeric = [i for i in _numeric_columns(rows[first:]) if i < len(names)]
    table = {i: _column(rows[first:], i, names[i]) for i in numeric}
    clocks = [i for i in table if is_time_column(names[i])]
    rate_hz = None
    if need_rate:
        rate_hz = stated_rate(lines[: rows[first][0] - 1])
        if rate_hz is None and clocks:
            rate_hz = rate_of(names[clocks[0]], table[clocks[0]])
    signals = [i for i in table if i not in clocks]
    if not signals:
        raise BadInput("it has times, but no column of samples")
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
        if "," not in header or any(re.match(r"\W*-0,|\W*\d+,0\d+\W*$", line) for line in sample):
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


def _find_data(rows: list[_Row]) -> tuple[int, int]:
    """The first row with numbers where the last rows have theirs, and the fields that they span."""
    shapes = Counter(_shape(fields) for _, fields in rows[-200:])
    usual = shapes.most_common(1)[0][0] if shapes else ()
    if not usual:
        raise BadInput("there are no rows of numbers in it")
    first = next(i for i, (_, fields) in enumerate(rows) if set(usual) <= set(_shape(fields)))
    return first, usual[-1] + 1


def _find_header(rows: list[_Row], first: int, width: int) -> tuple[list[str], int]:
    """The columns' names, and the row at which the data start.

    Between the names and the first whole row there may be a row of units, and rows with gaps.
    """
    start = first
    while start and _has_gaps(rows[start - 1][1], width):
        start -= 1
    above = [fields for _, fields in rows[max(start - 2, 0) : start]]
    candidates = [fields for fields in above if len(fields) >= width and not _shape(fields)]
    known = [fields for fields in candidates if any(map(signal_named, fields))]
    header = (known or candidates or [[]])[-1]
    fields_in_data = max(len(fields) for _, fields in rows[first : first + 100])
    names = [name.strip(" '") for name in header] + [""] * (fields_in_data - len(header))
    return names, start


def _has_gaps(fields: list[str], width: int) -> bool:
    """Whether this is a row of data, rather than a `key, value` line of the preamble."""
    filled = [field for field in fields if field.strip().lower() not in _MISSING]
    numbers = len(_shape(fields))
    has_label = width > 2 and numbers == len(filled) - 1 > 0
    return len(fields) >= width and (numbers >= len(filled) or has_label)


def _numeric_columns(rows: list[_Row]) -> list[int]:
    return sorted({i for _, fields in rows[:: len(rows) // 200 + 1] for i in _shape(fields)})


def _column(rows: list[_Row], index: int, name: str) -> Samples:
    values = np.empty(len(rows))
    for position, (line_number, fields) in enumerate(rows):
        field = fields[index].strip() if index < len(fields) else ""
        value = math.nan if field.lower() in _MISSING else _number(field)
        if value is None:
            raise BadInput(f"line {line_number}: {field!r} in column {name or index} is no number")
        values[position] = value
    return values
