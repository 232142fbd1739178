"""What the gateway wants of one board, and what it makes of the board's reports."""

import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pulsegate.gateway.link import Message
from pulsegate.gateway.requests import Refused
from pulsegate.gateway.roster import Roster
from pulsegate.gateway.topics import Topics
from pulsegate.gateway.vetting import NotBelieved, Wearings, checked_looks
from pulsegate.lease import key_purpose, sign_lease
from pulsegate.store import Store
from pulsegate.store.devices import Device
from pulsegate.store.people import NameTaken
from pulsegate_fw.auth import events
from pulsegate_fw.auth.authenticator import CONFIRMATION_MS
from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.auth.roster import MOST_SITTINGS
from pulsegate_fw.link.orders import CONFIRM, ENROLL, EXTEND
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Model

WINDOW_S = {ENROLL: 120, EXTEND: 120, CONFIRM: CONFIRMATION_MS // 1000}
REFUSED = "refused"  # the gateway's own event: it did not believe a report
CONFIRMED = "confirmed"  # and this: an operator's confirmation has opened a session

_GRACE_S = 5  # for a report that the board sent in time


@dataclass
class _Window:
    """An operator's permission for one enrollment, extension or confirmation."""

    action: str
    person: str
    ends_at: float
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def failure(self) -> str:
        return events.NOT_CONFIRMED if self.action == CONFIRM else events.NOT_ENROLLED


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
        self._roster = Roster(store.people, device.id, model)
        self._window: _Window | None = None
        self._unannounced: list[tuple[str, str, str]] = []  # stored, but not yet on the board
        self._revision_on_board: str | None = None

    def open_window(self, action: str, person: str) -> None:
        self._roster.refresh()
        people = self._roster.people
        if self._window:
            raise Refused("busy", "the device is already enrolling or confirming someone")
        if self._revision_on_board is None:
            raise Refused("other_model", "the device runs another model, or has not joined")
        if action == ENROLL and person in self._store.people:
            raise Refused("name_taken", str(NameTaken(person)))
        if action == ENROLL and len(people) >= MOST_PEOPLE:
            raise Refused("device_full", f"a device holds at most {MOST_PEOPLE} people")
        if action != ENROLL and person not in people:
            raise Refused("unknown_person", f"nobody named {person} is enrolled on that device")
        if action == EXTEND and len(people[person].template.sittings) >= MOST_SITTINGS:
            raise Refused(
                "enrollment_full", f"an enrollment holds at most {MOST_SITTINGS} sittings"
            )
        self._window = _Window(action, person, time.monotonic() + WINDOW_S[action])

    def set_online(self, online: bool) -> None:
        if online != self.online:
            self.online = online
            self._announce("online" if online else "offline")

    def expire_window(self) -> None:
        if self._window and time.monotonic() >= self._window.ends_at + _GRACE_S:
            self._announce(self._window.failure, self._window.person, events.TIMED_OUT)
            self._window = None

    def orders(self) -> dict[str, Any]:
        """All that the board should know. It is sent every second, so that none can be lost."""
        self._roster.refresh()
        orders: dict[str, Any] = {}
        if self._revision_on_board not in (None, self._roster.revision):
            orders |= {"people": self._roster.entries, "revision": self._roster.revision}
        if window := self._window:
            within_ms = int(1000 * (window.ends_at - time.monotonic()))
            about = {"id": window.id, "action": window.action, "person": window.person}
            orders["window"] = about | {"within_ms": within_ms}
        return orders

    def receive(self, message: Message) -> bool:
        """Act on a report. Returns whether there are new orders."""
        self._roster.refresh()
        self.expire_window()
        report = message.fields
        kind, person = report["kind"], report.get("person", "")
        try:
            if kind == "status":
                return self._on_status(report)
            if report["model"] != self._model.id:
                raise NotBelieved("other_model")
            if kind in (events.ENROLLED, events.EXTENDED):
                self._store_sitting(report)
                return True
            if kind in (events.OPENED, events.HELD):
                self._vouch(report, message.age_s)
                return False
            if self._window and (kind, report["window"]) == (self._window.failure, self._window.id):
                self._window = None
            self._announce(kind, person, report["reason"], percent=report["percent"])
        except NotBelieved as doubt:
            self._announce(REFUSED, person, str(doubt))
        return False

    def _on_status(self, status: dict[str, Any]) -> bool:
        if status["model"] != self._model.id or status["revision"] is None:
            if not self.online:
                alone = status["revision"] is None
                self._announce(REFUSED, reason="stand_alone" if alone else "other_model")
            self._revision_on_board = None  # templates for this model would be no use to it
            self.set_online(True)
            return False
        changed = status["revision"] != self._revision_on_board
        self._revision_on_board = status["revision"]
        in_step = status["revision"] == self._roster.revision
        if in_step:
            self.set_online(True)
            while self._unannounced:
                self._announce(*self._unannounced.pop(0))
        return changed and not in_step

    def _use_window(self, report: dict[str, Any], action: str) -> bool:
        """Closes the window if the report answers it."""
        window = self._window
        answers = (action, report["person"], report["window"])
        if window is None or (window.action, window.person, window.id) != answers:
            return False
        self._window = None
        return True

    def _store_sitting(self, report: dict[str, Any]) -> None:
        kind, person, people = report["kind"], report["person"], self._store.people
        if not self._use_window(report, ENROLL if kind == events.ENROLLED else EXTEND):
            raise NotBelieved("no_window")
        sitting = checked_looks(report, self._model.recognizer)
        try:
            if kind == events.ENROLLED:
                people.add(person, self._model.template([sitting]), self._device.id)
            else:
                people.extend(person, sitting, self._model)
            self._unannounced.append((kind, person, report["reason"]))
        except BadInput:  # another command got to the store first
            self._announce(events.NOT_ENROLLED, person, events.ENROLLMENT_CHANGED)

    def _vouch(self, report: dict[str, Any], age_s: float) -> None:
        person, method = report["person"], report["method"]
        if person not in self._roster.people:
            raise NotBelieved("unknown_person")
        self._wearings.vet(report, self._roster.templates)
        if method == events.OPERATOR:
            wearing = (self._device.id, self._roster.people[person].id, report["wearing"])
            if not self._store.confirmations.covers(*wearing):
                if not self._use_window(report, CONFIRM):
                    raise NotBelieved("no_window")
                self._store.confirmations.record(*wearing)
                self._announce(CONFIRMED, person)
        self._announce(report["kind"], person, method=method)
        device, test = self._device.id, self._device.test
        lease = sign_lease(
            self._lease_key,
            person=person,
            device=device,
            gateway=self._store.gateway_id,
            method=method,
            test=test,
            age_s=age_s,
        )
        self._publish(self._topics.lease(device, test), lease)

    def _announce(self, event: str, person: str = "", reason: str = "", **more: object) -> None:
        fields = {"event": event, "device": self._device.id, "person": person, "reason": reason}
        payload = {name: value for name, value in (fields | more).items() if value}
        self._publish(
            self._topics.event(self._device.id), json.dumps(payload | {"test": self._device.test})
        )
