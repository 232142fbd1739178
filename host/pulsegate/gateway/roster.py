"""The people whom the store assigns to one board, as that board should hold them."""

import hashlib
import json
from array import array
from contextlib import suppress
from typing import NamedTuple

from pulsegate.store import Store
from pulsegate.store.devices import Standing
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import blank, similarity, to_text
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Model, load_model


def exercise_kernels() -> None:
    """Runs all those that deriving and matching a template do."""
    model = load_model("fused")
    template = model.template([[dict.fromkeys(model.signals, blank(BEAT_SAMPLES + 1))]])
    similarity(template.vector, template.vector)


class Member(NamedTuple):
    id: str
    sittings: int


class Roster:
    def __init__(self, store: Store, standing: Standing, model: Model | None) -> None:
        self.model = model
        self.people: dict[str, Member] = {}
        self.templates: dict[str, array[int]] = {}
        self.heart_rates: dict[str, str] = {}  # the pseudonyms of those who agreed, by name
        self._policy = standing.policy
        for name, person in (
            {} if standing.revoked else store.people.on_device(standing.id)
        ).items():
            self.people[name] = Member(person.id, len(person.template.sittings))
            if (consent := store.consents.standing(person.id)) and consent.heart_rates:
                self.heart_rates[name] = consent.pseudonym
            # Someone enrolled on another signal can still be confirmed, and then extended.
            with suppress(BadInput):
                if model:
                    self.templates[name] = model.vector(person.template)
        self.revision = hashlib.sha256(json.dumps(self._contents()).encode()).hexdigest()[:16]

    def orders(self) -> dict[str, object]:
        return self._contents() | {"revision": self.revision}

    def _contents(self) -> dict[str, object]:
        entries = {
            name: {"id": member.id, "template": to_text(self.templates.get(name, array("H")))}
            for name, member in self.people.items()
        }
        return {"people": entries, "policy": self._policy}
