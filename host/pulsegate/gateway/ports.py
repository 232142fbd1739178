"""A serial port, read by a thread of its own and opened again whenever it disappears."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

import serial

from pulsegate_fw.link.frames import LONGEST_LINE
from pulsegate_models.errors import BadInput

_BAUD = 115_200
_WAIT_S = 0.2

log = logging.getLogger(__name__)


class Port:
    def __init__(self, path: str, on_line: Callable[[bytes], None]) -> None:
        self._on_line = on_line
        self._closing = threading.Event()
        try:
            self._serial = serial.Serial(
                path, _BAUD, timeout=_WAIT_S, write_timeout=1, exclusive=True
            )
        except serial.SerialException as error:
            raise BadInput(f"cannot open {path}: {error}") from error
        self._thread = threading.Thread(target=self._run, name=path, daemon=True)
        self._thread.start()

    def write_line(self, line: bytes) -> None:
        with suppress(OSError):  # the link repeats whatever matters
            self._serial.write(line)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._serial.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                if not self._serial.is_open:
                    self._serial.open()
                self._read_lines()
            except OSError as error:
                if self._serial.is_open:
                    log.warning("lost %s: %s", self._serial.port, error)
                self._serial.close()
                self._closing.wait(_WAIT_S)

    def _read_lines(self) -> None:
        unfinished = b""
        while not self._closing.is_set():
            arrived = self._serial.read(self._serial.in_waiting or 1)
            *lines, unfinished = (unfinished + arrived).split(b"\n")
            unfinished = unfinished[-LONGEST_LINE:]
            for line in lines:
                self._on_line(line)
