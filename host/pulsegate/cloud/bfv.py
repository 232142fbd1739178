"""BFV on polynomials, through SEAL. A vector lies in the coefficients, so nothing is rotated."""

import os
import struct
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from tenseal import sealapi as seal

from pulsegate_models.errors import BadInput

DEGREE = 8192
Ciphertext = Any

# The last is for keys only. 218 in all would still give 128-bit security.
_PRIME_BITS = [60, 60, 60]


class BadCiphertext(BadInput):
    def __init__(self) -> None:
        super().__init__("that is not a fresh ciphertext or key of this scheme")


@dataclass(frozen=True)
class PublicKeys:
    encrypting: bytes
    relinearising: bytes

    @property
    def id(self) -> str:
        return sha256(self.encrypting + self.relinearising).hexdigest()[:32]


class Scheme:
    """Coefficients are signed, modulo 2**`plain_bits`."""

    def __init__(self, plain_bits: int) -> None:
        self.modulus = 1 << plain_bits
        parameters = seal.EncryptionParameters(seal.SCHEME_TYPE.BFV)
        parameters.set_poly_modulus_degree(DEGREE)
        parameters.set_coeff_modulus(seal.CoeffModulus.Create(DEGREE, _PRIME_BITS))
        parameters.set_plain_modulus(self.modulus)
        self.context = seal.SEALContext(parameters, True, seal.SEC_LEVEL_TYPE.TC128)
        self.evaluator = seal.Evaluator(self.context)

    def new_keys(self) -> tuple[bytes, PublicKeys]:
        generator, public, relinearising = (
            seal.KeyGenerator(self.context),
            seal.PublicKey(),
            seal.RelinKeys(),
        )
        generator.create_public_key(public)
        generator.create_relin_keys(relinearising)
        return dump(generator.secret_key()), PublicKeys(dump(public), dump(relinearising))

    def load(self, content: bytes) -> Ciphertext:
        loaded = self.load_as(seal.Ciphertext(), content)
        is_top_level = loaded.parms_id() == self.context.first_parms_id()
        if (
            loaded.size() != 2
            or loaded.is_ntt_form()
            or loaded.is_transparent()
            or not is_top_level
        ):
            raise BadCiphertext
        return loaded

    def load_as(self, target: Any, content: bytes) -> Any:
        with _scratch_file() as path:
            with open(path, "wb") as file:
                file.write(content)
            try:
                target.load(self.context, path)
            except (RuntimeError, ValueError, MemoryError):
                raise BadCiphertext from None
        return target

    def bare_noise(self, bits: int) -> Ciphertext:
        """The pair (e, 0), with e uniform within 2**`bits`. SEAL makes no noise so wide."""
        size, randomness = (bits + 8) // 8, os.urandom(DEGREE * ((bits + 8) // 8))
        noise = [
            int.from_bytes(randomness[at : at + size]) % (2 << bits) - (1 << bits)
            for at in range(0, len(randomness), size)
        ]
        primes = [
            prime.value() for prime in self.context.first_context_data().parms().coeff_modulus()
        ]
        residues = [value % prime for prime in primes for value in noise]
        data = struct.pack(f"<{len(residues) + 1}Q", 2 * len(residues), *residues)
        shape = struct.pack(
            "<4Q?QQQdQ", *self.context.first_parms_id(), False, 2, DEGREE, len(primes), 1, 1
        )
        content = _framed(shape + _framed(data + bytes(8 * len(residues))))
        return self.load_as(seal.Ciphertext(), content)


class PublicSide:
    """What can be done without the secret key."""

    def __init__(self, scheme: Scheme, keys: PublicKeys) -> None:
        self.scheme, self.key_id = scheme, keys.id
        self._encryptor = seal.Encryptor(
            scheme.context, scheme.load_as(seal.PublicKey(), keys.encrypting)
        )
        self._relinearising = scheme.load_as(seal.RelinKeys(), keys.relinearising)

    def encrypt(self, coefficients: Mapping[int, int]) -> Ciphertext:
        """By power of x."""
        modulus, powers = self.scheme.modulus, sorted(coefficients, reverse=True)
        text = " + ".join(f"{coefficients[power] % modulus:X}x^{power}" for power in powers)
        self._encryptor.encrypt(seal.Plaintext(text), encrypted := seal.Ciphertext())
        return encrypted

    def multiply(self, first: Ciphertext, second: Ciphertext) -> Ciphertext:
        self.scheme.evaluator.multiply(first, second, product := seal.Ciphertext())
        self.scheme.evaluator.relinearize_inplace(product, self._relinearising)
        return product

    def add_to(self, total: Ciphertext, more: Ciphertext) -> Ciphertext:
        self.scheme.evaluator.add_inplace(total, more)
        return total


class SecretSide:
    def __init__(self, scheme: Scheme, secret_key: bytes) -> None:
        self.scheme = scheme
        self._decryptor = seal.Decryptor(
            scheme.context, scheme.load_as(seal.SecretKey(), secret_key)
        )

    def decrypt(self, encrypted: Ciphertext, powers: Iterable[int]) -> list[int]:
        self._decryptor.decrypt(encrypted, plain := seal.Plaintext())
        half, count = self.scheme.modulus // 2, plain.coeff_count()
        return [
            (plain[power] + half) % (2 * half) - half if power < count else 0 for power in powers
        ]

    def noise_room_bits(self, encrypted: Ciphertext) -> int:
        return int(self._decryptor.invariant_noise_budget(encrypted))


def dump(saved: Any) -> bytes:
    with _scratch_file() as path:
        saved.save(path)
        with open(path, "rb") as file:
            return file.read()


def _framed(body: bytes) -> bytes:
    """As this build of SEAL saves it: its mark and version, no compression, and the length."""
    return dump(seal.Plaintext())[:5] + struct.pack("<3xQ", 16 + len(body)) + body


@contextmanager
def _scratch_file() -> Iterator[str]:
    """The bindings take only paths, and a secret key must not touch the disk on its way."""
    if hasattr(os, "memfd_create"):
        with open(os.memfd_create("seal"), "rb") as file:
            yield f"/proc/self/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield os.path.join(folder, "seal")
