"""Keys, and what no restore may take back, in private files outside the database.

Whatever changes a sealed file does so inside a database transaction, which keeps a rotation from
missing it.
"""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import select

from pulsegate.config import StoreSettings
from pulsegate.private_files import DRAFT_PREFIX, create_private, replace_private, sync_folder
from pulsegate.signing import new_signing_key, public_pem, read_signing_key
from pulsegate.store.database import Database
from pulsegate.store.master_key import MasterKey, generation_of
from pulsegate.store.schema import settings as settings_table
from pulsegate_models.errors import BadInput

GATEWAY_ID = "gateway.id"
SEALED_FOLDERS = PEOPLE, DEVICES, SUBJECTS, _OWN = ("people", "devices", "subjects", "own")

_ROTATED_AT_ONCE = 50  # while other writers wait


def keys_folder(home: Path, settings: StoreSettings) -> Path:
    return settings.keys or home / "keys"


def master_secret(settings: StoreSettings) -> bytes | None:
    if settings.secret_file:
        return read_secret(settings.secret_file)
    return os.environ.get("PULSEGATE_MASTER_SECRET", "").strip().encode() or None


def read_secret(path: Path) -> bytes:
    if not (secret := path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()):
        raise BadInput(f"{path} is empty, and should hold a secret")
    return secret


class Keystore:
    def __init__(self, folder: Path, secret: bytes | None, database: Database) -> None:
        self.folder = folder
        self._database = database
        self._master = MasterKey(folder / "master.key", secret)
        self.gateway_id = self._pair_with_database()
        if not self._master.is_sealed and secret:
            with database.writing():
                self._master.drop_older_than(0, secret)

    def put(self, name: str, key: bytes) -> None:
        create_private(self.folder / name, self.sealed(name, key))

    def sealed(self, name: str, key: bytes) -> bytes:
        """What the file of that name would hold."""
        return self._master.seal(key, f"the key {name}")

    def get(self, name: str) -> bytes | None:
        try:
            sealed = (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None
        return self._master.open(sealed, f"the key {name}")

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def destroy(self, name: str) -> None:
        """Also any draft that a crash has left beside it, since that may be a copy."""
        path = self.folder / name
        path.unlink(missing_ok=True)
        self._sweep(path.parent)

    def remove_note(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def note(self, name: str) -> str | None:
        """A note is no secret, but must outlast the database."""
        try:
            return (self.folder / name).read_text(encoding="ascii")
        except FileNotFoundError:
            return None

    def write_note(self, name: str, text: str) -> None:
        replace_private(self.folder / name, text.encode("ascii"))

    def own_key(self, purpose: str) -> bytes:
        """A key of the gateway's own, made on first use."""
        name = f"{_OWN}/{purpose}"
        if not self.has(name):
            with self._database.writing(), suppress(FileExistsError):
                self.put(name, os.urandom(32))
        return self._master.open((self.folder / name).read_bytes(), f"the key {name}")

    def signing_key(self, purpose: str) -> ec.EllipticCurvePrivateKey:
        """A P-256 key, made on first use. Its public half is left beside it, as PURPOSE.pub."""
        key = read_signing_key(self._made(f"{purpose}.key", new_signing_key))
        self._made(f"{purpose}.pub", lambda: public_pem(key))
        return key

    def public_key(self, purpose: str) -> str:
        return public_pem(self.signing_key(purpose)).decode()

    def rotate(self, new_secret: bytes | None = None) -> int:
        """Seal every key under a new master key, and return how many.

        Until the last step the master key's file holds the old one too, so a crash loses nothing.
        """
        with self._database.writing():
            self._master.add_generation()
            generation = self._master.generation
            names = [f"{kind}/{name}" for kind in SEALED_FOLDERS for name in self._names(kind)]
        remaining = iter(names)
        while batch := list(islice(remaining, _ROTATED_AT_ONCE)):
            with self._database.writing():
                for name in batch:
                    self._reseal(name, generation)
        with self._database.writing():
            self._master.drop_older_than(generation, new_secret or self._master.secret)
            self._sweep(self.folder)
        return len(names)

    def _sweep(self, folder: Path) -> None:
        if folder.exists():
            for draft in folder.glob(f"{DRAFT_PREFIX}*"):
                draft.unlink(missing_ok=True)
            sync_folder(folder)

    def _reseal(self, name: str, generation: int) -> None:
        path = self.folder / name
        if path.exists() and generation_of(path.read_bytes()) < generation:
            replace_private(path, self.sealed(name, self.get(name) or b""))

    def _names(self, kind: str) -> Iterator[str]:
        return (path.name for path in self.folder.glob(f"{kind}/[!.]*"))

    def _pair_with_database(self) -> str:
        """The gateway's id, which both must agree on."""
        query = select(settings_table.c.value).where(settings_table.c.name == "gateway_id")
        with self._database.reading() as connection:
            expected = connection.scalar(query)
        if expected is None:
            with self._database.writing() as connection:
                if not self.has("master.key"):
                    self._master.create()
                path = self._made(GATEWAY_ID, lambda: secrets.token_hex(4).encode())
                if (expected := connection.scalar(query)) is None:
                    expected = path.read_text().strip()
                    connection.execute(settings_table.insert().values(("gateway_id", expected)))
        if not self.has("master.key"):
            raise BadInput(f"{self.folder / 'master.key'} is missing, and the store needs it")
        if (self.note(GATEWAY_ID) or "").strip() != expected:
            raise BadInput(f"the keys in {self.folder} are not those of gateway {expected}")
        return str(expected)

    def _made(self, name: str, make: Callable[[], bytes]) -> Path:
        path = self.folder / name
        if not path.exists():
            with suppress(FileExistsError):  # another process was first
                create_private(path, make())
        return path
