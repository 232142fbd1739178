"""The board's decisions: enrolling, opening a session, holding it. Touches no hardware."""

from array import array

from pulsegate_fw.auth import events, observer
from pulsegate_fw.auth.attempt import Attempt
from pulsegate_fw.auth.enrollment import Enrollment, Learning
from pulsegate_fw.auth.events import Denied, Event
from pulsegate_fw.auth.lockout import Lockout
from pulsegate_fw.auth.network import IF_RIVALLED
from pulsegate_fw.auth.observer import CONTACT_LOST, Look, Observer
from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.auth.roster import Roster
from pulsegate_fw.auth.session import CONFIRM, MODES, TOUCH, TOUCH_MS, WEAR, Session
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal.filters import BLOCK_MS, RATE_HZ
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import INTERVAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

CONFIRMATION_MS = 30_000  # in which a confirmed person's heartbeat must show


class Authenticator:
    """Enrolls someone, holds a session, or tries to open one. Callers check who may ask."""

    def __init__(
        self,
        recognizer: Recognizer,
        flash: Flash,
        report: "Callable[[Event], None]",
        mode: str = WEAR,
    ) -> None:
        if mode not in MODES:
            raise ValueError("the mode must be " + " or ".join(MODES))
        self.recognizer = recognizer
        self.roster = Roster(flash, recognizer)
        self.lockout = Lockout(flash)
        self.session: Session | None = None
        self.now_ms = 0
        self.looks = 0
        self.reading: tuple[str, int, bool] | None = None  # whose, beats a minute, and if verified
        self._report = report
        self._mode = mode
        self._observer = Observer(recognizer.signals, observer.ATTEMPT)
        self._enrollment: Enrollment | None = None
        self._learning: Learning | None = None
        self._confirmed: tuple[str, str] | None = None  # the person and the method
        self._deadline_ms: int | None = None  # of either
        self._attempt = Attempt(self.lockout)
        self.worn = False
        self._session_person_id = ""

    @property
    def wearer(self) -> str | None:
        return self.session.person if self.session and not self.session.suspended else None

    @property
    def enrolling(self) -> bool:
        return self._enrollment is not None

    @property
    def locked_out(self) -> bool:
        return self.now_ms < self.lockout.until_ms

    def feed(self, blocks: "list[array[int]] | None", duration_ms: int = BLOCK_MS) -> None:
        """Take a block of each signal, or None for a stretch without contact."""
        self.now_ms += duration_ms
        look = self._observer.feed(blocks)
        taken_off = self.worn and look is CONTACT_LOST
        self.worn = look is not CONTACT_LOST
        self.looks += self.worn and look is not None
        embedding = None
        try:
            if self._observer.ahead:
                self.recognizer.prepare(self._observer.ahead)
            if look and look.beats:
                embedding = self.recognizer.embed(look.beats, IF_RIVALLED if look.has_rival else "")
        except UnusableSignal as error:
            look = look and Look(None, error.reason, look.last)
        if self._deadline_ms is not None and self.now_ms >= self._deadline_ms:
            self.cancel(events.TIMED_OUT)
        lesson = self._learning.take(look, embedding) if self._learning and look else None
        if self._learning and self._learning.is_complete:
            self._learning = None
        if lesson:
            self._hand_over(lesson)
        if self.session:
            self._hold(self.session, look, embedding)
        elif self._confirmed and embedding:
            self._open(self._confirmed[0], self._confirmed[1], embedding)
        elif self._confirmed and taken_off:
            self.cancel(events.CONTACT_LOST)
        elif look and not self._enrollment:
            self._try(look, embedding)
        if self._enrollment and look:
            self._guide(self._enrollment.take(look, embedding))

    def start_enrollment(
        self, person: str, extending: bool, within_ms: int | None = None, force: bool = False
    ) -> None:
        """Collect a wearer's beats. Whoever receives ENROLLED or EXTENDED stores them."""
        self.cancel(events.SUPERSEDED)
        session = self.session if extending else None
        if session and session.person != person:
            raise Denied("other_wearer")
        self._learning = None
        opening = session.opening if session and self._mode != TOUCH else None
        if not opening:
            self._interrupt(events.ENROLLMENT_CHANGED)
            self._observer.follow(observer.ENROLLING)
        self._enrollment = Enrollment(
            self.recognizer, self.roster, person, extending, opening, force
        )
        self._deadline_ms = None if within_ms is None else self.now_ms + within_ms
        self._report(Event(events.ENROLLING, person))

    def confirm(self, person: str, method: str) -> None:
        """Open a session on a PIN's or an operator's word, at the next usable look.

        If that wearing resembles the person, LEARNT follows, and whoever receives it stores it.
        """
        self.roster.id_of(person)
        self.cancel(events.SUPERSEDED)
        self._attempt = Attempt(self.lockout)
        self.lockout.refund()
        self._interrupt(events.SUPERSEDED)
        self._learning = Learning(self.recognizer, self.roster, person, None)
        if self._mode == TOUCH:
            self._open(person, method, None)
        else:
            self._confirmed, self._deadline_ms = (person, method), self.now_ms + CONFIRMATION_MS
            self._report(Event(events.CONFIRMING, person))

    def cancel(self, reason: str) -> None:
        """Stop waiting for an enrollment's or a confirmation's beats."""
        confirmed, self._confirmed, self._deadline_ms = self._confirmed, None, None
        if not self.session:  # whose window may close while it is still being learnt
            self._learning = None
        if confirmed:
            self._report(Event(events.NOT_CONFIRMED, confirmed[0], reason))
        elif self._enrollment:
            self._guide(self._enrollment.finish(reason))

    def review(self) -> None:
        """After a change to the roster or the policy, end whatever they no longer support."""
        roster, session = self.roster, self.session
        if self._confirmed and self._confirmed[0] not in roster.ids:
            self.cancel(events.ENROLLMENT_CHANGED)
        if session is None:
            return
        template = roster.templates.get(session.person)
        matches = session.method != events.HEARTBEAT or (
            template
            and session.opening
            and self.recognizer.opens(session.opening, template, len(roster.templates))
        )
        if not matches or roster.ids.get(session.person) != self._session_person_id:
            self._interrupt(events.ENROLLMENT_CHANGED)

    def _guide(self, event: Event | None) -> None:
        if event is None:
            return
        if event.kind == events.CHANGE_POSTURE:
            self._observer.follow(observer.SECOND_POSTURE)
        elif event.kind in (events.ENROLLED, events.EXTENDED, events.NOT_ENROLLED):
            self._enrollment = self._deadline_ms = None
            if not self.session:
                self._observer.follow(observer.ATTEMPT)
        self._hand_over(event)

    def _hand_over(self, event: Event) -> None:
        if event.looks:  # storing or sending them needs the heap that the kept beats take
            self._observer.forget_beats()
        self._report(event)

    def _try(self, look: Look, embedding: "array[int] | None") -> None:
        """One wearing is one attempt. Once it is spent, only lost contact starts another."""
        if look is CONTACT_LOST:
            self._end_attempt()
            return
        comparing = self._mode != CONFIRM and self.roster.templates and not self._attempt.is_spent
        if embedding is None:
            if self.roster.ids:
                self._report(Event(events.NO_SIGNAL, reason=look.reason))
        elif comparing and self.locked_out:
            self._report(Event(events.LOCKED_OUT))
        elif comparing:
            self._compare(embedding)
        if look.last and self._attempt.refuse():
            self._report(Event(events.NO_MATCH))

    def _compare(self, embedding: "array[int]") -> None:
        self._attempt.count_look()
        person = self.recognizer.identify(embedding, self.roster.templates)
        if person is not None:
            self._attempt = Attempt(self.lockout)
            self._open(person, events.HEARTBEAT, embedding)
            self.lockout.refund()  # last, so that the verdict does not wait for the flash

    def _end_attempt(self) -> None:
        attempt, self._attempt = self._attempt, Attempt(self.lockout)
        attempt.fail(self.now_ms)
        if attempt.refuse():
            self._report(Event(events.NO_MATCH))

    def _open(self, person: str, method: str, embedding: "array[int] | None") -> None:
        self._confirmed = self._deadline_ms = None
        self.session = Session(person, method, embedding, self.now_ms)
        self._session_person_id = self.roster.ids[person]
        self._observer.follow(observer.HOLDING)
        self._report(self.session.event(events.OPENED, embedding, None))

    def _hold(self, session: Session, look: Look | None, embedding: "array[int] | None") -> None:
        if self._mode == TOUCH or session.opening is None:
            if self.now_ms - session.opened_ms >= TOUCH_MS:
                self._interrupt(events.TIMED_OUT)
            return
        reason = events.CONTACT_LOST if look is CONTACT_LOST else session.reason_to_end(self.now_ms)
        if reason:
            self._interrupt(reason)
            return
        if look and look.beats and embedding:
            recent = session.reference_for(embedding, self.recognizer, self.now_ms)
            matched = self.recognizer.holds(embedding, session.opening, recent)
            interval = look.beats[self.recognizer.signals[0]][INTERVAL]
            verified = matched and session.method == events.HEARTBEAT
            self.reading = (session.person, (60 * RATE_HZ + interval // 2) // interval, verified)
            session.record_look(embedding if matched else None, self.now_ms)
            if matched:
                self._report(session.event(events.HELD, embedding, recent))
        if session.is_stale(self.now_ms) and not session.suspended:
            session.suspended = True
            self._report(Event(events.SUSPENDED, session.person))

    def _interrupt(self, reason: str) -> None:
        """End the session or the attempt, and start a new attempt."""
        session, self.session = self.session, None
        self._observer.follow(observer.ATTEMPT)
        if session:
            self.cancel(reason)  # its extension, if there is one
            self._report(Event(events.ENDED, session.person, reason))
        self._end_attempt()
