"""Text with many samples of one signal on each line, perhaps after the time of the first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pulsegate_models.recordings.dates import is_stamp
from pulsegate_models.recordings.packets import FEWEST_SAMPLES, is_wrapped
from pulsegate_models.recordings.recording import MOST_CHANNELS
from pulsegate_models.recordings.text.fields import Style, field_at, has_content
from pulsegate_models.recordings.text.layout import Layout, Line, preamble
from pulsegate_models.recordings.text.preamble import stated_rate

_LIST_MARKS = str.maketrans("", "", '[]"')
_LABEL = re.compile(r"(?<![\w:])[A-Za-z_]\w* ?[:=] *")
_COMMA_LIST = re.compile(r"(, ?-?[\d.]+){7}")  # which may follow a tab or a semicolon
_MOST_LEADING = 3  # fields before the samples
_JUDGED_PACKETS = 60
_JUDGED_SAMPLES = 8  # of each packet


@dataclass(frozen=True)
class Packets:
    """Turns such lines into a table with one sample a row."""

    style: Style
    leading: int  # fields before the samples, such as a time and a packet's number

    def unwrapped(self, text: str) -> str:
        return "\n".join(map(self._rows, filter(has_content, text.split("\n"))))

    def _rows(self, line: str) -> str:
        if not self.leading and line.count("[") == 1:
            line = line.partition("[")[2].partition("]")[0]  # other fields may be beside a list
        fields = _fields(line, self.style)
        is_short = len(fields) < FEWEST_SAMPLES + self.leading
        if is_short and len(self.style.shape(fields)) < len(fields):
            return line  # words, rather than a short last packet
        rows = ("\n" + "\t" * self.leading).join(fields[self.leading :])
        return "\t".join([*fields[: self.leading], rows])


def find_packets(
    lines: list[str], content: list[Line], style: Style
) -> tuple[Packets, Layout] | None:
    """Returns None unless the lines are such. The layout is that of the unwrapped table."""
    if not content:
        return None
    is_listed = _COMMA_LIST.search(content[len(content) // 2][1])
    return _in_one_row(lines, content) or _in_many_rows(
        lines, content, Style(",") if is_listed else style
    )


def _in_one_row(lines: list[str], content: list[Line]) -> tuple[Packets, Layout] | None:
    *above, (index, last) = content
    mark = next((mark for mark in "\t;, " if last.count(mark) > MOST_CHANNELS), None)
    if not mark or any(line.count(mark) > MOST_CHANNELS for _, line in above):
        return None
    return Packets(Style(mark), 0), _layout(lines, index, {0: ""}, set())


def _in_many_rows(
    lines: list[str], content: list[Line], style: Style
) -> tuple[Packets, Layout] | None:
    def packets(lines: Iterable[Line]) -> Iterator[tuple[int, list[str]]]:
        for index, line in lines:
            fields = _fields(line, style)
            if len(fields) >= FEWEST_SAMPLES and len(style.shape(fields[-2:])) == 2:
                yield index, fields

    last = content[-_JUDGED_PACKETS:]
    rows = [fields for _, fields in packets(last)][:-1]  # the very last may be short
    if 2 * len(rows) <= len(last):
        return None
    columns = list(islice(zip(*rows, strict=False), _MOST_LEADING))
    leading = next((i for i, own in enumerate(columns) if not _leads(own, style)), len(columns))
    # Packets may differ in length, so only their ends are judged.
    count = min(min(map(len, rows)) - leading, _JUDGED_SAMPLES)
    ends = [row[leading : leading + count] + row[-1:] for row in rows]
    numbers = np.array([[style.number(field) for field in row] for row in ends], float)
    if not is_wrapped(numbers[:, :-1], numbers[:, -1]):
        return None
    first = next(packets(content))[0]
    header = next((style.split(line) for index, line in reversed(content) if index < first), [])
    header = [name.strip() for name in header] if len(header) > leading else []
    if len({re.sub(r"\d+", "", name) for name in header[leading:] if name}) > 1:
        return None  # each column has a name of its own
    names = {i: field_at(header, i) for i in range(leading) if style.shape([columns[i][-1]])}
    dates = {i for i in names if is_stamp(columns[i][-1])}
    names[leading] = field_at(header, leading)
    return Packets(style, leading), _layout(lines, first, names, dates)


def _leads(column: Sequence[str], style: Style) -> bool:
    """Whether it is a time, a count or a tag, rather than a sample."""
    numbers = np.array([style.number(field) for field in column], float)
    steps = np.diff(numbers)
    return bool(np.isnan(numbers).mean() > 0.5 or max((steps > 0).mean(), (steps >= 0).all()) > 0.9)


def _layout(lines: list[str], first: int, names: dict[int, str], dates: set[int]) -> Layout:
    width, rate_hz = max(names) + 1, stated_rate(preamble(lines, first))
    widths = range(width, width + 1)
    return Layout(Style("\t"), first, [], names, frozenset(dates), rate_hz, widths, width, {})


def _fields(line: str, style: Style) -> list[str]:
    if style.separator == ",":
        line = line.replace("\t", ",").replace(";", ",")
    if line.count(style.separator) > 2:
        line = _LABEL.sub("", line.translate(_LIST_MARKS), count=1)
    return style.split(line.rstrip(style.separator + " "))
