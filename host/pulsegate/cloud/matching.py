"""A probe's dot product with each day of a template, in one multiplication.

With a day in a polynomial's coefficients and the probe reversed, one coefficient of their product
is the score. Each day has a slot of coefficients, whose last holds its tolerance, and one more term
of the probe moves those to where they can be read. All else would give the template away, and so
would the noise. A blind hides both.
"""

import os
from collections.abc import Sequence
from functools import cache

import numpy as np

from pulsegate.cloud.bfv import DEGREE, Ciphertext, PublicSide, Scheme, SecretSide
from pulsegate_fw.auth.roster import MOST_SITTINGS

SLOT = 128
SCORE_POWER = SLOT - 1  # within a slot

_TOLERANCES_FROM = DEGREE // 2
_SCORE_POWERS = [SLOT * slot + SCORE_POWER for slot in range(MOST_SITTINGS + 1)]
_READABLE = _SCORE_POWERS + [_TOLERANCES_FROM + power for power in _SCORE_POWERS]
_PLAIN_BITS = 23  # holds any two int8 vectors' score, and unit vectors' four times over
_FLOOD_BITS = 93  # decryption fails at 96, and a product's own noise is about 42


@cache
def scheme() -> Scheme:
    return Scheme(_PLAIN_BITS)


def encrypt_template(
    keys: PublicSide, references: Sequence[tuple[Sequence[int], int]]
) -> Ciphertext:
    """Each reference is a vector and its tolerance."""
    coefficients: dict[int, int] = {}
    for slot, (values, tolerance) in enumerate(references):
        coefficients |= dict(enumerate(values, SLOT * slot)) | {_SCORE_POWERS[slot]: tolerance}
    return keys.encrypt(coefficients)


def encrypt_probe(keys: PublicSide, values: Sequence[int]) -> Ciphertext:
    reversed_values = {SCORE_POWER - i: value for i, value in enumerate(values)}
    return keys.encrypt(reversed_values | {_TOLERANCES_FROM: 1})


def new_blind(keys: PublicSide) -> Ciphertext:
    """For one match: a uniform mask on all but the results, and noise that floods the product's."""
    mask = dict(enumerate(np.frombuffer(os.urandom(4 * DEGREE), np.uint32).tolist()))
    return keys.add_to(
        keys.encrypt(mask | dict.fromkeys(_READABLE, 0)), keys.scheme.bare_noise(_FLOOD_BITS)
    )


def match(
    keys: PublicSide, template: Ciphertext, probe: Ciphertext, blind: Ciphertext
) -> Ciphertext:
    return keys.add_to(keys.multiply(template, probe), blind)


def scores_of(secret: SecretSide, result: Ciphertext) -> list[tuple[int, int]]:
    """The score and the tolerance of each reference. An empty slot has no tolerance."""
    values, slots = secret.decrypt(result, _READABLE), len(_SCORE_POWERS)
    return [pair for pair in zip(values[:slots], values[slots:], strict=True) if pair[1]]
