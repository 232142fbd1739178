"""HMAC, HKDF and AES-CCM, from the SHA-256 and AES block modes that stock boards have."""

from hashlib import sha256
from struct import pack

import micropython
from cryptolib import aes

TAG_BYTES = 16
_ECB = 1
_CBC = 2


class BadFrame(Exception):
    """A frame is malformed, altered, replayed, or meant for someone else."""


def hmac(key: bytes, message: bytes) -> bytes:
    """HMAC-SHA-256 (RFC 2104), for keys of up to 64 bytes."""
    key += bytes(64 - len(key))
    inner = sha256(_xor(key, b"\x36" * 64) + message).digest()
    return sha256(_xor(key, b"\x5c" * 64) + inner).digest()


def derive(secret: bytes, salt: bytes, purpose: bytes) -> bytes:
    """32 bytes of HKDF-SHA-256 (RFC 5869)."""
    return hmac(hmac(salt, secret), purpose + b"\x01")


class Ccm:
    """AES-CCM (RFC 3610) with a 13-byte nonce and a header of 1 to 14 bytes. The tag comes last."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def encrypt(self, nonce: bytes, message: bytes, header: bytes) -> bytes:
        stream = _key_stream(self._key, nonce, len(message))
        return _xor(message + _mac(self._key, nonce, header, message), stream)

    def decrypt(self, nonce: bytes, sealed: bytes, header: bytes) -> bytes:
        if len(sealed) < TAG_BYTES:
            raise BadFrame("too short")
        opened = _xor(sealed, _key_stream(self._key, nonce, len(sealed) - TAG_BYTES))
        message = opened[:-TAG_BYTES]
        require_equal(opened[-TAG_BYTES:], _mac(self._key, nonce, header, message))
        return message


def require_equal(tag: bytes, expected: bytes) -> None:
    # Comparing digests keeps the time taken from telling how much of a tag was right.
    if sha256(tag).digest() != sha256(expected).digest():
        raise BadFrame("wrong tag")


def _mac(key: bytes, nonce: bytes, header: bytes, message: bytes) -> bytes:
    first = b"\x79" + nonce + pack(">H", len(message))  # flags: a header, this tag, a 2-byte length
    blocks = first + _padded(pack(">H", len(header)) + header) + _padded(message)
    return bytes(aes(key, _CBC, bytes(16)).encrypt(blocks)[-TAG_BYTES:])


def _key_stream(key: bytes, nonce: bytes, length: int) -> bytes:
    """The stream for a message of `length`, followed by the stream for its tag."""
    counters = bytearray((b"\x01" + nonce + bytes(2)) * ((length + 31) // 16))
    _count(counters, len(counters) // 16)
    stream = bytes(aes(key, _ECB).encrypt(counters))
    return stream[16 : 16 + length] + stream[:16]


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 16)


def _xor(first: bytes, second: bytes) -> bytes:
    result = bytearray(first)
    _xor_into(result, second, len(result))
    return bytes(result)


@micropython.viper
def _xor_into(target: ptr8, other: ptr8, count: int) -> int:
    for i in range(count):
        target[i] ^= other[i]
    return 0


@micropython.viper
def _count(blocks: ptr8, count: int) -> int:
    """Number 16-byte blocks from 0, in their last two bytes."""
    for i in range(count):
        blocks[16 * i + 14] = i >> 8
        blocks[16 * i + 15] = i & 0xFF
    return 0
