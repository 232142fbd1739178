"""Time stamps that say nothing of when their samples were taken."""

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.recordings.recording import Samples

_UNSET_ROWS = 2  # which a logger may stamp before its clock is set
_FEWEST_ROWS = 200  # among which others can be told from the rest


def start_up_rows(times: Samples) -> int:
    """How many of the first rows to leave out of the timing.

    Opening a serial port delivers what was waiting in it all at once, and restarts the board.
    """
    rows = np.flatnonzero(np.isfinite(times))
    if len(rows) < _FEWEST_ROWS:
        return int(rows[_UNSET_ROWS]) if len(rows) > 10 * _UNSET_ROWS else 0
    times, half = times[rows], len(rows) // 2
    step = (times[-1] - times[half]) / (len(rows) - 1 - half)
    restarts = np.flatnonzero(np.diff(times[: len(rows) // 10]) < -_FEWEST_ROWS * abs(step))
    first = restarts[-1] + 1 if len(restarts) else 0
    is_backlog = times[first:half] - times[first] < step / 4 * np.arange(half - first)
    return int(rows[max(_UNSET_ROWS, first + np.flatnonzero(is_backlog).max(initial=0))])


def garbled(steps: Samples, longest_back: float) -> NDArray[np.intp]:
    """The times that lie far outside those on both sides of them, as when a digit was lost."""
    before, after = steps[:-1], steps[1:]
    back = -np.minimum(before, after)
    return 1 + np.flatnonzero((back > longest_back) & (abs(before + after) < back / 4))
