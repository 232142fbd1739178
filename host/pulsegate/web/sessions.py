"""Who is signed in to the page. Sessions live in memory, so a restart signs everyone out."""

import secrets
import threading
import time
from dataclasses import dataclass, field

from pulsegate.gateway.limits import Bucket
from pulsegate.store.accounts import ADMIN, Account, Accounts

LIFETIME_S = 12 * 3600

_MOST_SESSIONS = 1000


class TooManyAttempts(Exception):
    pass


@dataclass
class Session:
    account: Account
    form_token: str = field(default_factory=secrets.token_urlsafe)
    ends_at: float = field(default_factory=lambda: time.monotonic() + LIFETIME_S)
    notice: str = ""  # shown once

    @property
    def is_admin(self) -> bool:
        return self.account.role == ADMIN


class Sessions:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self._sessions: dict[str, Session] = {}
        self._attempts: dict[str, Bucket] = {}  # by address
        self._hashing = threading.Lock()  # each takes 32 MB

    def check(self, name: str, password: str, address: str) -> Account | None:
        if len(self._attempts) > _MOST_SESSIONS:
            del self._attempts[next(iter(self._attempts))]
        if not self._attempts.setdefault(address, Bucket(per_s=0.2, burst=10)).allows():
            raise TooManyAttempts
        with self._hashing:
            return self._accounts.check(name, password)

    def begin(self, account: Account) -> str:
        if len(self._sessions) > _MOST_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[token := secrets.token_urlsafe()] = Session(account)
        return token

    def find(self, token: str) -> Session | None:
        """A session ends as soon as its account is removed or changed."""
        session = self._sessions.get(token)
        if session is None or time.monotonic() > session.ends_at:
            return None
        return (
            session if self._accounts.all().get(session.account.name) == session.account else None
        )

    def end(self, token: str) -> None:
        self._sessions.pop(token, None)
