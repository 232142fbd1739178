"""A board's USB port, which disappears for a moment whenever a Pico resets."""

import os
import time
from contextlib import suppress

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial.tools.list_ports import comports

from pulsegate.gateway.ports import write_slowly
from pulsegate_models.errors import BadInput

_READ_TIMEOUT_S = 10
_GLANCE_S = 0.002


def only_port() -> str:
    ports = [port.device for port in comports() if port.vid is not None]
    if len(ports) != 1:
        found = f"several are: {', '.join(ports)}" if ports else "none is; try another cable"
        raise BadInput(f"give --port, or plug in exactly one board by USB ({found})")
    return ports[0]


class Wire:
    """Opening a port resets most ESP32 boards, so it is opened again only if it fails."""

    def __init__(self, path: str, wait_s: float = 0) -> None:
        self.path = path
        self.is_paced = True  # as an ESP32 needs
        self._is_lost = False
        deadline = time.monotonic() + wait_s
        while time.monotonic() < deadline and os.name == "posix" and not os.access(path, os.W_OK):
            time.sleep(0.1)
        self.transport = self._open()

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # callers repeat themselves
            port = self.transport.serial
            write_slowly(port, data) if self.is_paced else port.write(data)

    def read(self) -> bytes:
        """Whatever has arrived, or nothing after a moment."""
        try:
            if self._is_lost:
                self.transport, self._is_lost = self._open(), False
            if waiting := self.transport.serial.in_waiting:
                return bytes(self.transport.serial.read(waiting))
        except (OSError, BadInput):
            self.close()
            self._is_lost = True
        time.sleep(_GLANCE_S)
        return b""

    def close(self) -> None:
        # Its own close lowers RTS before DTR, so as not to reset an ESP32.
        with suppress(OSError):
            self.transport.close()
        self.transport.serial.close()

    def _open(self) -> SerialTransport:
        try:
            transport = SerialTransport(self.path, timeout=_READ_TIMEOUT_S)
        except (TransportError, ValueError):
            raise BadInput(f"cannot open {self.path}: {_why_not(self.path)}") from None
        transport.serial.write_timeout = _READ_TIMEOUT_S
        return transport


def _why_not(path: str) -> str:
    if os.name == "posix" and not os.path.exists(path):
        return "there is no such port"
    if os.name == "posix" and not os.access(path, os.W_OK):
        return "permission denied; join the group that owns it, usually dialout"
    return "it is no serial port, or another program has it; stop the gateway or your editor"
