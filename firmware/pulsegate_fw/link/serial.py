"""Lines over the board's USB serial port."""

import select
import sys

import micropython
from micropython import const

from pulsegate_fw.link.frames import LONGEST_ORDERS

_PIECE = const(32)  # 3 ms on a UART; soft timers run between pieces
_PATIENCE_MS = const(20)  # for a host that has begun to read a line


class SerialPort:
    """A line that nobody is there to read is dropped."""

    def __init__(self) -> None:
        micropython.kbd_intr(-1)  # or line noise could stop the firmware
        self._line = bytearray()
        self._readable = select.poll()
        self._readable.register(sys.stdin, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(sys.stdout, select.POLLOUT)

    def read_line(self) -> bytes | None:
        """The next whole line, if one has arrived."""
        waiting, read, line = self._readable.poll, sys.stdin.buffer.read, self._line
        for _ in range(1024):  # a flood must not keep the caller from its samples
            byte = waiting(0) and read(1)
            if not byte:
                break
            if byte == b"\n":
                self._line = bytearray()
                return bytes(line)
            if len(line) <= LONGEST_ORDERS:
                line.extend(byte)
        return None

    def write_line(self, line: bytes) -> None:
        for start in range(0, len(line), _PIECE):
            if not self._writable.poll(_PATIENCE_MS if start else 0):
                return
            sys.stdout.buffer.write(line[start : start + _PIECE])
