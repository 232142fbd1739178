"""The fields of a line of text, and the numbers in them."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass

COMMENT_MARKS = "#%/"

_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ '\u2019\u00a0\u202f](?=\d{3}\b)")


@dataclass(frozen=True)
class Style:
    separator: str
    grouping: str = ""  # the mark between thousands, if it is a comma or a point

    def split(self, line: str) -> list[str]:
        if '"' in line:
            return next(
                csv.reader([line.strip(" ")], delimiter=self.separator, skipinitialspace=True)
            )
        return line.split(None if self.separator == " " else self.separator)

    def number(self, field: str) -> float | None:
        """A comma that neither separates nor groups is a decimal mark."""
        text = field.strip().lstrip("'").replace(self.grouping, "").replace(",", ".")
        text = text.replace("\N{MINUS SIGN}", "-")
        with suppress(ValueError):
            return float(text)
        with suppress(ValueError):
            return float(_SPACE_IN_NUMBER.sub("", text))
        return None


def number_style(separator: str, rows: list[list[str]]) -> Style:
    """A mark groups thousands if another follows it, or if 998 and 1,002 are neighbours."""
    columns = [
        [row[i].strip() for row in rows if i < len(row)] for i in range(len(rows[0]) if rows else 0)
    ]
    for mark in ",.":
        grouped = rf"-?[1-9]\d{{0,2}}([{mark}]\d{{3}})"
        marked = [
            field for column in columns for field in column if mark in field and ":" not in field
        ]
        if any(re.fullmatch(grouped + r"+[,.]\d+", field) for field in marked):
            return Style(separator, mark)
        if marked and all(re.fullmatch(grouped, field) for field in marked):
            for column in columns:
                if any(mark in one for one in column) and any(
                    re.fullmatch(r"-?\d{3}", one) for one in column
                ):
                    return Style(separator, mark)
    return Style(separator)


def has_content(line: str) -> bool:
    bare = line.strip(' \t\n,;|"\0\x1a')
    return bool(bare) and (not bare.startswith(("#", "%", "//")) or bare.startswith("#N/A"))


def is_missing(field: str) -> bool:
    return field.strip().lower() in _MISSING
