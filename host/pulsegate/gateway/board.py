"""What the gateway wants of one board, and what it makes of the board's reports."""

import hashlib
import json
import secrets
import time
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pulsegate.gateway.link import Message
from pulsegate.gateway.requests import Refused
from pulsegate.gateway.topics import Topics
from pulsegate.gateway.vetting import NotBelieved, Wearings, unit_vectors
from pulsegate.lease import key_purpose, sign_lease
from pulsegate.store import Store
from pulsegate.store.devices import Device
from pulsegate.store.people import NameTaken
from pulsegate_fw.auth import events
from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import to_text
from pulsegate_models.model import Model, Template

WINDOW_S = 120
REFUSED = "refused"  # the gateway's own event: it did not believe a report


@dataclass
class _Window:
    """An operator's permission for one enrollment."""

    person: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    closes_at: float = field(default_factory=lambda: time.monotonic() + WINDOW_S)


class Board:
    def __init__(
        self, device: Device, store: Store, model: Model, publish: Callable[[str, str], None]
    ) -> None:
        self.online = False
        self._device = device
        self._store = store
        self._model = model
        self._publish = publish
        self._topics = Topics(store.gateway_id)
        self._lease_key = store.keys.signing_key(key_purpose(device.test))
        self._wearings = Wearings(model.recognizer)
        self._window: _Window | None = None
        self._unannounced: list[str] = []  # enrolled here, but not yet in the board's flash
        self._revision_on_board: str | None = None
        self._people: dict[str, Template] = {}
        self._vectors: dict[str, array[int]] = {}

    def open_window(self, person: str) -> None:
        if self._window:
            raise Refused("busy", "the device is already enrolling someone")
        if self._revision_on_board is None:
            raise Refused("other_model", "the device runs another model than the gateway")
        if person in self._store.people:
            raise Refused("name_taken", str(NameTaken(person)))
        if len(self._templates()) >= MOST_PEOPLE:
            raise Refused("device_full", f"a device holds at most {MOST_PEOPLE} people")
        self._window = _Window(person)

    def set_online(self, online: bool) -> None:
        if online != self.online:
            self.online = online
            self._announce("online" if online else "offline")

    def expire_window(self) -> None:
        if self._window and time.monotonic() >= self._window.closes_at:
            self._announce(events.NOT_ENROLLED, self._window.person, events.TIMED_OUT)
            self._window = None

    def orders(self) -> dict[str, Any]:
        """All that the board should know. It is sent every second, so that none can be lost."""
        orders: dict[str, Any] = {}
        templates, revision = self._roster()
        if self._revision_on_board not in (None, revision):
            orders |= {"templates": templates, "revision": revision}
        if window := self._window:
            within_ms = int(1000 * (window.closes_at - time.monotonic()))
            orders["enroll"] = {"id": window.id, "person": window.person, "within_ms": within_ms}
        return orders

    def receive(self, message: Message) -> bool:
        """Act on a report. Returns whether there are new orders."""
        report = message.fields
        kind, person = report["kind"], report.get("person", "")
        try:
            if kind == "status":
                return self._on_status(report)
            if kind in (events.ENROLLED, events.NOT_ENROLLED):
                self._close_window(report)
                return True
            if kind in (events.OPENED, events.HELD):
                self._wearings.vet(report, self._templates())
                self._announce(kind, person)
                self._issue_lease(person, message.age_s)
            else:
                self._announce(kind, person, report["reason"])
        except NotBelieved as doubt:
            self._announce(REFUSED, person, str(doubt))
        return False

    def _on_status(self, status: dict[str, Any]) -> bool:
        if status["model"] != self._model.id:
            if not self.online:
                self._announce(REFUSED, reason="other_model")
            self._revision_on_board = None  # templates for this model would be no use to it
            self.set_online(True)
            return False
        changed = status["revision"] != self._revision_on_board
        self._revision_on_board = status["revision"]
        in_step = status["revision"] == self._roster()[1]
        if in_step:
            self.set_online(True)
            while self._unannounced:
                self._announce(events.ENROLLED, self._unannounced.pop(0))
        return changed and not in_step

    def _close_window(self, report: dict[str, Any]) -> None:
        self.expire_window()
        window = self._window
        if window is None or report["window"] != window.id:
            raise NotBelieved("no_window")
        self._window = None
        if report["kind"] == events.NOT_ENROLLED:
            self._announce(events.NOT_ENROLLED, window.person, report["reason"])
            return
        template = self._model.template(unit_vectors(report, BEAT_SAMPLES))
        try:
            self._store.people.add(window.person, template, self._device.id)
            self._unannounced.append(window.person)
        except NameTaken:
            self._announce(events.NOT_ENROLLED, window.person, "name_taken")

    def _templates(self) -> "dict[str, array[int]]":
        people = self._store.people.on_device(self._device.id)
        # Deriving another model's template takes an inference a beat, too much for every second.
        if people != self._people:
            self._vectors = {name: self._model.vector(stored) for name, stored in people.items()}
            self._people = people
        return self._vectors

    def _roster(self) -> tuple[dict[str, str], str]:
        """The templates that the board should hold, and a name for exactly that set."""
        templates = {name: to_text(vector) for name, vector in self._templates().items()}
        return templates, hashlib.sha256(json.dumps(templates).encode()).hexdigest()[:16]

    def _issue_lease(self, person: str, age_s: float) -> None:
        device, test = self._device.id, self._device.test
        gateway = self._store.gateway_id
        lease = sign_lease(
            self._lease_key, person=person, device=device, gateway=gateway, test=test, age_s=age_s
        )
        self._publish(self._topics.lease(device, test), lease)

    def _announce(self, event: str, person: str = "", reason: str = "") -> None:
        fields = {"event": event, "device": self._device.id, "person": person, "reason": reason}
        payload = {name: value for name, value in fields.items() if value}
        self._publish(
            self._topics.event(self._device.id), json.dumps(payload | {"test": self._device.test})
        )
