"""Enrolled people. Each one's beats and template are sealed under a key of their own."""

import json
import logging
import os
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, select

from pulsegate.errors import Refused
from pulsegate.store.audit import Audit
from pulsegate.store.database import Database
from pulsegate.store.devices import Devices
from pulsegate.store.fitted import FittedModels
from pulsegate.store.keystore import PEOPLE, Keystore
from pulsegate.store.names import checked_name
from pulsegate.store.schema import assignments, confirmations, people
from pulsegate.store.vault import Vault
from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_fw.auth.roster import template_from_texts, template_to_texts
from pulsegate_fw.signal.summary import looks_from_text, looks_to_text
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import Beats
from pulsegate_models.known import problem_of, twin_of
from pulsegate_models.model import Model, Template

_ASSIGNED = people.join(assignments, assignments.c.person_id == people.c.id)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Enrolled:
    id: str  # unlike a name, it never passes to someone else
    template: Template


class People:
    def __init__(
        self,
        database: Database,
        keys: Keystore,
        audit: Audit,
        devices: Devices,
        fitted: FittedModels,
    ) -> None:
        self._database = database
        self._keys = keys
        self._audit = audit
        self._devices = devices
        self._fitted = fitted
        self._problems: dict[int, str | None] = {}  # by the hash of a sealed enrollment

    def names(self, after: str = "", limit: int | None = None, holding: str = "") -> list[str]:
        query = select(people.c.name).where(people.c.name > after).order_by(people.c.name)
        query = query.where(people.c.name.icontains(holding, autoescape=True)) if holding else query
        with self._database.reading() as connection:
            return list(connection.scalars(query.limit(limit)))

    def count(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(people)) or 0

    def __contains__(self, name: str) -> bool:
        query = select(people.c.id).filter_by(name=checked_name(name))
        with self._database.reading() as connection:
            return connection.scalar(query) is not None

    def get(self, name: str) -> Template:
        return self.enrolled(name).template

    def enrolled(self, name: str) -> Enrolled:
        with self._database.reading() as connection:
            row = _row(connection, name)
        return Enrolled(row.id, self._open(row))

    def with_id(self, person_id: str) -> Template:
        with self._database.reading() as connection:
            row = connection.execute(select(people).filter_by(id=person_id)).first()
        if row is None:
            raise Refused("unknown_person")
        return self._open(row)

    def all(self) -> dict[str, Template]:
        with self._database.reading() as connection:
            rows = connection.execute(select(people).order_by(people.c.name))
            return {row.name: self._open(row) for row in rows if self._keys.has(key_name(row.id))}

    def on_device(self, device_id: str) -> dict[str, Enrolled]:
        """One person's damaged row does not keep the others out."""
        query = select(people).select_from(_ASSIGNED).where(assignments.c.device_id == device_id)
        found = {}
        with self._database.reading() as connection:
            for row in connection.execute(query.order_by(people.c.name)):
                try:
                    found[row.name] = Enrolled(row.id, self._open(row))
                except BadInput as error:
                    log.error("unreadable enrollment", extra={"problem": str(error)})
        return found

    def problems(self, names: Collection[str] | None = None) -> dict[str, str]:
        """Who must enroll again, of these or of everyone, and why."""
        query = select(people).where(*[] if names is None else [people.c.name.in_(names)])
        found = {}
        with self._database.reading() as connection:
            for row in connection.execute(query):
                version = hash(row.enrollment)
                if version not in self._problems:
                    with suppress(BadInput):  # a damaged row is reported when it is used
                        self._problems[version] = problem_of(self._open(row))
                if problem := self._problems.get(version):
                    found[row.name] = problem
        return found

    def require_distinct(self, name: str, device_id: str) -> None:
        """Raises Refused if this person's heartbeat would open someone else's session there."""
        person = self.enrolled(name)
        others = {n: one.template for n, one in self.on_device(device_id).items() if one != person}
        if twin := twin_of(person.template, others):
            raise Refused("already_enrolled", f"that heartbeat is on the device already, as {twin}")

    def devices_of(self, names: Collection[str]) -> dict[str, list[str]]:
        return self._grouped(people.c.name, assignments.c.device_id, names)

    def names_on(self, device_ids: Collection[str]) -> dict[str, list[str]]:
        return self._grouped(assignments.c.device_id, people.c.name, device_ids)

    def add(self, name: str, template: Template, device_id: str | None = None) -> None:
        name, person_id, key = checked_name(name), secrets.token_hex(16), os.urandom(32)
        with self._database.writing() as connection:
            if name in self:
                raise Refused("name_taken", f"{name} is already enrolled")
            sealed = seal(key, person_id, name, template)
            connection.execute(people.insert().values((person_id, name, sealed)))
            self._audit.record("enroll", person_id, device_id or "")
            if device_id:
                self.assign(name, device_id)
            self._keys.put(key_name(person_id), key)

    def replace(self, name: str, template: Template) -> None:
        self._change(name, "replace", lambda old: template)

    def extend(
        self, name: str, sitting: list[Beats], model: Model, force: bool = False
    ) -> Template:
        return self._change(name, "extend", lambda old: model.with_sitting(old, sitting, force))

    def learn(self, name: str, sitting: list[Beats], model: Model) -> Template:
        """Add a confirmed wearing, which must resemble the person."""
        return self._change(name, "learn", lambda old: model.with_sitting(old, sitting))

    def undo(self, name: str) -> Template:
        """Take back the last day that was added or learnt."""

        def without_last(old: Template) -> Template:
            if len(old.sittings) < 2:
                raise Refused(
                    "nothing_to_undo", f"nothing has been added to the enrollment of {name}"
                )
            return Template(old.sittings[:-1])

        return self._change(name, "undo", without_last)

    def assign(self, name: str, device_id: str) -> None:
        with self._database.writing() as connection:
            row, present = _row(connection, name), self.names_on([device_id])[device_id]
            if self._devices.standing(device_id).revoked:
                raise Refused("revoked")
            if row.name not in present:
                if len(present) >= MOST_PEOPLE:
                    raise Refused("device_full")
                connection.execute(assignments.insert().values((device_id, row.id)))
                self._audit.record("assign", row.id, device_id)

    def unassign(self, name: str, device_id: str) -> None:
        with self._database.writing() as connection:
            person_id = _row(connection, name).id
            self._devices.standing(device_id)
            pair = assignments.delete().filter_by(device_id=device_id, person_id=person_id)
            if connection.execute(pair).rowcount:
                self._audit.record("unassign", person_id, device_id)

    def erase(self, name: str) -> None:
        """Also from fitted models, in which they may be without being enrolled."""
        with self._database.writing() as connection:
            if self._fitted.forget(name) and name not in self:
                return
            person_id = _row(connection, name).id
            for table in (assignments, confirmations):
                connection.execute(table.delete().filter_by(person_id=person_id))
            connection.execute(people.delete().filter_by(id=person_id))
            self._audit.record("erase", person_id)
            # Before the commit: a crash may leave an unreadable row, but never a stray key.
            self._keys.destroy(key_name(person_id))

    def _change(self, name: str, action: str, change: Callable[[Template], Template]) -> Template:
        with self._database.writing() as connection:
            row = _row(connection, name)
            template = change(self._open(row))
            sealed = seal(self._key(row), row.id, row.name, template)
            connection.execute(people.update().filter_by(id=row.id).values(enrollment=sealed))
            self._audit.record(action, row.id)
        return template

    def _grouped(self, by: Any, member: Any, keys: Collection[str]) -> dict[str, list[str]]:
        groups = defaultdict(list)
        query = select(by, member).select_from(_ASSIGNED).where(by.in_(keys)).order_by(member)
        with self._database.reading() as connection:
            for key, value in connection.execute(query):
                groups[key].append(value)
        return groups

    def _key(self, row: Row[Any]) -> bytes:
        if (key := self._keys.get(key_name(row.id))) is None:
            raise Refused(
                "unknown_person", f"the key of {row.name} is missing; erase them to finish"
            )
        return key

    def _open(self, row: Row[Any]) -> Template:
        stored = json.loads(Vault(self._key(row)).open(row.enrollment, _context(row.id, row.name)))
        sittings = [looks_from_text(sitting) for sitting in stored["sittings"]]
        return Template(sittings, template_from_texts(stored["template"].split()), stored["model"])


def key_name(person_id: str) -> str:
    return f"{PEOPLE}/{person_id}"


def seal(key: bytes, person_id: str, name: str, template: Template) -> bytes:
    stored = {
        "sittings": [looks_to_text(sitting) for sitting in template.sittings],
        "template": " ".join(template_to_texts(template.references)),
        "model": template.model_id,
    }
    return Vault(key).seal(json.dumps(stored).encode(), _context(person_id, name))


def _row(connection: Connection, name: str) -> Row[Any]:
    row = connection.execute(select(people).filter_by(name=checked_name(name))).first()
    if row is None:
        raise Refused("unknown_person", f"nobody named {name} is enrolled")
    return row


def _context(person_id: str, name: str) -> str:
    return f"the enrollment of {name} ({person_id})"
