"""The words for what a board and a gateway report, so that a misspelt one cannot pass a check."""

from collections.abc import Collection
from difflib import get_close_matches
from types import ModuleType

from pulsegate.gateway import activity
from pulsegate_fw.auth import events
from pulsegate_fw.signal import quality
from pulsegate_models.errors import BadInput

LEASE = "lease"


def check_word(word: str, known: Collection[str], what: str) -> str:
    """Returns the word if it is known. `what` names such a word, as "event" does."""
    if word not in known:
        guess = "".join(f" Did you mean {near}?" for near in get_close_matches(word, known, 1))
        raise BadInput(
            f"there is no such {what} as {word}; the {what}s are {', '.join(known)}.{guess}"
        )
    return word


def check_event(kind: str, reason: str | None = None) -> None:
    check_word(kind, _kinds(), "event")
    if reason is not None:
        check_word(reason, _reasons(), "reason")


def check_announcement(kind: str) -> None:
    """A gateway passes a board's events on, and adds its own."""
    check_word(kind, [LEASE, *_constants(activity), *_kinds()], "event")


def _constants(module: ModuleType) -> list[str]:
    public = (value for name, value in vars(module).items() if name[0].isupper())
    return [value for value in public if isinstance(value, str)]


def _kinds() -> list[str]:
    """The firmware lists the kinds of event before any reason."""
    words = _constants(events)
    return words[: words.index(events.CONTACT_LOST)]


def _reasons() -> list[str]:
    others = (*_kinds(), events.HEARTBEAT, events.PIN, events.OPERATOR)
    return [word for word in _constants(events) if word not in others] + _constants(quality)
