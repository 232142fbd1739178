"""Lines over the board's USB serial port."""

import select
import sys

import micropython

_LONGEST_ORDER = 4096


class SerialPort:
    """Never waits: a line that nobody is there to read is dropped."""

    def __init__(self) -> None:
        micropython.kbd_intr(-1)  # or line noise could stop the firmware
        self._line = bytearray()
        self._readable = select.poll()
        self._readable.register(sys.stdin, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(sys.stdout, select.POLLOUT)

    def read_line(self) -> bytes | None:
        """The next whole line, if one has arrived."""
        for _ in range(_LONGEST_ORDER):  # a flood must not keep the caller from its samples
            byte = self._readable.poll(0) and sys.stdin.buffer.read(1)
            if not byte:
                break
            if byte == b"\n":
                line, self._line = bytes(self._line), bytearray()
                return line
            if len(self._line) <= _LONGEST_ORDER:
                self._line.extend(byte)
        return None

    def write_line(self, line: bytes) -> None:
        if self._writable.poll(0):
            sys.stdout.buffer.write(line)
