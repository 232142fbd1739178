"""One time column: its rate and its gaps."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.names import is_time_name
from pulsegate_models.recordings.pace import judge_pace
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.strays import garbled, start_up_rows
from pulsegate_models.recordings.table import Table

_COUNTER_NAME = re.compile(r"ind(ex|ice)|idx|sample|count|seq|frame|row|^(n|no|nr|id|#)\b")
_LONGEST_PAUSE_S = 0.25  # between stamps that come in bursts
_LONGEST_OVERLAP_S = 1  # of one packet's stamps with the last one's
_LONGEST_GAP = 10  # times the rest of the recording
_TRACK_ROWS = 64


class Clock:
    """Watches a time column go by, and keeps the steps that are out of the ordinary."""

    def __init__(self, table: Table, column: int, signal_column: int) -> None:
        self.column = column
        self.name = table.names[column] or str(column)
        times, samples = table.start[:, column], table.start[:, signal_column]
        self._pace = pace = judge_pace(self.name, times, samples, column in table.dates)
        self.rough_hz = pace.units / pace.mean if pace.units and pace.mean else None
        # Where only a packet's first row has a time, rounding it errs by more than a step.
        self._stamps_each_row = bool(2 * np.isfinite(times).sum() > np.isfinite(samples).sum())
        self._tolerance = pace.tolerance * (1 if self._stamps_each_row else 3)
        overlap = _LONGEST_OVERLAP_S * (pace.units or 0) if pace.has_packets else 0
        self._longest_overlap = max(2 * pace.burst, overlap)
        self._first_row = start_up_rows(times)
        self._rows = 0
        self._last: tuple[int, float] | None = None
        self._ticks: list[tuple[int, float]] = []  # the first and the last at which the time rose
        self._late: dict[int, float] = {}  # by how much the step to each such row was too long
        self._spare: dict[int, int] = {}  # minus the unstamped rows before it that have no room
        self._track = array("d")  # the time at regular rows
        self._ordinary_rows, self._ordinary_time = 0, 0.0
        self._early_steps, self._early_time = 0, 0.0
        self._fault = ""

    @classmethod
    def best(cls, table: Table, columns: list[int], signal_column: int) -> Self | None:
        clocks = [
            cls(table, index, signal_column)
            for index in columns
            if is_time_name(table.names[index])
            or not _COUNTER_NAME.search(table.names[index].lower())
        ]
        return max(clocks, key=lambda one: (bool(one.rough_hz), one._pace.is_steady), default=None)

    def watch(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """The time is each block's last column."""
        for block in blocks:
            self._take(block[:, -1])
            yield block

    def has_run(self, seconds: float) -> bool:
        """Whether the times so far span this long, or cannot tell."""
        if not (self._pace.units and self._ticks and self._last) or self._fault:
            return True
        return self._last[1] - self._ticks[0][1] >= seconds * self._pace.units

    def rate_hz(self) -> float:
        if not self._runs():
            fault = self._fault or "do not rise"
            raise BadInput(
                f"the times in column {self.name} {fault}; give --rate HZ to ignore them"
            )
        if not self._pace.units:
            raise BadInput(f"the unit of column {self.name} is unclear; give --rate HZ")
        return float(f"{self._pace.units / self._step():.6g}")

    def gaps(self, seconds: float) -> dict[int, int]:
        """A gap is cut short if it far outlasts the `seconds` that are wanted of the file."""
        if not self._runs():
            return {}
        losses, step = self._losses(), self._step()
        longest = 2 * seconds * (self._pace.units or math.inf)
        gaps = {row: round(min(lost, longest) / step) for row, lost in losses.items()}
        if self._pace.is_steady and sum(gaps.values()) <= _LONGEST_GAP * self._rows:
            return dict(sorted((gaps | self._spare).items()))
        if not (losses and self._pace.units):
            return {}
        row = max(losses, key=self._late.__getitem__)
        jump_s = (self._late[row] + self._pace.step) / self._pace.units
        raise BadInput(
            f"column {self.name} jumps by {jump_s:g} s after sample {row}; "
            "split the file there, or give --rate HZ to ignore the times"
        )

    def _take(self, times: Samples) -> None:
        rows = np.arange(self._rows, self._rows + len(times))
        is_used = np.isfinite(times)
        is_used[: max(0, self._first_row - self._rows)] = False
        self._rows += len(times)
        if not is_used.all():
            rows, times = rows[is_used], times[is_used]
        if self._last:
            rows, times = np.append(self._last[0], rows), np.append(self._last[1], times)
        if not len(rows):
            return
        steps = np.diff(times)
        if (steps < -self._longest_overlap).any():
            strays = garbled(steps, self._longest_overlap)
            rows, times = np.delete(rows, strays), np.delete(times, strays)
            steps = np.diff(times)
        self._last = (int(rows[-1]), float(times[-1]))
        tracked = np.arange(len(self._track) * _TRACK_ROWS, rows[-1], _TRACK_ROWS)
        self._track.frombytes(np.interp(tracked, rows, times).tobytes())
        spans = np.diff(rows)
        if (back := steps < -self._longest_overlap).any() and not self._fault:
            self._fault = f"do not rise after sample {rows[back.argmax()] + 1}"
        rose = steps > self._pace.tick
        for tick in (1 + rose.argmax(), len(rose) - rose[::-1].argmax()) if rose.any() else ():
            self._ticks[1:] = [(int(rows[tick]), float(times[tick]))]
        excess = steps - spans * self._pace.step
        late, early = excess > self._tolerance, excess < -self._tolerance
        self._late.update(zip(rows[1:][late].tolist(), excess[late].tolist(), strict=True))
        odd = late | early
        self._ordinary_rows += int(spans.sum() - spans[odd].sum())
        self._ordinary_time += float(steps[~odd].sum())
        if self._pace.is_steady and self._stamps_each_row and early.any():
            # A sketch may say that its leads are off more often than it would have sampled.
            spare = early & (spans > 1) & (steps > 0)
            counts = np.maximum(np.rint(excess[spare] / self._pace.step), 1 - spans[spare])
            self._spare.update(zip(rows[1:][spare].tolist(), map(int, counts), strict=True))
            early &= ~spare
        self._early_steps += int(np.count_nonzero(early))
        self._early_time -= float(excess[early].sum())

    def _runs(self) -> bool:
        return bool(not self._fault and self._ticks and self._ordinary_rows and self._step() > 0)

    def _catches_up(self) -> bool:
        """Whether a long step may be only a late stamp."""
        if not self._pace.is_steady:
            return True
        is_habit = self._pace.has_packets and 3 * self._early_steps > len(self._late)
        return is_habit or self._early_time > 0.1 * sum(self._late.values()) + 2 * self._pace.step

    def _losses(self) -> dict[int, float]:
        """The time that is missing before each row."""
        if not self._catches_up():
            return self._late
        least = _LONGEST_PAUSE_S * (self._pace.units or math.inf) - self._pace.step
        if self._pace.is_steady:
            least = min(least, max(8 * self._pace.step, 4 * self._jitter()))
        track = np.asarray(self._track)
        apart = min(16, 1 + len(track) // 8)
        step = np.median(track[apart:] - track[:-apart]) / apart if len(track) > apart else 0
        losses = {}
        for row, excess in self._late.items():
            if excess > least:
                # Stamps are late but never early, so the least delay on each side is the true one.
                at = math.ceil(row / _TRACK_ROWS)
                reach = 3 + math.ceil(min(3 * excess / step, len(track))) if step > 0 else 0
                start, stop = max(0, at - reach), min(len(track), at + reach)
                delays = track[start:stop] - step * np.arange(stop - start)
                before, after = delays[: at - start], delays[at - start :]
                lost = after.min() - before.min() if len(before) and len(after) else excess
                if lost > excess / 2:
                    losses[row] = float(lost)
        return losses

    def _jitter(self) -> float:
        return self._early_time / max(1, self._early_steps)

    def _step(self) -> float:
        (first_row, first), (last_row, last) = self._ticks[0], self._ticks[-1]
        ordinary = self._ordinary_time / self._ordinary_rows
        if not self._catches_up() or last == first:
            return ordinary
        if not self._pace.is_steady:
            return (last - first) / (last_row - first_row)
        rows = last_row - first_row + sum(self._spare.values())
        taken = last - first - sum(self._losses().values())
        # The steps within packets are the more exact, unless the whole shows them to be wrong.
        return ordinary if abs(taken - rows * ordinary) < 3 * self._jitter() else taken / rows
