"""One recording of a data set, not yet read."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from pulsegate_models.recordings import Recording, read

Reader = Callable[[Path], Recording]


@dataclass(frozen=True)
class Record:
    person: str
    visit: str  # records of one visit were made in one sitting
    path: Path
    reader: Reader = read
    start_s: float = 0
    stop_s: float = math.inf

    def load(self) -> Recording:
        return _read_once(self.reader, self.path).between(self.start_s, self.stop_s)

    def between(self, start_s: float, stop_s: float = math.inf) -> Self:
        stop_s = min(self.start_s + stop_s, self.stop_s)
        return replace(self, start_s=self.start_s + start_s, stop_s=stop_s)

    def every(self, seconds: float, lasting: float = math.inf) -> list[Self]:
        """The parts that start every so many `seconds`, and have at least that long to run."""
        starts = (n * seconds for n in range(int(self.load().seconds // seconds)))
        return [self.between(start, start + lasting) for start in starts]


def by_person(records: Iterable[Record]) -> dict[str, list[Record]]:
    return _grouped(records, lambda record: record.person)


def by_visit(records: Iterable[Record]) -> dict[str, list[Record]]:
    return _grouped(records, lambda record: record.visit)


def _grouped(records: Iterable[Record], key: Callable[[Record], str]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


@lru_cache(maxsize=64)  # the parts of one file are read in turn
def _read_once(reader: Reader, path: Path) -> Recording:
    return reader(path)
