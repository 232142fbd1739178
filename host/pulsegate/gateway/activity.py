"""What a board has been doing lately, for the operators who look at it."""

import time
from array import array
from binascii import a2b_base64
from collections import deque

from pulsegate.gateway.api import Event
from pulsegate.lease import LEASE_SECONDS
from pulsegate_fw.auth import events
from pulsegate_fw.signal.filters import BLOCK

ONLINE, OFFLINE = "online", "offline"
REFUSED = "refused"  # the gateway did not believe a report
CONFIRMED = "confirmed"  # an operator's confirmation has opened a session

_KEPT_EVENTS = 12
_KEPT_BLOCKS = 10
_WATCHED_S = 5
_TROUBLES = (
    OFFLINE,
    REFUSED,
    events.NO_MATCH,
    events.LOCKED_OUT,
    events.SUSPENDED,
    events.NO_SIGNAL,
)
_ALL_CLEAR = (ONLINE, events.OPENED, events.HELD, events.COLLECTED, events.ENROLLED, events.ENDED)


class Activity:
    def __init__(self) -> None:
        self.recent: list[tuple[float, Event]] = []  # with the time of each, newest first
        self.attention: str | None = None
        self.lost_samples = 0
        self.trace: deque[list[array[int]]] | None = None  # only while someone watches
        self._wearer = ("", 0.0)  # and until when
        self._watched_until = 0.0

    @property
    def wearer(self) -> str | None:
        name, until = self._wearer
        return name if time.monotonic() < until else None

    @property
    def is_watched(self) -> bool:
        if self.trace is not None and time.monotonic() >= self._watched_until:
            self.trace = None
        return self.trace is not None

    def note(self, event: Event) -> None:
        self.recent = [(time.time(), event), *self.recent[: _KEPT_EVENTS - 1]]
        if event.event in _TROUBLES:
            self.attention = event.reason or event.event
        elif event.event in _ALL_CLEAR:
            self.attention = None
        if event.event in (OFFLINE, REFUSED, events.SUSPENDED, events.ENDED):
            self._wearer = ("", 0)

    def renew(self, person: str) -> None:
        self._wearer = (person, time.monotonic() + LEASE_SECONDS)

    def watch(self) -> None:
        """For a few seconds more."""
        self.trace = self.trace or deque(maxlen=_KEPT_BLOCKS)
        self._watched_until = time.monotonic() + _WATCHED_S

    def add_blocks(self, texts: list[str]) -> None:
        """None at all stands for half a second without contact."""
        blocks = [array("i", a2b_base64(text)) for text in texts[:2]]
        if self.trace is not None and all(len(block) == BLOCK for block in blocks):
            self.trace.append(blocks)
