"""Lines over the board's USB serial port."""

import select
import sys

import micropython
from micropython import const

from pulsegate_fw.link.frames import LONGEST_ORDERS

_NEWLINE = const(10)
_PIECE = const(32)  # 3 ms on a UART; soft timers run between pieces
_PATIENCE_MS = const(20)  # for a host that has begun to read a line


class SerialPort:
    """A line that nobody is there to read is dropped."""

    def __init__(self) -> None:
        micropython.kbd_intr(-1)  # or line noise could stop the firmware
        self._line = bytearray()
        self._byte = bytearray(1)
        self._readable = select.poll()
        self._readable.register(sys.stdin, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(sys.stdout, select.POLLOUT)

    def read_line(self) -> bytes | None:
        """The next whole line, if one has arrived."""
        for _ in range(1024):  # a flood must not keep the caller from its samples
            if not (self._readable.poll(0) and sys.stdin.buffer.readinto(self._byte)):
                break
            if self._byte[0] == _NEWLINE:
                line, self._line = bytes(self._line), bytearray()
                return line
            if len(self._line) <= LONGEST_ORDERS:
                self._line += self._byte
        return None

    def write_line(self, line: bytes) -> None:
        for start in range(0, len(line), _PIECE):
            if not self._writable.poll(_PATIENCE_MS if start else 0):
                return
            sys.stdout.buffer.write(line[start : start + _PIECE])
