"""The board's decisions: enrolling, opening a session, holding it. Touches no hardware."""

from array import array

from pulsegate_fw.auth import events, observer
from pulsegate_fw.auth.events import Event
from pulsegate_fw.auth.lockout import Lockout
from pulsegate_fw.auth.observer import CONTACT_LOST, Look, Observer
from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.auth.roster import Roster
from pulsegate_fw.auth.session import Session
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal.filters import BLOCK_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_ENROLLMENT_BEATS = 4


class _Enrollment:
    def __init__(self, person: str, deadline_ms: int | None) -> None:
        self.person = person
        self.deadline_ms = deadline_ms
        self.beats: "list[array[int]]" = []


class Authenticator:
    """At any time it is enrolling someone, holding a session, or trying to open one."""

    def __init__(
        self, recognizer: Recognizer, flash: Flash, report: "Callable[[Event], None]"
    ) -> None:
        self.recognizer = recognizer
        self.roster = Roster(flash, recognizer)
        self.session: Session | None = None
        self._report = report
        self._lockout = Lockout(flash)
        self._observer = Observer(observer.ATTEMPT)
        self._enrollment: _Enrollment | None = None
        self._charged = False  # whether the current attempt has made a comparison
        self._now_ms = 0

    def feed(self, block: "array[int] | None", duration_ms: int = BLOCK_MS) -> None:
        """Take a block of samples, or None for a stretch without contact."""
        self._now_ms += duration_ms
        look = self._observer.feed(block)
        if self._enrollment:
            self._enroll(self._enrollment, look)
        elif self.session:
            self._hold(self.session, look)
        elif look and self.roster.templates:
            self._attempt(look)

    def start_enrollment(self, person: str, within_ms: int | None = None) -> None:
        """Collect a wearer's beats. Whoever receives the ENROLLED event stores them."""
        self._interrupt()
        deadline_ms = None if within_ms is None else self._now_ms + within_ms
        self._enrollment = _Enrollment(person, deadline_ms)
        self._observer.follow(observer.ENROLLING)
        self._report(Event(events.ENROLLING, person))

    def stop_enrollment(self) -> None:
        if self._enrollment:
            self._enrollment = None
            self._observer.follow(observer.ATTEMPT)

    def assign(self, templates: dict[str, str], revision: str) -> None:
        """Take a gateway's people. A session survives if its owner's template is unchanged."""
        before, session = self.roster.templates, self.session
        self.roster.assign(templates, revision)
        if session and self.roster.templates.get(session.person) == before[session.person]:
            return
        if not self._enrollment:
            self._interrupt()

    def _enroll(self, enrollment: _Enrollment, look: Look | None) -> None:
        if look is CONTACT_LOST:
            enrollment.beats = []  # whoever touches next may be someone else
        elif look and look.beat:
            enrollment.beats.append(look.beat)
        elif look:
            self._report(Event(events.NO_SIGNAL, enrollment.person, look.reason))

        if len(enrollment.beats) == _ENROLLMENT_BEATS:
            self.stop_enrollment()
            self._report(Event(events.ENROLLED, enrollment.person, vectors=enrollment.beats))
        elif enrollment.deadline_ms is not None and self._now_ms >= enrollment.deadline_ms:
            self.stop_enrollment()
            self._report(Event(events.NOT_ENROLLED, enrollment.person, events.TIMED_OUT))

    def _attempt(self, look: Look) -> None:
        if look.beat and self._now_ms < self._lockout.until_ms:
            self._report(Event(events.LOCKED_OUT))
        elif look.beat:
            self._compare(look.beat)
        elif look is not CONTACT_LOST:
            self._report(Event(events.NO_SIGNAL, reason=look.reason))
        if look.last:
            self._fail_attempt()

    def _compare(self, beat: "array[int]") -> None:
        if not self._charged:
            self._lockout.charge()
            self._charged = True
        embedding = self.recognizer.embed(beat)
        person = self.recognizer.identify(embedding, self.roster.templates)
        if person is not None:
            self._lockout.refund()
            self._charged = False
            self.session = Session(person, embedding, self._now_ms)
            self._observer.follow(observer.HOLDING)
            self._report(Event(events.OPENED, person, vectors=[embedding, embedding]))

    def _fail_attempt(self) -> None:
        if self._charged:
            self._charged = False
            self._lockout.start_delay(self._now_ms)
            self._report(Event(events.NO_MATCH))

    def _hold(self, session: Session, look: Look | None) -> None:
        reason = (
            events.CONTACT_LOST if look is CONTACT_LOST else session.reason_to_end(self._now_ms)
        )
        if reason:
            self._end(session, reason)
            return
        if look and look.beat:
            embedding = self.recognizer.embed(look.beat)
            matched = self.recognizer.holds(embedding, session.opening)
            session.record_look(matched, self._now_ms)
            if matched:
                self._report(Event(events.HELD, session.person, "", [session.opening, embedding]))
        if session.is_stale(self._now_ms) and not session.suspended:
            session.suspended = True
            self._report(Event(events.SUSPENDED, session.person))

    def _end(self, session: Session, reason: str) -> None:
        self.session = None
        self._observer.follow(observer.ATTEMPT)
        self._report(Event(events.ENDED, session.person, reason))

    def _interrupt(self) -> None:
        if self.session:
            self._end(self.session, events.ENROLLMENT_CHANGED)
        self._fail_attempt()
        self._observer.follow(observer.ATTEMPT)
