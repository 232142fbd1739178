"""A table's sample rate, from its preamble or its time column. It is never assumed."""

import re

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples

_TIME_NAME = re.compile(r"^(t|ts|ms|us|s|secs?|seconds|millis|micros)\b|^t_|time|elapsed")
_STATED_RATE = re.compile(r"sampl(?:e|ing)[ _](?:rate|frequency)\W+(?:hz\W+)?(\d+(?:[.,]\d+)?)")
_UNITS_PER_SECOND = {
    r"s|secs?|seconds?": 1,
    r"ms|msec|millis|milliseconds?": 1e3,
    r"us|[µμ]s|micros|microseconds?": 1e6,
    r"ns|nanoseconds?": 1e9,
}
# These span less than a factor of 1000, so at most one unit of time fits.
_PLAUSIBLE_RATES_HZ = (20, 10_000)
_LONGEST_STEP_S = 0.25


def is_time_column(name: str) -> bool:
    return bool(_TIME_NAME.search(name.lower()))


def stated_rate(preamble: list[str]) -> float | None:
    stated = _STATED_RATE.search("\n".join(preamble).lower())
    return float(stated[1].replace(",", ".")) if stated else None


def rate_of(name: str, times: Samples) -> float:
    """The mean rate, so that rounded or bunched time stamps do no harm."""
    known = np.flatnonzero(np.isfinite(times))
    steps = np.diff(times[known])
    if steps.sum() <= 0 or (steps < 0).any():
        raise BadInput(f"the times in column {name} do not rise; give --rate HZ to ignore them")
    per_unit = float(known[-1] - known[0]) / float(steps.sum())
    units = _units_per_second(name, per_unit)
    longest = int(steps.argmax())
    if steps[longest] / units > max(_LONGEST_STEP_S, 2 * np.median(steps[steps > 0]) / units):
        raise BadInput(
            f"column {name} jumps by {steps[longest] / units:g} s after {times[known[longest]]:g}; "
            "split the file there, or give --rate HZ to ignore the times"
        )
    return float(f"{per_unit * units:.6g}")


def _units_per_second(name: str, samples_per_unit: float) -> float:
    words = re.findall(r"[^\W_]+", name.lower())
    for unit, per_second in _UNITS_PER_SECOND.items():
        if any(re.fullmatch(unit, word) for word in words):
            return per_second
    lowest, highest = _PLAUSIBLE_RATES_HZ
    # Times that count 0, 1, 2 may as well be sample numbers as milliseconds.
    if samples_per_unit != 1:
        for per_second in _UNITS_PER_SECOND.values():
            if lowest <= samples_per_unit * per_second <= highest:
                return per_second
    raise BadInput(f"the unit of column {name} is unclear; give --rate HZ")
