"""The serial port as an ordinary program meets it: `sys`, `select`, `print` and `input`.

The Unix port's own would wait in real time, during which a simulated board's clock stands still.
"""

import errno
import io
import select as _select
import sys as _sys

from system import PLATFORM
from world import NEVER, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_POLL = 3  # a stream request
_WAIT_US = 1000

_print = print


class _Bytes(io.IOBase):
    def read(self, size: int) -> "Any":
        while len(world.typed) < size:
            world.idle(_WAIT_US)
        content, world.typed = bytes(world.typed[:size]), world.typed[size:]
        return content

    def readinto(self, target: bytearray) -> int:
        target[:] = _Bytes.read(self, len(target))
        return len(target)

    def readline(self) -> "Any":
        line = self.read(1)
        while line[-1] not in ("\n", ord("\n")):
            line += self.read(1)
        return line

    def write(self, content: "Any") -> int:
        _sys.stdout.buffer.write(content)
        return len(content)

    def ioctl(self, request: int, wanted: int) -> int:
        ready = _select.POLLOUT | _select.POLLIN * bool(world.typed)
        return wanted & ready if request == _POLL else -errno.EINVAL


class _Text(_Bytes):
    """As on a board, a typed return reads as a newline, and a newline is written with one."""

    buffer = _Bytes()

    def read(self, size: int) -> str:
        return str(super().read(size).replace(b"\r", b"\n"), "utf-8")

    def write(self, content: "Any") -> int:
        text = content.encode() if isinstance(content, str) else bytes(content)
        super().write(text.replace(b"\n", b"\r\n"))
        return len(text)


class _Sys:
    stdin = stdout = stderr = _Text()
    platform = PLATFORM

    def __getattr__(self, name: str) -> object:
        return getattr(_sys, name)


class _Poll:
    def __init__(self) -> None:
        self._real = real = _select.poll()
        self.register, self.unregister, self.modify = real.register, real.unregister, real.modify

    def poll(self, timeout_ms: int | None = -1, flags: int = 0) -> "list[Any]":
        is_endless = timeout_ms is None or timeout_ms < 0
        until_us = NEVER if is_endless else world.now_us + 1000 * (timeout_ms or 0)
        with world.untimed:
            while not (ready := self._real.poll(0)) and world.now_us < until_us:
                world.idle(min(until_us - world.now_us, _WAIT_US))
        return list(ready)

    ipoll = poll


class _Select:
    poll = _Poll

    def select(self, reading: "Any", writing: "Any", _: "Any", timeout_s: "Any" = None) -> "Any":
        poller = _Poll()
        for stream in list(reading) + list(writing):
            wanted = _select.POLLIN * (stream in reading) | _select.POLLOUT * (stream in writing)
            poller.register(stream, wanted)
        ready = poller.poll(None if timeout_s is None else int(1000 * timeout_s))
        kinds = (_select.POLLIN, _select.POLLOUT, _select.POLLERR)
        return [[stream for stream, flags in ready if flags & kind] for kind in kinds]

    def __getattr__(self, name: str) -> object:
        return getattr(_select, name)


sys, select = _Sys(), _Select()


def print_text(*values: object, **options: "Any") -> None:
    if world.is_exact:
        options.setdefault("file", sys.stdout)
    with world.untimed:
        _print(*values, **options)


def read_input(prompt: str = "") -> str:
    """As on a board, what is typed is echoed, and only a return ends it."""
    sys.stdout.write(prompt)
    line = b""
    while (byte := sys.stdin.buffer.read(1)) != b"\r":
        if b" " <= byte <= b"~":
            line += byte
            sys.stdout.write(byte)
    sys.stdout.write("\n")
    return line.decode()
