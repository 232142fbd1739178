"""Text tables: an optional preamble and header, then one row of numbers a sample."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import charset_normalizer

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import MOST_CHANNELS, Samples
from pulsegate_models.recordings.table import Table, check_size
from pulsegate_models.recordings.text_fields import has_content
from pulsegate_models.recordings.text_layout import find_layout
from pulsegate_models.recordings.text_rows import Rows

_LARGEST_BYTES = 8 * 2**30
_LONGEST_LINE = 2**22
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]  # others differ only in names
_HEAD = 2**17
_BLOCK = 2**20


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
        return Rows(layout, [fields[column] for column in columns]).blocks(text(_BLOCK))

    return Table(
        list(layout.names.values()),
        Rows(layout, fields, strict=False).numbers(head[layout.first_line :][:3000], 0),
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
