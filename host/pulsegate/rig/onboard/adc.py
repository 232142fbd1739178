"""A simulated board's `machine.ADC`, with an AD8232 and an analog pulse sensor wired to it."""

from gpio import ESP32, WIRING, Pin
from world import OFF, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SHUTDOWN = WIRING["shutdown"]
_ADC2_PINS = (0, 2, 4, 12, 13, 14, 15, 25, 26, 27)
_FIRST_RP2_PIN, _CORE_TEMP = 26, 4
# On a Pico, GPIO 29 has a third of VSYS. The chip's own sensor gives 706 mV at 27 degrees.
_RP2_FIXED_MV = {29: 1600, _FIRST_RP2_PIN + _CORE_TEMP: 706}
# An ESP32's linear range at each attenuation, in millivolts, and the code at its top.
_LINEAR_MV, _TOP_CODE = ((100, 950), (100, 1250), (150, 1750), (150, 2450)), 3500


def _read_amplifier() -> int:
    shutdown = world.pins.get(_SHUTDOWN)  # which the AD8232's board pulls up
    if shutdown and not shutdown.level and shutdown.drives() == 0:
        return 0
    return world.glide(world.ecg_before, world.ecg_word) if world.is_exact else world.ecg_word % OFF


def _read_pulse() -> int:
    return world.glide(world.ppg_before, world.ppg_word) if world.is_exact else world.ppg_word % OFF


def _source(number: "Any") -> "Callable[[], int]":
    wired = {WIRING["ecg"]: _read_amplifier, WIRING["pulse"]: _read_pulse}
    return wired.get(number) or (lambda: 0xFFFF * Pin(number).value())


class _Rp2Adc:
    CORE_TEMP = _CORE_TEMP

    def __init__(self, source: "Any") -> None:
        is_channel = isinstance(source, int) and 0 <= source <= _CORE_TEMP
        number: "Any" = _FIRST_RP2_PIN + source if is_channel else Pin(source).number
        if not is_channel and number not in (26, 27, 28, 29):
            raise ValueError("Pin doesn't have ADC capabilities")
        fixed_mv = _RP2_FIXED_MV.get(number)
        self.read_u16 = (lambda: fixed_mv * 0xFFFF // 3300) if fixed_mv else _source(number)


class _Block:
    def __init__(self, unit: int) -> None:
        self._unit = unit

    def __repr__(self) -> str:
        return f"ADCBlock({self._unit}, bits=12)"


class _Esp32Adc:
    """The rig sends what it would read at 11 dB. It starts at 0 dB, where the sensors clip."""

    ATTN_0DB, ATTN_2_5DB, ATTN_6DB, ATTN_11DB = range(4)
    WIDTH_9BIT, WIDTH_10BIT, WIDTH_11BIT, WIDTH_12BIT = range(9, 13)

    def __init__(self, source: "Any", *, atten: int = 0) -> None:
        self._number = Pin(source).number
        if self._number not in _ADC2_PINS + tuple(range(32, 40)):
            raise ValueError("invalid pin")
        self._source, self._bits = _source(self._number), 12
        self.atten(atten)

    def init(self, *, atten: int) -> None:
        self.atten(atten)

    def atten(self, atten: int) -> None:
        if atten not in range(4):
            raise ValueError("invalid atten")
        self._atten = atten

    def width(self, bits: int) -> None:
        if bits not in range(9, 13):
            raise ValueError("invalid bits")
        self._bits = bits

    def block(self) -> _Block:
        return _Block(2 if self._number in _ADC2_PINS else 1)

    def read_u16(self) -> int:
        if self._atten == self.ATTN_11DB:
            return self._source()
        low, high = _LINEAR_MV[self._atten]
        millivolts = _microvolts(self._source(), self.ATTN_11DB) // 1000
        return min(0xFFFF, max(0, 16 * _TOP_CODE * (millivolts - low) // (high - low)))

    def read(self) -> int:
        return self.read_u16() >> 16 - self._bits

    def read_uv(self) -> int:
        return _microvolts(self.read_u16(), self._atten)


def _microvolts(reading: int, atten: int) -> int:
    low, high = _LINEAR_MV[atten]
    return 1000 * (low + (high - low) * reading // (16 * _TOP_CODE))


ADC = _Esp32Adc if ESP32 else _Rp2Adc
