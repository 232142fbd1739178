"""What the gateway wants of one board, and what it makes of the board's reports."""

import logging
import re
import time
from array import array
from typing import Any, NamedTuple, Protocol

from pulsegate.errors import Refused
from pulsegate.gateway.activity import CONFIRMED, OFFLINE, ONLINE, REFUSED, Activity
from pulsegate.gateway.api import Event
from pulsegate.gateway.limits import Bucket
from pulsegate.gateway.link import Message
from pulsegate.gateway.roster import Roster
from pulsegate.gateway.vetting import NotBelieved, Wearings, checked_looks
from pulsegate.gateway.windows import Window
from pulsegate.store import Store
from pulsegate.store.audit import GATEWAY
from pulsegate.store.devices import Device
from pulsegate_fw.auth import events
from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.link.orders import CONFIRM, ENROLL, EXTEND
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.vectors import from_text
from pulsegate_models.errors import BadInput
from pulsegate_models.known import Models
from pulsegate_models.model import Model

_RENEWAL_S = 5
_STATUS_EVERY_S = 60
_HEART_RATES = range(1, 512)
_RELAYED = (
    events.ENROLLING, events.COLLECTED, events.CHANGE_POSTURE, events.NOT_ENROLLED,
    events.CONFIRMING, events.NOT_CONFIRMED, events.SUSPENDED, events.ENDED, events.NO_MATCH,
    events.NO_SIGNAL, events.LOCKED_OUT,
)  # fmt: skip

log = logging.getLogger(__name__)


class Evidence(NamedTuple):
    """A wearer's latest embedding, vetted, with all that an opening comparison depends on."""

    person_id: str
    device: str
    test: bool
    model: str
    policy: str
    people: int
    embedding: "array[int]"


class Audience(Protocol):
    def measure(
        self, person_id: str, pseudonym: str, test: bool, bpm: int, verified: bool
    ) -> None: ...
    def announce(self, event: Event, person_id: str) -> None: ...
    def vouch(
        self, device: Device, name: str, person_id: str, method: str, age_s: float
    ) -> None: ...


