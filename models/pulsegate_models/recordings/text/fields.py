"""The fields of a line of text, and the numbers in them."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.dates import is_stamp
from pulsegate_models.recordings.recording import Samples

COMMENT_MARKS = "#%/"
NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?)")

_MONITOR_ARROW = " -> "  # which the Arduino IDE puts after its own time stamp
_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}\b)")
# A mark before three digits, unless they are the milliseconds of a time of day.
_GROUPING = {mark: re.compile(rf"[{mark}](?<=\d.)(?<!:\d\d.)(?=\d{{3}}(?!\d))") for mark in ",."}
SURELY_GROUPED = re.compile(r"-?\d{1,3}([,.])\d{3}(?:(?:\1\d{3})+|(?:\1\d{3})*(?!\1)[,.]\d+)")


@dataclass(frozen=True)
class Style:
    separator: str
    grouping: str = ""  # the mark between thousands, if it is a comma or a point

    def split(self, line: str) -> list[str]:
        line = line.replace(_MONITOR_ARROW, self.separator, 1)
        if '"' not in line:
            return line.split(None if self.separator == " " else self.separator)
        try:
            return next(
                csv.reader([line.strip(" ")], delimiter=self.separator, skipinitialspace=True)
            )
        except csv.Error as error:
            raise BadInput(f"this is not a table: {error}") from error

    def plain(self, text: str) -> str:
        """Rewrites many lines so that NumPy reads them much as `split` and `number` would."""
        if ">" in text:
            text = text.replace(_MONITOR_ARROW, self.separator)
        if "#" in text:
            text = SPREADSHEET_ERROR.sub("?", text.replace("#N/A", "nan"))  # which is no comment
        if self.separator != ",":
            return self._with_points(text)
        if '"' not in text:
            return text
        parts = text.split('"')
        parts[1::2] = self._with_points('"'.join(parts[1::2])).split('"')
        return '"'.join(parts)

    def number(self, field: str) -> float | None:
        """A comma that neither separates nor groups is a decimal mark."""
        if field.isdecimal():
            return float(field)
        if not (text := field.strip().lstrip("'")):
            return None
        try:
            return float(self._with_points(text))
        except ValueError:
            grouped = SURELY_GROUPED.fullmatch(text)
        if grouped:
            text = text.replace(grouped[1], "")
        with suppress(ValueError):
            return float(self._with_points(_SPACE_IN_NUMBER.sub("", normalize("NFKC", text))))
        return None

    def shape(self, fields: list[str]) -> tuple[int, ...]:
        """Which of them hold a number or a time."""
        return tuple(
            i for i, field in enumerate(fields) if self.number(field) is not None or is_stamp(field)
        )

    def _with_points(self, text: str) -> str:
        if self.grouping and self.grouping in text:
            text = _GROUPING[self.grouping].sub("", text)
        return text.replace(",", ".").replace("\N{MINUS SIGN}", "-")


def floats(fields: Sequence[str]) -> Samples:
    """Of fields that are each a plain number, or empty."""
    return np.fromiter(map(float, [field or "nan" for field in fields]), float, len(fields))


def forms_of(text: str) -> list[str]:
    """Its lines with every digit as 0, so that the many that are alike can be judged as one."""
    return text.encode().translate(_ZEROED).decode().split("\n")


def field_at(fields: list[str], index: int) -> str:
    return fields[index] if index < len(fields) else ""


def has_content(line: str) -> bool:
    bare = line.strip(' \t\n,;|"\0\x1a')
    is_comment = bare.startswith(("#", "%", "//")) and not SPREADSHEET_ERROR.match(bare)
    is_rule = len(bare) > 3 and not bare.strip("-=_*")
    return bool(bare) and not (is_comment or is_rule)


def is_missing(field: str) -> bool:
    return field.strip().lower() in _MISSING
