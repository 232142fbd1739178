"""The rules for staying signed in."""

from array import array

from pulsegate_fw.auth import events
from pulsegate_fw.auth.events import Event
from pulsegate_fw.auth.recognizer import Recognizer

# Modes: how a board opens sessions, and how long it keeps them.
WEAR = "wear"  # a heartbeat opens, and holds
TOUCH = "touch"  # a heartbeat opens, for TOUCH_MS
CONFIRM = "confirm"  # only a PIN or an operator opens; a heartbeat holds
MODES = (WEAR, TOUCH, CONFIRM)

TOUCH_MS = 15_000  # as long as one lease
SUSPEND_AFTER_MS = 15_000
_END_AFTER_MS = 60_000
_LONGEST_MS = 12 * 3_600_000
_SUSTAINED_MISMATCHES = 9  # usable looks in a row
# A look that is younger shares beats with the present one, and could carry a change of wearer over.
_REFERENCE_AGE_MS = 15_000
_RECENT_LOOKS = 12


class Session:
    """One wearing. Only a look that matches its own earlier ones renews it."""

    def __init__(self, person: str, method: str, opening: "array[int] | None", now_ms: int) -> None:
        self.person = person
        self.method = method
        self.opening = opening  # None if a PIN or an operator stood in for a touch
        self.opened_ms = now_ms
        self.suspended = False
        self._renewed_ms = now_ms
        self._mismatches = 0
        self._recent: "list[tuple[int, array[int]]]" = []  # matched looks and their times

    def event(
        self, kind: str, embedding: "array[int] | None", recent: "array[int] | None"
    ) -> Event:
        event = Event(kind, self.person)
        event.method = self.method
        event.embeddings = [one for one in (self.opening, embedding, recent) if one]
        return event

    def reference_for(
        self, embedding: "array[int]", recognizer: Recognizer, now_ms: int
    ) -> "array[int] | None":
        """The nearest matched look that is old enough, unless the opening is near enough."""
        earlier = [one for at_ms, one in self._recent if now_ms - at_ms >= _REFERENCE_AGE_MS]
        if not (earlier and self.opening) or recognizer.holds(embedding, self.opening):
            return None
        return min(earlier, key=lambda one: recognizer.distance(embedding, [one]))

    def record_look(self, matched: "array[int] | None", now_ms: int) -> None:
        """Takes the embedding of a look that matched, or None for one that did not."""
        self._mismatches = 0 if matched else self._mismatches + 1
        if matched:
            self._renewed_ms = now_ms
            self.suspended = False
            self._recent.append((now_ms, matched))
            del self._recent[:-_RECENT_LOOKS]

    def is_stale(self, now_ms: int) -> bool:
        return now_ms - self._renewed_ms >= SUSPEND_AFTER_MS

    def reason_to_end(self, now_ms: int) -> str | None:
        if self._mismatches >= _SUSTAINED_MISMATCHES:
            return events.MISMATCH
        if now_ms - self._renewed_ms >= _END_AFTER_MS:
            return events.TIMED_OUT
        if now_ms - self.opened_ms >= _LONGEST_MS:
            return events.TOO_OLD
        return None
