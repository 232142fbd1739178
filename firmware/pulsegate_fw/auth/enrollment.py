"""Collects a day to enroll: by guiding a wearer, or quietly from a confirmed wearing."""

from array import array

from pulsegate_fw.auth import events
from pulsegate_fw.auth.events import Event
from pulsegate_fw.auth.observer import CONTACT_LOST, Look
from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.signal import quality
from pulsegate_fw.signal.quality import UnusableSignal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.auth.roster import Roster
    from pulsegate_fw.signal.summary import Beats

LEARNT_LOOKS = 3
_FIRST_POSTURE_LOOKS = 4
_ALL_LOOKS = 6


class _Day:
    """Looks that agree with each other, or with a session's `opening`."""

    def __init__(
        self, recognizer: Recognizer, roster: "Roster", person: str, opening: "array[int] | None"
    ) -> None:
        self.person = person
        self._recognizer = recognizer
        self._roster = roster
        self._opening = opening
        self._looks: "list[Beats]" = []
        self._embeddings: "list[array[int]]" = []

    def _add(self, beats: "Beats", embedding: "array[int]") -> bool:
        anchor = self._opening or self._recognizer.mean(self._embeddings or [embedding])
        agrees = self._recognizer.agrees(embedding, anchor)
        if agrees:
            self._looks.append(beats)
            self._embeddings.append(embedding)
        return agrees

    def _objection(self, force: bool) -> tuple[str, str] | None:
        try:
            day = self._recognizer.day(self._looks)
        except UnusableSignal as error:  # which only the looks together may show
            return error.reason, ""
        return self._recognizer.objection(day, self.person, self._roster.templates, force)

    def _start_over(self) -> None:
        self._looks, self._embeddings = [], []


class Learning(_Day):
    """The first looks of a wearing that a PIN or an operator vouched for."""

    @property
    def is_complete(self) -> bool:
        return len(self._looks) == LEARNT_LOOKS

    def take(self, look: Look, embedding: "array[int] | None") -> Event | None:
        """Returns LEARNT once there are enough, if they resemble the person."""
        if look is CONTACT_LOST:
            self._start_over()
        elif look.beats and embedding:
            self._add(look.beats, embedding)
        if not (self.is_complete and self.person in self._roster.templates):
            return None
        event = Event(events.LEARNT, self.person)
        event.looks = self._looks
        return None if self._objection(False) else event


class Enrollment(_Day):
    """Four looks that agree, then two more in another posture if the wearer stays.

    Given a session's `opening`, it adds that wearing as it is: four looks that match the opening.
    With `force` it adds a day even if that is nothing like the person.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        roster: "Roster",
        person: str,
        extending: bool,
        opening: "array[int] | None",
        force: bool,
    ) -> None:
        super().__init__(recognizer, roster, person, opening)
        self._extending = extending
        self._force = force
        self._wanted = _FIRST_POSTURE_LOOKS if opening else _ALL_LOOKS

    def take(self, look: Look, embedding: "array[int] | None") -> Event | None:
        """Returns what to tell the wearer, or how the enrollment ended."""
        invited = len(self._looks) >= _FIRST_POSTURE_LOOKS
        event = None
        if look.beats and embedding:
            event = self._collect(look.beats, embedding, invited)
        elif look is not CONTACT_LOST:
            event = Event(events.NO_SIGNAL, self.person, look.reason)
        # Whoever touches next may be someone else, and a machine must not save up lucky looks.
        if not invited and (look is CONTACT_LOST or look.reason in quality.NO_HEART):
            self._start_over()
        finished = len(self._looks) == self._wanted or (invited and look.last)
        return self.finish(events.TIMED_OUT) if finished else event

    def finish(self, reason: str) -> Event:
        """The second posture is only an invitation, so the first is enough."""
        if len(self._looks) < _FIRST_POSTURE_LOOKS:
            return Event(events.NOT_ENROLLED, self.person, reason)
        if objection := self._objection(self._force):
            event = Event(events.NOT_ENROLLED, self.person, objection[0])
            event.matches = objection[1]
            return event
        if self._extending:
            event = Event(events.EXTENDED, self.person)
        else:
            event = Event(events.ENROLLED, self.person, events.ADD_ANOTHER_DAY)
        event.looks = self._looks
        return event

    def _collect(self, beats: "Beats", embedding: "array[int]", invited: bool) -> Event:
        if not self._add(beats, embedding):
            if not (invited or self._opening):
                self._start_over()  # there is no telling which look was the poor one
            return Event(events.NO_SIGNAL, self.person, quality.UNSTEADY)
        done = len(self._looks)
        event = Event(
            events.CHANGE_POSTURE if done == _FIRST_POSTURE_LOOKS else events.COLLECTED, self.person
        )
        event.percent = 100 * done // self._wanted
        return event
