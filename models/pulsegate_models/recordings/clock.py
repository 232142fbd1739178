"""One time column: its unit, its rate and its gaps."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.names import is_time_name
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import Table

_COUNTER_NAME = re.compile(r"ind(ex|ice)|idx|sample|count|seq|frame|row|^(n|no|nr|id|#)\b")
_NAMED_UNITS = {  # in a second
    r"s|secs?|seconds?": 1,
    r"ms|msecs?|millis|milliseconds?": 1e3,
    r"us|usecs?|[µμ]s|micros|microseconds?": 1e6,
    r"ns|nsecs?|nanos|nanoseconds?": 1e9,
    r"min|minutes?": 1 / 60,
}
_UNITS = (1, 1e3, 1e6, 1e9)
_SPREADSHEET_DAYS = 1 / 86400
# These span less than a factor of 1000, so at most one unit of time fits.
_PLAUSIBLE_RATES_HZ = (20, 10_000)
_UNIX_TIMES_S = (1e9, 4e9)
_LONGEST_PAUSE_S = 0.25  # between stamps that come in bursts
_LONGEST_GAP = 10  # times the rest of the recording
_START_UP_ROWS = 2  # which a logger may stamp before its clock is set


class Clock:
    """Watches a time column go by, and keeps only the steps that are out of the ordinary.

    A steady clock stamps each sample as it is taken, so a long step is lost samples. Any other
    stamps them as they arrive, or coarsely, and tells only the mean rate.
    """

    def __init__(self, table: Table, column: int) -> None:
        self.column = column
        self.name = table.names[column] or str(column)
        times = table.start[:, column]
        rows = np.flatnonzero(np.isfinite(times))
        steps = np.diff(times[rows]) / np.diff(rows)
        rises = steps[steps > 0] if (steps > 0).any() else np.zeros(1)
        self._usual, self._burst = np.quantile(rises, (0.5, 0.9)).tolist()
        self._is_steady = _mean(abs(steps - self._usual) <= self._usual / 2) >= 0.75
        # At 860 Hz, a clock in milliseconds often steps by 2 with nothing lost.
        is_rounded = _mean(abs(steps - 2 * self._usual) < self._usual / 10) > 0.02
        self._tolerance = self._usual * (1.1 if is_rounded else 0.5)
        self._tolerance = self._tolerance if self._is_steady else 2 * self._burst
        mean = _mean(np.clip(steps, 0, 2 * self._burst))
        self._units = 1 if column in table.dates else _units(self.name, mean, times[rows][-1:])
        self._rows = 0
        self._last: tuple[int, float] | None = None
        self._ticks: list[tuple[int, float]] = []  # the first and the last at which the time rose
        self._odd: list[tuple[int, float]] = []  # a row, and by how much its step was too long
        self._ordinary_rows, self._ordinary_time, self._early_time = 0, 0.0, 0.0
        self._fault = ""

    @classmethod
    def best(cls, table: Table, columns: list[int]) -> Self | None:
        clocks = [
            cls(table, index)
            for index in columns
            if is_time_name(table.names[index])
            or not _COUNTER_NAME.search(table.names[index].lower())
        ]
        return max(clocks, key=lambda one: (bool(one._units), one._is_steady), default=None)

    def watch(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """The time is each block's last column."""
        for block in blocks:
            self._take(block[:, -1])
            yield block

    def rate_hz(self) -> float:
        if not self._runs():
            fault = self._fault or "do not rise"
            raise BadInput(
                f"the times in column {self.name} {fault}; give --rate HZ to ignore them"
            )
        if not self._units:
            raise BadInput(f"the unit of column {self.name} is unclear; give --rate HZ")
        return float(f"{self._units / self._step():.6g}")

    def gaps(self) -> dict[int, int]:
        if not self._runs():
            return {}
        gaps = {row: round(excess / self._step()) for row, excess in self._odd}
        if self._loses_samples() and sum(gaps.values()) <= _LONGEST_GAP * self._rows:
            return gaps
        row, excess = max(self._odd, key=lambda odd: odd[1], default=(0, 0))
        jump_s = (excess + self._usual) / self._units if row and self._units else 0
        if jump_s > _LONGEST_PAUSE_S:
            raise BadInput(
                f"column {self.name} jumps by {jump_s:g} s after sample {row}; "
                "split the file there, or give --rate HZ to ignore the times"
            )
        return {}

    def _take(self, times: Samples) -> None:
        present = np.flatnonzero(np.isfinite(times))
        rows, times, self._rows = present + self._rows, times[present], self._rows + len(times)
        if self._last:
            rows, times = np.append(self._last[0], rows), np.append(self._last[1], times)
        elif len(rows) > 10 * _START_UP_ROWS:
            rows, times = rows[_START_UP_ROWS:], times[_START_UP_ROWS:]
        if len(rows):
            self._last = (int(rows[-1]), float(times[-1]))
        spans, steps = np.diff(rows), np.diff(times)
        if (back := steps < -2 * self._burst).any() and not self._fault:
            self._fault = f"do not rise after sample {rows[back.argmax()] + 1}"
        for tick in np.flatnonzero(steps > 0)[[0, -1] if (steps > 0).any() else []] + 1:
            self._ticks[1:] = [(int(rows[tick]), float(times[tick]))]
        excess = steps - spans * self._usual
        late, early = excess > self._tolerance, excess < -self._tolerance
        self._odd += zip(rows[1:][late].tolist(), excess[late].tolist(), strict=True)
        self._early_time -= float(excess[early].sum())
        self._ordinary_rows += int(spans[~late & ~early].sum())
        self._ordinary_time += float(steps[~late & ~early].sum())

    def _runs(self) -> bool:
        return bool(not self._fault and self._ticks and self._ordinary_rows and self._step() > 0)

    def _loses_samples(self) -> bool:
        """Rather than stamp some late, and then catch up."""
        late_time = sum(excess for _, excess in self._odd)
        return bool(self._is_steady and self._early_time <= 0.1 * late_time + 2 * self._usual)

    def _step(self) -> float:
        (first_row, first), (last_row, last) = self._ticks[0], self._ticks[-1]
        if self._loses_samples() or last == first:
            return self._ordinary_time / self._ordinary_rows
        return (last - first) / (last_row - first_row)


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else 0


def _units(name: str, step: float, latest: Samples) -> float | None:
    """How many make a second: by the column's name, as Unix time, or as the only one that fits."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    for pattern, units in _NAMED_UNITS.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return units
    if not step:
        return None
    # A board's uptime can be as large as a Unix time in seconds, but then its steps are large too.
    for units in _UNITS:
        if _UNIX_TIMES_S[0] < latest[0] / units < _UNIX_TIMES_S[1] and step / units < 90:
            return units
    # Times that count 0, 1, 2 may as well be sample numbers as milliseconds.
    for units in (*_UNITS, _SPREADSHEET_DAYS) if abs(step - 1) > 0.01 else ():
        if _PLAUSIBLE_RATES_HZ[0] <= units / step <= _PLAUSIBLE_RATES_HZ[1]:
            return units
    return None
