"""Heart rates on their way to the cloud: gathered in batches, and kept on disk until sent."""

import secrets
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from pulsegate.cloud.statistics import LONGEST_BATCH
from pulsegate.private_files import create_private
from pulsegate.store import Store
from pulsegate.store.people import key_name
from pulsegate.store.vault import Vault

MOST_WAITING = 20_000  # batches, of ten minutes each at most

_IDLE_S = 20  # without a reading, after which a batch is closed


class Batch(BaseModel):
    pseudonym: str
    test: bool
    verified: bool
    started_at: int
    rates: list[int] = []


class Outbox:
    """Each file is sealed under its person's key, and so dies with them."""

    def __init__(self, store: Store) -> None:
        self.refused = 0  # batches for which there was no room
        self._store = store
        self._folder = store.folder / "outbox"
        self._lock = threading.Lock()
        self._open: dict[tuple[str, str, bool, bool], tuple[Batch, float]] = {}
        self._closed: list[tuple[str, Batch]] = []

    def add(self, person_id: str, pseudonym: str, test: bool, rate: int, verified: bool) -> None:
        """Touches no disk."""
        with self._lock:
            which = (person_id, pseudonym, test, verified)
            fresh = Batch(
                pseudonym=pseudonym, test=test, verified=verified, started_at=int(time.time())
            )
            batch, _ = self._open.pop(which, (fresh, 0))
            batch.rates.append(rate)
            if len(batch.rates) == LONGEST_BATCH:
                self._closed.append((person_id, batch))
            else:
                self._open[which] = (batch, time.monotonic())

    def save(self, everything: bool = False) -> None:
        with self._lock:
            for which, (_, last_at) in list(self._open.items()):
                if everything or time.monotonic() > last_at + _IDLE_S:
                    self._closed.append((which[0], self._open.pop(which)[0]))
        room = MOST_WAITING - len(self._paths()) if self._closed else 0
        while self._closed:
            person_id, batch = self._closed[0]
            if room <= 0:
                self.refused += 1
            elif key := self._store.keys.get(key_name(person_id)):
                name, room = f"{batch.started_at:010x}{secrets.token_hex(8)}", room - 1
                sealed = Vault(key).seal(batch.model_dump_json().encode(), name)
                create_private(self._folder / person_id / name, sealed)
            self._closed.pop(0)

    def waiting(self) -> Iterator[tuple[Path, str, Batch]]:
        """Each with its file, to be deleted once it is sent, and its person's id."""
        for path in self._paths():
            if key := self._store.keys.get(key_name(path.parent.name)):
                yield (
                    path,
                    path.parent.name,
                    Batch.model_validate_json(Vault(key).open(path.read_bytes(), path.name)),
                )
            else:
                path.unlink()

    def cancel(self, person_id: str, pseudonym: str) -> None:
        for path, owner, batch in self.waiting():
            if (owner, batch.pseudonym) == (person_id, pseudonym):
                path.unlink()

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("*/[!.]*"))
