"""A simulated board's `machine`, with the sensors wired as its preset says."""

import errno

from gpio import ESP32, WIRING, Pin
from max30102_part import Max30102
from world import OFF, Reset, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SCHEDULER_DEPTH = 8
_ADC2_PINS = (0, 2, 4, 12, 13, 14, 15, 25, 26, 27)
_ADC_PINS = _ADC2_PINS + tuple(range(32, 40)) if ESP32 else (26, 27, 28, 29)

SIMULATES = world.facts["machine"]  # only a simulated board has this

_max30102 = Max30102()


class ADC:
    if ESP32:
        ATTN_11DB = 3

    def __init__(self, pin: Pin, atten: int = 0) -> None:
        if pin.number not in _ADC_PINS:
            raise ValueError("invalid pin")
        self._number = pin.number
        wired = {WIRING["ecg"]: _read_amplifier, WIRING["pulse"]: _read_pulse}
        self.read_u16 = wired.get(pin.number, int)

    def block(self) -> "_Block":
        return _Block(2 if self._number in _ADC2_PINS else 1)


class _Block:
    def __init__(self, unit: int) -> None:
        self._unit = unit

    def __repr__(self) -> str:
        return f"ADCBlock({self._unit}, bits=12)"


def _read_amplifier() -> int:
    shutdown = world.pins.get(WIRING["shutdown"])
    return world.ecg_word % OFF if shutdown is None or shutdown.level else 0


def _read_pulse() -> int:
    return world.ppg_word % OFF


class Timer:
    """Soft on an ESP32: while the scheduler is stalled, a few calls queue and the rest are lost."""

    PERIODIC = 1

    def __init__(self, number: int = -1) -> None:
        if number not in (range(4) if ESP32 else (-1,)):
            raise ValueError("invalid Timer number")

    def init(
        self, *, freq: int, callback: "Callable[[Timer], None]", mode: int = 1, hard: bool = False
    ) -> None:
        if hard and ESP32:
            raise ValueError("hard Timers are not implemented")
        self.deinit()
        self._callback, self._period_us = callback, 1_000_000 // freq
        self._due_us = world.now_us + self._period_us
        world.timers.append(self)

    def deinit(self) -> None:
        world.timers = [timer for timer in world.timers if timer is not self]

    def catch_up(self, now_us: int) -> None:
        calls = 0
        while self._due_us <= now_us:
            self._due_us += self._period_us
            calls += 1
            if calls <= _SCHEDULER_DEPTH:
                self._callback(self)


class I2C:
    def __init__(self, number: int, *, sda: Pin, scl: Pin, freq: int = 400_000) -> None:
        pins: "Any" = (sda.number, scl.number)
        if not ESP32 and (pins[0] % 4, pins[1] % 4) != (2 * number, 2 * number + 1):
            raise ValueError("bad SCL pin")
        self._is_wired = pins == (WIRING["sda"], WIRING["scl"])

    def readfrom_mem(self, address: int, register: int, size: int) -> bytes:
        if not self._is_wired or address != 0x57 or world.facts["i2c_fails"]:
            raise OSError(errno.ENODEV)
        return _max30102.read(register, size)

    def readfrom_mem_into(self, address: int, register: int, target: bytearray) -> None:
        target[:] = self.readfrom_mem(address, register, len(target))

    def writeto_mem(self, address: int, register: int, values: bytes) -> None:
        self.readfrom_mem(address, register, 0)
        _max30102.write(register, values)


class WDT:
    def __init__(self, timeout: int) -> None:
        self._timeout_us = 1000 * timeout
        self.feed()

    def feed(self) -> None:
        world.watchdog_due_us = world.now_us + self._timeout_us


class RTC:
    def datetime(self, moment: tuple[int, ...]) -> None:
        world.receipt["date"] = moment[:3]


def reset() -> None:
    raise Reset
