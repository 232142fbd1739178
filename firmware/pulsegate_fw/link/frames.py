"""The frame format and the handshake, for both ends. docs/security.md gives the layout."""

from binascii import a2b_base64, b2a_base64
from struct import pack, unpack

from pulsegate_fw.link.crypto import TAG_BYTES, BadFrame, Ccm, derive, hmac

# Each frame starts with the format's version and its kind.
CALL = b"\x01C"  # gateway to board: a random nonce
ANSWER = b"\x01A"  # board to gateway: device id, a nonce never used before, a tag
SEALED = b"\x01S"  # either way: a rising counter, a message under AES-CCM

CALL_NONCE_BYTES = 16
DEVICE_ID_BYTES = 8
LONGEST_LINE = 12_288  # an enrollment of two signals takes 9 kB
LONGEST_ORDERS = 4096  # of a line to a board

_MARK = b"PG:"
_HEADER_BYTES = 6
_NONCE_START = bytes(13 - _HEADER_BYTES)


def to_line(frame: bytes) -> bytes:
    """Frames travel as text, which has no Ctrl-C and is easy to find among a board's prints."""
    return _MARK + b2a_base64(frame)


def from_line(line: bytes) -> bytes:
    start = line.rfind(_MARK)
    if start < 0 or len(line) > LONGEST_LINE:
        raise BadFrame("not a frame")
    try:
        return a2b_base64(line[start + len(_MARK) :])
    except ValueError:
        raise BadFrame("not base64")


class Handshake:
    """What both ends derive from a device's key and the two nonces."""

    def __init__(
        self, device_key: bytes, test_board: bool, call: bytes, device_id: bytes, nonce: bytes
    ) -> None:
        # A test board accepts injected signal. With its status in the key, it cannot hide that.
        secret = derive(device_key, call + nonce, device_id + (b"test" if test_board else b"live"))
        self.answer = ANSWER + device_id + nonce + hmac(secret, b"answer")[:TAG_BYTES]
        self._to_board = hmac(secret, b"to board")[:16]
        self._to_gateway = hmac(secret, b"to gateway")[:16]

    def board_channel(self, cipher: "type[Ccm]" = Ccm) -> "Channel":
        return Channel(cipher(self._to_gateway), cipher(self._to_board))

    def gateway_channel(self, cipher: "type[Ccm]" = Ccm) -> "Channel":
        return Channel(cipher(self._to_board), cipher(self._to_gateway))


def split_answer(frame: bytes) -> tuple[bytes, bytes]:
    """The device id and the nonce that an answer claims."""
    body = frame[len(ANSWER) : -TAG_BYTES]
    return body[:DEVICE_ID_BYTES], body[DEVICE_ID_BYTES:]


class Channel:
    """Seals messages for the other end, and opens each of its frames at most once, in order."""

    def __init__(self, sending: Ccm, receiving: Ccm) -> None:
        self._sending = sending
        self._receiving = receiving
        self._sent = 0
        self._received = 0

    def seal(self, message: bytes) -> bytes:
        self._sent += 1
        header = SEALED + pack(">I", self._sent)
        return header + self._sending.encrypt(_NONCE_START + header, message, header)

    def open(self, frame: bytes) -> bytes:
        header = frame[:_HEADER_BYTES]
        if len(header) < _HEADER_BYTES:
            raise BadFrame("too short")
        message = self._receiving.decrypt(_NONCE_START + header, frame[_HEADER_BYTES:], header)
        counter = unpack(">I", header[len(SEALED) :])[0]
        if counter <= self._received:
            raise BadFrame("replayed")
        self._received = counter
        return message


class Channels:
    """A new channel replaces the live one only once the other end has used it.

    A replayed handshake therefore evicts nothing.
    """

    def __init__(self) -> None:
        self.live: Channel | None = None
        self.offered: Channel | None = None

    def open(self, frame: bytes) -> bytes:
        for channel in (self.live, self.offered):
            if channel:
                try:
                    message = channel.open(frame)
                except BadFrame:
                    continue
                if channel is self.offered:
                    self.live, self.offered = channel, None
                return message
        raise BadFrame("altered, replayed, or sealed for another channel")
