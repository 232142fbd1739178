"""From the lines of a text table to its numbers."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.recordings.dates import STAMP_TEXT, Stamps, is_stamp
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.text_fields import (
    NUMBER,
    SPREADSHEET_ERROR,
    field_at,
    floats,
    has_content,
    is_missing,
)
from pulsegate_models.recordings.text_layout import Layout
from pulsegate_models.recordings.text_remarks import (
    Remarks,
    ending,
    is_repeated,
    is_report,
    says_lost,
)

_LONGEST_FOOTER = 20  # lines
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
        self._row = re.compile(rf"{self._row_pattern()}\n|(.*\n)")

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
            columns = self._line_by_line(text, plain)
        self._line += len(lines)
        columns |= {field: stamps.seconds(columns[field]) for field, stamps in self._stamps.items()}
        return np.stack([columns[field] for field in self._fields], axis=1, dtype=np.float64)

    def _all_at_once(self, text: str, lines: list[str]) -> _Columns:
        """NumPy is many times faster, but reads only text in which every line is a whole row."""
        if "%" in text or "/" in text:
            lines = list(filter(has_content, lines))
        if not self._layout.width:
            self._check_widths(text)
        table = None
        if "." not in text:  # NumPy reads integers, as most loggers write them, five times faster
            with suppress(ValueError):
                table = self._parted(lines, "i8")
        table = self._parted(lines, "d") if table is None else table
        columns = {field: table[str(field)] for field in self._parsed}
        for field in self._layout.dates & columns.keys():
            if (np.strings.find(columns[field], ":") < 0).any():
                raise ValueError("a line has no time")
        return columns

    def _check_widths(self, text: str) -> None:
        """Where rows differ in width, NumPy cannot tell which are too wide."""
        mark = self._style.separator.encode()
        marks = text.encode().translate(None, bytes(set(range(256)) - {*mark, *b"\n"}))
        if mark == b" " or mark * self._layout.widths[-1] in marks:
            raise ValueError("a row may be too wide")

    def _parted(self, lines: list[str], number_type: str) -> NDArray[Any]:
        types = {i: STAMP_TEXT if i in self._layout.dates else number_type for i in self._parsed}
        fields = range(self._layout.width) if self._layout.width else self._parsed
        with warnings.catch_warnings(action="ignore"):  # of there being no rows
            warnings.simplefilter("error", DeprecationWarning)  # an older NumPy would round 5e-1
            return np.loadtxt(
                lines,
                [(str(field), types.get(field, "U1")) for field in fields],
                delimiter=self._style.separator.strip(" ") or None,
                usecols=None if self._layout.width else fields,
                quotechar='"',
                ndmin=1,
            )

    def _row_pattern(self) -> str:
        """Matches most rows that are in order, with a group for each field that is parsed."""
        mark, widths = re.escape(self._style.separator), self._layout.widths
        is_spaced = self._style.separator == " "
        between, pad, some = (r"[ \t]+", "", "") if is_spaced else (mark, " *+", "?")
        text = rf'[^{mark}"\n]' if not is_spaced else r'[^\s"]'
        fields = []
        for field in range(max(widths[0], self._parsed[-1] + 1)):
            if field not in self._parsed:
                fields.append(rf'(?:"[^"\n]*"|{text}++){some}')
            elif field in self._layout.dates:
                fields.append(rf'"?(?=[^{mark}\n]*\d:\d)({text}++)"?')
            else:
                fields.append(rf'{pad}"?({NUMBER}|nan){some}"?{pad}')
        rest = rf"(?:{between}{text}*+){{0,{max(0, widths[-1] - len(fields))}}}"
        return rf"(?![ \t]*[#%/])(?=.*\d) *+{between.join(fields)}{rest}[ \t]*"

    def _line_by_line(self, text: str, plain: str) -> _Columns:
        *found, odd = zip(*self._row.findall(plain + "\n"), strict=True)
        columns = {
            field: list(texts) if field in self._layout.dates else floats(texts)
            for field, texts in zip(self._parsed, found, strict=True)
        }
        lines, is_kept = text.split("\n"), np.ones(len(odd), bool)
        for index in compress(range(len(odd)), odd):
            row = self._odd_row(lines, index)
            is_kept[index] = row is not None
            for field, value in (row or {}).items():
                columns[field][index] = value
        return {field: np.asarray(column)[is_kept] for field, column in columns.items()}

    def _odd_row(self, lines: list[str], index: int) -> _Columns | None:
        """The fields that can be trusted, or None if the line does not stand for a sample."""
        line, number, widths = lines[index], self._line + index + 1, self._layout.widths
        if not has_content(line) or self._is_header(fields := self._style.split(line)):
            return None
        row = {field: self._value(field_at(fields, field), field) for field in self._parsed}
        unread = next((field for field, value in row.items() if value is None), None)
        if unread is None:
            extra = fields[widths[-1] :]
            if len(fields) < widths[0] or self._style.shape(extra):
                fault = f"has {len(fields)} fields, not {self._layout.width or widths[-1]}"
                self._remarks.damaged(number, f"{line[:40]!r} {fault}")
                return {}
            if not is_report(" ".join(extra)):
                return row  # with at most a note after it
            unread = self._parsed[0]

        name = self._layout.names[unread] or unread
        fault = f"{fields[unread][:40]!r} in column {name} is no number"
        rest = " ".join(fields[unread:]).strip()
        is_one_cell = unread > self._parsed[0] and len(fields) in widths and not is_report(rest)
        words = fields[unread].strip() if is_one_cell else rest
        is_amid_numbers = (
            is_one_cell and self._style.shape(fields[unread:]) and not says_lost(words)
        )
        if is_amid_numbers or SPREADSHEET_ERROR.match(words) or not _WORDS.search(words):
            self._remarks.damaged(number, fault)
            return {}
        if not self._remarks.is_gap(number, words, is_repeated(lines, index), fault):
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
