"""MQTT 3.1.1 at QoS 0, over a socket that never blocks. The stock clients all wait."""

from struct import pack

from micropython import const

from pulsegate_fw.link.frames import LONGEST_LINE, LONGEST_ORDERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KEEP_ALIVE_S = const(30)

_CONNECT = const(0x10)
_CONNACK = const(0x20)
_PUBLISH = const(0x30)
_SUBSCRIBE = const(0x82)
_SUBACK = const(0x90)
_PINGREQ = const(0xC0)

_PIECE = const(1024)  # a TLS write must be repeated as it was, so this stays the same


class Client:
    """Subscribed to one topic. Every failure is an OSError, after which it is of no more use."""

    def __init__(self, stream: "Any", name: str, user: str, password: str, topic: str) -> None:
        self.subscribed = False
        self.packets = 0  # received
        self._stream = stream
        self._topic = topic
        self._arrived = b""
        self._unsent: list[bytes] = []
        login = [name] + [text for text in (user, user and password) if text]
        flags = (0x02, 0x82, 0xC2)[len(login) - 1]  # a clean session, a user, a password
        head = _string("MQTT") + pack(">BBH", 4, flags, KEEP_ALIVE_S)
        self._queue(_CONNECT, head + b"".join(_string(text) for text in login))

    def publish(self, topic: str, payload: bytes) -> None:
        """Dropped if the broker has fallen behind."""
        if len(self._unsent) * _PIECE <= LONGEST_LINE:
            self._queue(_PUBLISH, _string(topic) + payload)

    def ping(self) -> None:
        self._queue(_PINGREQ, b"")

    def poll(self) -> bytes | None:
        """Send and receive a little. Returns a message's payload, if one has come."""
        if self._unsent:
            written = self._stream.write(self._unsent[0]) or 0
            self._unsent[0] = self._unsent[0][written:]
            if not self._unsent[0]:
                self._unsent.pop(0)
        packet = self._next_packet()
        if packet is None:
            arrived = self._stream.read(_PIECE)
            if arrived == b"":
                raise OSError("the broker closed the connection")
            self._arrived += arrived or b""
            packet = self._next_packet()
        return self._handle(*packet) if packet else None

    def _handle(self, kind: int, body: bytes) -> bytes | None:
        self.packets += 1
        if kind == _CONNACK:
            if body[1:] != b"\x00":
                raise OSError("the broker refused the user or the password")
            self._queue(_SUBSCRIBE, b"\x00\x01" + _string(self._topic) + b"\x00")
        elif kind == _SUBACK:
            if body[2:] != b"\x00":
                raise OSError(f"the broker refused a subscription to {self._topic}")
            self.subscribed = True
        elif kind == _PUBLISH:  # exactly: a retained message is an old one
            return body[2 + len(self._topic.encode()) :]
        return None

    def _next_packet(self) -> tuple[int, bytes] | None:
        arrived = self._arrived
        if len(arrived) < 2 or (arrived[1] > 127 and len(arrived) < 3):
            return None
        start, length = (
            (2, arrived[1]) if arrived[1] < 128 else (3, arrived[1] - 128 | arrived[2] << 7)
        )
        if length > LONGEST_ORDERS + len(self._topic) + 2:
            raise OSError("the broker sent too long a message")
        if len(arrived) < start + length:
            return None
        self._arrived = arrived[start + length :]
        return arrived[0], arrived[start : start + length]

    def _queue(self, kind: int, body: bytes) -> None:
        length = len(body)  # under 2**14
        head = (kind, length) if length < 128 else (kind, length & 127 | 128, length >> 7)
        packet = bytes(head) + body
        self._unsent += [packet[at : at + _PIECE] for at in range(0, len(packet), _PIECE)]


def _string(text: str) -> bytes:
    encoded = text.encode()
    return pack(">H", len(encoded)) + encoded
