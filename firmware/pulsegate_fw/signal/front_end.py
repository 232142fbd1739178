"""What the ECG and PPG front ends share: cleaning, cutting out beats, and summing them up."""

from array import array

from micropython import const

from pulsegate_fw.signal import filters, kernels, quality
from pulsegate_fw.signal.filters import BLOCK, BLOCK_MS, RATE_HZ, Biquad
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import BEAT_SAMPLES, INTERVAL, summarise
from pulsegate_fw.vectors import PERFECT_MATCH, blank, normalize, words

_KEPT_BEATS = const(24)
_KEPT_BLOCKS = const(20)
_FEWEST_BEATS = const(4)


class FrontEnd:
    """Follows one stretch of unbroken contact, from 250 Hz counts of any gain and offset."""

    def __init__(self) -> None:
        self.samples = 0
        self.flat_ms = 0  # how long the signal has stood still
        self._notch_50 = Biquad(filters.NOTCH_50)
        self._notch_60 = Biquad(filters.NOTCH_60)
        self._raw = words(kernels.RING)
        self._clean = words(kernels.RING)
        self._steps = words(BLOCK)
        self._work = words(BEAT_SAMPLES)
        self._mean = blank(BEAT_SAMPLES + 1)
        self._times: list[int] = []  # of the kept beats, as sample numbers
        self._beats: "list[array[int] | None]" = []  # None where spoiled
        self._faults: list[str | None] = []  # of each recent block
        self._spoiled_by = quality.CLIPPED  # the last such beat

    def feed(self, block: "array[int]") -> list[int]:
        """Take BLOCK samples. Returns the sample numbers of the beats found since the last call."""
        steps, start = self._steps, self.samples
        moved = self._take_steps(block, steps)
        fault = self._filter(steps)
        kernels.append(self._clean, start % kernels.RING, steps, BLOCK)

        self.flat_ms = 0 if moved else self.flat_ms + BLOCK_MS
        self._faults.append(fault if moved else quality.FLAT)
        del self._faults[:-_KEPT_BLOCKS]
        return self._find_beats(steps, start)

    def beat_times(self, window_ms: int) -> list[int]:
        """The sample numbers of the beats that a summary of the last `window_ms` draws on."""
        since, first = self.samples - window_ms * RATE_HZ // 1000, len(self._times)
        while first and self._times[first - 1] >= since:
            first -= 1
        return self._times[first:]

    def kept_beats(self) -> "list[tuple[int, array[int] | None]]":
        """Each one's sample number, and its shape unless that is spoiled."""
        return list(zip(self._times, self._beats))

    def summary(self, window_ms: int) -> "array[int]":
        """The summary beat of the last `window_ms`. Raises UnusableSignal, with the reason."""
        recent = min(self.samples, kernels.RING)
        if kernels.only_flickers(self._raw, (self.samples - recent) % kernels.RING, recent):
            raise UnusableSignal(self._explain(quality.FLAT))
        times = self.beat_times(window_ms)
        whole = list(filter(None, self._beats[len(self._beats) - len(times) :]))
        if 2 * len(whole) < len(times) or len(whole) < _FEWEST_BEATS <= len(times):
            raise UnusableSignal(self._explain(self._spoiled_by))
        if not self._beats_stand_out():
            raise UnusableSignal(self._explain(quality.NOISE))
        if len(whole) < _FEWEST_BEATS:
            raise UnusableSignal(self._explain(quality.TOO_SHORT))
        summary = self._mean
        agreement = summarise(whole, self._work, summary)
        fault = self._judge(summary, 100 * agreement // PERFECT_MATCH, len(whole))
        if fault:
            raise UnusableSignal(self._explain(fault))
        interval = _sorted_intervals(times)[(len(times) - 1) // 2]
        self._standardise(summary, interval)
        summary[INTERVAL] = interval
        return summary[:]

    def forget_beats(self) -> None:
        self._times, self._beats = [], []

    def free_beats(self, older_than_ms: int) -> None:
        """Give up their shapes, which no later summary may then draw on."""
        for i in range(len(self._times) - len(self.beat_times(older_than_ms))):
            self._beats[i] = None

    def has_rival(self) -> bool:
        """Just after a summary: whether a second rhythm runs through the kept beats."""
        return False

    def _take_steps(self, block: "array[int]", steps: "array[int]") -> int:
        # Only the very first block starts at 0, which tells the kernel that nothing came before.
        place = self.samples % kernels.RING + kernels.RING if self.samples else 0
        self.samples += len(block)
        return kernels.take_steps(block, self._raw, steps, place, len(block))

    def _filter(self, steps: "array[int]") -> str | None:
        """Clean a block of steps in place. Returns a fault, if it shows one."""
        raise NotImplementedError

    def _find_beats(self, block: "array[int]", start: int) -> list[int]:
        """Keep the beats that can now be decided, and return their sample numbers."""
        raise NotImplementedError

    def _beats_stand_out(self) -> bool:
        return True

    def _judge(self, summary: "array[int]", agreement_percent: int, beats: int) -> str | None:
        """Why this is no heartbeat, if it is none."""
        raise NotImplementedError

    def _standardise(self, summary: "array[int]", interval: int) -> None:
        """Take out what is due to the sensor, such as its polarity."""
        raise NotImplementedError

    def _flatten(self, beat: "array[int]") -> None:
        """Take any more of the baseline out of a beat, whose mean is already zero."""

    def _remove_hum(self, block: "array[int]") -> int:
        """Returns the mean magnitude of what is left."""
        self._notch_50.apply(block)
        return self._notch_60.apply(block)

    def _keep_beats(self, found: list[int], reach: int, before: int) -> list[int]:
        """Keep each beat, from `before` a centre that is within `reach` of where it was found.

        Returns the centres.
        """
        for i in range(len(found)):
            near = found[i]
            found[i], offset, shift = self._locate(near, reach, before)
            if found[i] >= before:
                start_sixteenths = (near - reach - before) % kernels.RING * 16 + offset
                spoiled = self._is_spoiled(start_sixteenths // 16, before, reach)
                self._keep(found[i], None if spoiled else start_sixteenths, shift)
        return found

    def _locate(self, near: int, reach: int, before: int) -> tuple[int, int, int]:
        """A beat's centre, the same in sixteenths after `near - reach`, and its excess bits."""
        shift = kernels.excess_bits(self._clean, (near - before) % kernels.RING, BEAT_SAMPLES)
        offset = self._centre((near - reach) % kernels.RING, 2 * reach, shift)
        return near - reach + (offset + 8) // 16, offset, shift

    def _centre(self, start: int, count: int, shift: int) -> int:
        """Where in this stretch of the clean ring a beat's middle is, in sixteenths of a sample."""
        raise NotImplementedError

    def _is_spoiled(self, start: int, before: int, reach: int) -> bool:
        raw = self._raw
        gaps = kernels.marks(raw, start, BEAT_SAMPLES)
        if gaps & kernels.MISSING or (
            gaps and kernels.marks(raw, start + before - reach, 2 * reach)
        ):
            self._spoiled_by = quality.LOST_SAMPLES
        elif kernels.is_clipped(raw, start, BEAT_SAMPLES):
            self._spoiled_by = quality.CLIPPED
        else:
            return False
        return True

    def _keep(self, centre: int, start_sixteenths: int | None, shift: int) -> None:
        beat = None
        if len(self._beats) == _KEPT_BEATS:
            self._times.pop(0)
            beat = self._beats.pop(0)  # whose room is used again
        if start_sixteenths is None:
            beat = None
        else:
            beat = beat or self._mean[:BEAT_SAMPLES]
            kernels.cut(self._clean, start_sixteenths, shift, self._work, BEAT_SAMPLES)
            self._flatten(self._work)
            normalize(self._work, beat, BEAT_SAMPLES)
        self._times.append(centre)
        self._beats.append(beat)

    def _steady(self, tolerance: int) -> bool:
        """Whether most intervals between beats are within 1/`tolerance` of their median."""
        intervals = _sorted_intervals(self._times)
        median, near = intervals[len(intervals) // 2], 0
        for interval in intervals:
            near += tolerance * abs(interval - median) <= median
        return 3 * near >= 2 * len(intervals)

    def _explain(self, symptom: str) -> str:
        """A fault that fills half of the recent signal is the cause, whatever the symptom."""
        for fault in (quality.FLAT, quality.HUM):
            if 2 * self._faults.count(fault) >= len(self._faults):
                return fault
        return symptom


def _sorted_intervals(times: list[int]) -> list[int]:
    intervals = times[1:]
    for i in range(len(intervals)):
        intervals[i] -= times[i]
    intervals.sort()
    return intervals
