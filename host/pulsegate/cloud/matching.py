"""A dot product in one multiplication.

With the template in a polynomial's coefficients and the probe reversed, one coefficient of their
product is the score. The others would give the template away, and so would the noise. A blind hides
both.
"""

import os
from collections.abc import Sequence
from functools import cache

import numpy as np

from pulsegate.cloud.bfv import DEGREE, Ciphertext, PublicSide, Scheme, SecretSide

LONGEST_VECTOR = 128
SCORE_POWER = LONGEST_VECTOR - 1

_PLAIN_BITS = 23  # holds any two int8 vectors' score, and unit vectors' four times over
_FLOOD_BITS = 93  # decryption fails at 96, and a product's own noise is about 42


@cache
def scheme() -> Scheme:
    return Scheme(_PLAIN_BITS)


def encrypt_template(keys: PublicSide, values: Sequence[int]) -> Ciphertext:
    return keys.encrypt(dict(enumerate(values)))


def encrypt_probe(keys: PublicSide, values: Sequence[int]) -> Ciphertext:
    return keys.encrypt({SCORE_POWER - i: value for i, value in enumerate(values)})


def new_blind(keys: PublicSide) -> Ciphertext:
    """For one match: a uniform mask on all but the score, and noise that floods the product's."""
    mask = dict(enumerate(np.frombuffer(os.urandom(4 * DEGREE), np.uint32).tolist()))
    return keys.add_to(keys.encrypt(mask | {SCORE_POWER: 0}), keys.scheme.bare_noise(_FLOOD_BITS))


def match(
    keys: PublicSide, template: Ciphertext, probe: Ciphertext, blind: Ciphertext
) -> Ciphertext:
    return keys.add_to(keys.multiply(template, probe), blind)


def score_of(secret: SecretSide, result: Ciphertext) -> int:
    return secret.decrypt(result, range(SCORE_POWER, SCORE_POWER + 1))[0]
