"""The people whom the store assigns to one board, as that board should hold them."""

import hashlib
import json
from itertools import islice
from typing import Any

from pulsegate.store import Store
from pulsegate.store.devices import Standing
from pulsegate_fw.auth.roster import template_to_texts
from pulsegate_models.model import Model, load_model
from pulsegate_models.synthetic import synthetic_wearer

# Of the people in one frame's JSON, unless one alone takes more. A board's lines are short.
_MOST_CHARACTERS = 1500


def exercise_kernels() -> None:
    """Runs all those that deriving and matching a template do."""
    model = load_model("fused")
    model.verify(model.enroll(recording := synthetic_wearer(1, 7)), recording)


class Roster:
    def __init__(self, store: Store, standing: Standing, model: Model | None) -> None:
        enrolled = {} if standing.revoked else store.people.on_device(standing.id)
        self.model = model
        self.ids = {name: person.id for name, person in enrolled.items()}
        # Someone without a usable template can still be confirmed, and then extended.
        stored = {name: person.template for name, person in enrolled.items()}
        self.templates = model.usable(stored) if model else {}
        self.heart_rates: dict[str, str] = {}  # the pseudonyms of those who agreed, by name
        for name, person_id in self.ids.items():
            if (consent := store.consents.standing(person_id)) and consent.heart_rates:
                self.heart_rates[name] = consent.pseudonym
        self._policy = standing.policy
        contents = json.dumps([self._entries(), self._policy])
        self.revision = hashlib.sha256(contents.encode()).hexdigest()[:16]

    def orders(self, arrived: int) -> dict[str, object]:
        """As many as fit of the people who come after the first `arrived`."""
        people: dict[str, Any] = {}
        for name, entry in islice(self._entries().items(), arrived, None):
            if people and len(json.dumps(people | {name: entry})) > _MOST_CHARACTERS:
                break
            people[name] = entry
        whole = {"total": len(self.ids), "policy": self._policy, "revision": self.revision}
        return {"people": people, **whole}

    def _entries(self) -> dict[str, dict[str, Any]]:
        return {
            name: {"id": person_id, "template": template_to_texts(self.templates.get(name, []))}
            for name, person_id in self.ids.items()
        }
