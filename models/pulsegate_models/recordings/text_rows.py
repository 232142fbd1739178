"""From the lines of a text table to its numbers."""

import csv
import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.dates import STAMP_TEXT, Stamps, is_stamp
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.text_fields import has_content, is_missing
from pulsegate_models.recordings.text_layout import Layout

_LONGEST_FOOTER = 20  # lines
_PARTS = 16  # into which lines are cut, to close in on one that NumPy cannot read


class Rows:
    """Reads some fields of every row."""

    def __init__(self, layout: Layout, fields: list[int], strict: bool = True) -> None:
        self._layout = layout
        self._fields = fields
        self._strict = strict
        self._stamps = {field: Stamps() for field in layout.dates if field in fields}

    def blocks(self, text: Iterator[list[str]]) -> Iterator[Samples]:
        offset = self._layout.first_line
        lines = next(text)[offset:]
        for following in text:
            # The end is held back, in case that it is a footer.
            cut = max(0, len(lines) - _LONGEST_FOOTER)
            yield self.numbers(lines[:cut], offset)
            offset, lines = offset + cut, lines[cut:] + following
        yield self.numbers(self._without_footer(lines), offset)

    def numbers(self, lines: list[str], offset: int) -> Samples:
        """NumPy is ten times faster than a look at each line, so that is only for the odd ones."""
        with suppress(ValueError):
            return self._all_at_once(lines)
        if len(lines) <= _PARTS:
            return self._one_by_one(lines, offset)
        step = math.ceil(len(lines) / _PARTS)
        starts = range(0, len(lines), step)
        return np.concatenate([self.numbers(lines[i : i + step], offset + i) for i in starts])

    def _all_at_once(self, lines: list[str]) -> Samples:
        style, text = self._layout.style, "\n".join(lines)
        if style.grouping == style.separator:
            raise ValueError("only quotes tell them apart")
        if "%" in text or "//" in text:
            text = "\n".join(filter(has_content, lines))
        text = style.plain_fields(text)

        plain = [field for field in self._fields if field not in self._stamps]
        columns = dict(zip(plain, self._floats(style.plain_numbers(text), plain).T, strict=True))
        stamped = {field: self._parted(text, [field], STAMP_TEXT)[:, 0] for field in self._stamps}
        columns |= {field: self._stamps[field].seconds(texts) for field, texts in stamped.items()}
        return np.column_stack([columns[field] for field in self._fields])

    def _floats(self, text: str, fields: list[int]) -> Samples:
        """NumPy reads integers, as most loggers write them, five times faster."""
        if "." not in text:
            with suppress(ValueError):
                return self._parted(text, fields, "i8").astype("d")
        return self._parted(text, fields, "d")

    def _parted(self, text: str, fields: list[int], dtype: str) -> NDArray[Any]:
        separator = self._layout.style.separator.strip(" ") or None
        with warnings.catch_warnings(action="ignore"):  # of there being no rows
            warnings.simplefilter("error", DeprecationWarning)  # an older NumPy would round 5e-1
            table = np.loadtxt(
                text.split("\n"), dtype, delimiter=separator, usecols=fields, quotechar='"'
            )
        return table.reshape(-1, len(fields))

    def _one_by_one(self, lines: list[str], offset: int) -> Samples:
        numbered = enumerate(lines, offset + 1)
        rows = [(number, self._split(line)) for number, line in numbered if has_content(line)]
        rows = [row for row in rows if not self._is_header(row[1])]
        block = np.empty((len(rows), len(self._fields)))
        for column, field in zip(block.T, self._fields, strict=True):
            texts = [fields[field] if field < len(fields) else "" for _, fields in rows]
            if field in self._stamps:
                column[:] = self._stamps[field].seconds(texts)
            else:
                column[:] = [
                    self._value(text, field, row[0]) for text, row in zip(texts, rows, strict=True)
                ]
        return block

    def _value(self, text: str, field: int, line_number: int) -> float:
        value = self._layout.style.number(text)
        if value is None and self._strict and not is_missing(text):
            name = self._layout.names[field] or field
            raise BadInput(f"line {line_number}: {text[:40]!r} in column {name} is no number")
        return math.nan if value is None else value

    def _split(self, line: str) -> list[str]:
        try:
            return self._layout.style.split(line)
        except csv.Error as error:
            raise BadInput(f"this is not a table: {error}") from error

    def _is_header(self, fields: list[str]) -> bool:
        """Again, as where two files were joined."""
        header = self._layout.header
        return bool(header) and fields[0] == header[0] != "" and fields[-1] == header[-1]

    def _without_footer(self, lines: list[str]) -> list[str]:
        """Nor a last row that was cut off."""
        width = max(self._fields) + 1
        first = min(self._layout.names)
        for count, line in enumerate(reversed(lines[-_LONGEST_FOOTER:])):
            fields = self._split(line)
            if len(fields) >= width and has_content(line):
                opening = fields[first]
                if is_stamp(opening) or self._layout.style.number(opening) is not None:
                    return lines[: len(lines) - count]
        return lines
