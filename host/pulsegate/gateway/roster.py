"""The people whom the store assigns to one board, as that board should hold them."""

import hashlib
import json
from array import array
from contextlib import suppress

from pulsegate.store.people import Enrolled, People
from pulsegate_fw.vectors import to_text
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Model


class Roster:
    def __init__(self, people: People, device_id: str, model: Model) -> None:
        self._stored = people
        self._device_id = device_id
        self._model = model
        self._adopt({})

    def refresh(self) -> None:
        people = self._stored.on_device(self._device_id)
        # Deriving another model's template takes an inference a look, too much for every second.
        if people != self.people:
            self._adopt(people)

    def _adopt(self, people: dict[str, Enrolled]) -> None:
        self.people = people
        self.templates: dict[str, array[int]] = {}
        for name, person in people.items():
            # Someone enrolled on another signal can still be confirmed, and then extended.
            with suppress(BadInput):
                self.templates[name] = self._model.vector(person.template)
        self.entries = {
            name: {"id": person.id, "template": to_text(self.templates.get(name, array("H")))}
            for name, person in people.items()
        }
        self.revision = hashlib.sha256(json.dumps(self.entries).encode()).hexdigest()[:16]
