"""Keys, in private files outside the database."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pulsegate.home import create_private
from pulsegate_models.errors import BadInput

_FORMAT = b"\x01"
_NONCE_BYTES = 12


class Vault:
    """AES-256-GCM under one key. What is sealed for one context opens for no other."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def seal(self, plain: bytes, context: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return _FORMAT + nonce + self._cipher.encrypt(nonce, plain, _FORMAT + context.encode())

    def open(self, sealed: bytes, context: str) -> bytes:
        version, nonce, body = sealed[:1], sealed[1 : 1 + _NONCE_BYTES], sealed[1 + _NONCE_BYTES :]
        try:
            return self._cipher.decrypt(nonce, body, version + context.encode())
        except (InvalidTag, ValueError):
            raise BadInput(f"{context} does not decrypt: it was altered, or its key was") from None


class Keystore:
    def __init__(self, folder: Path, may_create: bool) -> None:
        self._folder = folder
        if not may_create and not (folder / "master.key").exists():
            raise BadInput(
                f"{folder / 'master.key'} is missing, and the store cannot open without it"
            )
        self.master = Vault(self._read_or_make("master.key", lambda: os.urandom(32)))

    def create_person(self, person_id: str) -> Vault:
        key = os.urandom(32)
        create_private(self._person_path(person_id), self.master.seal(key, f"key of {person_id}"))
        return Vault(key)

    def person(self, person_id: str) -> Vault:
        try:
            sealed = self._person_path(person_id).read_bytes()
        except FileNotFoundError:
            raise BadInput(f"{self._person_path(person_id)} is missing") from None
        return Vault(self.master.open(sealed, f"key of {person_id}"))

    def destroy_person(self, person_id: str) -> None:
        """Without its key, no copy of a person's row can be read."""
        self._person_path(person_id).unlink(missing_ok=True)

    def signing_key(self, purpose: str) -> ec.EllipticCurvePrivateKey:
        """A P-256 key, made on first use. Its public half is left beside it, as PURPOSE.pub."""
        pem = self._read_or_make(f"{purpose}.key", _new_signing_key)
        key = serialization.load_pem_private_key(pem, None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise BadInput(f"{self._folder / purpose}.key is not an elliptic-curve key")
        self._read_or_make(f"{purpose}.pub", lambda: _public_pem(key))
        return key

    def public_key(self, purpose: str) -> str:
        return _public_pem(self.signing_key(purpose)).decode()

    def _person_path(self, person_id: str) -> Path:
        return self._folder / "people" / person_id

    def _read_or_make(self, name: str, make: Callable[[], bytes]) -> bytes:
        path = self._folder / name
        if not path.exists():
            with suppress(FileExistsError):  # another process was first
                create_private(path, make())
        return path.read_bytes()


def _new_signing_key() -> bytes:
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _public_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
