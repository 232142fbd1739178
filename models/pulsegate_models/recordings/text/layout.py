"""How a text table is laid out, judging by its first lines."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice, zip_longest

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.dates import is_stamp
from pulsegate_models.recordings.names import is_beside_the_signal, is_time_name, signal_named
from pulsegate_models.recordings.pace import named_units
from pulsegate_models.recordings.table import check_size
from pulsegate_models.recordings.text.fields import (
    COMMENT_MARKS,
    Style,
    field_at,
    forms_of,
    has_content,
    is_missing,
)
from pulsegate_models.recordings.text.marks import find_grouping, may_be_grouped
from pulsegate_models.recordings.text.preamble import rate_below_start, stated_columns, stated_rate
from pulsegate_models.recordings.text.remarks import is_report, says_lost

JUDGED_ROWS = 100
_LONGEST_PREAMBLE = 1500  # lines, with the rows that are judged
_HEADER_ROWS = 4
_EMPATICA_BVP_HZ = 64  # which no other of its files has

Line = tuple[int, str]  # with its index
_Row = list[str]
_Columns = dict[int, tuple[str, ...]]  # by field
_Shape = tuple[int, ...]  # the fields that hold a number or a time


@dataclass(frozen=True)
class Layout:
    style: Style
    first_line: int  # of the data, from 0
    header: list[str]
    names: dict[int, str]  # by field, of those that hold numbers or dates
    dates: frozenset[int]  # of those fields
    rate_hz: float | None
    widths: range  # how many fields a row may have
    width: int | None  # how many each has, if they all have the same
    doubts: dict[int, str]  # by field, a warning about how its numbers are read


def telling_lines(lines: list[str]) -> list[Line]:
    """The first lines with content. A run of `!`, or of any other words, counts as one."""
    content: list[Line] = []
    for start in range(0, len(lines), _LONGEST_PREAMBLE):
        part = lines[start : start + _LONGEST_PREAMBLE]
        forms = forms_of("\n".join(part))
        filled = {form for form in set(forms) if has_content(form)}
        words = {form: form.replace("0", "") for form in filled if is_remark(form)}
        content += [
            (start + i, part[i])
            for i, form in enumerate(forms)
            if form in filled
            and not (i and form in words and words[form] == words.get(forms[i - 1]))
        ]
        if len(content) >= _LONGEST_PREAMBLE - JUDGED_ROWS:
            break
    return content[:_LONGEST_PREAMBLE]


def is_remark(line: str) -> bool:
    """Whether it has only words, or says that a sample was lost."""
    words = re.sub(r"\d+", "", line)
    return words == line or (says_lost(words) and not is_report(line))


def preamble(lines: list[str], first_line: int) -> list[str]:
    return [line.lstrip(COMMENT_MARKS + " ") for line in lines[:first_line]]


def find_layout(lines: list[str], content: list[Line], style: Style) -> Layout:
    texts = [line for _, line in content]
    forms = forms_of("\n".join(texts))
    # A preamble is among the first lines, and the last are surely data.
    judged = [
        *range(len(content))[: 2 * JUDGED_ROWS],
        *range(2 * JUDGED_ROWS, len(content))[-JUDGED_ROWS:],
    ]
    rows = [style.split(texts[i]) for i in judged]
    shape_of = cache(lambda form: style.shape(style.split(form)))
    shapes = [shape_of(forms[i]) for i in judged]
    usual, width = _usual_shape(rows, shapes)
    rate_hz = rate_below_start(texts[:2]) if len(rows) > 2 else None
    whole = 2 if rate_hz else _first_whole_row(rows, shapes, usual, width)
    whole += _is_numbered_header(rows[whole:], style)
    first = _with_lost_rows(rows, shapes, whole, usual, style)
    first_line = content[judged[first]][0]

    above = preamble(lines, first_line)
    header = _header([line for line in above if has_content(line)], rows[whole], usual, style)
    header = ["BVP"] if (rate_hz, width) == (_EMPATICA_BVP_HZ, 1) else header
    header = stated_columns(above) or header

    examples = dict(zip(forms, texts, strict=False))
    kinds = [
        (style.split(examples[form]), count)
        for form, count in Counter(forms[judged[first] :]).items()
    ]
    widths, is_uniform = _widths(kinds, usual, width, len(header))
    names = {
        field: field_at(header, field)
        for field in _fields(shapes[first:], usual, header)
        if field < widths[-1]
    }
    dates = {
        field for row in rows[first:][-20:] for field in names if is_stamp(field_at(row, field))
    }
    columns = _numeric_columns(rows[first:] + [row for row, _ in kinds], names, dates)
    style = replace(style, grouping=_grouping(columns, names))
    return Layout(
        style,
        first_line,
        header,
        names,
        frozenset(dates),
        rate_hz or stated_rate(above),
        widths,
        width if is_uniform else None,
        _doubts(columns, names, style),
    )


def _usual_shape(rows: list[_Row], shapes: list[_Shape]) -> tuple[_Shape, int]:
    """Which fields hold numbers in most rows, and how many fields those rows have."""
    numeric = (
        (shape, len(row))
        for shape, row in zip(reversed(shapes), reversed(rows), strict=True)
        if not all(is_stamp(row[field]) for field in shape)
    )
    if not (last := list(islice(numeric, JUDGED_ROWS))):
        raise BadInput("there are no rows of numbers in it")
    usual, width = Counter(reversed(last)).most_common(1)[0][0]
    check_size(0, len(usual))
    return usual, width


def _fields(shapes: list[_Shape], usual: _Shape, header: list[str]) -> list[int]:
    """Those that hold a number in more than a few rows, or the time of each packet in its first."""
    seen = Counter(
        chain.from_iterable(shape for shape in shapes if usual[0] in shape or len(shape) > 1)
    )
    common = (field for field, count in seen.items() if count > len(shapes) / 50)
    timed = (field for field in seen if is_time_name(field_at(header, field)))
    return sorted({*usual, *common, *timed})


def _first_whole_row(rows: list[_Row], shapes: list[_Shape], usual: _Shape, width: int) -> int:
    """The first that is like the rest. A number with a header close below it is preamble."""
    alike = [i for i, shape in enumerate(shapes) if set(usual) <= set(shape)]
    dated = [is_stamp(rows[alike[-1]][field]) for field in usual]
    for first in alike[:20] if len(alike) >= JUDGED_ROWS / 2 else ():
        has_words = any(map(_is_words, rows[first][width:]))
        below = zip(rows[first + 1 : first + 4], shapes[first + 1 :], strict=False)
        has_header = any(not shape and _names_something(row) for row, shape in below)
        is_title = dated != [is_stamp(rows[first][field]) for field in usual]
        if not (has_words or has_header or is_title):
            return first
    return alike[0]


def _is_numbered_header(rows: list[_Row], style: Style) -> bool:
    """pandas names its columns 0, 1, 2 if nobody else does."""
    last = len(rows[0]) - 1
    if not last or rows[0] != list(map(str, range(last + 1))) or len(rows) < JUDGED_ROWS / 2:
        return False
    below = [style.number(field_at(row, last)) or 0 for row in rows[1:]]
    return not min(below) <= last <= max(below) or any(one % 1 for one in below)


def _with_lost_rows(
    rows: list[_Row],
    shapes: list[_Shape],
    first: int,
    usual: _Shape,
    style: Style,
) -> int:
    """Where the data starts, if the rows just above the first whole one lack some samples."""
    while first and _has_gaps(rows[first - 1], usual[-1] + 1, style):
        first -= 1
    if first > 1 and shapes[first - 1] and _is_surely_header(rows[first - 2]):
        first -= 1  # a first row with a fault in it is no preamble
    return first


def _has_gaps(fields: list[str], width: int, style: Style) -> bool:
    """Whether this is a row of data, rather than a `key, value` line of the preamble."""
    filled = [field for field in fields if not is_missing(field)]
    words = list(filter(_is_words, filled))
    is_phrase = len(words) == 1 or style.separator == " "
    if is_phrase and says_lost(" ".join(words)) and not _names_something(fields):
        return True
    if len(fields) < width or fields == ["", *map(str, range(width - 1))]:  # pandas's header
        return False
    numbers = len(style.shape(fields))
    has_label = width > 2 and numbers == len(filled) - 1 > 0 and len(filled) > 2
    return has_label or (any(map(is_missing, fields[:width])) and numbers >= len(filled) > 0)


def _is_words(field: str) -> bool:
    return not (is_missing(field) or Style(",").shape([field]))


def _names_something(fields: list[str]) -> bool:
    return any(signal_named(field) or is_time_name(field.strip()) for field in fields)


def _is_surely_header(fields: list[str]) -> bool:
    return (
        len(fields) > 1 and is_time_name(fields[0].strip()) and any(map(signal_named, fields[1:]))
    )


def _header(above: list[str], row: list[str], usual: _Shape, style: Style) -> list[str]:
    """The columns' names. It may be a comment, and rows of units and the like may follow it."""
    # With spaces between fields, a date and its time are two, under one name.
    split_date = style.separator == " " and bool(re.search(r"\d[-/.]\d+[-/.]\d", row[0]))
    rows = []
    for line in above[-_HEADER_ROWS:]:
        fields = style.split(re.sub(r"\s+(?=[(\[])", "", line) if style.separator == " " else line)
        fields = ["date", *fields] if split_date and len(fields) == len(row) - 1 else fields
        fits = len(fields) == len(row) if style.separator == " " else len(fields) > usual[-1]
        if fits and not style.shape(fields):
            rows.append([name.strip(" '\"") for name in fields])
    known = (
        list(filter(_is_surely_header, rows))
        or [names for names in rows[-2:] if any(map(signal_named, names))]
        or [names for names in rows[-2:][:1] if any(map(is_time_name, names))]
    )
    names = (known or rows or [[]])[-1]
    units = rows[-1] if rows and rows[-1] is not names else []
    return [
        f"{name} ({field_at(units, i)})" if is_time_name(name) and field_at(units, i) else name
        for i, name in enumerate(names)
    ]


