"""Finds QRS complexes of either polarity, in the manner of Pan and Tompkins (1985).

A beat is judged half a second after it happens, when the rest of it has arrived anyway. The
threshold can therefore look ahead, and needs no learning period and no search back.
"""

from array import array

from micropython import const

from pulsegate_fw.signal import kernels
from pulsegate_fw.signal.filters import BLOCK, QRS_BAND, SMOOTHING, Biquad
from pulsegate_fw.vectors import WORD_BIAS, words

# Durations are in samples.
_ENVELOPE_DELAY = const(14)
_REFRACTORY = const(55)
_T_WAVE_REACH = const(110)
_WARM_UP = const(500)  # long enough to hold a beat at 30 bpm
_LEVEL_BLOCKS = const(12)


class BeatDetector:
    def __init__(self) -> None:
        self._band = Biquad(QRS_BAND)
        self._smoothing = Biquad(SMOOTHING)
        self._envelope = words(kernels.RING)
        self._peaks: list[tuple[int, int]] = []  # (sample, height), not yet judged
        self._tallest: list[int] = []  # in each recent block
        self._means: list[int] = []  # of each recent block
        self._last_beat = (-_T_WAVE_REACH, 0)

    def feed(self, block: "array[int]", start: int, decide_before: int) -> list[int]:
        """Take a filtered block, which is overwritten. Returns the newly decided beats."""
        self._band.apply(block)
        kernels.rectify(block, BLOCK)
        self._means.append(self._smoothing.apply(block))
        kernels.append(self._envelope, start % kernels.RING, block, BLOCK)
        self._tallest.append(self._collect_peaks(start - 1))
        del self._tallest[:-_LEVEL_BLOCKS]
        del self._means[:-_LEVEL_BLOCKS]

        beats = []
        if start + BLOCK >= _WARM_UP:
            while self._peaks and self._peaks[0][0] < decide_before:
                peak = self._peaks.pop(0)
                if self._is_beat(*peak):
                    self._last_beat = peak
                    beats.append(peak[0])
        return beats

    def prominence(self) -> int:
        """How far recent beats stand above the envelope's mean, in percent."""
        mean = 16 * sorted(self._means)[len(self._means) // 2]
        return 100 * self._level() // (mean + 1)

    def _collect_peaks(self, start: int) -> int:
        """Queue the envelope's peaks, the tallest of any that are too close to be two beats."""
        tallest = 0
        end = start + BLOCK
        while True:
            start += kernels.next_peak(self._envelope, start % kernels.RING, end - start)
            if start == end:
                return tallest
            peak = (start - _ENVELOPE_DELAY, self._envelope[start % kernels.RING] - WORD_BIAS)
            if not self._peaks or peak[0] - self._peaks[-1][0] >= _REFRACTORY:
                self._peaks.append(peak)
            elif peak[1] > self._peaks[-1][1]:
                self._peaks[-1] = peak
            tallest = max(tallest, peak[1])
            start += 1

    def _level(self) -> int:
        """A typical beat's height: the third tallest of 6 s, which may hold only three."""
        return sorted(self._tallest)[-1 - len(self._tallest) // 5]

    def _is_beat(self, sample: int, height: int) -> bool:
        last_sample, last_height = self._last_beat
        if sample - last_sample < _T_WAVE_REACH and height < last_height * 3 // 5:
            return False
        return sample >= 0 and height > self._level() * 2 // 5
