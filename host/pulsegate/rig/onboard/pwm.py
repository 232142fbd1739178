"""A simulated board's `machine.PWM`. The rig reads its frequency and duty, and not each edge."""

from gpio import ESP32, Pin
from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FULL = 0xFFFF


class PWM:
    """On an RP2040 the pins of one slice share their frequency, and stop together."""

    def __init__(self, pin: "Any", *frequency: int, **settings: "Any") -> None:
        output = Pin(pin)
        if output.number == "LED":
            raise ValueError("expecting a regular GPIO Pin")
        self._slice = output.number if ESP32 else int(output.number) // 2 % 8
        self._hertz, self._is_running, self._is_inverted = 5000 if ESP32 else 0, True, False
        for other in self._sharing():
            self._hertz = other._hertz
        self._duty_u16: int | None = 0x8000 if ESP32 else None
        self._duty_ns: int | None = None  # which outlasts a change of frequency
        output.pwm = self
        self.init(*frequency, **settings)

    def init(self, freq: int | None = None, *, invert: bool | None = None, **duty: int) -> None:
        self._is_running = True
        if invert is not None:
            self._is_inverted = invert
        if freq is not None:
            self.freq(freq)
        for name, value in duty.items():
            if not (name.startswith("duty") and hasattr(self, name)):
                raise TypeError("extra keyword arguments given")
            getattr(self, name)(value)

    def deinit(self) -> None:
        for one in self._sharing():
            one._is_running = False

    def freq(self, hertz: int | None = None) -> int | None:
        if hertz is None:
            return self._hertz
        if ESP32 and not 1 <= hertz <= 40_000_000:
            raise ValueError("frequency must be from 1Hz to 40MHz")
        if not ESP32 and hertz < 8:
            raise ValueError("freq too small")
        for one in self._sharing():
            one._hertz, one._is_running = hertz, True
        return None

    def duty_u16(self, duty: int | None = None) -> int | None:
        if duty is None:
            return round(self._fraction() * _FULL)
        if ESP32 and not 0 <= duty <= _FULL:
            raise ValueError(f"duty_u16 must be from 0 to {_FULL}")
        self._duty_u16, self._duty_ns, self._is_running = duty, None, True
        return None

    def duty_ns(self, duty: int | None = None) -> int | None:
        if duty is None:
            return round(self._fraction() * 1e9 / (self._hertz or 1))
        self._duty_u16, self._duty_ns, self._is_running = None, duty, True
        return None

    if ESP32:

        def duty(self, duty: int | None = None) -> int | None:
            if duty is None:
                return round(self._fraction() * 1023)
            if not 0 <= duty <= 1023:
                raise ValueError("duty must be from 0 to 1023")
            return self.duty_u16(duty * _FULL // 1023)

    def wave(self) -> tuple[int, float] | None:
        """Returns the frequency and the fraction of the time that the pin is high, for the rig."""
        if not (self._is_running and self._hertz) or self._duty_u16 is self._duty_ns is None:
            return None
        return self._hertz, 1 - self._fraction() if self._is_inverted else self._fraction()

    def _fraction(self) -> float:
        if self._duty_ns is not None:
            return min(1, self._duty_ns * self._hertz / 1e9)
        return min(1, (self._duty_u16 or 0) / _FULL) if self._hertz else 0

    def _sharing(self) -> "list[PWM]":
        return [pin.pwm for pin in world.pins.values() if pin.pwm and pin.pwm._slice == self._slice]
