"""From the lines of a text table to its numbers."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from pulsegate_models.recordings.dates import STAMP_TEXT, Stamps, is_stamp
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.text.fields import (
    NUMBER,
    SPREADSHEET_ERROR,
    field_at,
    forms_of,
    has_content,
    is_missing,
)
from pulsegate_models.recordings.text.layout import Layout
from pulsegate_models.recordings.text.remarks import (
    Remarks,
    ending,
    is_repeated,
    is_report,
    runs,
    says_lost,
)

_LONGEST_FOOTER = 20  # lines
_PLAIN = re.compile(rf" *({NUMBER}|nan|NaN)? *")
_WORDS = re.compile(r"[^\W\d]{2}|^\D*$")

_Columns = dict[int, Any]  # by field: numbers, or the text of dates


class Rows:
    """Reads some fields of every row."""

    def __init__(self, layout: Layout, fields: list[int], remarks: Remarks) -> None:
        self._layout = layout
        self._style = layout.style
        self._fields = fields
        self._remarks = remarks
        # The first field is always looked at, since words there mean that the line is no row.
        self._parsed = sorted({*fields, min(layout.names)})
        self._stamps = {field: Stamps() for field in layout.dates if field in fields}
        self._line = layout.first_line  # the index of the next

    def blocks(self, text: Iterator[str]) -> Iterator[Samples]:
        """The text starts at the first row."""
        rows, held = 0, ""
        for part in text:
            # The end is held back, in case that it is a footer.
            body, *end = (held + part).rsplit("\n", _LONGEST_FOOTER + 1)
            if len(end) <= _LONGEST_FOOTER:
                held = "\n".join([body, *end, ""])
                continue
            held, block = "\n".join([*end, ""]), self.numbers(body)
            self._remarks.check(rows := rows + len(block) + len(end))
            yield block
        block = self.numbers(self._without_footer(held.split("\n")))
        self._remarks.check(rows + len(block))
        yield block

    def numbers(self, text: str) -> Samples:
        plain = self._style.plain(text)
        lines = plain.split("\n")
        try:
            columns = self._all_at_once(plain, lines)
        except ValueError:
            columns = self._sorted_out(text, plain, lines)
        self._line += len(lines)
        columns |= {field: stamps.seconds(columns[field]) for field, stamps in self._stamps.items()}
        return np.stack([columns[field] for field in self._fields], axis=1, dtype=np.float64)

    def _all_at_once(self, text: str, lines: list[str]) -> _Columns:
        """Raises `ValueError` unless every line is a whole row."""
        if not self._layout.width:  # then NumPy cannot tell which rows are too wide
            mark = self._style.separator.encode()
            marks = text.encode().translate(None, bytes(set(range(256)) - {*mark, *b"\n"}))
            if mark == b" " or mark * self._layout.widths[-1] in marks:
                raise ValueError("a row may be too wide")
        if "%" in text or ("/" in text and "//" in text):
            lines = list(filter(has_content, lines))
        columns = self._parted(lines, "." in text, self._layout.width)
        for field in self._layout.dates & columns.keys():
            if (np.strings.find(columns[field], ":") < 0).any():
                raise ValueError("a line has no time")
        return columns

    def _sorted_out(self, text: str, plain: str, lines: list[str]) -> _Columns:
        """NumPy reads the whole rows, ten times faster than a look at each of the others."""
        is_whole = list(map(cache(self._is_whole), forms_of(plain)))
        whole, is_kept = list(compress(lines, is_whole)), np.array(is_whole)
        try:
            found = self._parted(whole, "." in plain, comments=None)
        except ValueError:  # some cells are empty
            converters = dict.fromkeys(set(self._parsed) - self._layout.dates, _number_or_gap)
            found = self._parted(whole, True, comments=None, converters=converters)
        columns = {}
        for field, values in found.items():
            blank = np.array("", STAMP_TEXT) if field in self._layout.dates else np.nan
            columns[field] = np.full(len(lines), blank)
            columns[field][is_kept] = values
        written = text.split("\n")
        for run in runs(written, np.flatnonzero(~is_kept).tolist()):
            row = self._odd_row(written, run)
            is_kept[run.start : run.stop] = row is not None
            for field, value in (row or {}).items():
                columns[field][run.start : run.stop] = value
        return {field: column[is_kept] for field, column in columns.items()}

    def _is_whole(self, line: str) -> bool:
        """Whether NumPy would read this line as `_odd_row` does."""
        fields, widths = self._style.split(line), self._layout.widths
        extra = fields[widths[-1] :]
        has_loose_quote = line.count('"') % 2 or (self._style.separator != " " and ' "' in line)
        return (
            has_content(line)
            and len(fields) >= max(widths[0], self._parsed[-1] + 1)
            and not (has_loose_quote or self._style.shape(extra) or is_report(" ".join(extra)))
            and all(
                (is_stamp if field in self._layout.dates else _PLAIN.fullmatch)(fields[field])
                for field in self._parsed
            )
        )

    def _parted(
        self, lines: list[str], has_fractions: bool, width: int | None = None, **options: Any
    ) -> _Columns:
        """Given a width, it raises `ValueError` if any row has another."""
        fields = range(width) if width else self._parsed

        def loaded(number: str) -> _Columns:
            types = {i: STAMP_TEXT if i in self._layout.dates else number for i in self._parsed}
            with warnings.catch_warnings(action="ignore"):  # of there being no rows
                warnings.simplefilter("error", DeprecationWarning)  # an old NumPy would round 5e-1
                table = np.loadtxt(
                    lines,
                    [(str(field), types.get(field, "U1")) for field in fields],
                    delimiter=self._style.separator.strip(" ") or None,
                    usecols=None if width else fields,
                    quotechar='"',
                    ndmin=1,
                    **options,
                )
            return {field: table[str(field)] for field in self._parsed}

        if not has_fractions:  # NumPy reads integers, as most loggers write them, five times faster
            with suppress(ValueError):
                return loaded("i8")
        return loaded("d")

    def _odd_row(self, lines: list[str], run: range) -> _Columns | None:
        """The fields that can be trusted in these equal lines, or None if they are no samples."""
        line, widths = lines[run.start], self._layout.widths
        numbers = range(self._line + run.start + 1, self._line + run.stop + 1)
        if not has_content(line) or self._is_header(fields := self._style.split(line)):
            return None
        row = {field: self._value(field_at(fields, field), field) for field in self._parsed}
        unread = next((field for field, value in row.items() if value is None), None)
        if unread is None:
            extra = fields[widths[-1] :]
            if len(fields) < widths[0] or self._style.shape(extra):
                fault = f"has {len(fields)} fields, not {self._layout.width or widths[-1]}"
                self._remarks.damaged(numbers, f"{line[:40]!r} {fault}")
                return {}
            if not is_report(" ".join(extra)):
                return row  # with at most a note after it
            unread = self._parsed[0]

        name = self._layout.names[unread] or unread
        fault = f"{fields[unread][:40]!r} in column {name} is no number"
        rest = " ".join(fields[unread:]).strip()
        is_in_row = unread > self._parsed[0] or (
            says_lost(fields[unread]) and bool(self._style.shape(fields))
        )
        is_one_cell = is_in_row and len(fields) in widths and not is_report(rest)
        words = fields[unread].strip() if is_one_cell else rest
        is_amid_numbers = (
            is_one_cell and self._style.shape(fields[unread:]) and not says_lost(words)
        )
        if is_amid_numbers or SPREADSHEET_ERROR.match(words) or not _WORDS.search(words):
            self._remarks.damaged(numbers, fault)
            return {}
        if not self._remarks.is_gap(numbers, words, is_repeated(lines, run.start), fault):
            return None
        return {i: one for i, one in row.items() if one is not None and (i < unread or is_one_cell)}

    def _value(self, text: str, field: int) -> float | str | None:
        if field in self._layout.dates:
            return text if is_stamp(text) or is_missing(text) else None
        return math.nan if is_missing(text) else self._style.number(text)

    def _is_header(self, fields: list[str]) -> bool:
        """Again, as where two files were joined."""
        header = self._layout.header
        return bool(header) and fields[0] == header[0] != "" and fields[-1] == header[-1]

    def _without_footer(self, lines: list[str]) -> str:
        """Nor a last row that was cut off."""
        width = max(*self._fields, self._layout.widths[0] - 1) + 1
        first = min(self._layout.names)
        rows = [self._style.split(line) if has_content(line) else [] for line in lines]
        is_sparse = 2 * sum(bool(row) and not field_at(row, first) for row in rows) > len(rows)
        for count in range(len(lines), 0, -1):
            fields = rows[count - 1]
            shape = self._style.shape(fields) if len(fields) >= width else ()
            is_row = first in shape or (is_sparse and shape)
            if is_row or (fields and says_lost(ending(lines[count - 1]))):
                return "\n".join(lines[:count])
        return "\n".join(lines)


def _number_or_gap(field: str) -> float:
    return float(field.strip() or "nan")
