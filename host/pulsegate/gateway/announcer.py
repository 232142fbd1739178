"""Tells the world what the boards do: over MQTT, in the log and in the audit log."""

import logging
from collections import Counter, deque
from collections.abc import Callable

from pulsegate.gateway.activity import CONFIRMED, REFUSED
from pulsegate.gateway.api import Event
from pulsegate.gateway.board import Evidence
from pulsegate.gateway.home_assistant import HomeAssistant
from pulsegate.gateway.mqtt import Connection
from pulsegate.gateway.topics import Topics
from pulsegate.lease import LeaseSigner, key_purpose
from pulsegate.store import Store
from pulsegate.store.audit import GATEWAY, Entry
from pulsegate.store.devices import Device
from pulsegate_fw.auth import events

_AUDITED = (
    events.OPENED, events.ENDED, events.NO_MATCH, events.NOT_ENROLLED, events.NOT_CONFIRMED,
    CONFIRMED, REFUSED,
)  # fmt: skip
_MOST_UNWRITTEN = 100_000

log = logging.getLogger(__name__)


class Announcer:
    def __init__(
        self, store: Store, topics: Topics, mqtt: Connection, home_assistant: HomeAssistant | None
    ) -> None:
        self.events = Counter[str]()
        self.leases = 0
        self.on_reading: Callable[[str, str, bool, int, bool], None] | None = None
        self._store = store
        self._topics = topics
        self._mqtt = mqtt
        self._home_assistant = home_assistant
        self._signers = {
            test: LeaseSigner(store.keys.signing_key(key_purpose(test)), store.gateway_id, test)
            for test in (False, True)
        }
        self._unwritten: deque[Entry] = deque()
        self._last: dict[str, Event] = {}  # by device

    def announce(self, event: Event, person_id: str) -> None:
        self.events[event.event] += 1
        payload = event.model_dump_json(exclude_none=True)
        self._mqtt.publish(self._topics.event(event.device), payload, perishable=True)
        if self._home_assistant and person_id and event.event in (events.SUSPENDED, events.ENDED):
            self._home_assistant.absent(person_id, event.test)
        is_repeat = event.event == REFUSED and self._last.get(event.device) == event
        self._last[event.device] = event
        if not is_repeat:
            # By id, so that erasing a person leaves no name behind in old logs.
            fields = event.model_dump(exclude_none=True, exclude={"event", "person", "matches"})
            log.info(event.event, extra=fields | ({"person_id": person_id} if person_id else {}))
            if event.event in _AUDITED and len(self._unwritten) < _MOST_UNWRITTEN:
                detail = event.reason or event.method or ""
                self._unwritten.append(Entry(GATEWAY, event.event, person_id, event.device, detail))

    def vouch(self, device: Device, name: str, person_id: str, method: str, age_s: float) -> None:
        self.leases += 1
        lease = self._signers[device.test].sign(name, device.id, method, age_s)
        self._mqtt.publish(self._topics.lease(device.id, device.test), lease, perishable=True)
        if self._home_assistant:
            self._home_assistant.present(person_id, name, device.test)

    def note_verification(self, evidence: Evidence, accepted: bool) -> None:
        action = "cloud_accepted" if accepted else "cloud_rejected"
        self._unwritten.append(Entry(GATEWAY, action, evidence.person_id, evidence.device))

    def measure(self, person_id: str, pseudonym: str, test: bool, bpm: int, verified: bool) -> None:
        if self.on_reading:
            self.on_reading(person_id, pseudonym, test, bpm, verified)

    def write_audit_log(self) -> None:
        """In batches, so that no report waits for the disk. What fails is kept for the next."""
        if batch := [self._unwritten[i] for i in range(min(len(self._unwritten), 500))]:
            self._store.audit.append(batch)
            for _ in batch:
                self._unwritten.popleft()

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)
