"""A matrix keypad or a single button, and the PINs that people type on either."""

from time import sleep_us, ticks_diff, ticks_ms

from machine import Pin
from micropython import const

from pulsegate_fw.pins import WiringError, input_pin, open_pin

_ROWS = ("123", "456", "789", "*0#")
_SETTLING_US = const(20)
_LONG_PRESS_MS = const(1000)
_NEXT_DIGIT_MS = const(1200)
_FINISHED_MS = const(4000)
_FORGOTTEN_MS = const(10_000)
_MOST_KEYS = const(70)


class Keys:
    """A PIN and then #. Where several people are enrolled, their number and * come first."""

    POLL_MS = 20  # longer than a contact bounces, and shorter than a press

    def __init__(self) -> None:
        self._typed = ""
        self._typed_at = self._read_at = ticks_ms()
        self._seen = self._held = ""

    def poll(self) -> tuple[int, str] | None:
        """Returns a person's number, or 0 if none was given, and the PIN, once both are typed."""
        now = ticks_ms()
        if 0 <= ticks_diff(now, self._read_at) < self.POLL_MS // 2:
            return None
        self._read_at = now
        if not 0 <= ticks_diff(now, self._typed_at) < _FORGOTTEN_MS:
            self._typed = ""
        seen, changed = self._read(), False
        if seen == self._seen and seen != self._held:  # twice alike, so it has stopped bouncing
            self._held, changed = seen, True
        self._seen = seen
        key = self._key(self._held, changed, now)
        if key == "#":
            *before, pin = self._typed.split("*")
            self._typed = ""
            number = before[-1] if before else ""
            return (int(number) if len(number) == 1 else 0, pin) if pin else None
        if key:
            self._typed, self._typed_at = (self._typed + key)[-_MOST_KEYS:], now
        return None

    def _read(self) -> str:
        """Whichever key is down."""
        raise NotImplementedError

    def _key(self, held: str, changed: bool, now: int) -> str:
        """What has just been typed, if anything."""
        return held if changed else ""


class MatrixKeypad(Keys):
    """Four rows and three columns, laid out as on a telephone."""

    def __init__(self, rows: list[int], columns: list[int]) -> None:
        super().__init__()
        if (len(rows), len(columns)) != (len(_ROWS), len(_ROWS[0])):
            raise WiringError("a keypad takes four pins for its rows and three for its columns")
        # A row floats unless it is being read, so that two keys cannot short two outputs.
        self._rows = [open_pin(number, "a keypad's row", Pin.OPEN_DRAIN) for number in rows]
        self._columns = [input_pin(number, "a keypad's column") for number in columns]
        for row in self._rows:
            row.value(1)

    def _read(self) -> str:
        down = ""
        for number in range(len(_ROWS)):
            self._rows[number].value(0)
            sleep_us(_SETTLING_US)
            for column in range(len(self._columns)):
                if not self._columns[column].value():
                    down += _ROWS[number][column]
            self._rows[number].value(1)
        return down if len(down) == 1 else ""


class Button(Keys):
    """Each digit is so many presses, and ten for 0. A long press is *, and a long pause is #."""

    def __init__(self, pin: int) -> None:
        super().__init__()
        self._pin = input_pin(pin, "the button")
        self._presses = 0
        self._changed_at = ticks_ms()

    def _read(self) -> str:
        return "" if self._pin.value() else "down"

    def _key(self, held: str, changed: bool, now: int) -> str:
        since_ms = ticks_diff(now, self._changed_at)
        if changed:
            self._changed_at = now
            if not held and since_ms >= _LONG_PRESS_MS:
                return "*"
            self._presses += not held
        elif self._presses and since_ms >= (_LONG_PRESS_MS // 2 if held else _NEXT_DIGIT_MS):
            presses, self._presses = self._presses, 0
            return str(presses % 10)
        elif self._typed and not held and since_ms >= _FINISHED_MS:
            return "#"
        return ""
