"""Events and reasons, in an operator's words."""

from pulsegate.gateway.api import Event
from pulsegate_fw.signal.quality import ADVICE

_EVENTS = {
    "online": "Attached",
    "offline": "Out of reach",
    "enrolling": "Wear the sensor and keep still",
    "collected": "Good signal; keep still",
    "change_posture": "Now stand up or sit down, or take it off to finish",
    "enrolled": "Enrolled",
    "extended": "This wearing was added",
    "learnt": "This wearing resembles them, and was learnt as another day",
    "not_enrolled": "Not enrolled",
    "confirming": "Waiting for a heartbeat",
    "confirmed": "Confirmed",
    "not_confirmed": "Not confirmed",
    "opened": "Signed in",
    "held": "Still signed in",
    "suspended": "Suspended: the heartbeat has not matched for 15 s",
    "ended": "Signed out",
    "no_match": "Refused: the heartbeat matches nobody on this device",
    "no_signal": "No usable signal",
    "locked_out": "Locked out after too many failures; confirming the wearer lifts it",
    "refused": "Refused by the gateway",
}
_REASONS = ADVICE | {
    "add_another_day": "add another day later, and they will be refused less often",
    "contact_lost": "contact was lost",
    "mismatch": "the heartbeat stopped matching",
    "timed_out": "time ran out",
    "too_old": "12 hours have passed",
    "enrollment_changed": "the enrollment changed",
    "superseded": "something else took its place",
    "already_enrolled": "that heartbeat is already on this device",
    "unlike_enrollment": "it is nothing like their heartbeat; `gateway extend --force` adds it",
    "cancelled": "an operator cancelled it",
    "storage_failed": "the store could not be written",
    "opening_mismatch": "the board accepted a heartbeat that the gateway does not",
    "holding_mismatch": "the board renewed on a heartbeat that the gateway does not",
    "bad_vector": "the board sent a malformed embedding",
    "bad_report": "the board sent a malformed report",
    "unknown_person": "that person is no longer on this device",
    "revoked": "the device is revoked",
    "other_model": "the board runs a model that the gateway lacks; add it to `models`",
    "stand_alone": "the board stands alone; run `pulsegate board join`",
    "unconfirmed": "the board offered a day that no PIN or operator vouched for",
    "no_window": "no operator asked for this",
    "firmware_fault": "the firmware cannot start; the gateway's log says why",
}


def explain(event: Event) -> str:
    text = _EVENTS.get(event.event, event.event)
    if event.reason:
        whose = f", as {event.matches}" if event.matches else ""
        return f"{text}: {explain_code(event.reason)}{whose}"
    return f"{text}, by {event.method}" if event.method else text


def explain_code(code: str) -> str:
    return _REASONS.get(code) or _EVENTS.get(code, code)
