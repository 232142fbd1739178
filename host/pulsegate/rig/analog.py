"""An AD8232's output, as each board's ADC reads it."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pulsegate.rig.faults import Words
from pulsegate.rig.virtual import OFF
from pulsegate_fw.signal.filters import RATE_HZ

_CODES = 4096
_SUPPLY_MV = 3300
_RESTORE_S = 0.06  # the time constant with which the output comes off its rail
_RP2040_NOISE = 2 ** (12 - 8.7) / 12**0.5  # in codes, for 8.7 effective bits
_RP2040_WIDE_CODES, _RP2040_EXTRA_WIDTH = (512, 1536, 2560, 3584), 8
_ESP32_NOISE = 6
_ESP32_CURVE = ((150, 2450, 3100), (0, 3500, _CODES - 1))  # millivolts to codes, at 11 dB


def through_amplifier_and_adc(words: Words, board: str, on_for: int, rng: Generator) -> Words:
    """Only the ECG's column changes. The electrodes have been on for `on_for` samples before."""
    is_off, level = words[:, 0] >= OFF, words[:, 0] % OFF / OFF
    places = np.arange(len(words))
    last_off = np.maximum.accumulate(np.where(is_off, places, -1 - on_for))
    level += (1 - level) * np.exp((last_off - places) / (_RESTORE_S * RATE_HZ))
    codes = _esp32(level, rng) if board == "esp32" else _rp2040(level, rng)
    read = np.clip(np.rint(codes), 0, _CODES - 1).astype(int) * (OFF // _CODES)
    return np.column_stack([read + OFF * is_off, words[:, 1]])


def _rp2040(level: NDArray[np.float64], rng: Generator) -> NDArray[np.float64]:
    codes = level * _CODES + rng.normal(0, _RP2040_NOISE, len(level))
    for wide in _RP2040_WIDE_CODES:
        codes[np.abs(codes - wide) <= _RP2040_EXTRA_WIDTH / 2] = wide
    return codes


def _esp32(level: NDArray[np.float64], rng: Generator) -> NDArray[np.float64]:
    return np.interp(level * _SUPPLY_MV, *_ESP32_CURVE) + rng.normal(0, _ESP32_NOISE, len(level))
