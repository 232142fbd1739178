"""A simulated board's `network` and `socket`. Sockets are the machine's own, behind the radio.

On an ESP32 the radio keeps soft timers from running. The stalls are guesses, on the long side.
"""

import errno
import io
import select
import socket as real

from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STA_IF = 0
AF_INET, SOCK_STREAM, SOCK_DGRAM = real.AF_INET, real.SOCK_STREAM, real.SOCK_DGRAM
getaddrinfo = real.getaddrinfo

_LOOPBACK = "127.0.0.1"
_JOINING_MS, _CONNECTING_MS, _SENDING_MS = 400, 150, 20
_POLL, _CLOSE = 3, 4  # stream requests


class WLAN:
    def __init__(self, interface: int) -> None:
        self._joined = False

    def active(self, on: bool) -> None:
        world.radio_is_on = on

    def connect(self, ssid: str, key: str) -> None:
        _occupy(_JOINING_MS)
        self._joined = world.facts["wifi"] == [ssid, key]

    def disconnect(self) -> None:
        self._joined = False

    def isconnected(self) -> bool:
        self._joined = self._joined and bool(world.facts["wifi"])
        return self._joined

    def ifconfig(self) -> tuple[str, ...]:
        return _LOOPBACK, "255.0.0.0", _LOOPBACK, _LOOPBACK


class socket(io.IOBase):  # noqa: N801
    def __init__(self, family: int = AF_INET, kind: int = SOCK_STREAM) -> None:
        self._real: "Any" = real.socket(family, kind)
        self.setblocking, self.sendto = self._real.setblocking, self._real.sendto
        self.close = self._real.close

    def connect(self, address: "Any") -> None:
        _occupy(_CONNECTING_MS)
        self._real.connect(address)

    def read(self, size: int) -> bytes | None:
        return self._real.read(size) if world.facts["wifi"] else None

    def readinto(self, target: bytearray) -> int | None:
        return self._real.readinto(target) if world.facts["wifi"] else None

    def write(self, data: bytes) -> int | None:
        _occupy(_SENDING_MS + len(data) // 100)
        return self._real.write(data) if world.facts["wifi"] else len(data)

    def ioctl(self, request: int, argument: int) -> int:
        if request == _CLOSE:
            self.close()
            return 0
        if request != _POLL:
            return -errno.EINVAL
        poller = select.poll()
        poller.register(self._real, argument)
        return sum(flags for _, flags in poller.poll(0))


def _occupy(duration_ms: int) -> None:
    if world.facts["board"] == "esp32":
        world.stall(duration_ms)
