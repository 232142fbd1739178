"""Text tables: an optional preamble and header, then one row of numbers a sample."""

import csv
import math
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import charset_normalizer
import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.dates import Stamps, is_stamp
from pulsegate_models.recordings.recording import MOST_CHANNELS, Samples
from pulsegate_models.recordings.table import Table, check_size
from pulsegate_models.recordings.text_fields import has_content, is_missing
from pulsegate_models.recordings.text_layout import Layout, find_layout

_LARGEST_BYTES = 8 * 2**30
_LONGEST_LINE = 2**22
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]  # others differ only in names
_HEAD = 2**17
_BLOCK = 2**20
_LONGEST_FOOTER = 20  # lines


def open_text(path: Path) -> Table:
    size = path.stat().st_size
    if size > _LARGEST_BYTES:
        raise BadInput(f"a text file may hold at most {_LARGEST_BYTES // 2**30} GiB; split it")
    with path.open("rb") as file:
        guess = charset_normalizer.from_bytes(file.read(_HEAD), cp_isolation=_ENCODINGS).best()
    text = partial(_lines, path, guess.encoding if guess else "utf-8")
    head = next(text(_HEAD), [])
    layout = find_layout(head)
    check_size(len(head) * size / max(_HEAD, sum(map(len, head))) / 2)  # roughly, to refuse at once
    fields = list(layout.names)

    def blocks(columns: list[int]) -> Iterator[Samples]:
        return _Rows(layout, [fields[column] for column in columns]).blocks(text(_BLOCK))

    return Table(
        list(layout.names.values()),
        _Rows(layout, fields, strict=False).numbers(head[layout.first_line :][:3000], 0),
        blocks,
        [layout.rate_hz] * len(fields) if layout.rate_hz else None,
        dates=frozenset(fields.index(field) for field in layout.dates),
    )


def _lines(path: Path, encoding: str, at_once: int) -> Iterator[list[str]]:
    """A file that is one long row of samples comes as a column."""
    with path.open(encoding=encoding, errors="replace") as file:
        while text := file.read(at_once) + (rest := file.readline(_LONGEST_LINE)):
            if len(rest) == _LONGEST_LINE:
                raise BadInput(f"this is not a table: a line has over {_LONGEST_LINE:,} characters")
            lines = text.lstrip("\ufeff").removesuffix("\n").split("\n")
            mark = max("\t;, ", key=lambda mark: lines[-1].count(mark) > MOST_CHANNELS)
            is_one_row = lines[-1].count(mark) > MOST_CHANNELS and sum(map(has_content, lines)) == 1
            yield lines[:-1] + lines[-1].split(mark) if is_one_row else lines


class _Rows:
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
        """NumPy reads clean lines ten times faster than we can look at each."""
        style = self._layout.style
        if not (self._layout.dates or style.grouping):
            points = (
                lines if style.separator == "," else "\n".join(lines).replace(",", ".").split("\n")
            )
            try:
                with warnings.catch_warnings(action="ignore"):
                    separator = style.separator.strip(" ") or None
                    return np.loadtxt(
                        points, delimiter=separator, usecols=self._fields, ndmin=2, quotechar='"'
                    ).reshape(-1, len(self._fields))
            except ValueError:
                pass
        return self._one_by_one(lines, offset)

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
