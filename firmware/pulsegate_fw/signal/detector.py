"""Finds beats as the peaks of an envelope, in the manner of Pan and Tompkins (1985).

A beat is judged over half a second after it happens, when the rest of it has arrived anyway. The
threshold can therefore look ahead, and needs no learning period and no search back.
"""

from array import array

from micropython import const

from pulsegate_fw.signal import kernels
from pulsegate_fw.signal.filters import BLOCK
from pulsegate_fw.vectors import WORD_BIAS, words

# Durations are in samples.
_ECHO_REACH = const(110)  # of a T wave, or of a pulse's reflection
_WARM_UP = const(500)  # long enough to hold a beat at 30 bpm
_LEVEL_BLOCKS = const(12)


class Level:
    """One value of each recent block, such as its tallest."""

    def __init__(self) -> None:
        self._recent: list[int] = []
        self.ascending: list[int] = []

    def add(self, value: int) -> None:
        if len(self._recent) == _LEVEL_BLOCKS:
            self.ascending.remove(self._recent.pop(0))
        self._recent.append(value)
        place = len(self.ascending)
        while place and self.ascending[place - 1] > value:
            place -= 1
        self.ascending.insert(place, value)

    def typical(self) -> int:
        """The third tallest of 6 s, which may hold only three beats."""
        return self.ascending[-1 - len(self.ascending) // 5]


class BeatDetector:
    """The envelope lags the signal by `delay`. Beats are at least `refractory` apart."""

    def __init__(self, delay: int, refractory: int) -> None:
        self._delay = delay
        self._refractory = refractory
        self.envelope = words(kernels.RING)
        self._peaks: list[tuple[int, int]] = []  # (sample, height), not yet judged
        self._level = Level()
        self._last_beat = (-_ECHO_REACH, 0)

    def feed(self, envelope: "array[int]", start: int, decide_before: int) -> list[int]:
        """Take a block of the envelope. Returns the newly decided beats."""
        kernels.append(self.envelope, start % kernels.RING, envelope, BLOCK)
        self._level.add(self._collect_peaks(start - 1))

        beats = []
        if start + BLOCK >= _WARM_UP:
            while self._peaks and self._peaks[0][0] < decide_before:
                peak = self._peaks.pop(0)
                if self._is_beat(peak[0], peak[1]):
                    self._last_beat = peak
                    beats.append(peak[0])
        return beats

    def level(self) -> int:
        return self._level.typical()

    def _collect_peaks(self, start: int) -> int:
        """Queue the envelope's peaks, the tallest of any that are too close to be two beats."""
        tallest = 0
        end = start + BLOCK
        while True:
            start += kernels.next_peak(self.envelope, start % kernels.RING, end - start)
            if start == end:
                return tallest
            peak = (start - self._delay, self.envelope[start % kernels.RING] - WORD_BIAS)
            if not self._peaks or peak[0] - self._peaks[-1][0] >= self._refractory:
                self._peaks.append(peak)
            elif peak[1] > self._peaks[-1][1]:
                self._peaks[-1] = peak
            tallest = max(tallest, peak[1])
            start += 1

    def _is_beat(self, sample: int, height: int) -> bool:
        last_sample, last_height = self._last_beat
        if sample - last_sample < _ECHO_REACH and height < last_height * 3 // 5:
            return False
        return sample >= 0 and height > self.level() * 2 // 5
