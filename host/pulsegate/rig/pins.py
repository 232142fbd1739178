"""A virtual board's pins and buses, as a test acts on them and has seen them behave."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from pulsegate.rig.virtual import VirtualBoard
from pulsegate.rig.vocabulary import check_word


class Wave(NamedTuple):
    hertz: float
    duty: float  # the fraction of the time that the pin is high


class Pins:
    """`wired` returns the board, or raises if its pins are out of reach."""

    def __init__(self, wired: Callable[[], VirtualBoard]) -> None:
        self._wired = wired
        self._edges: list[tuple[float, int | str, int]] = []
        self._sent: defaultdict[str, bytes] = defaultdict(bytes)

    def press(self, pin: int, level: int = 0) -> None:
        """Drives a pin from outside, as a button to ground does, until it is released."""
        self._wired().press(pin, level)

    def release(self, pin: int) -> None:
        self._wired().release(pin)

    def close_switch(self, one: int, other: int) -> None:
        """Joins two pins, as a key of a matrix keypad joins its row and its column."""
        self._wired().close_switch(one, other)

    def open_switch(self, one: int, other: int) -> None:
        self._wired().open_switch(one, other)

    def read_pin(self, pin: int | str) -> int:
        return self._wired().read_pin(pin)

    def edges(self, pin: int | str, level: int = 1) -> list[float]:
        """Returns when the pin went to that level, in seconds since the test began."""
        wanted = [self._wired().pin_number(pin), level]
        return [at_s for at_s, *edge in self._edges if edge == wanted]

    def pwm(self, pin: int | str) -> Wave | None:
        board = self._wired()
        wave = dict(board.receipt["pwm"]).get(board.pin_number(pin))
        return Wave(*wave) if wave else None

    def send(self, bus: str, content: bytes) -> None:
        """Gives bytes to a UART to receive, or to an SPI bus to read."""
        self._wired().send(self._checked(bus), content)

    def sent(self, bus: str) -> bytes:
        """Returns all that the program has written to a bus, such as "uart0"."""
        return self._sent[self._checked(bus)]

    def _checked(self, bus: str) -> str:
        return check_word(bus, self._wired().buses, "port")

    def _note(self, receipt: dict[str, Any], now_s: float) -> None:
        self._edges += [
            (now_s - ago_us / 1e6, pin, level) for ago_us, pin, level in receipt["edges"]
        ]
        for bus, content in receipt["sent"].items():
            self._sent[bus] += bytes.fromhex(content)
