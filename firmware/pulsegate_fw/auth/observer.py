"""When the board looks at its signals, and at how much of them."""

from array import array

from pulsegate_fw.signal import front_end_for, quality
from pulsegate_fw.signal.filters import BLOCK_MS
from pulsegate_fw.signal.front_end import FrontEnd
from pulsegate_fw.signal.one_heart import from_one_heart
from pulsegate_fw.signal.quality import UnusableSignal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.signal.summary import Beats

# A schedule maps each look's time to the stretch of signal that it sums up, in milliseconds. Its
# last step then repeats. The thresholds are calibrated for these looks: more admit more impostors.
ATTEMPT = {at: at for at in (6000, 8000, 9500, 14500, 19500, 29500)}
ENROLLING = {at: min(at, 10000) for at in [6000] + list(range(9500, 60000, 5000))}
SECOND_POSTURE = dict.fromkeys((15000, 20000, 25000), 10000)  # after 5 s in which to move
HOLDING = {5000: 10000}

_SHARED_MS = 6000  # that one look of HOLDING has in common with the next, and a little more
_FLAT_MEANS_LOST_MS = 1000


class Look:
    """A summary beat of each signal, or the reason why there are none."""

    def __init__(self, beats: "Beats | None", reason: str, last: bool) -> None:
        self.beats = beats
        self.reason = reason
        self.last = last  # of its schedule, or a repeat of that one
        self.has_rival = False  # only an enrollment's looks are searched for a second rhythm


CONTACT_LOST = Look(None, quality.FLAT, last=True)


class Observer:
    """Of two signals it needs both, always, so that losing one can never lower the bar."""

    def __init__(self, signals: tuple[str, ...], schedule: dict[int, int]) -> None:
        self.ahead: "array[int] | None" = None  # the pulse's summary, a block before its look
        self._pulse: "array[int] | str" = quality.TOO_SHORT  # the same, or why there is none
        self._signals = signals
        self._front_ends: list[FrontEnd] = []
        self._schedule = schedule
        self._elapsed_ms = 0

    def follow(self, schedule: dict[int, int]) -> None:
        """Start a schedule from now."""
        self._schedule = schedule
        self._elapsed_ms = 0
        self._free_beats()

    def forget_beats(self) -> None:
        for front_end in self._front_ends:
            front_end.forget_beats()

    def feed(self, blocks: "list[array[int]] | None") -> Look | None:
        """Take a block of each signal, or None if a sensor was off. Returns a look if due."""
        self.ahead = None
        if blocks is not None:
            self._front_ends = self._front_ends or [front_end_for(name) for name in self._signals]
            flat_ms = 0
            for i, front_end in enumerate(self._front_ends):
                front_end.feed(blocks[i])
                flat_ms = max(flat_ms, front_end.flat_ms)
            if flat_ms < _FLAT_MEANS_LOST_MS:
                return self._look_if_due()
        self._front_ends = []
        self._elapsed_ms = 0
        return CONTACT_LOST

    def _look_if_due(self) -> Look | None:
        self._elapsed_ms += BLOCK_MS
        window_ms = self._schedule.get(self._elapsed_ms)
        if window_ms is None:
            if len(self._front_ends) == 2 and self._elapsed_ms + BLOCK_MS in self._schedule:
                self._summarise_pulse(self._schedule[self._elapsed_ms + BLOCK_MS])
            return None
        last = self._elapsed_ms == max(self._schedule)
        if last:
            self._elapsed_ms = max(
                at_ms if at_ms < self._elapsed_ms else 0 for at_ms in self._schedule
            )
        try:
            look = Look(self._summarise(window_ms), "", last)
        except UnusableSignal as error:
            return Look(None, error.reason, last)
        finally:
            self._free_beats()
        look.has_rival = self._schedule is ENROLLING and self._front_ends[0].has_rival()
        return look

    def _free_beats(self) -> None:
        """While holding, a report follows each look, and a full board needs the heap for it."""
        if self._schedule is HOLDING:
            for front_end in self._front_ends:
                front_end.free_beats(_SHARED_MS)

    def _summarise_pulse(self, window_ms: int) -> None:
        """Two summaries and two inferences at once would hold up the verdict."""
        try:
            self.ahead = self._pulse = self._front_ends[1].summary(window_ms)
        except UnusableSignal as error:
            self._pulse = error.reason

    def _summarise(self, window_ms: int) -> "Beats":
        beats = {self._signals[0]: self._front_ends[0].summary(window_ms)}
        if len(self._front_ends) == 2:
            ecg, ppg = self._front_ends
            if isinstance(self._pulse, str):
                raise UnusableSignal(self._pulse)
            if not from_one_heart(ecg.beat_times(window_ms), ppg.beat_times(window_ms)):
                raise UnusableSignal(quality.TWO_HEARTS)
            beats[self._signals[1]] = self._pulse
        return beats
