"""Authenticated encryption of stored values."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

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
