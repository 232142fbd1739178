"""Words among the samples: which stand for a lost sample, and which are only said in passing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from pulsegate_models.errors import BadInput

_LOST = re.compile(
    r"^\W*[!?]\W*$|^x$|(?<![a-z])(off|lo|ovf|err(or)?|lost|loose|invalid)(?![a-z])"
    r"|leads?off|disconnect|e[lk]+e[ck]trod|no[\W_]*(finger|contact|signal)|not connected",
    re.IGNORECASE,
)
_REPORT = re.compile(
    r"[^\W\d][\w +()%-]{0,40}[:=\[]\s*[-+]?\d|\b(bpm|hr|ibi|spo2)\b", re.IGNORECASE
)
_UP_TO_ENDING = re.compile(r"^.*\d")
_LONGEST_JUDGED = 200  # characters
_MOST_FAULTS = 0.1  # of the rows


def says_lost(words: str) -> bool:
    return bool(_LOST.search(words[:_LONGEST_JUDGED]))


def is_report(words: str) -> bool:
    """Whether it gives some other figure, as `BPM: 72` does."""
    return bool(_REPORT.search(words[:_LONGEST_JUDGED]))


def ending(line: str) -> str:
    """What follows its last digit, and so its time stamp."""
    return _UP_TO_ENDING.sub("", line, count=1)


def is_repeated(lines: list[str], index: int) -> bool:
    """Whether a line next to this one ends in the same words."""
    words = ending(lines[index]).strip()
    beside = lines[max(0, index - 1) : index] + lines[index + 1 : index + 2]
    return bool(words) and any(ending(line).strip() == words for line in beside)


def runs(lines: list[str], indices: list[int]) -> Iterator[range]:
    """Groups the indices of equal lines that follow each other, to judge each run only once."""
    for _, run in groupby(enumerate(indices), lambda one: (one[1] - one[0], lines[one[1]])):
        own = list(run)
        yield range(own[0][1], own[-1][1] + 1)


@dataclass
class _Tally:
    unit: str
    count: int = 0
    first: str = ""

    def add(self, numbers: range, described: str) -> None:
        self.count += len(numbers)
        self.first = self.first or f"{self.unit} {numbers[0]}: {described}"


class Remarks:
    """Judges the lines that hold no sample, and counts them so that none goes unmentioned."""

    def __init__(self, unit: str = "line") -> None:
        self._gaps, self._skipped, self._faults = _Tally(unit), _Tally(unit), _Tally(unit)
        self._phrases: set[str] = set()
        self.doubts: list[str] = []  # about how the other lines were read

    def is_gap(self, numbers: range, words: str, is_run: bool, fault: str) -> bool:
        """Whether these words took a sample's place. In any language, such words come in runs."""
        is_said = is_report(words)
        is_phrase = not re.search(r"\d", words)
        is_gap = not is_said and (says_lost(words) or (is_run and is_phrase))
        if not (is_said or is_gap or words in self._phrases):
            self._faults.add(numbers, fault)
            if is_phrase:  # a sketch may say it at every turn, so it is a fault only once
                self._phrases.add(words)
        (self._gaps if is_gap else self._skipped).add(numbers, repr(words[:40]))
        return is_gap

    def damaged(self, numbers: range, fault: str) -> None:
        """Counts rows that cannot be trusted, and become gaps."""
        self._faults.add(numbers, fault)
        self._gaps.add(numbers, fault)

    def check(self, rows: int) -> None:
        """Many faults mean that the table was misunderstood."""
        if self._faults.count > _MOST_FAULTS * rows:
            more = f", and {self._faults.count - 1} more are faulty" * (self._faults.count > 1)
            raise BadInput(self._faults.first + more)

    def warnings(self) -> list[str]:
        tallies = {"read as gaps": self._gaps, "skipped": self._skipped}
        return self.doubts + [
            f"{tally.unit}s {fate}: {tally.count}, from {tally.first}"
            for fate, tally in tallies.items()
            if tally.count
        ]
