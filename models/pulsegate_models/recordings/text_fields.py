"""The fields of a line of text, and the numbers in them."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest

from pulsegate_models.recordings.recording import MOST_CHANNELS

COMMENT_MARKS = "#%/"
# As the Arduino IDE has them: a name before each value, and an arrow after its own time stamp.
LABEL = re.compile(r"^ *([A-Za-z_]\w*) ?[:=] ?(-?[\d.]+) *$")
_ANY_LABEL = re.compile(r"(?<![^\s,;|])[A-Za-z_]\w*[:=](?=-?[\d.])")
_MONITOR_ARROW = " -> "

_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|NULL|NUM|REF|VALUE)!|NAME\?)")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ '\u2019\u00a0\u202f](?=\d{3}\b)")


@dataclass(frozen=True)
class Style:
    separator: str
    grouping: str = ""  # the mark between thousands, if it is a comma or a point
    is_labelled: bool = False

    def split(self, line: str) -> list[str]:
        line = line.replace(_MONITOR_ARROW, self.separator, 1)
        if '"' in line:
            return next(
                csv.reader([line.strip(" ")], delimiter=self.separator, skipinitialspace=True)
            )
        return line.split(None if self.separator == " " else self.separator)

    def plain_fields(self, text: str) -> str:
        """Many lines, with fields as `split` would give them, for NumPy to part."""
        text = text.replace(_MONITOR_ARROW, self.separator).replace("#N/A", "nan")
        return _SPREADSHEET_ERROR.sub("?", text)  # which is no comment

    def plain_numbers(self, text: str) -> str:
        """Then with most numbers as `number` would take them."""
        text = _ANY_LABEL.sub("", text) if self.is_labelled else text
        text = text.replace(self.grouping, "") if self.grouping else text
        return text if self.separator == "," else text.replace(",", ".")

    def number(self, field: str) -> float | None:
        """A comma that neither separates nor groups is a decimal mark."""
        field = LABEL.sub(r"\2", field) if self.is_labelled else field
        text = field.strip().lstrip("'").replace(self.grouping, "").replace(",", ".")
        text = text.replace("\N{MINUS SIGN}", "-")
        with suppress(ValueError):
            return float(text)
        with suppress(ValueError):
            return float(_SPACE_IN_NUMBER.sub("", text))
        return None


def style_of(separator: str, rows: list[list[str]]) -> Style:
    is_labelled = 2 * sum(any(map(LABEL.fullmatch, row)) for row in rows) > len(rows)
    columns = list(islice(zip_longest(*rows, fillvalue=""), MOST_CHANNELS))
    grouping = next((mark for mark in ",." if _groups_thousands(mark, columns)), "")
    return Style(separator, grouping, is_labelled)


def _groups_thousands(mark: str, columns: list[tuple[str, ...]]) -> bool:
    """It does if another mark follows it, or if 998 and 1,002 are neighbours."""
    grouped = rf" *-?[1-9]\d{{0,2}}([{mark}]\d{{3}})"
    marked = [one for column in columns for one in column if mark in one and ":" not in one]
    if any(re.fullmatch(grouped + r"+[,.]\d+", one) for one in marked):
        return True
    mixed = [column for column in columns if not set(marked).isdisjoint(column)]
    has_neighbours = any(re.fullmatch(r" *-?\d{3}", one) for column in mixed for one in column)
    return has_neighbours and all(re.fullmatch(grouped, one) for one in marked)


def has_content(line: str) -> bool:
    bare = line.strip(' \t\n,;|"\0\x1a')
    return bool((bare and not bare.startswith(("#", "%", "//"))) or _SPREADSHEET_ERROR.match(bare))


def is_missing(field: str) -> bool:
    return field.strip().lower() in _MISSING
