"""The filters, designed for 250 Hz."""

from array import array

from pulsegate_fw.signal import kernels
from pulsegate_fw.vectors import WORD_BIAS

RATE_HZ = 250
BLOCK = 125  # samples filtered at a time; fixed, so that results do not depend on who feeds them
BLOCK_MS = BLOCK * 1000 // RATE_HZ

# Coefficients are b0, b1, b2, a1, a2, times 2**14.
# Butterworth at 0.7 Hz. Its input is already differenced, which supplies one of its two zeros.
HIGH_PASS = (16181, -16181, 0, -32360, 15981)
ECG_LOW_PASS = (2381, 4762, 2381, -10994, 4134)  # Butterworth at 40 Hz
# Two Butterworths at 14 Hz. Each has a gain of 2, since a pulse's steps are small.
PPG_LOW_PASS = ((807, 1614, 807, -24733, 9963),) * 2
NOTCH_50 = (15599, -9641, 15599, -9641, 14814)  # both 4 Hz wide
NOTCH_60 = (15599, -1959, 15599, -1959, 14814)
QRS_BAND = (2774, 0, -2774, -23640, 10836)  # Butterworth from 14 to 30 Hz, above T waves
SMOOTHING = (84, 168, 84, -29285, 13237)  # Butterworth at 6 Hz


class Biquad:
    """One second-order section, with its memory."""

    def __init__(self, coefficients: tuple[int, ...]) -> None:
        b0, b1, b2, a1, a2 = coefficients
        taps = (0, b0, 0, b1, 0, b2, 0, -a1, 0, -a2, 0)
        self._state = array("i", [value + WORD_BIAS for value in taps])

    def apply(self, block: "array[int]") -> int:
        """Filter a block in place, and return its mean magnitude."""
        return kernels.biquad(block, len(block), self._state) // len(block)
