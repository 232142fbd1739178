"""Enrolled people. Each one's beats and template are sealed under a key of their own."""

import json
import secrets
import unicodedata
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Engine, Row, Select, select
from sqlalchemy.exc import IntegrityError

from pulsegate.store.keystore import Keystore, Vault
from pulsegate.store.schema import assignments, people
from pulsegate_fw.signal.summary import looks_from_text, looks_to_text
from pulsegate_fw.vectors import from_text, to_text
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import Beats
from pulsegate_models.model import Model, Template

_LONGEST_NAME = 64


@dataclass(frozen=True)
class Enrolled:
    id: str  # unlike a name, it never passes to someone else
    template: Template


class NameTaken(BadInput):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is already enrolled")


def checked_name(name: str) -> str:
    """Any printable text is a name. Spellings that differ only in encoding are the same name."""
    name = unicodedata.normalize("NFC", name).strip()
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        raise BadInput(f"a name must be 1 to {_LONGEST_NAME} printable characters")
    return name


class People:
    def __init__(self, database: Engine, keys: Keystore) -> None:
        self._database = database
        self._keys = keys

    def names(self) -> list[str]:
        with self._database.connect() as connection:
            return list(connection.scalars(select(people.c.name).order_by(people.c.name)))

    def __contains__(self, name: str) -> bool:
        with self._database.connect() as connection:
            return connection.execute(_named(name)).first() is not None

    def get(self, name: str) -> Template:
        with self._database.connect() as connection:
            return self._open(_row(connection, name))

    def all(self) -> dict[str, Template]:
        return {name: person.template for name, person in self._open_all(select(people)).items()}

    def on_device(self, device_id: str) -> dict[str, Enrolled]:
        assigned = select(assignments.c.person_name).where(assignments.c.device_id == device_id)
        return self._open_all(select(people).where(people.c.name.in_(assigned)))

    def add(self, name: str, template: Template, device_id: str | None = None) -> None:
        name, person_id = checked_name(name), secrets.token_hex(16)
        sealed = _seal(self._keys.create_person(person_id), person_id, name, template)
        try:
            with self._database.begin() as connection:
                connection.execute(
                    people.insert().values(id=person_id, name=name, enrollment=sealed)
                )
                if device_id:
                    connection.execute(assignments.insert().values((device_id, name)))
        except IntegrityError:
            self._keys.destroy_person(person_id)
            raise NameTaken(name) from None

    def replace(self, name: str, template: Template) -> None:
        self._change(name, lambda old: template)

    def extend(self, name: str, sitting: list[Beats], model: Model) -> Template:
        return self._change(name, lambda old: model.template([*old.sittings, sitting]))

    def undo(self, name: str) -> Template:
        """Take back the last sitting that `extend` added."""

        def without_last(old: Template) -> Template:
            if len(old.sittings) < 2:
                raise BadInput(f"nothing has been added to the enrollment of {name}")
            # With no model's id on it, a template is derived again by whichever model uses it.
            return Template(old.sittings[:-1], array("H"), "")

        return self._change(name, without_last)

    def _change(self, name: str, change: Callable[[Template], Template]) -> Template:
        with self._database.begin() as connection:
            # Writing first takes the lock, so that two changes at once cannot lose one.
            same = people.c.name == checked_name(name)
            connection.execute(people.update().where(same).values(name=people.c.name))
            row = _row(connection, name)
            template = change(self._open(row))
            sealed = _seal(self._keys.person(row.id), row.id, row.name, template)
            connection.execute(
                people.update().where(people.c.id == row.id).values(enrollment=sealed)
            )
        return template

    def erase(self, name: str) -> None:
        with self._database.begin() as connection:
            row = _row(connection, name)
            connection.execute(assignments.delete().where(assignments.c.person_name == row.name))
            connection.execute(people.delete().where(people.c.id == row.id))
            # Before the commit: a crash may leave an unreadable row, but never a stray key.
            self._keys.destroy_person(row.id)

    def _open_all(self, query: Select[Any]) -> dict[str, Enrolled]:
        with self._database.connect() as connection:
            rows = connection.execute(query.order_by(people.c.name))
            return {row.name: Enrolled(row.id, self._open(row)) for row in rows}

    def _open(self, row: Row[Any]) -> Template:
        plain = self._keys.person(row.id).open(row.enrollment, _context(row.id, row.name))
        stored = json.loads(plain)
        sittings = [looks_from_text(sitting) for sitting in stored["sittings"]]
        return Template(sittings, from_text(stored["template"]), stored["model"])


def _named(name: str) -> Select[Any]:
    return select(people).where(people.c.name == checked_name(name))


def _row(connection: Connection, name: str) -> Row[Any]:
    row = connection.execute(_named(name)).first()
    if row is None:
        raise BadInput(f"nobody named {name} is enrolled")
    return row


def _context(person_id: str, name: str) -> str:
    return f"the enrollment of {name} ({person_id})"


def _seal(vault: Vault, person_id: str, name: str, template: Template) -> bytes:
    stored = {
        "sittings": [looks_to_text(sitting) for sitting in template.sittings],
        "template": to_text(template.vector),
        "model": template.model_id,
    }
    return vault.seal(json.dumps(stored).encode(), _context(person_id, name))
