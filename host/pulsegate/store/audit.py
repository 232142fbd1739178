"""Who did what, in a chain that shows any change. It names people by id, and holds no signal."""

import hmac
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, select

from pulsegate.store.database import Database
from pulsegate.store.keystore import Keystore
from pulsegate.store.schema import audit, people
from pulsegate_models.errors import BadInput

GATEWAY = "gateway"  # the actor of what boards report, which changes nothing in the store

_HEAD = "audit.head"  # a recent link, kept outside the database so that a cut-off end shows


@dataclass(frozen=True)
class Entry:
    actor: str
    action: str
    person_id: str = ""
    device_id: str = ""
    detail: str = ""
    at_ms: int = field(default_factory=lambda: time.time_ns() // 1_000_000)


class BrokenChain(BadInput):
    """The log was altered."""


class Audit:
    def __init__(self, database: Database, keys: Keystore) -> None:
        self._database = database
        self._keys = keys

    def record(
        self, action: str, person_id: str = "", device_id: str = "", detail: str = ""
    ) -> None:
        """A change, in the transaction that makes it."""
        with self._database.writing():
            self.append([Entry(self._database.actor, action, person_id, device_id, detail)])

    def append(self, entries: Iterable[Entry]) -> None:
        with self._database.writing() as connection:
            number, link = _last(connection)
            rows = []
            for entry in entries:
                number, link = number + 1, self._link(link, number + 1, entry)
                rows.append(vars(entry) | {"number": number, "link": link})
            connection.execute(audit.insert(), rows)
            self._database.after_commit(self._note_head)

    def length(self) -> int:
        with self._database.reading() as connection:
            return _last(connection)[0]

    def changes_after(self, number: int) -> tuple[int, list[Entry]]:
        """The log's length, and what has been done to the store since it was that long."""
        with self._database.reading() as connection:
            length = _last(connection)[0]
            if length == number:
                return length, []
            span = audit.c.number.between(number + 1, length)
            rows = connection.execute(select(audit).where(span, audit.c.actor != GATEWAY))
            return length, [_entry(row) for row in rows]

    def read(self, before: int | None = None, limit: int | None = None) -> Iterator[dict[str, Any]]:
        """Newest first, with the names of those who have not been erased."""
        named = audit.outerjoin(people, people.c.id == audit.c.person_id)
        query = select(audit, people.c.name).select_from(named).order_by(audit.c.number.desc())
        query = query.where(audit.c.number < before) if before else query
        with self._database.reading() as connection:
            for row in connection.execute(query.limit(limit).execution_options(yield_per=1000)):
                person = row.name or ("(erased)" if row.person_id else "")
                yield {"number": row.number} | vars(_entry(row)) | {"person": person}

    def verify(self) -> int:
        """Returns the log's length. Raises BrokenChain at the first entry that is wrong."""
        head_number, head_link = self.head()
        number, link = 0, b""
        with self._database.reading() as connection:
            query = select(audit).order_by(audit.c.number).execution_options(yield_per=1000)
            for row in connection.execute(query):
                number, link = number + 1, self._link(link, number + 1, _entry(row))
                if (row.number, row.link) != (number, link):
                    raise BrokenChain(f"entry {number} of the audit log was changed or removed")
                if number == head_number and link != head_link:
                    raise BrokenChain(f"the audit log was rolled back to before entry {number}")
        if number < head_number:
            raise BrokenChain(f"the audit log ends at entry {number}, but had {head_number}")
        return number

    def head(self) -> tuple[int, bytes]:
        number, _, link = (self._keys.note(_HEAD) or "0").partition(" ")
        return int(number), bytes.fromhex(link)

    def accept_loss(self) -> None:
        """After a restore has said in the log itself which entries are gone."""
        self._keys.remove_note(_HEAD)

    @cached_property
    def _key(self) -> bytes:
        return self._keys.own_key("audit")

    def _link(self, previous: bytes, number: int, entry: Entry) -> bytes:
        text = json.dumps([number, *astuple(entry)])
        return hmac.digest(self._key, previous + text.encode(), "sha256")

    def _note_head(self) -> None:
        """Never past a head that the log no longer has, which would hide the loss."""
        with suppress(OSError), self._database.reading() as connection:
            (number, link), (noted, noted_link) = _last(connection), self.head()
            stored = connection.scalar(select(audit.c.link).where(audit.c.number == noted))
            if noted < number and (stored or b"") == noted_link:
                self._keys.write_note(_HEAD, f"{number} {link.hex()}")


def _last(connection: Connection) -> tuple[int, bytes]:
    query = select(audit.c.number, audit.c.link).order_by(audit.c.number.desc()).limit(1)
    number, link = connection.execute(query).first() or (0, b"")
    return number, link


def _entry(row: Row[Any]) -> Entry:
    return Entry(row.actor, row.action, row.person_id, row.device_id, row.detail, row.at_ms)
