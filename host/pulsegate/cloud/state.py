"""A service's own folder: its settings, keys, admitted callers and database."""

import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jwt
from pydantic import BaseModel

from pulsegate.cloud.calls import CALL_S, CloudRefused
from pulsegate.cloud.messages import ID
from pulsegate.private_files import create_private
from pulsegate.signing import ALGORITHM
from pulsegate_models.errors import BadInput

ADDRESSES, AUTHORITY, TLS = "cloud.json", "ca.pem", "tls.pem"

_FORMAT = 1


class Addresses(BaseModel):
    matcher: str
    verifier: str
    health_key_id: str


def read_addresses(folder: Path) -> Addresses:
    try:
        return Addresses.model_validate_json((folder / ADDRESSES).read_bytes())
    except (FileNotFoundError, ValueError):
        raise BadInput(f"{folder} is not a folder from `pulsegate cloud setup`") from None


def admit(folder: Path, gateway_id: str, public_key: str) -> None:
    read_addresses(folder)
    try:
        jwt.Key.load(public_key, ALGORITHM)
    except (jwt.PyJWTError, ValueError):
        raise BadInput("that is not a gateway's cloud.pub") from None
    path = folder / "callers" / f"{gateway_id}.pub"
    if not re.fullmatch(ID, gateway_id):
        raise BadInput(f"{gateway_id} is not a gateway's id")
    if path.exists() and path.read_text() != public_key:
        raise BadInput(f"{path} holds another key; remove it first")
    if not path.exists():
        create_private(path, public_key.encode())


class State:
    def __init__(self, folder: Path, tables: str) -> None:
        self.folder = folder
        self.addresses = read_addresses(folder)
        (path := folder / "state.db").touch(mode=0o600)
        self._lock = threading.RLock()
        self._database = sqlite3.connect(path, check_same_thread=False)
        if self._database.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
            raise BadInput(f"{path} was written by a newer Pulsegate")
        self._database.executescript(f"""
            PRAGMA secure_delete = ON;
            PRAGMA user_version = {_FORMAT};
            CREATE TABLE IF NOT EXISTS spent (nonce TEXT PRIMARY KEY, until INTEGER);
            {tables}
        """)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database

    def spend(self, nonce: str) -> None:
        """It is remembered for longer than any signature on it can last."""
        with self.transaction() as database:
            database.execute("DELETE FROM spent WHERE until < ?", (time.time(),))
            insert = "INSERT OR IGNORE INTO spent VALUES (?, ?)"
            if not database.execute(insert, (nonce, time.time() + 10 * CALL_S)).rowcount:
                raise CloudRefused("replayed", "that nonce has been used", 409)

    def key_of(self, caller: str) -> str:
        path = self.folder / "callers" / f"{caller}.pub"
        if not (re.fullmatch(r"[0-9a-z]{1,64}", caller) and path.exists()):
            raise CloudRefused("unauthorized", "the caller has not been admitted", 401)
        return path.read_text()

    def close(self) -> None:
        self._database.close()