class Board:
    def __init__(self, device: Device, store: Store, models: Models, audience: Audience) -> None:
        self.device = device
        self.online = False
        self.activity = Activity()
        self.window: Window | None = None
        self.is_stale = False  # the store has changed since `refresh`
        self._store = store
        self._models = models
        self._audience = audience
        self._wearings = Wearings(store.devices, device.id)
        self._renewals = Bucket(1 / _RENEWAL_S, burst=1.1)  # the tenth allows for jitter
        self._model_id = ""
        self._stands_alone = False
        self._revision_on_board: str | None = None
        self._arriving = ("", 0)  # a revision, and how many of its people the board has so far
        self._status_at = -float("inf")
        self._vouched: tuple[object, ...] = ()
        self._latest: list[str] = []  # the embeddings behind the last lease
        self._confirmed: tuple[str, ...] = ()
        self._learnt: tuple[object, ...] = ()  # the last session that a day was learnt from
        self._unannounced: list[tuple[str, str, str]] = []  # stored, but not yet on the board
        self.refresh()

    def refresh(self) -> None:
        self.is_stale = True
        self.standing = standing = self._store.devices.standing(self.device.id)
        model = None if self._stands_alone else self._models.find(self._model_id, standing.policy)
        self.roster = Roster(self._store, standing, model)
        self.is_stale = False

    def evidence_for(self, name: str) -> Evidence | None:
        """Only while that person holds a lease."""
        if self.is_stale:
            self.refresh()
        person_id, model = self.roster.ids.get(name), self.roster.model
        if not (person_id and model and self._latest and self.activity.wearer == name):
            return None
        device, people = self.device, max(len(self.roster.templates), 1)
        probe = from_text(self._latest[1])
        return Evidence(
            person_id, device.id, device.test, model.id, self.standing.policy, people, probe
        )

    def check_window(self, action: str, person: str) -> None:
        people = self.roster.ids
        if self.standing.revoked:
            raise Refused("revoked")
        if self.window:
            raise Refused("busy")
        if self.roster.model is None:
            raise Refused("not_ready")
        if action == ENROLL and person in self._store.people:
            raise Refused("name_taken", f"{person} is already enrolled")
        if action == ENROLL and len(people) >= MOST_PEOPLE:
            raise Refused("device_full")
        if action != ENROLL and person not in people:
            raise Refused("unknown_person", f"nobody named {person} is enrolled on that device")

    def close_window(self, reason: str) -> None:
        if window := self.window:
            self.window = None
            self._announce(window.failure, window.person, reason)

    def set_online(self, online: bool) -> None:
        if online != self.online:
            self.online, self._vouched = online, ()
            self._announce(ONLINE if online else OFFLINE)

    def orders(self, ask_status: bool = False) -> dict[str, Any]:
        """All that the board should know. It is repeated in every frame, so none can be lost."""
        orders: dict[str, Any] = {}
        if self._revision_on_board not in (None, self.roster.revision):
            revision, arrived = self._arriving
            orders = self.roster.orders(arrived if revision == self.roster.revision else 0)
            ask_status = True
        if ask_status or not self.online or time.monotonic() > self._status_at + _STATUS_EVERY_S:
            orders["status"] = True
        if self.window:
            orders["window"] = self.window.orders()
        if self.roster.heart_rates:
            orders["heart_rates"] = list(self.roster.heart_rates)
        if self.activity.is_watched:
            orders["trace"] = True
        return orders

    def receive(self, message: Message) -> bool:
        """Act on a report. Returns whether to answer it with orders."""
        report = message.fields
        if self.is_stale:
            self.refresh()
        try:
            if report["kind"] == "status":
                return self._on_status(report)
            self._on_report(report, message.age_s)
        except NotBelieved as doubt:
            self._vouched = ()
            self._announce(REFUSED, self._known_name(report), str(doubt))
        except (KeyError, TypeError, ValueError, AttributeError):
            self._announce(REFUSED, reason="bad_report")
        return True

    def _on_status(self, status: dict[str, Any]) -> bool:
        self._status_at = time.monotonic()
        self.activity.lost_samples = int(status["lost_samples"])
        revision = status["revision"]
        if (status["model"], revision is None) != (self._model_id, self._stands_alone):
            self._model_id, self._stands_alone = str(status["model"]), revision is None
            self.refresh()
        coming, arrived = status.get("arriving", ("", 0))  # older firmware does not say
        arriving = (str(coming), max(int(arrived), 0))
        is_news = (revision, arriving) != (self._revision_on_board, self._arriving)
        self._revision_on_board, self._arriving = revision, arriving
        if revision not in (None, self.roster.revision):
            return is_news
        if not self.online:
            self.set_online(True)
            if self.roster.model is None:
                self._announce(
                    REFUSED, reason="stand_alone" if self._stands_alone else "other_model"
                )
        while self._unannounced:
            self._announce(*self._unannounced.pop(0))
        return False

    def _on_report(self, report: dict[str, Any], age_s: float) -> None:
        kind, model = report["kind"], self.roster.model
        if kind == "fault":
            log.error(
                "firmware fault", extra={"device": self.device.id, "problem": report["reason"]}
            )
            raise NotBelieved("firmware_fault")
        if not self._model_id:
            return  # its status, which is being asked for, comes first
        if model is None or report["model"] != model.id:
            raise NotBelieved("other_model")
        if kind in (events.OPENED, events.HELD):
            self._vouch(report, model, age_s)
        elif kind == "reading":
            self._pass_on_reading(report)
        elif kind == "trace":
            self.activity.add_blocks(report["blocks"])
        elif kind in (events.ENROLLED, events.EXTENDED):
            self._store_sitting(report, model)
        elif kind == events.LEARNT:
            self._learn(report, model)
        elif kind in _RELAYED and re.fullmatch(r"[a-z_]{0,32}", report["reason"]):
            name = self._known_name(report)
            if self.window and (kind, report["window"]) == (self.window.failure, self.window.id):
                self.window = None
            if kind in (events.SUSPENDED, events.ENDED):
                self._vouched = ()
            matches = self._known_name(report, "matches") or None
            self._announce(
                kind, name, report["reason"], percent=report["percent"] or None, matches=matches
            )
        else:
            raise NotBelieved("bad_report")

    def _pass_on_reading(self, report: dict[str, Any]) -> None:
        """It counts as verified only if this gateway has itself vouched for the session."""
        name, bpm = report["person"], report["bpm"]
        if (pseudonym := self.roster.heart_rates.get(name)) and bpm in _HEART_RATES:
            person_id = self.roster.ids[name]
            is_vouched = self._vouched[1:] == (person_id, events.HEARTBEAT)
            verified = report["verified"] is True and is_vouched
            self._audience.measure(person_id, pseudonym, self.device.test, int(bpm), verified)

    def _use_window(self, report: dict[str, Any], action: str) -> Window:
        window = self.window
        if window is None or window.has_expired or not window.is_answered_by(report, action):
            raise NotBelieved("no_window")
        self.window = None
        return window

    def _store_sitting(self, report: dict[str, Any], model: Model) -> None:
        kind, people = report["kind"], self._store.people
        sitting = checked_looks(report, model.recognizer)
        window = self._use_window(report, ENROLL if kind == events.ENROLLED else EXTEND)
        person, recognizer, templates = window.person, model.recognizer, self.roster.templates
        try:
            if refusal := recognizer.objection(
                recognizer.day(sitting), person, templates, window.force
            ):
                self._announce(events.NOT_ENROLLED, person, refusal[0], matches=refusal[1] or None)
                return
            with self._store.database.writing(window.actor):
                if kind == events.ENROLLED:
                    people.add(person, model.template([sitting]), self.device.id)
                elif people.enrolled(person).id == self.roster.ids.get(person):
                    people.extend(person, sitting, model, window.force)
                else:
                    raise Refused("unknown_person")
        except UnusableSignal as error:
            self._announce(events.NOT_ENROLLED, person, error.reason)
        except BadInput:  # another command got to the store first
            self._announce(events.NOT_ENROLLED, person, events.ENROLLMENT_CHANGED)
        except OSError:
            log.exception("cannot store an enrollment")
            self._announce(events.NOT_ENROLLED, person, "storage_failed")
        else:
            self._unannounced.append(
                (kind, person, events.ADD_ANOTHER_DAY * (kind == events.ENROLLED))
            )
            self.refresh()

    def _learn(self, report: dict[str, Any], model: Model) -> None:
        """Only once, and only from a session that a PIN or an operator opened."""
        name, recognizer, templates = report["person"], model.recognizer, self.roster.templates
        session = (report["wearing"], self.roster.ids.get(name))
        is_confirmed = self._vouched in ((*session, events.PIN), (*session, events.OPERATOR))
        if not is_confirmed or session == self._learnt or name not in templates:
            raise NotBelieved("unconfirmed")
        self._learnt, sitting = session, checked_looks(report, recognizer)
        try:
            if recognizer.objection(recognizer.day(sitting), name, templates):
                raise NotBelieved(events.UNLIKE)
            with self._store.database.writing(GATEWAY):
                self._store.people.learn(name, sitting, model)
        except UnusableSignal as error:
            raise NotBelieved(error.reason) from None
        except (BadInput, OSError):  # the session goes on, and the next one may be learnt
            log.exception("cannot store a learnt day")
        else:
            self._unannounced.append((events.LEARNT, name, ""))
            self.refresh()

    def _vouch(self, report: dict[str, Any], model: Model, age_s: float) -> None:
        name, method = report["person"], report["method"]
        if (person_id := self.roster.ids.get(name)) is None:
            raise NotBelieved("revoked" if self.standing.revoked else "unknown_person")
        self._wearings.vet(report, model.recognizer, self.roster.templates)
        if method == events.OPERATOR:
            self._require_confirmation(report, person_id)
        session = (report["wearing"], person_id, method)
        is_due = self._renewals.allows()
        if session != self._vouched:
            self._vouched, is_due = session, is_due or report["kind"] == events.OPENED
            self._announce(report["kind"], name, method=method)
        self.activity.renew(name)
        self._latest = report["embeddings"]
        if is_due:
            self._audience.vouch(self.device, name, person_id, method, age_s)

    def _require_confirmation(self, report: dict[str, Any], person_id: str) -> None:
        wearing = (self.device.id, person_id, str(report["wearing"]))
        confirmations = self._store.confirmations
        if wearing != self._confirmed and not confirmations.covers(*wearing):
            window = self._use_window(report, CONFIRM)
            confirmations.record(*wearing)
            self._wearings.forgive()
            self._announce(CONFIRMED, window.person)
        self._confirmed = wearing

    def _known_name(self, report: dict[str, Any], field: str = "person") -> str:
        """A board cannot put a name of its own choosing before operators."""
        known = [*self.roster.ids, self.window.person if self.window else ""]
        return next((name for name in known if name == report.get(field)), "")

    def _announce(self, kind: str, person: str = "", reason: str = "", **more: Any) -> None:
        more |= {"device": self.device.id, "test": self.device.test}
        event = Event(event=kind, person=person or None, reason=reason or None, **more)
        self.activity.note(event)
        self._audience.announce(event, self.roster.ids.get(person, ""))
