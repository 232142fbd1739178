"""Which marks part a text table's fields, and group its thousands."""

import re
from itertools import islice

import numpy as np

from pulsegate_models.recordings.text.fields import SURELY_GROUPED, Style
from pulsegate_models.recordings.text.remarks import says_lost

_DECIMAL_COMMA = re.compile(r'[ "]*[-+−]?\d+(,\d+)?([eE][-+]?\d+)?[ "]*')  # noqa: RUF001
_JUDGED_LINES = 100


def find_separator(lines: list[str]) -> str:
    """The one that most lines have."""
    numeric = (line for line in reversed(lines) if re.search(r"\d", line))
    sample = [re.sub(r'"[^"]*"', "0", line) for line in islice(numeric, _JUDGED_LINES)]

    def most(pattern: str) -> bool:
        return 2 * sum(map(bool, map(re.compile(pattern).search, sample))) > len(sample)

    separator = next((mark for mark in "\t;|," if most(re.escape(mark))), " ")
    if separator == "," and most(r"^\s*-?\d+(,\d+)?(\s+-?\d+(,\d+)?)+\s*$"):
        return " "  # with decimal commas
    if separator == "," and most(f"^{_DECIMAL_COMMA.pattern}$"):
        # "12,5" is one number if it stands under one name, or if some row has no other reading.
        first = next((i for i, line in enumerate(lines) if _DECIMAL_COMMA.fullmatch(line)), 0)
        has_no_other = any(re.match(r"\W*[-−]0,|\W*\d+,0\d+\W*$", line) for line in sample)  # noqa: RUF001
        has_one_name = first and "," not in lines[first - 1] and not says_lost(lines[first - 1])
        if has_no_other or (has_one_name and not _has_clock(sample[::-1])):
            return "\t"
    return separator


def _has_clock(lines: list[str]) -> bool:
    """Whether the numbers on one side of the comma keep rising, as `4,512` and `8,509` do."""
    pairs = np.array(re.findall(r"(?m)^ *(\d+),(\d+) *$", "\n".join(lines)), float)
    if len(pairs) < _JUDGED_LINES / 2:
        return False
    steps = np.diff(pairs, axis=0)
    return bool(((steps >= 0).all(axis=0) & ((steps > 0).mean(axis=0) > 0.4)).any())


def find_grouping(columns: list[tuple[str, ...]], whole: list[tuple[str, ...]]) -> str:
    """The mark between thousands, if any, in these columns. The `whole` ones have no fractions."""
    for mark in ",.":
        grouped = re.compile(rf" *-?[1-9]\d{{0,2}}([{mark}]\d{{3}})+ *")
        mixed = [column for column in columns if mark in "".join(column)]
        marked = (one for column in mixed for one in column if mark in one)
        for one in marked:
            if surely := SURELY_GROUPED.fullmatch(one.strip()):
                return surely[1]
            if not grouped.fullmatch(one):
                break
        else:
            if any(_nears_a_thousand(column) or column in whole for column in mixed):
                return mark
    # The first 1,002 may be yet to come, unless a column has shown nothing but 0 so far.
    is_undecided = any(set(column) <= {"0", ""} or "," in "".join(column) for column in columns)
    return "," if any(map(_nears_a_thousand, columns)) and not is_undecided else ""


def may_be_grouped(column: tuple[str, ...], style: Style) -> bool:
    """Whether all are like `1,902`, with a mark that is seldom decimal beside this separator."""
    mark = {",": ",", ";": "."}.get(style.separator)
    if mark in (None, style.grouping):
        return False
    grouped = re.compile(rf" *-?[1-9]\d{{0,2}}[{mark}]\d{{3}} *")
    numbers = [one for one in column if one.strip()[-1:].isdigit()]
    return bool(numbers) and all(map(grouped.fullmatch, numbers))


def _nears_a_thousand(column: tuple[str, ...]) -> bool:
    """If 998 is among them, 1,002 is its neighbour."""
    return bool(re.search(r"\n *-?\d{3}\n", "\n".join(["", *column, ""])))
