"""The streaming ECG front end: filter, find beats, judge their quality, summarise them."""

from array import array

from micropython import const

from pulsegate_fw.signal import filters, kernels, quality
from pulsegate_fw.signal.detector import BeatDetector
from pulsegate_fw.signal.filters import BLOCK, BLOCK_MS, RATE_HZ, Biquad
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import (
    BEAT_SAMPLES,
    BEFORE_QRS,
    agreeing_beats,
    sharpness,
    turn_upright,
)
from pulsegate_fw.vectors import PERFECT_MATCH, blank, mean_direction, normalize, words

_KEPT_BEATS = const(24)
_KEPT_BLOCKS = const(20)
_FEWEST_BEATS = const(4)
_QRS_REACH = const(16)  # samples either side of a beat in which its centre is sought
_HUM_RATIO = const(3)
_LEAST_PROMINENCE = const(220)
_BLUNT = const(55)
_SLOWEST_QRS = const(11)

DECISION_DELAY = BEAT_SAMPLES - BEFORE_QRS + _QRS_REACH


class EcgFrontEnd:
    """Follows one stretch of unbroken contact, from 250 Hz counts of any gain and offset."""

    def __init__(self) -> None:
        self.samples = 0
        self.flat_ms = 0  # how long the signal has stood still
        self._high_pass = Biquad(filters.HIGH_PASS)
        self._notch_50 = Biquad(filters.NOTCH_50)
        self._notch_60 = Biquad(filters.NOTCH_60)
        self._low_pass = Biquad(filters.LOW_PASS)
        self._detector = BeatDetector()
        self._raw = words(kernels.RING)
        self._clean = words(kernels.RING)
        self._work = words(BEAT_SAMPLES)
        self._beats: "list[tuple[int, array[int] | None]]" = []  # None where clipped
        self._faults: list[str | None] = []  # of each recent block

    def feed(self, block: "array[int]") -> list[int]:
        """Take BLOCK samples. Returns the sample numbers of the beats found since the last call."""
        work, start = self._work, self.samples
        # Only the very first block starts at 0, which tells the kernel that nothing came before.
        place = start % kernels.RING + kernels.RING if start else 0
        moved = kernels.take_steps(block, self._raw, work, place, BLOCK)
        with_hum = self._high_pass.apply(work)
        self._notch_50.apply(work)
        without_hum = self._notch_60.apply(work)
        self._low_pass.apply(work)
        kernels.append(self._clean, place, work, BLOCK)
        self.samples += BLOCK

        self.flat_ms = 0 if moved else self.flat_ms + BLOCK_MS
        hum = with_hum > _HUM_RATIO * without_hum
        self._faults.append(quality.FLAT if not moved else quality.HUM if hum else None)
        del self._faults[:-_KEPT_BLOCKS]

        found = self._detector.feed(work, start, self.samples - DECISION_DELAY)
        return [self._keep_beat(near) for near in found]

    def summary(self, window_ms: int) -> "array[int]":
        """The summary beat of the last `window_ms`. Raises UnusableSignal, with the reason."""
        since = self.samples - window_ms * RATE_HZ // 1000
        recent = [beat for at, beat in self._beats if at >= since]
        whole = [beat for beat in recent if beat is not None]
        if 2 * len(whole) < len(recent) or len(whole) < _FEWEST_BEATS <= len(recent):
            raise UnusableSignal(self._explain(quality.CLIPPED))
        if self._detector.prominence() < _LEAST_PROMINENCE:
            raise UnusableSignal(self._explain(quality.NOISE))
        if len(whole) < _FEWEST_BEATS:
            raise UnusableSignal(self._explain(quality.TOO_SHORT))
        agreeing, agreement = agreeing_beats(whole)
        summary = mean_direction(agreeing)
        sharp = sharpness(summary)
        if not _is_heartbeat(agreement, len(whole), sharp, self._steady()):
            raise UnusableSignal(self._explain(quality.NOISE))
        if sharp < _SLOWEST_QRS:
            raise UnusableSignal(quality.NOT_ECG)
        turn_upright(summary)
        return summary

    def _steady(self) -> bool:
        """Whether most intervals between beats are within a sixteenth of their median."""
        beats = self._beats
        intervals = sorted(beats[i][0] - beats[i - 1][0] for i in range(1, len(beats)))
        median = intervals[len(intervals) // 2]
        near = sum(16 * abs(interval - median) <= median for interval in intervals)
        return 3 * near >= 2 * len(intervals)

    def _explain(self, symptom: str) -> str:
        """A fault that fills half of the recent signal is the cause, whatever the symptom."""
        for fault in (quality.FLAT, quality.HUM):
            if 2 * self._faults.count(fault) >= len(self._faults):
                return fault
        return symptom

    def _keep_beat(self, near: int) -> int:
        """Centre a beat on its steepest part, which is the same at either polarity, and keep it."""
        shift = kernels.excess_bits(self._clean, (near - BEFORE_QRS) % kernels.RING, BEAT_SAMPLES)
        first = near - _QRS_REACH
        offset = kernels.slope_centre(self._clean, first % kernels.RING, 2 * _QRS_REACH, shift)
        centre = first + (offset + 8) // 16
        if centre >= BEFORE_QRS:
            start = (first - BEFORE_QRS) % kernels.RING
            self._beats.append((centre, self._cut(16 * start + offset, shift)))
            del self._beats[:-_KEPT_BEATS]
        return centre

    def _cut(self, start_sixteenths: int, shift: int) -> "array[int] | None":
        if kernels.is_clipped(self._raw, start_sixteenths // 16, BEAT_SAMPLES):
            return None
        beat = blank(BEAT_SAMPLES)
        kernels.cut(self._clean, start_sixteenths, shift, self._work, BEAT_SAMPLES)
        normalize(self._work, beat, BEAT_SAMPLES)
        return beat


def _is_heartbeat(agreement: int, beats: int, sharp: int, steady: bool) -> bool:
    """A steady rhythm is evidence in itself. Without one, beats must agree more, and be sharp.

    Moving electrodes also make bumps that agree, but blunt ones, at uneven intervals.
    """
    percent = 100 * agreement // PERFECT_MATCH
    # The fewer the beats, the more each agrees with a mean that includes it.
    earned = percent - 100 // beats
    return earned >= 55 if steady else earned >= 60 and sharp * percent >= _BLUNT * 100
