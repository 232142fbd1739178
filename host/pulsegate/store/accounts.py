"""Who may use the web page."""

import hmac
import os
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import select

from pulsegate.store.audit import Audit
from pulsegate.store.database import Database
from pulsegate.store.keystore import Keystore
from pulsegate.store.master_key import stretch
from pulsegate.store.names import checked_name
from pulsegate.store.schema import accounts
from pulsegate.store.vault import Vault
from pulsegate_models.errors import BadInput

ADMIN = "admin"  # any other role may only look

_SHORTEST_PASSWORD = 10
_SALT_BYTES = 16


@dataclass(frozen=True)
class Account:
    name: str
    role: str
    password: bytes = field(repr=False)  # sealed, and different each time that it is set


class Accounts:
    """A hash is sealed to its name and role, so that writing to the database makes no admin."""

    def __init__(self, database: Database, keys: Keystore, audit: Audit) -> None:
        self._database = database
        self._keys = keys
        self._audit = audit

    def all(self) -> dict[str, Account]:
        with self._database.reading() as connection:
            rows = connection.execute(select(accounts).order_by(accounts.c.name))
            return {row.name: Account(*row) for row in rows}

    def set(self, name: str, role: str, password: str) -> None:
        if len(password) < _SHORTEST_PASSWORD:
            raise BadInput(f"a password needs at least {_SHORTEST_PASSWORD} characters")
        name, salt = checked_name(name), os.urandom(_SALT_BYTES)
        sealed = self._vault().seal(salt + _hash(password, salt), _context(name, role))
        with self._database.writing() as connection:
            connection.execute(accounts.delete().filter_by(name=name))
            connection.execute(accounts.insert().values((name, role, sealed)))
            self._audit.record("set_account", detail=f"{role} {name}")

    def remove(self, name: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(
                accounts.delete().filter_by(name=checked_name(name))
            ).rowcount:
                raise BadInput(f"there is no account {name}")
            self._audit.record("remove_account", detail=name)

    def check(self, name: str, password: str) -> Account | None:
        """It takes as long for a name that has no account."""
        account, stored = None, bytes(_SALT_BYTES)
        with suppress(BadInput, KeyError):
            account = self.all()[checked_name(name)]
            stored = self._vault().open(account.password, _context(account.name, account.role))
        salt, expected = stored[:_SALT_BYTES], stored[_SALT_BYTES:]
        return account if hmac.compare_digest(_hash(password, salt), expected) else None

    def _vault(self) -> Vault:
        return Vault(self._keys.own_key("accounts"))


def _hash(password: str, salt: bytes) -> bytes:
    return stretch(unicodedata.normalize("NFC", password).encode(errors="replace"), salt)


def _context(name: str, role: str) -> str:
    return f"the password of {role} {name}"
