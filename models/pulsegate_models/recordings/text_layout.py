"""How a text table is laid out, judging by its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.dates import is_stamp
from pulsegate_models.recordings.names import is_time_name, signal_named
from pulsegate_models.recordings.table import check_size
from pulsegate_models.recordings.text_fields import (
    COMMENT_MARKS,
    LABEL,
    Style,
    has_content,
    is_missing,
    style_of,
)

_JUDGED_ROWS = 100
_LONGEST_PREAMBLE = 1500  # lines, with the rows that are judged
_DECIMAL_COMMA = re.compile(r'[ "]*[-+−]?\d+(,\d+)?([eE][-+]?\d+)?[ "]*')  # noqa: RUF001
_STATED_RATE = re.compile(
    r"(?:sampl(?:e|ing)[ _-]?(?:rate|freq\w*)|\b(?:fs|srate|rate(?=\W+[\d.,]+\s*k?hz)))"
    r"(?P<before>(?:[\W_]+k?hz)?\W+)(?P<rate>\d{1,3}(?:[., ]000)\b|\d+(?:[.,]\d+)?)\s*(?P<after>k?)"
)
_Row = tuple[int, list[str]]  # with its index among the lines


@dataclass(frozen=True)
class Layout:
    style: Style
    first_line: int  # of the data, from 0
    header: list[str]
    names: dict[int, str]  # by field, of those that hold numbers or dates
    dates: frozenset[int]  # of those fields
    rate_hz: float | None


def find_layout(lines: list[str]) -> Layout:
    judged = enumerate(lines[:_LONGEST_PREAMBLE])
    content = [(index, line) for index, line in judged if has_content(line)]
    plain = Style(_separator([line for _, line in content]))
    try:
        rows = [(index, plain.split(line)) for index, line in _both_ends(content)]
    except csv.Error as error:
        raise BadInput(f"this is not a table: {error}") from error
    style = style_of(plain.separator, [fields for _, fields in rows[-_JUDGED_ROWS:]])
    shapes = [_shape(fields, style) for _, fields in rows]
    usual = Counter(shapes[-_JUDGED_ROWS:]).most_common(1)[0][0] if shapes else ()
    first = next((i for i, shape in enumerate(shapes) if set(usual) <= set(shape)), 0)
    if all(is_stamp(rows[first][1][field]) for field in usual):
        raise BadInput("there are no rows of numbers in it")
    check_size(0, len(usual))
    while first and _has_gaps(rows[first - 1][1], usual[-1] + 1, style):
        first -= 1
    if first > 1 and shapes[first - 1] and _is_surely_header(rows[first - 2][1]):
        first -= 1  # a first row with a fault in it is no preamble
    above = [line.lstrip(COMMENT_MARKS + " ") for line in lines[: rows[first][0]]]
    header = _header([line for line in above if has_content(line)], rows[first][1], usual, style)
    seen = Counter(field for shape in shapes[first:] for field in shape)
    names = {
        field: header[field] if field < len(header) else ""
        for field in sorted(seen)
        if seen[field] > len(shapes[first:]) / 50
    }
    stamped = Counter(
        field for _, fields in rows[first:][-20:] for field in names if is_stamp(_at(fields, field))
    )
    return Layout(style, rows[first][0], header, names, frozenset(stamped), _stated_rate(above))


def _both_ends(content: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A preamble is among the first lines, and the last are surely data."""
    return content[: 2 * _JUDGED_ROWS] + content[2 * _JUDGED_ROWS :][-_JUDGED_ROWS:]


def _separator(lines: list[str]) -> str:
    """The one that most lines have."""
    sample = [re.sub(r'"[^"]*"', "0", line) for line in lines[-_JUDGED_ROWS:]]

    def most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in sample) > len(sample)

    separator = next((mark for mark in "\t;|," if most(re.escape(mark))), " ")
    if separator == "," and most(r"^\s*-?\d+(,\d+)?(\s+-?\d+(,\d+)?)+\s*$"):
        return " "  # with decimal commas
    if separator == "," and most(f"^{_DECIMAL_COMMA.pattern}$"):
        # "12,5" is one number if it stands under one name, or if some row has no other reading.
        names = (
            line for line in reversed(lines[:-10] or lines) if not _DECIMAL_COMMA.fullmatch(line)
        )
        has_no_other = any(re.match(r"\W*-0,|\W*\d+,0\d+\W*$", line) for line in sample)
        if has_no_other or "," not in next(names, ","):
            return "\t"
    return separator


def _shape(fields: list[str], style: Style) -> tuple[int, ...]:
    """Which of them hold a number or a time."""
    return tuple(
        i for i, field in enumerate(fields) if style.number(field) is not None or is_stamp(field)
    )


def _has_gaps(fields: list[str], width: int, style: Style) -> bool:
    """Whether this is a row of data, rather than a `key, value` line of the preamble."""
    filled = [field for field in fields if not is_missing(field)]
    numbers = len(_shape(fields, style))
    has_label = width > 2 and numbers == len(filled) - 1 > 0 and len(filled) > 2
    return len(fields) >= width and (numbers >= len(filled) > 0 or has_label)


def _is_surely_header(fields: list[str]) -> bool:
    return (
        len(fields) > 1 and is_time_name(fields[0].strip()) and any(map(signal_named, fields[1:]))
    )


def _header(above: list[str], row: list[str], usual: tuple[int, ...], style: Style) -> list[str]:
    """The columns' names. It may be a comment, and a row of units may come after it."""
    if style.is_labelled:
        return [label[1] if (label := LABEL.match(field)) else "" for field in row]
    # With spaces between fields, a date and its time are two, under one name.
    split_date = style.separator == " " and bool(re.search(r"\d[-/.]\d+[-/.]\d", row[0]))
    rows = []
    for line in above[-2:]:
        fields = style.split(re.sub(r"\s+(?=[(\[])", "", line) if style.separator == " " else line)
        fields = ["date", *fields] if split_date and len(fields) == len(row) - 1 else fields
        fits = len(fields) == len(row) if style.separator == " " else len(fields) > usual[-1]
        if fits and not _shape(fields, style):
            rows.append([name.strip(" '\"") for name in fields])
    known = [names for names in rows if any(map(signal_named, names))] or [
        names for names in rows[:1] if any(map(is_time_name, names))
    ]
    names = (known or rows or [[]])[-1]
    units = rows[-1] if rows and rows[-1] is not names else []
    return [
        f"{name} ({_at(units, i)})" if is_time_name(name) and _at(units, i) else name
        for i, name in enumerate(names)
    ]


def _stated_rate(preamble: list[str]) -> float | None:
    stated = _STATED_RATE.search("\n".join(preamble).lower())
    if stated is None:
        return None
    in_khz = "k" in stated["before"] + stated["after"]
    digits = stated["rate"].replace(",", ".")
    # 1.000 Hz is a thousand, but 250.000 Hz is 250.
    is_grouped = not in_khz and re.fullmatch(r"\d[. ]000", digits)
    return float(digits[0] + "000" if is_grouped else digits.split()[0]) * (1000 if in_khz else 1)


def _at(fields: list[str], index: int) -> str:
    return fields[index] if index < len(fields) else ""
