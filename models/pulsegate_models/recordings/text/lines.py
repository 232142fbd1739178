"""A text file, some whole lines at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import charset_normalizer

from pulsegate_models.errors import BadInput

Text = Callable[[], Iterator[str]]  # each part is whole lines, less the last line's end

START_LINES = 3000  # that are enough to tell what each column is

_LONGEST_LINE = 2**22
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]  # others differ only in names
_NOT_ASCII = bytes(range(128, 256))
_HEAD = 2**17
_BLOCK = 2**20


def text_of(path: Path) -> Text:
    with path.open("rb") as file:
        head = file.read(_HEAD).rstrip(_NOT_ASCII)  # which may be half of a character
    guess = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS).best()
    return partial(_parts, path, guess.encoding if guess else "utf-8")


def from_line(text: Iterator[str], index: int) -> Iterator[str]:
    for part in text:
        pieces = part.split("\n", index)
        if len(pieces) > index:
            yield pieces[-1]
        index = max(0, index - len(pieces))


def _parts(path: Path, encoding: str) -> Iterator[str]:
    """They start small and grow, so that reading the start costs little."""
    size = _HEAD
    with path.open(encoding=encoding, errors="replace") as file:
        while part := file.read(size) + (rest := file.readline(_LONGEST_LINE)):
            if len(rest) == _LONGEST_LINE:
                raise BadInput(f"this is not a table: a line has over {_LONGEST_LINE:,} characters")
            yield part.lstrip("\ufeff").removesuffix("\n")
            size = min(2 * size, _BLOCK)
