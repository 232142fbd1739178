"""What kind of clock a time column is, judging by its start."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.recordings.names import words_of
from pulsegate_models.recordings.recording import HIGHEST_RATE_HZ, Samples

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
_PAUSE = 4  # times the usual step
_FEWEST_PAUSES = 5  # that make a pattern
_FINE_TICK_S = 0.0011
_EVEN_OVER = 8  # rows


@dataclass(frozen=True)
class Pace:
    """A steady clock stamps each sample as it is taken, so a long step is lost samples.

    Any other stamps them as they arrive, or coarsely, and tells only the mean rate.
    """

    is_steady: bool
    step: float  # from one row to the next, as a rule
    tolerance: float  # by which an ordinary step may differ from that
    burst: float  # the longest step that is common
    mean: float  # of the steps, without any loss
    units: float | None  # in a second
    tick: float = 0  # a longer step than this opens a burst
    has_packets: bool = False  # which are steady within, and each stamped a little late or early


def judge_pace(name: str, times: Samples, samples: Samples, is_dated: bool) -> Pace:
    rows = np.flatnonzero(np.isfinite(times))
    steps = np.diff(times[rows]) / np.diff(rows)
    rises = steps[steps > 0] if (steps > 0).any() else np.zeros(1)
    usual, burst = np.quantile(rises, (0.5, 0.9)).tolist()

    def units(step: float) -> float | None:
        return 1 if is_dated else _units(name, step, times[rows][-1:])

    is_steady = _mean(abs(steps - usual) <= usual / 2) >= 0.75
    has_packets = is_steady and bool(np.count_nonzero(steps < usual / 2) >= 3)
    pauses = steps > _PAUSE * usual
    within = _mean(steps[~pauses])
    is_lost = None
    if np.count_nonzero(pauses) >= _FEWEST_PAUSES:
        longest = float(np.sort(steps)[-3])
        mean = _mean(np.minimum(steps, 2 * longest))
        if within > mean / 50:  # or the rows come faster than any sensor gives them
            is_lost = _breaks_off(samples, rows[1:][pauses], np.median(steps[pauses]) / within)
        if (within <= mean / 50 or is_lost is False) and not (steps < 0).any():
            return Pace(False, usual, 2 * longest, longest, mean, units(mean), _PAUSE * usual)
    if not is_steady and within > 0:
        # At 2 kHz, a board's clock in milliseconds repeats, and is steady all the same.
        is_fine = usual <= _FINE_TICK_S * (units(within) or 0) and _is_even(steps, pauses)
        if is_lost or is_fine:
            return Pace(True, within, _PAUSE * usual - within, burst, within, units(within))
    # At 860 Hz, a clock in milliseconds often steps by 2 with nothing lost.
    is_rounded = _mean(abs(steps - 2 * usual) < usual / 10) > 0.02
    tolerance = usual * (1.1 if is_rounded else 0.5) if is_steady else 2 * burst
    mean = _mean(np.clip(steps, 0, 2 * burst))
    return Pace(is_steady, usual, tolerance, burst, mean, units(mean), has_packets=has_packets)


def named_units(name: str) -> float | None:
    """How many make a second, if the name has a unit of time in it."""
    for spaced in (words_of(name.lower()), words_of(name)):  # mSecs is one word, and timeMs two
        words = re.sub(r"^s (?=\w+ )", "", spaced).split()  # as in a device's name, S_83B4
        for pattern, units in _NAMED_UNITS.items():
            if any(re.fullmatch(pattern, word) for word in words):
                return units
    return None


def _breaks_off(samples: Samples, rows: NDArray[np.intp], hidden_rows: float) -> bool | None:
    """Whether the signal jumps at the pauses before these rows, or runs on. None if it is unclear.

    The times alone cannot tell a board that stops sampling from one that sends in bursts.
    """
    lag = round(min(hidden_rows, len(samples) / 4)) or 1
    with np.errstate(all="ignore"):
        near, far, across = (
            np.sqrt(abs(steps[np.isfinite(steps)]))  # so that a few R waves do not decide it
            for steps in (
                np.diff(samples),
                samples[lag:] - samples[:-lag],
                samples[rows] - samples[rows - 1],
            )
        )
    if len(across) < 2 * _FEWEST_PAUSES:
        return None
    error = near.std() / np.sqrt(len(across))
    if across.mean() > near.mean() + 4 * error:
        return True
    return False if across.mean() < near.mean() + 3 * error < _mean(far) - 3 * error else None


def _is_even(steps: Samples, pauses: NDArray[np.bool_]) -> bool:
    """Whether any few rows between pauses take about the same time."""
    taken = np.convolve(np.where(pauses, np.nan, steps), np.ones(_EVEN_OVER), "valid")
    taken = taken[np.isfinite(taken)]
    usual = np.median(taken) if len(taken) > len(steps) / 4 else 0
    return bool(usual and _mean(abs(taken - usual) <= 0.51 * usual) > 0.99)


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else 0


def _units(name: str, step: float, latest: Samples) -> float | None:
    """How many make a second: by the column's name, as Unix time, or as the only one that fits."""
    # An export may head a column of seconds as milliseconds, which no rate could then explain.
    if (named := named_units(name)) and (not step or named / step <= HIGHEST_RATE_HZ):
        return named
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
