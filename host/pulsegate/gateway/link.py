"""The host's end of the sealed link to whatever is on one port or topic."""

import secrets
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from pydantic_core import from_json, to_json

from pulsegate.lease import LEASE_SECONDS
from pulsegate.store.devices import Device
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame, Ccm, require_equal

_LONGEST_DELAY_MS = 5000
_PATIENCE_S = 2.5  # for an answer, once a board has been asked for its status


class UnknownDevice(BadFrame):
    """A board answered whose key this store does not hold."""


class Message(NamedTuple):
    device: Device
    fields: dict[str, Any]
    age_s: float  # at most


class FastCcm(Ccm):
    """The same cipher, from `cryptography`."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESCCM(key)

    def encrypt(self, nonce: bytes, message: bytes, header: bytes) -> bytes:
        return self._cipher.encrypt(nonce, message, header)

    def decrypt(self, nonce: bytes, sealed: bytes, header: bytes) -> bytes:
        try:
            return self._cipher.decrypt(nonce, sealed, header)
        except InvalidTag:
            raise BadFrame("wrong tag") from None


class Link:
    """A board that has been quiet for `quiet_s` should be asked for its status."""

    def __init__(
        self,
        find_device: Callable[[str], Device | None],
        write_line: Callable[[bytes], None],
        quiet_s: float = 0.9,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.device: Device | None = None
        self.quiet_s = quiet_s
        self.heard_at = self.sent_at = -float("inf")
        self._find_device = find_device
        self._write_line = write_line
        self._clock = clock
        self._born_at = clock()
        self._channels = frames.Channels()
        self._call: bytes | None = None

    @property
    def alive(self) -> bool:
        return self._clock() - self.heard_at < self.quiet_s + _PATIENCE_S

    def call(self) -> None:
        """Invite the board to a new channel."""
        self._call, self.sent_at = secrets.token_bytes(frames.CALL_NONCE_BYTES), self._clock()
        self._write_line(frames.to_line(frames.CALL + self._call))

    def send(self, orders: dict[str, Any]) -> None:
        """The challenge is the time, which the board echoes, with how long it has held it."""
        if channel := self._channels.offered or self._channels.live:
            self.sent_at = self._clock()
            # As UTF-8, since MicroPython mangles the escapes for characters above U+FFFF.
            message = to_json(orders | {"challenge": int(1000 * (self.sent_at - self._born_at))})
            self._write_line(frames.to_line(channel.seal(message)))

    def receive(self, line: bytes) -> Message | None:
        """A board's message, or None after a handshake. Raises BadFrame for anything else."""
        frame = frames.from_line(line)
        if frame.startswith(frames.ANSWER):
            self._accept(frame)
            return None
        plain, now = self._channels.open(frame), self._clock()
        try:
            fields = from_json(plain, allow_inf_nan=False)
            since_ms = 1000 * (now - self._born_at) - fields["challenge"]
            delay_ms = max(since_ms - fields["held_ms"], 0)
        except (ValueError, KeyError, TypeError, OverflowError):
            raise BadFrame("not a report") from None
        is_fresh = delay_ms <= _LONGEST_DELAY_MS and 0 <= since_ms <= 1000 * LEASE_SECONDS
        if self.device is None or not is_fresh:
            raise BadFrame("delayed")
        self.heard_at = now
        return Message(self.device, fields, delay_ms / 1000)

    def _accept(self, answer: bytes) -> None:
        device_id, nonce = frames.split_answer(answer)
        if self._call is None:
            raise BadFrame("an answer to no call")
        if (device := self._find_device(device_id.hex())) is None:
            raise UnknownDevice(device_id.hex())
        handshake = frames.Handshake(device.key, device.test, self._call, device_id, nonce)
        require_equal(answer, handshake.answer)
        self._call = None
        if device != self.device:  # the last board's frames must not pass for this one's
            self._channels = frames.Channels()
        self.device = device
        self._channels.offered = handshake.gateway_channel(FastCcm)
