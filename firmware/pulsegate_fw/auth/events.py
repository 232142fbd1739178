"""What a board reports. The kinds and reasons are stable: they reach callbacks and MQTT."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.signal.summary import Beats

ENROLLING = "enrolling"
COLLECTED = "collected"
CHANGE_POSTURE = "change_posture"
ENROLLED = "enrolled"
EXTENDED = "extended"
LEARNT = "learnt"
NOT_ENROLLED = "not_enrolled"
CONFIRMING = "confirming"
NOT_CONFIRMED = "not_confirmed"
OPENED = "opened"
HELD = "held"
SUSPENDED = "suspended"
ENDED = "ended"
NO_MATCH = "no_match"
NO_SIGNAL = "no_signal"
LOCKED_OUT = "locked_out"

# Why something ended. The reasons for NO_SIGNAL are in `signal.quality`.
CONTACT_LOST = "contact_lost"
MISMATCH = "mismatch"
TIMED_OUT = "timed_out"
TOO_OLD = "too_old"
ENROLLMENT_CHANGED = "enrollment_changed"
SUPERSEDED = "superseded"
ALREADY_ENROLLED = "already_enrolled"  # as someone else
UNLIKE = "unlike_enrollment"

ADD_ANOTHER_DAY = "add_another_day"  # ENROLLED's advice

# How a session was opened.
HEARTBEAT = "heartbeat"
PIN = "pin"
OPERATOR = "operator"


class Event:
    def __init__(self, kind: str, person: str = "", reason: str = "") -> None:
        self.kind = kind
        self.person = person
        self.reason = reason
        self.method = ""  # OPENED and HELD
        # OPENED and HELD: the opening, the current look, and a recent one if it took that to hold.
        self.embeddings: "list[array[int]]" = []
        self.matches = ""  # NOT_ENROLLED for ALREADY_ENROLLED: whose heartbeat it is
        self.percent = 0  # COLLECTED
        self.looks: "list[Beats]" = []  # ENROLLED, EXTENDED and LEARNT

    def __repr__(self) -> str:
        method = "" if self.method == HEARTBEAT else self.method
        percent = f"{self.percent}%" if self.percent else ""
        parts = (self.kind, self.person, self.reason, self.matches, method, percent)
        return " ".join(part for part in parts if part)


class Denied(Exception):
    """The board will not do what was asked. `reason` is a stable code."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
