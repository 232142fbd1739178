"""Encrypted backups of the database, for either kind of database. They hold no key."""

import base64
import json
import os
import secrets
import struct
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import Connection, LargeBinary, Table, func, select

from pulsegate.store import Store, schema
from pulsegate.store.keystore import DEVICES
from pulsegate.store.people import key_name
from pulsegate.store.vault import Vault
from pulsegate_fw.auth.recognizer import MOST_PEOPLE
from pulsegate_models.errors import BadInput

Rows = list[dict[str, Any]]

# The file is this, a random id, and sealed chunks, each after its length. The last is empty.
_MAGIC = b"Pulsegate backup 1\n"
_ID_BYTES = 16
_CHUNK_ROWS = 500
_LARGEST_CHUNK = 1 << 28
_TABLES = (
    schema.settings, schema.devices, schema.people, schema.assignments, schema.accounts,
    schema.fitted_models, schema.audit,
)  # fmt: skip


def back_up(store: Store, path: Path) -> Counter[str]:
    """Returns how many rows of each table it holds."""
    if path.exists():
        raise BadInput(f"{path} exists; choose another name")
    vault, backup_id = Vault(store.keys.own_key("backup")), secrets.token_bytes(_ID_BYTES)
    draft, numbers, counts = path.with_name(f"{path.name}.part"), count(), Counter[str]()

    def write(plain: bytes) -> None:
        sealed = vault.seal(plain, _context(backup_id, next(numbers)))
        file.write(struct.pack(">I", len(sealed)) + sealed)

    draft.touch(mode=0o600)
    try:
        with draft.open("wb") as file, store.database.snapshot() as connection:
            file.write(_MAGIC + backup_id)
            for table in _TABLES:
                at_once = 1 if table is schema.fitted_models else _CHUNK_ROWS
                query = select(table).execution_options(yield_per=at_once)
                for rows in connection.execute(query).mappings().partitions():
                    write(json.dumps([table.name, list(map(dict, rows))], default=_text).encode())
                    counts[table.name] += len(rows)
            write(b"")
            file.flush()
            os.fsync(file.fileno())
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    return counts


def restore(store: Store, path: Path) -> Counter[str]:
    """Puts back what the database lacks, and returns how many rows. It overwrites nothing.

    Whoever has no key any more was erased, and stays so.
    """
    with store.database.writing() as connection, path.open("rb") as file:
        restorer = _Restorer(store, connection)
        for table, rows in _chunks(file, Vault(store.keys.own_key("backup")), path):
            restorer.take(table, rows)
        length, known = store.audit.length(), store.audit.head()[0]
        lost = f"entries {length + 1} to {known} were lost" if known > length else ""
        if lost:
            store.database.after_commit(store.audit.accept_loss)
        store.audit.record("restore", detail=lost)
    return restorer.counts


class _Restorer:
    def __init__(self, store: Store, connection: Connection) -> None:
        self.counts = Counter[str]()
        self._store = store
        self._connection = connection
        self._was_empty = {table for table in _TABLES if not self._count(table)}
        self._restored: set[str] = set()  # the ids of people and devices

    def take(self, table: Table, rows: Rows) -> None:
        if table is schema.settings:
            if schema.audit in self._was_empty:
                for row in rows:
                    update = table.update().filter_by(name=row["name"]).values(value=row["value"])
                    self._connection.execute(update)
            return
        if table in (schema.accounts, schema.audit):
            wanted = rows if table in self._was_empty else []
        elif table is schema.fitted_models:
            missing = [row for row in rows if not self._count(table, name=row["name"])]
            opened = self._store.fitted.opened
            wanted = [
                row for row in missing if opened(row["name"], row["subjects"], row["content"])
            ]
        elif table is schema.assignments:
            wanted = []
            for row in filter(self._may_assign, rows):
                self._insert(table, [row])
        else:
            wanted = [row for row in rows if self._is_missing(table, row)]
            self._restored.update(row["id"] for row in wanted)
        self._insert(table, wanted)

    def _is_missing(self, table: Table, row: dict[str, Any]) -> bool:
        is_person = table is schema.people
        if not self._store.keys.has(key_name(row["id"]) if is_person else f"{DEVICES}/{row['id']}"):
            return False
        if self._count(table, id=row["id"]):
            return False
        if is_person and self._count(table, name=row["name"]):
            raise BadInput(f"someone else is now enrolled as {row['name']}; erase them first")
        return True

    def _may_assign(self, row: dict[str, Any]) -> bool:
        """Between two that were both here all along, an assignment was removed on purpose."""
        device_id, person_id = row["device_id"], row["person_id"]
        return bool(
            {device_id, person_id} & self._restored
            and self._count(schema.people, id=person_id)
            and self._count(schema.devices, id=device_id)
            and not self._store.devices.standing(device_id).revoked
            and self._count(schema.assignments, device_id=device_id) < MOST_PEOPLE
        )

    def _count(self, table: Table, **where: str) -> int:
        query = select(func.count()).select_from(table).filter_by(**where)
        return self._connection.scalar(query) or 0

    def _insert(self, table: Table, rows: Rows) -> None:
        if rows:
            self._connection.execute(table.insert(), rows)
            self.counts[table.name] += len(rows)


def _chunks(file: BinaryIO, vault: Vault, path: Path) -> Iterator[tuple[Table, Rows]]:
    if file.read(len(_MAGIC)) != _MAGIC:
        raise BadInput(f"{path} is no backup, or is from a newer Pulsegate")
    backup_id = file.read(_ID_BYTES)
    for number in count():
        sealed = file.read(min(int.from_bytes(file.read(4)), _LARGEST_CHUNK))
        try:
            plain = vault.open(sealed, _context(backup_id, number))
        except BadInput:
            raise BadInput(f"{path} is damaged or cut short, or belongs with other keys") from None
        if not plain:
            return
        name, rows = json.loads(plain)
        table = schema.metadata.tables[name]
        for column in table.columns:
            if isinstance(column.type, LargeBinary):
                for row in rows:
                    row[column.name] = base64.b64decode(row[column.name] or "")
        yield table, rows


def _text(blob: bytes) -> str:
    return base64.b64encode(blob).decode()


def _context(backup_id: bytes, number: int) -> str:
    return f"chunk {number} of backup {backup_id.hex()}"
