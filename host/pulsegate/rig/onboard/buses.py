"""A simulated board's `machine.SPI` and `machine.UART`. The rig is at the other end of each.

Bytes cross whole and at once: neither the baud rate nor the pins' levels are modelled.
"""

import errno
import io
import sys
from binascii import hexlify, unhexlify

from gpio import ESP32, Pin
from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POLL, _READABLE, _WRITABLE = 3, 1, 4  # of a stream
_WAIT_US = 1000

_arrived: dict[str, bytes] = {}  # from the rig, by bus
_uarts: "dict[str, UART]" = {}


def _notice_arrival() -> None:
    if "arriving" in world.facts:
        bus, content = world.facts.pop("arriving")
        _arrived[bus] = _arrived.get(bus, b"") + unhexlify(content)
        if bus in _uarts and _uarts[bus].on_arrival:
            world.interrupt(_uarts[bus].on_arrival, _uarts[bus])


world.on_change.append(_notice_arrival)


def _send(bus: str, content: bytes) -> None:
    if world.facts["watched"]:
        world.sent[bus] = world.sent.get(bus, "") + hexlify(content).decode()


def _receive(bus: str, size: int) -> bytes:
    waiting = _arrived.get(bus, b"")
    _arrived[bus] = waiting[size:]
    return waiting[:size]


def _check_pins(unit: int, offset: int, roles: tuple[str, ...], pins: "dict[str, Any]") -> None:
    """An RP2040 gives each role every fourth pin, and its two units eight pins in turn."""
    for place, role in enumerate(roles):
        if pins.get(role) is not None:
            number = int(Pin(pins[role]).number)
            if not ESP32 and (number % 4, (number + offset) // 8 % 2) != (place, unit):
                raise ValueError(f"bad {role.upper()} pin")


def _check_names(settings: "dict[str, Any]", names: str) -> None:
    if set(settings) - set(names.split()):
        raise TypeError("extra keyword arguments given")


class SoftSPI:
    """It reads what the rig has sent to it, and then zeros."""

    MSB, LSB = (0, 1) if ESP32 else (1, 0)
    _bus = "softspi"

    def __init__(self, baudrate: int = 500_000, **settings: "Any") -> None:
        self.init(baudrate, **settings)

    def init(self, baudrate: int = 0, **settings: "Any") -> None:
        _check_names(settings, "polarity phase bits firstbit sck mosi miso")

    def deinit(self) -> None:
        pass

    def write(self, content: bytes) -> None:
        self._exchange(content)

    def read(self, size: int, write: int = 0) -> bytes:
        return self._exchange(bytes((write,)) * size)

    def readinto(self, target: bytearray, write: int = 0) -> None:
        target[:] = self.read(len(target), write)

    def write_readinto(self, content: bytes, target: bytearray) -> None:
        if len(content) != len(target):
            raise ValueError("buffers must be the same length")
        target[:] = self._exchange(content)

    def _exchange(self, content: bytes) -> bytes:
        _send(self._bus, content)
        reply = _receive(self._bus, len(content))
        return reply + bytes(len(content) - len(reply))


class SPI(SoftSPI):
    def __init__(self, id: int = 0, baudrate: int = 1_000_000, **settings: "Any") -> None:
        if id not in ((1, 2) if ESP32 else (0, 1)):
            raise ValueError(f"SPI({id}) doesn't exist")
        _check_pins(id, 0, ("miso", "cs", "sck", "mosi"), settings)
        self._bus = f"spi{id}"
        self.init(baudrate, **settings)


class UART(io.IOBase):
    """An ESP32's UART 0 is its serial port, to which that one writes."""

    IRQ_RXIDLE = 0x1000 if ESP32 else 0x40
    if ESP32:
        IRQ_RX = 1

    def __init__(self, id: int, *framing: "Any", **settings: "Any") -> None:
        if id not in range(3 if ESP32 else 2):
            raise ValueError(f"UART({id}) " + ("does not exist" if ESP32 else "doesn't exist"))
        self._id, self._bus, self._timeout_ms = id, f"uart{id}", 0
        self.on_arrival: "Any" = None
        _uarts[self._bus], _arrived[self._bus] = self, b""
        self.init(*framing, **settings)

    def init(self, *framing: "Any", **settings: "Any") -> None:
        names = "baudrate bits parity stop tx rx cts rts timeout timeout_char invert flow"
        _check_names(settings, names + " txbuf rxbuf")
        _check_pins(self._id, 4, ("tx", "rx", "cts", "rts"), settings)
        self._timeout_ms = settings.get("timeout", self._timeout_ms)

    def deinit(self) -> None:
        self.on_arrival = None

    def irq(self, handler: "Any" = None, trigger: int = 0, hard: bool = False) -> None:
        self.on_arrival = handler if trigger else None

    def any(self) -> int:
        return len(_arrived[self._bus])

    def read(self, size: int = -1) -> bytes | None:
        return _receive(self._bus, self.any() if size < 0 else size) if self._await() else None

    def readline(self) -> bytes | None:
        return self.read(_arrived[self._bus].find(b"\n") + 1 or -1) if self._await() else None

    def readinto(self, target: bytearray, size: int | None = None) -> int | None:
        content = self.read(len(target) if size is None else size)
        if content is None:
            return None
        target[: len(content)] = content
        return len(content)

    def write(self, content: bytes | str) -> int:
        data = content.encode() if isinstance(content, str) else bytes(content)
        if ESP32 and self._id == 0:
            sys.stdout.buffer.write(data)
        _send(self._bus, data)
        return len(data)

    def flush(self) -> None:
        pass

    def txdone(self) -> bool:
        return True

    def ioctl(self, request: int, wanted: int) -> int:
        ready = _WRITABLE | _READABLE * bool(self.any())
        return wanted & ready if request == _POLL else -errno.EINVAL

    def _await(self) -> bool:
        until_us = world.now_us + 1000 * self._timeout_ms
        while not self.any() and world.now_us < until_us:
            world.idle(_WAIT_US)
        return bool(self.any())
