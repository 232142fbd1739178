"""The master key: one file, with the newest generation and, during a rotation, older ones."""

import hashlib
import json
import os
from pathlib import Path

from pulsegate.private_files import create_private, replace_private
from pulsegate.store.vault import Vault
from pulsegate_models.errors import BadInput

_FORMAT = 1
_CONTEXT = "the master key"


class MasterKey:
    """With a `secret`, the file is sealed under it. Another process may replace the file."""

    def __init__(self, path: Path, secret: bytes | None) -> None:
        self._path = path
        self.secret = secret
        self._content = b""
        self._keys: dict[int, bytes] = {}

    def create(self) -> None:
        create_private(self._path, self._encode({1: os.urandom(32)}))

    @property
    def generation(self) -> int:
        return max(self._current())

    def seal(self, plain: bytes, context: str) -> bytes:
        generation = self.generation
        return generation.to_bytes(4) + Vault(self._keys[generation]).seal(plain, context)

    def open(self, sealed: bytes, context: str) -> bytes:
        generation = generation_of(sealed)
        key = self._keys.get(generation) or self._current().get(generation)
        if key is None:
            raise BadInput(f"{context} is sealed under another master key than {self._path}")
        return Vault(key).open(sealed[4:], context)

    def add_generation(self) -> None:
        keys = self._current()
        replace_private(self._path, self._encode(keys | {max(keys) + 1: os.urandom(32)}))

    def drop_older_than(self, generation: int, secret: bytes | None) -> None:
        """From here on, the file is sealed under `secret`."""
        kept = {number: key for number, key in self._current().items() if number >= generation}
        self.secret = secret
        replace_private(self._path, self._encode(kept))

    def _current(self) -> dict[int, bytes]:
        content = self._path.read_bytes()
        if content != self._content:
            self._keys, self._content = self._decode(content), content
        return self._keys

    def _encode(self, keys: dict[int, bytes]) -> bytes:
        plain = {number: key.hex() for number, key in keys.items()}
        if self.secret is None:
            return json.dumps({"format": _FORMAT, "keys": plain}).encode()
        salt = os.urandom(16)
        sealed = Vault(stretch(self.secret, salt)).seal(json.dumps(plain).encode(), _CONTEXT)
        return json.dumps({"format": _FORMAT, "salt": salt.hex(), "sealed": sealed.hex()}).encode()

    def _decode(self, content: bytes) -> dict[int, bytes]:
        try:
            stored = json.loads(content)
            if stored["format"] != _FORMAT:
                raise BadInput(f"{self._path} was written by a newer Pulsegate")
            plain = stored["keys"] if "keys" in stored else self._unseal(stored)
            return {int(number): bytes.fromhex(key) for number, key in plain.items()}
        except BadInput:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise BadInput(f"{self._path} is damaged") from None

    def _unseal(self, stored: dict[str, str]) -> dict[str, str]:
        if self.secret is None:
            raise BadInput(
                f"{self._path} needs its secret: set store.secret_file or PULSEGATE_MASTER_SECRET"
            )
        vault = Vault(stretch(self.secret, bytes.fromhex(stored["salt"])))
        try:
            return json.loads(vault.open(bytes.fromhex(stored["sealed"]), _CONTEXT))
        except BadInput:
            raise BadInput(f"the secret does not open {self._path}") from None

    @property
    def is_sealed(self) -> bool:
        self._current()
        return "sealed" in json.loads(self._content)


def generation_of(sealed: bytes) -> int:
    return int.from_bytes(sealed[:4])


def stretch(secret: bytes, salt: bytes) -> bytes:
    """A key from what may be only a password. It takes 32 MB, and about 0.1 s."""
    return hashlib.scrypt(secret, salt=salt, n=2**15, r=8, p=1, maxmem=2**26, dklen=32)
