"""A table's sample rate and its gaps, from its time column. A rate is never assumed."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.clock import Clock
from pulsegate_models.recordings.names import is_time_name, signal_named
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import Table

_DISAGREEMENT = 0.1


@dataclass(frozen=True)
class Timing:
    rate_hz: float
    gaps: dict[int, int] = field(default_factory=dict)  # samples missing, by the row after them


def clock_columns(table: Table) -> list[int]:
    """Those that are named like a time, and those that keep rising."""
    if not table.may_have_clock:
        return []
    return [
        index
        for index, name in enumerate(table.names)
        if index in table.dates
        or is_time_name(name)
        or (_rises(table.start[:, index]) and not signal_named(name))
    ]


def settle_timing(
    clock: Clock | None, stated_hz: float | None, given_hz: float | None, seconds: float
) -> Timing:
    """An option overrides the file. The times still show what is missing, where they can."""
    if given_hz is not None:
        with suppress(BadInput):
            return Timing(given_hz, clock.gaps(seconds) if clock else {})
        return Timing(given_hz)
    if clock is None:
        return Timing(stated_hz or 0)
    gaps = clock.gaps(seconds)
    if stated_hz is None:
        return Timing(clock.rate_hz(), gaps)
    try:
        timed_hz = clock.rate_hz()
    except BadInput:
        timed_hz = stated_hz
    if abs(timed_hz - stated_hz) > _DISAGREEMENT * stated_hz:
        raise BadInput(
            f"it states a rate of {stated_hz:g} Hz, but column {clock.name} runs at "
            f"{timed_hz:g} Hz; give the right one as --rate HZ"
        )
    return Timing(stated_hz, gaps)


def _rises(values: Samples) -> bool:
    values = values[np.isfinite(values)]
    steps = np.diff(values[len(values) // 10 :])  # a board may restart as the log begins
    # A packet that is stamped on arrival may start before the last one ended.
    is_rising = (
        np.count_nonzero(steps < 0) <= len(steps) / 20 and steps.sum() >= 0.8 * abs(steps).sum()
    )
    return bool(is_rising and np.count_nonzero(steps) >= max(4, len(steps) / 20))
