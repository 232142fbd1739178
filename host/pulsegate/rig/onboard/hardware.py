"""A simulated board's `machine`, after MicroPython's rp2 and esp32 ports."""

from adc import ADC as ADC
from buses import SPI as SPI
from buses import UART as UART
from buses import SoftSPI as SoftSPI
from clock import RTC as RTC
from gpio import ESP32, Pin
from i2c import I2C as I2C
from i2c import SoftI2C as SoftI2C
from pwm import PWM as PWM
from world import NEVER, SAMPLE_US, Reset, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SIMULATES = world.facts["machine"]  # only a simulated board has this

PWRON_RESET, WDT_RESET = 1, 3
if ESP32:
    HARD_RESET, DEEPSLEEP_RESET, SOFT_RESET = 2, 4, 5

_SCHEDULER_DEPTH = 8
_LONGEST_RP2_WATCHDOG_MS = 8388

_hertz = 160_000_000 if ESP32 else 125_000_000


class Timer:
    """While the scheduler is stalled, a few calls queue and the rest are lost."""

    ONE_SHOT, PERIODIC = 0, 1

    def __init__(self, number: int = -1, **settings: "Any") -> None:
        if number not in (range(4) if ESP32 else (-1,)):
            raise ValueError("invalid Timer number" if ESP32 else "Timer doesn't exist")
        if settings:
            self.init(**settings)

    def init(
        self,
        *,
        mode: int = PERIODIC,
        callback: "Callable[[Timer], object]" = bool,
        period: int = 0xFFFFFFFF,
        tick_hz: int = 1000,
        freq: float | None = None,
        hard: bool = False,
    ) -> None:
        if hard and ESP32:
            raise ValueError("hard Timers are not implemented")
        self.deinit()
        period_us = max(1, int(1e6 / freq) if freq else period * 1_000_000 // tick_hz)
        self._callback, self._due_us = callback, world.now_us + period_us
        self._period_us = period_us if mode == Timer.PERIODIC else NEVER
        world.timers.append(self)
        world.alarm_us = min(world.alarm_us, self._due_us)

    def deinit(self) -> None:
        self._due_us = NEVER
        world.timers = [timer for timer in world.timers if timer is not self]

    def catch_up(self, now_us: int) -> None:
        calls = 0
        while self._due_us <= now_us:
            self._due_us += self._period_us
            calls += 1
            if calls <= _SCHEDULER_DEPTH:
                self._callback(self)
        if self._due_us < world.alarm_us:
            world.alarm_us = self._due_us
        elif self._due_us > NEVER:
            self.deinit()  # its one shot is spent


class WDT:
    def __init__(self, id: int = 0, timeout: int = 5000) -> None:
        if not ESP32 and timeout > _LONGEST_RP2_WATCHDOG_MS:
            raise ValueError(f"timeout exceeds {_LONGEST_RP2_WATCHDOG_MS}")
        self._timeout_us = 1000 * timeout
        self.feed()

    def feed(self) -> None:
        world.watchdog_due_us = world.now_us + self._timeout_us


class Signal:
    def __init__(self, *pin: "Any", invert: bool = False, **settings: "Any") -> None:
        self._pin, self._invert = Pin(*pin, **settings), int(invert)

    def value(self, *level: object) -> "Any":
        if not level:
            return self._pin.value() ^ self._invert
        self._pin.value(bool(level[0]) ^ self._invert)

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)


def disable_irq() -> bool:
    was_masked, world.is_masked = world.is_masked, True
    return was_masked


def enable_irq(was_masked: bool) -> None:
    if not was_masked:
        world.unmask()


def idle() -> None:
    world.sleep_us(1000)


def lightsleep(duration_ms: int | None = None) -> None:
    """Handlers wait until it ends. An RP2040 also wakes for a timer or a pin's interrupt."""
    until_us = NEVER if duration_ms is None else world.now_us + 1000 * duration_ms
    if not ESP32 and duration_ms is not None:
        until_us = min(until_us, world.alarm_us)
    was_masked = disable_irq()
    try:
        if not world.is_exact and duration_ms is not None:
            world.sleep_us(until_us - world.now_us)
            return
        while world.now_us < until_us and (ESP32 or not world.interrupts):
            world.idle(min(until_us - world.now_us, SAMPLE_US))
    finally:
        enable_irq(was_masked)


def deepsleep(duration_ms: int | None = None) -> None:
    disable_irq()
    lightsleep(duration_ms)
    raise Reset("deep sleep")


def reset() -> None:
    raise Reset("program")


def soft_reset() -> None:
    raise Reset("soft")


def reset_cause() -> int:
    """An RP2040 resets itself through its watchdog, so it cannot tell those causes apart."""
    if ESP32:
        causes = {"program": HARD_RESET, "deep sleep": DEEPSLEEP_RESET, "soft": SOFT_RESET}
        if world.reset_cause in causes:
            return causes[world.reset_cause]
    return PWRON_RESET if world.reset_cause in ("power", "soft") else WDT_RESET


def freq(hertz: int | None = None) -> int | None:
    """The setting is kept, but changes no speed."""
    global _hertz
    if hertz is None:
        return _hertz
    _hertz = hertz
    return None


def unique_id() -> bytes:
    return b"pulsegat"[: 6 if ESP32 else 8]
