"""The people enrolled on a board, kept in flash."""

from micropython import const

from pulsegate_fw.auth.events import Denied
from pulsegate_fw.auth.pins import GUESSES_RECORD, PIN_RECORD
from pulsegate_fw.auth.recognizer import MOST_PEOPLE, Recognizer
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import looks_from_text, looks_to_text
from pulsegate_fw.vectors import from_text, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from pulsegate_fw.auth.embedder import References
    from pulsegate_fw.auth.recognizer import Templates
    from pulsegate_fw.signal.summary import Beats

    # By name: an "id", and a "template" or else the "problem" that leaves it empty. On a
    # stand-alone board, also "sittings".
    People = dict[str, dict[str, Any]]
    Sitting = TypeVar("Sitting")

MOST_SITTINGS = const(8)
_SITTING_RECORD = "sitting-"


def with_sitting(sittings: "list[Sitting]", new: "Sitting") -> "list[Sitting]":
    """In a full enrollment the oldest day makes room, but never the first."""
    extended = sittings + [new]
    return extended[:1] + extended[1:][1 - MOST_SITTINGS :]


def template_to_texts(template: "References") -> list[str]:
    """One for each day, since a board's heap may have no gap for all of them together."""
    return [to_text(one) for one in template]


def template_from_texts(texts: list[str]) -> "References":
    return [from_text(one) for one in texts]


class Roster:
    """A stand-alone board keeps summary beats, which outlive any model, and derives templates.

    A gateway keeps the beats itself, and hands its boards templates for their current model.
    Every change takes effect in one write, of the `people` record.
    """

    def __init__(self, flash: Flash, recognizer: Recognizer) -> None:
        self._flash = flash
        self._recognizer = recognizer
        self.ids: dict[str, str] = {}
        self.templates: "Templates" = {}  # of those whose beats suit the model
        self.problems: dict[str, str] = {}  # why each of the others needs a new enrollment
        stored = flash.read("people")
        self.revision: str = stored.get("revision", "")  # the gateway's name for its last list
        self._policy: str = stored.get("policy", "")  # the gateway's, which overrides the board's
        self._last_sitting: int = stored.get("last_sitting", 0)
        people: "People" = stored.get("people", {})
        if stored.get("model", recognizer.id) == recognizer.id:
            self._adopt(people)
        else:
            derived = {
                name: self._derive(old["id"], old.get("sittings", []))
                for name, old in people.items()
            }
            self.assign(derived, "")

    def check_room(self, name: str) -> None:
        """Raises Denied unless someone new may take this name."""
        if name in self.ids:
            raise Denied("name_taken")
        if len(self.ids) >= MOST_PEOPLE:
            raise Denied("device_full")

    def id_of(self, name: str) -> str:
        if name not in self.ids:
            raise Denied("unknown_person")
        return self.ids[name]

    def add_sitting(self, name: str, looks: "list[Beats]") -> None:
        self._last_sitting += 1
        sitting = str(self._last_sitting)
        self._flash.write(_SITTING_RECORD + sitting, {"looks": looks_to_text(looks)})
        self._change(name, self.ids.get(name, sitting), with_sitting(self._sittings(name), sitting))

    def undo_sitting(self, name: str) -> None:
        person_id, sittings = self.id_of(name), self._sittings(name)
        if len(sittings) < 2:
            raise Denied("nothing_to_undo")
        self._change(name, person_id, sittings[:-1])

    def erase(self, name: str) -> None:
        self.id_of(name)
        self.assign({other: kept for other, kept in self._people().items() if other != name}, "")

    def assign(self, people: "People", revision: str, policy: str = "") -> None:
        """Replace everyone."""
        policy = policy or self._policy
        record = {"people": people, "revision": revision, "last_sitting": self._last_sitting}
        self._flash.write("people", dict(record, model=self._recognizer.id, policy=policy))
        self.revision, self._policy = revision, policy
        self._adopt(people)

    def _people(self) -> "People":
        """Read again for each change, since the heap has no room for templates twice."""
        people: "People" = self._flash.read("people").get("people", {})
        return people

    def _sittings(self, name: str) -> list[str]:
        sittings: list[str] = self._people().get(name, {}).get("sittings", [])
        return sittings

    def _looks(self, sitting: str) -> "list[Beats]":
        return looks_from_text(self._flash.read(_SITTING_RECORD + sitting)["looks"])

    def _change(self, name: str, person_id: str, sittings: list[str]) -> None:
        entry = self._derive(person_id, sittings)  # before the others take up the heap
        people = self._people()
        people[name] = entry
        self.assign(people, "")

    def _derive(self, person_id: str, sittings: list[str]) -> "dict[str, Any]":
        entry = {"id": person_id, "sittings": sittings, "template": []}
        try:
            template = self._recognizer.template(map(self._looks, sittings))
        except UnusableSignal as error:
            return dict(entry, problem=error.reason)
        return dict(entry, template=template_to_texts(template))

    def _adopt(self, people: "People") -> None:
        """Also removes what nobody refers to, so that a power cut cannot leave it behind."""
        if self._policy:
            self._recognizer.follow(self._policy)
        self.ids, self.templates, self.problems = {}, {}, {}
        sittings = []
        for name, entry in people.items():
            self.ids[name] = entry["id"]
            sittings += entry.get("sittings", [])
            if entry["template"]:
                self.templates[name] = template_from_texts(entry["template"])
            elif "problem" in entry:
                self.problems[name] = entry["problem"]
        self._flash.prune(_SITTING_RECORD, sittings)
        for record in (PIN_RECORD, GUESSES_RECORD):
            self._flash.prune(record, list(self.ids.values()))
