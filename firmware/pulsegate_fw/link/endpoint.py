"""The board's end of the sealed link, on whichever port the host last spoke."""

import json
from binascii import unhexlify
from struct import pack
from time import ticks_diff, ticks_ms

import machine

from pulsegate_fw.flash import MAINTENANCE_NOTE, Flash
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    class Port(Protocol):
        """Neither method waits, and a line that cannot be sent now is never sent."""

        def read_line(self) -> bytes | None: ...
        def write_line(self, line: bytes) -> None: ...


class Endpoint:
    def __init__(self, flash: Flash, device: "dict[str, Any]", ports: "list[Port]") -> None:
        self.boots = 0  # known once a host has called
        self.on_other_line: "Callable[[bytes], None] | None" = None  # from the first port only
        self._flash = flash
        self._device_id = unhexlify(device["id"])
        self._key = unhexlify(device["key"])
        self._test_board: bool = device["test"]
        self._ports = ports
        self._port = ports[0]
        self._channels = frames.Channels()
        self._calls = 0
        self._challenge = self._challenged_at = 0

    def receive(self) -> "dict[str, Any] | None":
        """The host's next orders, if any have come."""
        for port in self._ports:
            line = port.read_line()
            try:
                orders = self._open(frames.from_line(line), port) if line else None
            except BadFrame:
                if line and self.on_other_line and port is self._ports[0]:
                    self.on_other_line(line)
                continue
            if orders:
                if orders.get("maintain"):
                    _restart_for_maintenance()
                self._port, self._challenge = port, orders["challenge"]
                self._challenged_at = ticks_ms()
                return orders
        return None

    def send(self, fields: "dict[str, Any]") -> None:
        if self._channels.live:
            # These tell the host how long a report was under way, though the board has no clock.
            fields["challenge"] = self._challenge
            fields["held_ms"] = ticks_diff(ticks_ms(), self._challenged_at)
            frame = self._channels.live.seal(json.dumps(fields).encode())
            self._port.write_line(frames.to_line(frame))

    def _open(self, frame: bytes, port: "Port") -> "dict[str, Any] | None":
        if not frame.startswith(frames.CALL):
            return json.loads(self._channels.open(frame))
        call = frame[len(frames.CALL) :]
        if len(call) != frames.CALL_NONCE_BYTES:
            raise BadFrame("not a call")
        # A board's random numbers are not dependable, so its nonces count boots and calls.
        if not self.boots:
            boots = self._flash.read("boots").get("count", 0) + 1
            self._flash.write("boots", {"count": boots})
            self.boots = boots
        self._calls += 1
        nonce = pack(">II", self.boots, self._calls)
        handshake = frames.Handshake(self._key, self._test_board, call, self._device_id, nonce)
        self._channels.offered = handshake.board_channel()
        port.write_line(frames.to_line(handshake.answer))
        return None


def _restart_for_maintenance() -> None:
    open(MAINTENANCE_NOTE, "wb").close()
    machine.reset()
