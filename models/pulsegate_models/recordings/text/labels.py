"""Logs that name each value where it stands, as `ecg:512`, `>ecg:512` and `R[90] IR[110]` do."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.dates import Stamps
from pulsegate_models.recordings.names import is_time_name, signal_named
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import Table, check_size
from pulsegate_models.recordings.text.fields import (
    NUMBER,
    floats,
    forms_of,
    has_content,
    is_missing,
)
from pulsegate_models.recordings.text.layout import JUDGED_ROWS, Line, preamble
from pulsegate_models.recordings.text.lines import START_LINES, Text, from_line
from pulsegate_models.recordings.text.preamble import stated_rate
from pulsegate_models.recordings.text.remarks import Remarks, ending, is_repeated, runs, says_lost

_NAME = r"[^\W\d][\w+-]{0,40}+(?: [^\W\d][\w+-]{0,40}+){0,3}(?: \d)?(?: ?\([^()\n]{0,20}\))?"
_OPENING = r'"? ?[:=\[] *"?'
_VALUE = rf"(?>{NUMBER})(?![.:]?\d)"
_TIME = r"[0-9.]++:"  # which Teleplot may put before a value, in milliseconds
_PAIR = re.compile(rf"(?<![\w:.])({_NAME}){_OPENING}({_TIME})?{_VALUE}")
_STAMP = r"(?:\d[-\d/.]{7,9}[T ])?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M\b)?"
_BATCH = re.compile(r"(?m)^(>[^:\n]+:)(.*:.*;.*\d)")  # as in >ecg:4:512;8:514
_COMMENT = re.compile(r"(?m)^[ \t]*(#|%|//).*")
_LONGEST_LINE = 4000  # characters


@dataclass(frozen=True)
class _Column:
    name: str
    pattern: str  # from the start of a line; its group has the value
    count: int = 0  # of the lines that were judged, if it is a label that may have its own lines
    is_date: bool = False


def labelled_table(lines: list[str], content: list[Line], text: Text) -> Table | None:
    """Returns None unless most lines have labels."""
    last = [line[:_LONGEST_LINE] for _, line in content[-JUDGED_ROWS:]]
    labelled = [line for line in last if _PAIR.search(line)]
    if 2 * len(labelled) <= len(last):
        return None
    judged = content[: 2 * JUDGED_ROWS] + content[-2 * JUDGED_ROWS :]
    pairs = {index: _PAIR.findall(line[:_LONGEST_LINE]) for index, line in judged}
    counts = Counter(name for found in pairs.values() for name in dict(found))
    counts = Counter({name: count for name, count in counts.items() if count > 1 + len(pairs) / 50})
    if not counts:
        return None
    check_size(0, len(counts))
    commonest = counts.most_common(1)[0][0]
    models = [index for index, found in pairs.items() if commonest in dict(found)]
    unlabelled = _unlabelled(lines[models[len(models) // 2]][:_LONGEST_LINE])
    bare = sum(not column.is_date for column in unlabelled)
    if bare > len(counts) and not any(map(signal_named, counts)):
        return None  # a table with a note in each row
    columns = unlabelled + [
        _Column(name, rf"{_before(name)}(?:{_TIME})?({_VALUE})", count)
        for name, count in counts.items()
    ]
    if timed := [name for name, time in pairs[models[-1]] if time]:
        columns.append(_Column("time (ms)", rf"{_before(timed[0])}({NUMBER}):"))
    first = next(
        index
        for index, line in content
        if says_lost(ending(line))
        or any(name in counts for name, _ in _PAIR.findall(line[:_LONGEST_LINE]))
    )
    remarks = Remarks()

    def blocks(wanted: list[int]) -> Iterator[Samples]:
        chosen = [columns[index] for index in wanted]
        _check_one_rate(chosen)
        reader, rows = _Labels(chosen, first, remarks), 0
        for block in map(reader.numbers, from_line(text(), first)):
            remarks.check(rows := rows + len(block))
            yield block

    opening = "\n".join(lines[first : models[0] + START_LINES])
    rate_hz = stated_rate(preamble(lines, first))
    return Table(
        [column.name for column in columns],
        _Labels(columns, first, Remarks()).numbers(opening),
        blocks,
        [rate_hz] * len(columns) if rate_hz else None,
        dates=frozenset(index for index, column in enumerate(columns) if column.is_date),
        warnings=remarks.warnings,
    )


def _before(name: str) -> str:
    """Matches a line up to the value of this label, and not of one that ends like it."""
    label = re.escape(name)
    return rf".*{label}(?<!\w{label})(?<![^\W\d] {label}){_OPENING}"


def _unlabelled(line: str) -> list[_Column]:
    """A time stamp, and any other number without a label, is known by what comes before it."""
    masked = _PAIR.sub(lambda pair: "\0" * len(pair[0]), line)
    columns = []
    for found in re.finditer(rf"({_STAMP})|(?<![\w.]){NUMBER}", masked):
        parts = re.split(rf"{_STAMP}|{NUMBER}", line[: found.start()])
        literal = (r"[ \t]*".join(map(re.escape, re.split(r"\s+", part))) for part in parts)
        before = rf"(?>{_STAMP}|{NUMBER})".join(literal)
        own = _STAMP if found[1] else NUMBER
        columns.append(_Column("", rf"{before}({own})", is_date=bool(found[1])))
        check_size(0, len(columns))
    return columns


def _check_one_rate(columns: list[_Column]) -> None:
    counts = {one.name: one.count for one in columns if one.count and not is_time_name(one.name)}
    if counts and min(counts.values()) < 0.75 * max(counts.values()):
        raise BadInput(
            f"{' and '.join(counts)} come at different rates; choose one with --signal or --column"
        )


class _Labels:
    """Makes a row of each line that has the leading label.

    Where labels take turns on lines of their own, that is the last of them, and each of the others
    gives its latest value.
    """

    def __init__(self, columns: list[_Column], first_line: int, remarks: Remarks) -> None:
        self._columns = columns
        self._patterns = [re.compile(rf"(?:{one.pattern})?.*\n") for one in columns]
        counts = [one.count * (not is_time_name(one.name)) for one in columns]
        self._leader = max(i for i, count in enumerate(counts) if count >= 0.9 * max(counts))
        label = columns[self._leader].name or "\0"
        self._leading_label = re.compile(_before(label))
        self._may_lead = re.compile(_before(*forms_of(label)))
        self._latest = [np.nan] * len(columns)
        self._stamps = [Stamps() for _ in columns]
        self._line = first_line
        self._remarks = remarks

    def numbers(self, text: str) -> Samples:
        if any(mark in text for mark in "#%/"):
            text = _COMMENT.sub("", text)
        if ";" in text:
            text = _BATCH.sub(lambda batch: batch[1] + batch[2].replace(";", f"\n{batch[1]}"), text)
        found = [pattern.findall(text + "\n") for pattern in self._patterns]
        table = np.column_stack(
            [
                stamps.seconds(texts) if column.is_date else floats(texts)
                for column, stamps, texts in zip(self._columns, self._stamps, found, strict=True)
            ]
        )
        is_row = np.isfinite(table[:, self._leader])
        for index, values in enumerate(table.T):
            is_known = np.isfinite(values)
            if not (is_known & is_row).any():
                known = np.append(self._latest[index], values[is_known])
                values[is_row], self._latest[index] = known[is_known.cumsum()[is_row]], known[-1]
        if not is_row.all():
            lines, is_of_others = text.split("\n"), cache(self._is_of_others)
            forms = forms_of(text)
            odd = [i for i in np.flatnonzero(~is_row).tolist() if not is_of_others(forms[i])]
            for run in runs(lines, odd):
                is_row[run.start : run.stop] = self._is_gap(lines, run)
        self._line += len(table)
        return table[is_row]

    def _is_of_others(self, form: str) -> bool:
        """Whether such a line has only numbers under other labels."""
        return bool(_PAIR.search(form, 0, _LONGEST_LINE)) and not self._may_lead.match(form)

    def _is_gap(self, lines: list[str], run: range) -> bool:
        line = lines[run.start]
        if self._leading_label.match(line):
            return True  # with no number after it
        if _PAIR.search(line, 0, _LONGEST_LINE) or not has_content(line):
            return False
        words = re.sub(rf"^\W*{_STAMP}( ->)?", "", line).strip()
        numbers = range(self._line + run.start + 1, self._line + run.stop + 1)
        is_run, fault = is_repeated(lines, run.start), f"{words[:40]!r} is no labelled number"
        return is_missing(words) or self._remarks.is_gap(numbers, words, is_run, fault)
