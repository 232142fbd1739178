"""The sums behind a mean and a variance, computed on encrypted heart rates.

A batch holds its readings twice, the second time reversed. One coefficient of its square is then
twice the sum of their squares.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from pulsegate.cloud.bfv import Ciphertext, PublicSide, Scheme, SecretSide

LONGEST_BATCH = 128
MOST_BATCHES = 5000  # in one period; with rates under 512, the sums then fit the plain modulus

_PLAIN_BITS = 40
_MIRROR = 1023


@dataclass(frozen=True)
class Summary:
    count: int
    mean: float | None
    variance: float | None


@cache
def scheme() -> Scheme:
    return Scheme(_PLAIN_BITS)


def encrypt_batch(keys: PublicSide, rates: Sequence[int]) -> Ciphertext:
    return keys.encrypt(
        dict(enumerate(rates)) | {_MIRROR - i: rate for i, rate in enumerate(rates)}
    )


def add_up(keys: PublicSide, batches: Iterable[Ciphertext]) -> tuple[Ciphertext, Ciphertext]:
    """Of the batches, and of their squares."""
    total, squares = keys.encrypt({0: 0}), keys.encrypt({0: 0})
    for batch in batches:
        keys.add_to(total, batch)
        keys.add_to(squares, keys.multiply(batch, batch))
    return total, squares


def summarise(secret: SecretSide, count: int, total: Ciphertext, squares: Ciphertext) -> Summary:
    if count == 0:
        return Summary(0, None, None)
    rates = sum(secret.decrypt(total, range(LONGEST_BATCH)))
    squared = secret.decrypt(squares, range(_MIRROR, _MIRROR + 1))[0] // 2
    return Summary(count, rates / count, (count * squared - rates**2) / count**2)
