"""A serial port, read by a thread of its own and opened again whenever it disappears."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import serial

from pulsegate_fw.link.frames import LONGEST_LINE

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
    """It need not be plugged in yet."""

    def __init__(self, path: str, on_line: Callable[[bytes], None]) -> None:
        self._on_line = on_line
        self._closing = threading.Event()
        self._serial = serial.Serial(None, _BAUD, timeout=_WAIT_S, write_timeout=1, exclusive=True)
        self._serial.port = path
        self._unsent: queue.Queue[bytes] = queue.Queue()
        jobs = (self._run, self._write)
        self._threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    @property
    def is_open(self) -> bool:
        return bool(self._serial.is_open)

    def write_line(self, line: bytes) -> None:
        """Replaces a line that still waits, since each repeats whatever matters."""
        with suppress(queue.Empty):
            self._unsent.get_nowait()
        self._unsent.put(line)

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._serial.close()

    def _write(self) -> None:
        while not self._closing.is_set():
            with suppress(queue.Empty, OSError, TypeError):
                write_slowly(self._serial, self._unsent.get(timeout=_WAIT_S))

    def _run(self) -> None:
        was_open = True
        while not self._closing.is_set():
            try:
                self._serial.open()
                was_open = True
                self._read_lines()
            except (OSError, TypeError) as error:  # pyserial raises the second as a port vanishes
                if was_open:
                    fields = {"port": self._serial.port, "problem": str(error)}
                    log.warning("waiting for a port", extra=fields)
                was_open = False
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
