"""The people enrolled on a board, kept in flash."""

from array import array

from micropython import const

from pulsegate_fw.auth.events import Denied
from pulsegate_fw.auth.pins import GUESSES_RECORD, PIN_RECORD
from pulsegate_fw.auth.recognizer import MOST_PEOPLE, Recognizer
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal.summary import looks_from_text, looks_to_text
from pulsegate_fw.vectors import from_text, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pulsegate_fw.signal.summary import Beats

    # By name: an "id", a "template" that may be empty, and on a stand-alone board "sittings".
    People = dict[str, dict[str, Any]]

MOST_SITTINGS = const(8)
_SITTING_RECORD = "sitting-"


class Roster:
    """A stand-alone board keeps summary beats, which outlive any model, and derives templates.

    A gateway keeps the beats itself, and hands its boards templates for their current model.
    Every change takes effect in one write, of the `people` record.
    """

    def __init__(self, flash: Flash, recognizer: Recognizer) -> None:
        self._flash = flash
        self._recognizer = recognizer
        self.ids: dict[str, str] = {}
        self.templates: "dict[str, array[int]]" = {}  # of those whose beats suit the model
        stored = flash.read("people")
        self.revision: str = stored.get("revision", "")  # the gateway's name for its last list
        self._policy: str = stored.get("policy", "")  # the gateway's, which overrides the board's
        self._people: "People" = stored.get("people", {})
        self._last_sitting: int = stored.get("last_sitting", 0)
        if stored.get("model", recognizer.id) == recognizer.id:
            self._adopt()
        else:
            derived = {
                name: self._derive(old["id"], old.get("sittings", []))
                for name, old in self._people.items()
            }
            self.assign(derived, "")

    def check_room(self, name: str, extending: bool) -> None:
        """Raises Denied unless `add_sitting` may follow."""
        if extending and len(self._entry(name)["sittings"]) >= MOST_SITTINGS:
            raise Denied("enrollment_full")
        if not extending and name in self.ids:
            raise Denied("name_taken")
        if not extending and len(self.ids) >= MOST_PEOPLE:
            raise Denied("device_full")

    def id_of(self, name: str) -> str:
        person_id: str = self._entry(name)["id"]
        return person_id

    def add_sitting(self, name: str, looks: "list[Beats]") -> None:
        self._last_sitting += 1
        sitting = str(self._last_sitting)
        self._flash.write(_SITTING_RECORD + sitting, {"looks": looks_to_text(looks)})
        old = self._people.get(name, {"id": sitting, "sittings": []})
        self._change(name, self._derive(old["id"], old["sittings"] + [sitting]))

    def undo_sitting(self, name: str) -> None:
        old = self._entry(name)
        if len(old["sittings"]) < 2:
            raise Denied("nothing_to_undo")
        self._change(name, self._derive(old["id"], old["sittings"][:-1]))

    def erase(self, name: str) -> None:
        self._entry(name)
        self.assign({other: kept for other, kept in self._people.items() if other != name}, "")

    def assign(self, people: "People", revision: str, policy: str = "") -> None:
        """Replace everyone."""
        policy = policy or self._policy
        record = {"people": people, "revision": revision, "last_sitting": self._last_sitting}
        self._flash.write("people", dict(record, model=self._recognizer.id, policy=policy))
        self._people, self.revision, self._policy = people, revision, policy
        self._adopt()

    def _entry(self, name: str) -> "dict[str, Any]":
        if name not in self._people:
            raise Denied("unknown_person")
        return self._people[name]

    def _change(self, name: str, entry: "dict[str, Any]") -> None:
        people = dict(self._people)
        people[name] = entry
        self.assign(people, "")

    def _derive(self, person_id: str, sittings: list[str]) -> "dict[str, Any]":
        records = (self._flash.read(_SITTING_RECORD + sitting) for sitting in sittings)
        template = self._recognizer.template(looks_from_text(one["looks"]) for one in records)
        return {"id": person_id, "sittings": sittings, "template": to_text(template or array("H"))}

    def _adopt(self) -> None:
        """Also removes what nobody refers to, so that a power cut cannot leave it behind."""
        if self._policy:
            self._recognizer.follow(self._policy)
        people = self._people.items()
        self.ids = {name: entry["id"] for name, entry in people}
        self.templates = {
            name: from_text(entry["template"]) for name, entry in people if entry["template"]
        }
        sittings = [sitting for _, entry in people for sitting in entry.get("sittings", [])]
        self._flash.prune(_SITTING_RECORD, sittings)
        for record in (PIN_RECORD, GUESSES_RECORD):
            self._flash.prune(record, list(self.ids.values()))
