"""Thousands of boards on one raw MQTT connection, lean enough not to be what is measured."""

import json
import socket
import time
from collections.abc import Iterator
from struct import pack
from typing import Any

from pulsegate.gateway.link import FastCcm
from pulsegate.gateway.topics import Topics
from pulsegate.store.devices import Device
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame

_PUBLISH = 0x30


class RawClient:
    def __init__(self, port: int, topics: list[str]) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._arrived = b""
        self.send(_packet(0x10, _text("MQTT") + b"\x04\x02\x00\x00" + _text("")))
        self.send(_packet(0x82, b"\x00\x01" + b"".join(_text(topic) + b"\x00" for topic in topics)))
        self.receive(0.2)

    def send(self, packets: bytes) -> None:
        self._socket.settimeout(None)
        self._socket.sendall(packets)

    def receive(self, within_s: float) -> list[tuple[bytes, bytes]]:
        """The topics and payloads of what has arrived, or does in time."""
        self._socket.settimeout(max(within_s, 1e-6))
        try:
            self._arrived += self._socket.recv(1 << 18)
        except TimeoutError:
            return []
        return list(self._messages())

    def close(self) -> None:
        self._socket.close()

    def _messages(self) -> Iterator[tuple[bytes, bytes]]:
        data, at = self._arrived, 0
        while at + 3 <= len(data):
            is_long = data[at + 1] > 127
            start = at + 2 + is_long
            end = start + (data[at + 1] & 127 | (data[at + 2] << 7 if is_long else 0))
            if end > len(data):
                break
            if data[at] == _PUBLISH:
                middle = start + 2 + int.from_bytes(data[start : start + 2])
                yield data[start + 2 : middle], data[middle:end]
            at = end
        self._arrived = data[at:]


class Puppet:
    """One board's end of the link, whose wearer never changes."""

    def __init__(self, device: Device, topics: Topics, held: dict[str, Any]) -> None:
        self.downlink = topics.downlink(device.id).encode()
        self.is_ready = False
        self._device = device
        self._uplink = _text(topics.uplink(device.id))
        self._held = held
        self._channel: frames.Channel | None = None
        self._revision = ""
        self._challenge, self._challenged_at = 0, 0.0

    def knock(self) -> bytes:
        return self._publish(b"")

    def hear(self, line: bytes) -> bytes:
        """Returns what the board would send in return, if anything."""
        frame = frames.from_line(line)
        if frame.startswith(frames.CALL):
            device, nonce = self._device, pack(">Q", time.time_ns())
            call = frame[len(frames.CALL) :]
            handshake = frames.Handshake(
                device.key, device.test, call, bytes.fromhex(device.id), nonce
            )
            self._channel = handshake.board_channel(FastCcm)
            return self._publish(frames.to_line(handshake.answer))
        assert self._channel
        try:
            orders = json.loads(self._channel.open(frame))
        except BadFrame:  # sealed for the channel that a repeated call has replaced
            return b""
        self._challenge, self._challenged_at = orders["challenge"], time.monotonic()
        self._revision = orders.get("revision", self._revision)
        self.is_ready = bool(self._revision)
        status = {"kind": "status", "revision": self._revision, "lost_samples": 0}
        return self._seal(status | {"model": self._held["model"]}) if "status" in orders else b""

    def report(self, sent_within_s: float = 0) -> bytes:
        return self._seal(self._held, sent_within_s)

    def _seal(self, fields: dict[str, Any], later_s: float = 0) -> bytes:
        assert self._channel
        held_ms = int(1000 * (time.monotonic() + later_s - self._challenged_at))
        message = json.dumps(fields | {"challenge": self._challenge, "held_ms": held_ms})
        return self._publish(frames.to_line(self._channel.seal(message.encode())))

    def _publish(self, payload: bytes) -> bytes:
        return _packet(_PUBLISH, self._uplink + payload)


def _packet(kind: int, body: bytes) -> bytes:
    size = len(body)
    return bytes((kind, size) if size < 128 else (kind, size & 127 | 128, size >> 7)) + body


def _text(text: str) -> bytes:
    return pack(">H", len(text)) + text.encode()
