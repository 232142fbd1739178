"""What people may do at the board itself, and whose PIN each thing takes."""

from pulsegate_fw.auth import events
from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.events import Denied, Event
from pulsegate_fw.auth.pins import Pins
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal.quality import NO_HEART

OWNER = "owner"  # a stand-alone board's first wearer, who enrolls and erases the others


class Sealed:
    """Stands for any PIN: the request came from whoever holds the board's key."""


_ENROLLMENT_MS = 120_000
_FIRST_PIN_MS = 60_000
_LONGEST_NAME = 64


class Keypad:
    """Each method raises Denied unless it does what it says."""

    def __init__(self, authenticator: Authenticator, flash: Flash, stand_alone: bool) -> None:
        self._authenticator = authenticator
        self._roster = authenticator.roster
        self._pins = Pins(flash, authenticator.lockout)
        self._stand_alone = stand_alone
        self._newcomer = ("", 0)  # who may choose a PIN without a session, and until when

    def set_pin(self, new: str, current: "str | Sealed | None" = None, person: str = OWNER) -> None:
        """A first PIN needs that person's session, or an enrollment within the last minute.

        A change needs the current PIN, or a session that an operator confirmed.
        """
        person_id, session = self._roster.id_of(person), self._authenticator.session
        method = session.method if session and session.person == person else None
        present = method and session and not session.suspended
        name, until_ms = self._newcomer
        if current is not None:
            self._check(current, person)
        elif self._pins.is_set(person_id) and not (present and method == events.OPERATOR):
            raise Denied("pin_needed")
        elif not (present or (name == person and self._authenticator.now_ms < until_ms)):
            raise Denied("not_signed_in")
        self._pins.set(person_id, new)

    def confirm(self, pin: "str | Sealed", person: str = OWNER) -> None:
        """Open this person's session without a match. Their heartbeat then holds it."""
        sealed = isinstance(pin, Sealed)
        (self._check_change if sealed else self._check)(pin, person)
        self._authenticator.confirm(person, events.OPERATOR if sealed else events.PIN)

    def enroll(self, owner_pin: "str | Sealed", person: str) -> None:
        """Enroll whoever wears the board in the next two minutes."""
        if not (isinstance(person, str) and 0 < len(person) <= _LONGEST_NAME):
            raise ValueError(f"a name is text of 1 to {_LONGEST_NAME} characters")
        self._check_change(owner_pin, OWNER)
        self._roster.check_room(person)
        self._authenticator.start_enrollment(person, False, _ENROLLMENT_MS)

    def extend(self, pin: "str | Sealed", person: str = OWNER, force: bool = False) -> None:
        """Add this wearing to the person's enrollment; with `force`, however unlike them it is."""
        self._check_change(pin, person)
        self._authenticator.start_enrollment(person, True, _ENROLLMENT_MS, force)

    def undo(self, pin: "str | Sealed", person: str = OWNER) -> None:
        """Take back the last day that was added or learnt."""
        self._check_change(pin, person)
        self._roster.undo_sitting(person)
        self._authenticator.review()

    def erase(self, owner_pin: "str | Sealed", person: str) -> None:
        """The owner goes last, which leaves the board blank."""
        self._check_change(owner_pin, OWNER)
        if person == OWNER and len(self._roster.ids) > 1:
            raise Denied("others_enrolled")
        self._roster.erase(person)
        self._authenticator.review()
        self.await_owner()

    def await_owner(self) -> None:
        """A blank stand-alone board enrolls its first wearer."""
        if self._stand_alone and not self._roster.ids:
            self._authenticator.start_enrollment(OWNER, False)

    def notice(self, event: Event) -> None:
        if event.kind == events.ENROLLED:
            self._newcomer = (event.person, self._authenticator.now_ms + _FIRST_PIN_MS)
        if event.kind == events.NOT_ENROLLED and event.reason in NO_HEART:
            self.await_owner()
        if event.looks and self._stand_alone:
            self._roster.add_sitting(event.person, event.looks)

    def _check(self, pin: "str | Sealed", person: str) -> None:
        person_id = self._roster.id_of(person)
        if not isinstance(pin, Sealed):
            self._pins.check(person_id, pin, self._authenticator.now_ms)

    def _check_change(self, pin: "str | Sealed", person: str) -> None:
        if not self._stand_alone:
            raise Denied("ask_the_gateway")
        self._check(pin, person)
        self._authenticator.cancel(events.SUPERSEDED)
