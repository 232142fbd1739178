"""When the board looks at the signal, and at how much of it."""

from array import array

from pulsegate_fw.signal import quality
from pulsegate_fw.signal.ecg import EcgFrontEnd
from pulsegate_fw.signal.filters import BLOCK_MS
from pulsegate_fw.signal.quality import UnusableSignal

# A schedule maps each look's time to the stretch of signal that it sums up, in milliseconds. The
# thresholds are calibrated for exactly these looks: adding one admits more impostors.
ATTEMPT = {at: at for at in (6000, 9500, 14500, 19500, 24500, 29500)}
ENROLLING = {at: min(at, 10000) for at in [6000] + list(range(9500, 60000, 5000))}
HOLDING = {5000: 10000}

_FLAT_MEANS_LOST_MS = 1000


class Look:
    """A summary beat, or the reason why there is none."""

    def __init__(self, beat: "array[int] | None", reason: str, last: bool) -> None:
        self.beat = beat
        self.reason = reason
        self.last = last  # of its schedule, which then starts again


CONTACT_LOST = Look(None, quality.FLAT, last=True)


class Observer:
    def __init__(self, schedule: dict[int, int]) -> None:
        self._front_end: EcgFrontEnd | None = None
        self._schedule = schedule
        self._elapsed_ms = 0

    def follow(self, schedule: dict[int, int]) -> None:
        """Start a schedule from now."""
        self._schedule = schedule
        self._elapsed_ms = 0

    def feed(self, block: "array[int] | None") -> Look | None:
        """Take a block of samples, or None if the electrodes were off. Returns a look if due."""
        if block is not None:
            front_end = self._front_end = self._front_end or EcgFrontEnd()
            front_end.feed(block)
            if front_end.flat_ms < _FLAT_MEANS_LOST_MS:
                return self._look_if_due(front_end)
        self._front_end = None
        self._elapsed_ms = 0
        return CONTACT_LOST

    def _look_if_due(self, front_end: EcgFrontEnd) -> Look | None:
        self._elapsed_ms += BLOCK_MS
        window_ms = self._schedule.get(self._elapsed_ms)
        if window_ms is None:
            return None
        last = self._elapsed_ms == max(self._schedule)
        if last:
            self._elapsed_ms = 0
        try:
            return Look(front_end.summary(window_ms), "", last)
        except UnusableSignal as error:
            return Look(None, error.reason, last)
