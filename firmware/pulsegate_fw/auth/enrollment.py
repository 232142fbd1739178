"""Guides a wearer through one sitting of an enrollment."""

from array import array

from pulsegate_fw.auth import events
from pulsegate_fw.auth.events import Event
from pulsegate_fw.auth.observer import CONTACT_LOST, Look
from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.signal import quality
from pulsegate_fw.vectors import mean_direction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.signal.summary import Beats

_FIRST_POSTURE_LOOKS = 4
_ALL_LOOKS = 6


class Enrollment:
    """Four looks that agree, then two more in another posture if the wearer stays.

    Given a session's `opening`, it adds that wearing as it is: four looks that match the opening.
    """

    def __init__(
        self, recognizer: Recognizer, person: str, extending: bool, opening: "array[int] | None"
    ) -> None:
        self.person = person
        self._recognizer = recognizer
        self._extending = extending
        self._opening = opening
        self._wanted = _FIRST_POSTURE_LOOKS if opening else _ALL_LOOKS
        self._looks: "list[Beats]" = []
        self._embeddings: "list[array[int]]" = []

    def take(self, look: Look, embedding: "array[int] | None") -> Event | None:
        """Returns what to tell the wearer, or how the enrollment ended."""
        invited = len(self._looks) >= _FIRST_POSTURE_LOOKS
        event = None
        if look.beats and embedding:
            event = self._collect(look.beats, embedding, invited)
        elif look is not CONTACT_LOST:
            event = Event(events.NO_SIGNAL, self.person, look.reason)
        elif not invited:
            self._start_over()  # whoever touches next may be someone else
        finished = len(self._looks) == self._wanted or (invited and look.last)
        return self.finish(events.TIMED_OUT) if finished else event

    def finish(self, reason: str) -> Event:
        """The second posture is only an invitation, so the first is enough."""
        if len(self._looks) < _FIRST_POSTURE_LOOKS:
            return Event(events.NOT_ENROLLED, self.person, reason)
        if self._extending:
            event = Event(events.EXTENDED, self.person)
        else:
            event = Event(events.ENROLLED, self.person, events.ADD_ANOTHER_DAY)
        event.looks = self._looks
        return event

    def _collect(self, beats: "Beats", embedding: "array[int]", invited: bool) -> Event:
        anchor = self._opening or (mean_direction(self._embeddings) if self._looks else embedding)
        if not self._recognizer.holds(embedding, anchor):
            if not (invited or self._opening):
                self._start_over()  # there is no telling which look was the poor one
            return Event(events.NO_SIGNAL, self.person, quality.UNSTEADY)
        self._looks.append(beats)
        self._embeddings.append(embedding)
        done = len(self._looks)
        event = Event(
            events.CHANGE_POSTURE if done == _FIRST_POSTURE_LOOKS else events.COLLECTED, self.person
        )
        event.percent = 100 * done // self._wanted
        return event

    def _start_over(self) -> None:
        self._looks, self._embeddings = [], []
