"""The board's side of the link: answers its gateway, does as it says, and reports to it."""

import json
from binascii import unhexlify
from struct import pack

from pulsegate_fw.auth import events
from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.events import Denied, Event
from pulsegate_fw.flash import Flash
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_fw.link.serial import SerialPort
from pulsegate_fw.signal.summary import looks_to_text
from pulsegate_fw.vectors import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What an operator's window is for.
ENROLL = "enroll"
EXTEND = "extend"
CONFIRM = "confirm"


class Agent:
    """The gateway keeps repeating what it wants, so a lost frame or a restart needs no recovery."""

    def __init__(self, flash: Flash, authenticator: Authenticator, port: SerialPort) -> None:
        device = flash.read("device")
        self._device_id = unhexlify(device["id"])
        self._key = unhexlify(device["key"])
        self._test_board: bool = device["test"]
        self._authenticator = authenticator
        self._port = port
        self._channels = frames.Channels()
        # A board's random numbers are not dependable, so its nonces count boots and calls.
        self._boots: int = flash.read("boots").get("count", 0) + 1
        flash.write("boots", {"count": self._boots})
        self._calls = 0
        self._wearings = 0
        self._challenge = ""
        self._window = ""  # the last of an operator's windows, which is never entered twice
        self._in_window = False

    def poll(self) -> None:
        line = self._port.read_line()
        if line is None:
            return
        try:
            frame = frames.from_line(line)
            if frame.startswith(frames.CALL):
                self._answer(frame[len(frames.CALL) :])
            else:
                self._obey(json.loads(self._channels.open(frame)))
        except BadFrame:
            pass

    def report(self, event: Event) -> None:
        if event.kind == events.OPENED:
            self._wearings += 1
        self._send(
            event.kind,
            person=event.person,
            reason=event.reason,
            method=event.method,
            percent=event.percent,
            embeddings=[to_text(embedding) for embedding in event.embeddings],
            looks=looks_to_text(event.looks),
            wearing=f"{self._boots}-{self._wearings}",
        )

    def _answer(self, call: bytes) -> None:
        if len(call) != frames.CALL_NONCE_BYTES:
            raise BadFrame("not a call")
        self._calls += 1
        nonce = pack(">II", self._boots, self._calls)
        handshake = frames.Handshake(self._key, self._test_board, call, self._device_id, nonce)
        self._channels.offered = handshake.board_channel()
        self._port.write_line(frames.to_line(handshake.answer))

    def _obey(self, orders: "dict[str, Any]") -> None:
        authenticator = self._authenticator
        self._challenge = orders["challenge"]
        if "people" in orders:
            authenticator.roster.assign(orders["people"], orders["revision"])
            authenticator.review()
        window = orders.get("window")
        if window is None and self._in_window:
            self._in_window = False
            authenticator.cancel(events.TIMED_OUT)
        elif window and window["id"] != self._window:
            self._enter(window)
        self._send("status", revision=authenticator.roster.revision)

    def _enter(self, window: "dict[str, Any]") -> None:
        authenticator, person, action = self._authenticator, window["person"], window["action"]
        authenticator.cancel(events.SUPERSEDED)  # while its report still names the old window
        self._window, self._in_window = window["id"], True
        try:
            if action == CONFIRM:
                authenticator.confirm(person, events.OPERATOR)
            else:
                authenticator.start_enrollment(person, action == EXTEND, window["within_ms"])
        except Denied as denial:
            refusal = events.NOT_CONFIRMED if action == CONFIRM else events.NOT_ENROLLED
            self.report(Event(refusal, person, denial.reason))

    def _send(self, kind: str, **fields: object) -> None:
        if self._channels.live:
            fields["kind"] = kind
            fields["model"] = self._authenticator.recognizer.id
            fields["window"] = self._window
            # Echoing it lets the gateway refuse a delayed report, though the board has no clock.
            fields["challenge"] = self._challenge
            frame = self._channels.live.seal(json.dumps(fields).encode())
            self._port.write_line(frames.to_line(frame))
