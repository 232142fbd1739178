"""A serial port, read by a thread of its own and opened again whenever it disappears."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import serial

from pulsegate_fw.link.frames import LONGEST_LINE
from pulsegate_models.errors import BadInput

_BAUD = 115_200
_WAIT_S = 0.2
_PIECE_BYTES = 240
_PAUSE_S = 0.15

log = logging.getLogger(__name__)


def write_slowly(port: serial.Serial, line: bytes) -> None:
    """An ESP32 buffers only 260 bytes between the firmware's polls, and has no flow control."""
    for start in range(0, len(line), _PIECE_BYTES):
        if start:
            time.sleep(_PAUSE_S)
        port.write(line[start : start + _PIECE_BYTES])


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
        self._unsent: queue.Queue[bytes] = queue.Queue(2)
        self._threads = [
            threading.Thread(target=job, daemon=True) for job in (self._run, self._write)
        ]
        for thread in self._threads:
            thread.start()

    def write_line(self, line: bytes) -> None:
        with suppress(queue.Full):  # the link repeats whatever matters
            self._unsent.put_nowait(line)

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._serial.close()

    def _write(self) -> None:
        while not self._closing.is_set():
            with suppress(queue.Empty, OSError):
                write_slowly(self._serial, self._unsent.get(timeout=_WAIT_S))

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