def _widths(
    kinds: list[tuple[_Row, int]], usual: _Shape, width: int, named: int
) -> tuple[range, bool]:
    """How many fields a row may have, and whether nearly all have the usual number."""
    others: Counter[int] = Counter()
    for row, count in kinds:
        if len(row) != width and not any(map(_is_words, [field_at(row, usual[0]), *row[width:]])):
            others[len(row)] += count
    common = 1 + sum(count for _, count in kinds) / 50
    shorter = [one for one, count in others.items() if one < width and count > common]
    # Without a header, a field that only some rows have is told from damage by coming again.
    longer = [one for one, count in others.items() if one > width and count >= 3 and not named]
    widths = range(min([usual[-1] + 1, *shorter]), max([width, named, *longer]) + 1)
    return widths, not any(one in widths for one in others)


def _numeric_columns(data: list[_Row], names: dict[int, str], dates: set[int]) -> _Columns:
    return {
        field: column
        for field, column in enumerate(islice(zip_longest(*data, fillvalue=""), max(names) + 1))
        if field in names and field not in dates and not is_beside_the_signal(names[field])
    }


def _doubts(columns: _Columns, names: dict[int, str], style: Style) -> dict[int, str]:
    return {
        field: f"{max(own)!r} in column {names[field] or field} is read as a decimal; "
        "if its mark groups thousands, the samples are 1000 times too small"
        for field, own in columns.items()
        if not is_time_name(names[field]) and may_be_grouped(own, style)
    }


def _grouping(columns: _Columns, names: dict[int, str]) -> str:
    # A second of milliseconds is too short to be the file, so 12,004 is not 12.004 of them.
    whole = [
        own
        for field, own in columns.items()
        if (named_units(names[field]) or 0) > 1
        and is_time_name(names[field])
        and len(own) > JUDGED_ROWS
    ]
    return find_grouping(list(columns.values()), whole)
