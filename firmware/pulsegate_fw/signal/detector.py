"""Finds beats as the peaks of an envelope, in the manner of Pan and Tompkins (1985).

A beat is judged over half a second after it happens, when the rest of it has arrived anyway. The
threshold can therefore look ahead, and needs no learning period and no search back.
"""

from array import array

import micropython
from micropython import const

from pulsegate_fw.signal.filters import BLOCK
from pulsegate_fw.vectors import WORD_BIAS, words

_BIAS = const(1 << 29)
# Durations are in samples.
ECHO_REACH = const(110)  # of a T wave, or of a pulse's reflection
_WARM_UP = const(500)  # long enough to hold a beat at 30 bpm
_LEVEL_BLOCKS = const(12)
_MOST_WAITING = const(12)  # peaks, since they are a fifth of a second apart

# The state's words. Times count from the start of the block, and so never grow.
_BLOCK = const(0)
_DELAY = const(1)
_REFRACTORY = const(2)
_DECIDED_AFTER = const(3)
_BLOCKS_SEEN = const(4)
_LEVEL = const(5)
_PREVIOUS = const(6)  # the envelope's last two values
_LAST_BEAT = const(8)  # its time and its height
_WAITING = const(10)  # how many peaks are not yet judged
_PEAKS = const(11)  # a time and a height for each
_TALLEST = const(_PEAKS + 2 * _MOST_WAITING)  # of each recent block, the newest first


class BeatDetector:
    """The envelope lags the signal by `delay`. Beats are at least `refractory` apart."""

    def __init__(self, delay: int, refractory: int, decided_after: int) -> None:
        self._state = words(_TALLEST + _LEVEL_BLOCKS)
        self._found = words(0)
        for place, value in enumerate((BLOCK, delay, refractory, decided_after)):
            self._state[place] += value
        self._state[_LAST_BEAT] -= ECHO_REACH

    def feed(self, envelope: "array[int]", start: int) -> list[int]:
        """Take whole blocks of the envelope. Returns the newly decided beats."""
        if len(self._found) < (most := _MOST_WAITING + len(envelope) // 50):
            self._found = words(most)
        count = _detect(envelope, len(envelope), self._state, self._found)
        return [start + self._found[i] - WORD_BIAS for i in range(count)]

    def level(self) -> int:
        return self._state[_LEVEL] - WORD_BIAS


@micropython.viper
def _detect(values: ptr32, count: int, state: ptr32, beats: ptr32) -> int:
    """Write the times of the beats that it decides, and return how many."""
    block = state[_BLOCK] - _BIAS
    end = _PEAKS + 2 * (state[_WAITING] - _BIAS)
    before = state[_PREVIOUS]
    value = state[_PREVIOUS + 1]
    found = 0
    start = 0
    while start < count:
        # Queue the peaks, keeping the tallest of any that are too close to be two beats.
        tallest = _BIAS
        for i in range(block):
            after = values[start + i]
            if value > before and value >= after:
                time = _BIAS + i - 1 - (state[_DELAY] - _BIAS)
                if end == _PEAKS or time - state[end - 2] >= state[_REFRACTORY] - _BIAS:
                    state[end + 1] = 0
                    end += 2
                if value > state[end - 1]:
                    state[end - 2] = time
                    state[end - 1] = value
                if value > tallest:
                    tallest = value
            before = value
            value = after

        # The level is the third tallest of 6 s, which may hold only three beats.
        first = second = third = _BIAS
        for i in range(_TALLEST, _TALLEST + _LEVEL_BLOCKS):
            older = state[i]
            state[i] = tallest
            if tallest > third:
                third = tallest if tallest < second else second
                if tallest > second:
                    second = tallest if tallest < first else first
                    first = tallest if tallest > first else first
            tallest = older
        if state[_BLOCKS_SEEN] < _BIAS + _LEVEL_BLOCKS:
            state[_BLOCKS_SEEN] = state[_BLOCKS_SEEN] + 1
        seen = state[_BLOCKS_SEEN] - _BIAS
        state[_LEVEL] = first if seen < 5 else second if seen < 10 else third

        # Judge the peaks that are old enough, and age the rest.
        due = _BIAS + block - (state[_DECIDED_AFTER] - _BIAS) if seen * block >= _WARM_UP else 0
        kept = _PEAKS
        for i in range(_PEAKS, end, 2):
            time = state[i]
            height = state[i + 1] - _BIAS
            if time >= due:
                state[kept] = time - block
                state[kept + 1] = height + _BIAS
                kept += 2
                continue
            least = (state[_LEVEL] - _BIAS) * 2 // 5 + 1
            if time - state[_LAST_BEAT] < ECHO_REACH:
                above_echo = (state[_LAST_BEAT + 1] - _BIAS) * 3 // 5
                least = above_echo if above_echo > least else least
            if height >= least and time + (seen - 1) * block >= _BIAS:
                state[_LAST_BEAT] = time
                state[_LAST_BEAT + 1] = height + _BIAS
                beats[found] = time + start
                found += 1
        end = kept
        if state[_LAST_BEAT] > _BIAS - 2 * _WARM_UP:
            state[_LAST_BEAT] = state[_LAST_BEAT] - block
        start += block
    state[_WAITING] = ((end - _PEAKS) >> 1) + _BIAS
    state[_PREVIOUS] = before
    state[_PREVIOUS + 1] = value
    return found
