"""What every sensor does: queue timed samples, and lay them on the board's 250 Hz grid."""

from array import array
from time import ticks_diff, ticks_us

import micropython
from micropython import const

from pulsegate_fw.signal.filters import BLOCK

SAMPLE_US = const(4000)

# The queue is pairs of words, a time and a sample, followed by these.
_WORDS = const(1024)  # 2 s at 250 Hz
_NEWEST = const(_WORDS)
_OLDEST = const(_WORDS + 1)  # the last pair that the grid has passed
_DOUBT = const(_WORDS + 2)
_LOST = const(_WORDS + 3)
_BRIDGED_US = const(_WORDS + 4)  # the longest gap that costs nothing
_FLICKER = const(_WORDS + 5)  # the largest rise that is not interpolated

UNTOUCHED = const(1 << 24)
_BLURRED = const(1 << 24)  # the marks of `signal.kernels`, which viper must see as constants
_MISSING = const(1 << 25)
_TICKS = const((1 << 30) - 1)
_JITTER_US = const(8000)  # a soft timer may be this late
_BLURRED_US = const(64_000)
_MISSING_US = const(1_000_000)  # in a longer gap, anyone might have taken over

# Doubt rises by 3 with each untouched sample and falls by 1 otherwise. So 32 ms without contact,
# or chatter at mains rate, reach the limit. It then takes 300 ms to clear, while amplifiers settle.
_DOUBT_LIMIT = const(24)
_FULL_DOUBT = const(_DOUBT_LIMIT + 75)


class Sensor:
    """A driver calls `push` for each sample, from an interrupt or from its own `poll`.

    It gives `step` if its converter's steps are several counts each. Interpolating a flicker of
    such steps would make it look like a signal.
    """

    def __init__(self, rate_hz: int, step: int = 0) -> None:
        self.rate_hz = rate_hz
        self.contact = False  # throughout the block that `read` last returned
        self.queue = array("i", bytes(4 * (_FLICKER + 1)))
        self.queue[_FLICKER] = 5 * step // 2
        self.queue[_BRIDGED_US] = 1_000_000 // rate_hz + _JITTER_US
        self.queue[0], self.queue[1] = ticks_us() & _TICKS, UNTOUCHED
        self.queue[_DOUBT] = _FULL_DOUBT
        self._block = array("i", bytes(4 * BLOCK))

    @property
    def lost(self) -> int:
        """How many of the grid's samples fell into gaps while the sensor was worn."""
        return self.queue[_LOST]

    @property
    def touched(self) -> bool:
        return self.queue[self.queue[_NEWEST] + 1] < UNTOUCHED

    def push(self, at_us: int, sample: int, touched: bool) -> None:
        """Allocates nothing. Only a sample's low 24 bits count."""
        enqueue(self.queue, at_us, sample & 0xFFFFFF | (0 if touched else UNTOUCHED))

    def poll(self) -> None:
        """Fetch whatever the hardware has buffered."""

    def power(self, on: bool) -> None:
        """Start or stop sampling."""

    def has_reached(self, at_us: int) -> bool:
        return ticks_diff(self.queue[self.queue[_NEWEST]], at_us) >= 0

    def read(self, start_us: int) -> "array[int]":
        """A block, interpolated from `start_us` on. Samples that fell into gaps are marked."""
        self.contact = bool(_resample(self.queue, self._block, start_us, BLOCK))
        return self._block

    def forget(self) -> None:
        """Drop all that is queued."""
        self.queue[_OLDEST] = self.queue[_NEWEST]
        self.queue[_DOUBT] = _FULL_DOUBT


@micropython.viper
def enqueue(queue: ptr32, at_us: int, word: int) -> int:
    """What `push` does, for a driver in a hurry. A full queue drops the word."""
    place = (queue[_NEWEST] + 2) & (_WORDS - 1)
    if place != queue[_OLDEST]:
        queue[place] = at_us
        queue[place + 1] = word
        queue[_NEWEST] = place
    return 0


@micropython.viper
def _resample(queue: ptr32, block: ptr32, at_us: int, count: int) -> int:
    """Returns whether there was contact throughout. Times are modulo 2**30, as ticks are."""
    place = queue[_OLDEST]
    newest = queue[_NEWEST]
    doubt = queue[_DOUBT]
    flicker = queue[_FLICKER]
    contact = 1
    for i in range(count):
        ahead = (place + 2) & (_WORDS - 1)
        while place != newest and (at_us - queue[ahead]) & _TICKS < 1 << 29:
            place = ahead
            ahead = (place + 2) & (_WORDS - 1)
        sample = queue[place + 1] & 0xFFFFFF
        age = (at_us - queue[place]) & _TICKS
        gap = 0
        if age:
            gap = age + _BLURRED_US if place == newest else (queue[ahead] - queue[place]) & _TICKS
        if queue[place + 1] & UNTOUCHED or gap > _MISSING_US or age > gap:
            doubt = _FULL_DOUBT if doubt + 3 >= _DOUBT_LIMIT else doubt + 3
        else:
            if gap and place != newest:
                rise = ((queue[ahead + 1] + 0x800000 - sample) & 0xFFFFFF) - 0x800000
                if rise > flicker or rise + flicker < 0:
                    sample = (sample + (rise * ((age << 7) // gap) >> 7)) & 0xFFFFFF
            if gap > queue[_BRIDGED_US]:
                sample |= _MISSING if gap > _BLURRED_US else _BLURRED
                if doubt < _DOUBT_LIMIT:
                    queue[_LOST] += 1
            if doubt:
                doubt = 0 if doubt == _DOUBT_LIMIT else doubt - 1
        if doubt >= _DOUBT_LIMIT:
            contact = 0
        block[i] = sample
        at_us = (at_us + SAMPLE_US) & _TICKS
    queue[_OLDEST] = place
    queue[_DOUBT] = doubt
    return contact
