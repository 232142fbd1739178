"""On a test board only: takes signal from a rig over the serial port, and tells it what happened.

Each request is answered once it has been dealt with, which is the flow control. A repeat gets the
same answer and does nothing. These lines are not sealed: a test board's leases prove nothing.
"""

import gc
import json
from array import array
from binascii import crc32
from time import ticks_diff, ticks_ms

from pulsegate_fw.signal.filters import BLOCK
from pulsegate_fw.vectors import from_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from pulsegate_fw.auth.authenticator import Authenticator
    from pulsegate_fw.auth.events import Event

MARK = b"PI:"

_MOST_EVENTS = 32
_ABANDONED_MS = 30_000


def encode(fields: "dict[str, Any]") -> bytes:
    text = json.dumps(fields).encode()
    return MARK + f"{crc32(text):08x}".encode() + text + b"\n"


def decode(line: bytes) -> "dict[str, Any] | None":
    _, mark, rest = line.rstrip().rpartition(MARK)
    is_whole = mark and rest[:8] == f"{crc32(rest[8:]):08x}".encode()
    return json.loads(rest[8:]) if is_whole else None


class Injector:
    def __init__(
        self, authenticator: "Authenticator", write_line: "Callable[[bytes], None]"
    ) -> None:
        self._authenticator = authenticator
        self._write_line = write_line
        self._events: "list[tuple[int, Event]]" = []
        self._answered, self._answer = None, b""
        self._injected_at: int | None = None

    @property
    def replaces_sensors(self) -> bool:
        since = self._injected_at
        return since is not None and 0 <= ticks_diff(ticks_ms(), since) < _ABANDONED_MS

    def note(self, event: "Event") -> None:
        if self._answer:  # a rig is there
            self._events.append((self._authenticator.now_ms, event))
            del self._events[:-_MOST_EVENTS]

    def take(self, line: bytes) -> None:
        request = decode(line)
        if request is None:
            return
        if request["number"] != self._answered:
            self._answered, self._answer = request["number"], b"?"
            if "blocks" in request:
                self._injected_at = ticks_ms()
            for texts in request.pop("blocks", ()):
                self._authenticator.feed([_block(text) for text in texts] or None)
            self._answer = encode(self._state(request))
        self._write_line(self._answer)

    def _state(self, request: "dict[str, Any]") -> "dict[str, Any]":
        authenticator, events, self._events = self._authenticator, self._events, []
        if request.get("weigh"):
            gc.collect()
        return {
            "number": request["number"],
            "heap": gc.mem_alloc() if request.get("weigh") else None,
            "wearer": authenticator.wearer,
            "people": sorted(authenticator.roster.ids),
            "events": [
                (authenticator.now_ms - at, one.kind, one.person, one.reason, one.method)
                for at, one in events
            ],
        }


def _block(text: str) -> "array[int]":
    samples = from_text(text)
    if len(samples) != BLOCK:
        raise ValueError("a rig sent a block of the wrong length")
    return array("i", iter(samples))
