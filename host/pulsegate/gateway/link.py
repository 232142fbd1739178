"""The gateway's end of the sealed link to whatever is on one port."""

import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pulsegate.store.devices import Device, Devices
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame, require_equal

SILENCE_S = 3.0  # a board answers every order, so this long without a frame means that it is gone
_FRESH_S = 5.0


class UnknownDevice(BadFrame):
    """A board answered whose key this store does not hold."""


@dataclass(frozen=True)
class Message:
    device: Device
    fields: dict[str, Any]
    age_s: float  # at most


class Link:
    def __init__(
        self,
        devices: Devices,
        write_line: Callable[[bytes], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.device: Device | None = None
        self._devices = devices
        self._write_line = write_line
        self._clock = clock
        self._channels = frames.Channels()
        self._call: bytes | None = None
        self._challenges: dict[str, float] = {}  # and when each was sent
        self._heard_at = -SILENCE_S + clock()

    @property
    def alive(self) -> bool:
        return self._clock() - self._heard_at < SILENCE_S

    def call(self) -> None:
        """Invite the board to a new channel."""
        self._call = secrets.token_bytes(frames.CALL_NONCE_BYTES)
        self._write_line(frames.to_line(frames.CALL + self._call))

    def send(self, orders: dict[str, Any]) -> None:
        channel = self._channels.offered or self._channels.live
        if channel is None:
            return
        now, challenge = self._clock(), secrets.token_hex(8)
        self._challenges = {c: at for c, at in self._challenges.items() if now - at <= _FRESH_S}
        self._challenges[challenge] = now
        # MicroPython's parser mangles the escapes for characters above U+FFFF.
        message = json.dumps(orders | {"challenge": challenge}, ensure_ascii=False)
        self._write_line(frames.to_line(channel.seal(message.encode())))

    def receive(self, line: bytes) -> Message | None:
        """A board's message, or None after a handshake. Raises BadFrame for anything else."""
        frame = frames.from_line(line)
        if frame.startswith(frames.ANSWER):
            self._accept(frame)
            return None
        fields = json.loads(self._channels.open(frame))
        sent_at = self._challenges.get(fields["challenge"])
        if self.device is None or sent_at is None or self._clock() - sent_at > _FRESH_S:
            raise BadFrame("delayed")
        self._heard_at = self._clock()
        return Message(self.device, fields, self._heard_at - sent_at)

    def _accept(self, answer: bytes) -> None:
        device_id, nonce = frames.split_answer(answer)
        device = self._devices.find(device_id.hex())
        if self._call is None:
            raise BadFrame("an answer to no call")
        if device is None:
            raise UnknownDevice(device_id.hex())
        handshake = frames.Handshake(device.key, device.test, self._call, device_id, nonce)
        require_equal(answer, handshake.answer)
        self._call = None
        if device != self.device:  # the last board's frames must not pass for this one's
            self._channels = frames.Channels()
        self.device = device
        self._channels.offered = handshake.gateway_channel()
