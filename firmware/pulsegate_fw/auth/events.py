"""What a board reports. The kinds and reasons are stable: they reach callbacks and MQTT."""

from array import array

ENROLLING = "enrolling"
ENROLLED = "enrolled"
NOT_ENROLLED = "not_enrolled"
OPENED = "opened"
HELD = "held"
SUSPENDED = "suspended"
ENDED = "ended"
NO_MATCH = "no_match"
NO_SIGNAL = "no_signal"
LOCKED_OUT = "locked_out"

# Why a session ended. Those for NO_SIGNAL are in `signal.quality`.
CONTACT_LOST = "contact_lost"
MISMATCH = "mismatch"
TIMED_OUT = "timed_out"
TOO_OLD = "too_old"
ENROLLMENT_CHANGED = "enrollment_changed"


class Event:
    def __init__(
        self,
        kind: str,
        person: str = "",
        reason: str = "",
        vectors: "list[array[int]] | None" = None,
    ) -> None:
        self.kind = kind
        self.person = person
        self.reason = reason
        # ENROLLED: the summary beats. OPENED and HELD: the opening and the current embedding.
        self.vectors = vectors or []

    def __repr__(self) -> str:
        return " ".join(part for part in (self.kind, self.person, self.reason) if part)
