"""Unit vectors in integers. Beats, embeddings and templates are all of this kind.

Viper's pointers load unsigned, so a buffer holds each value plus a bias: `WORD_BIAS` in 32 bits,
`HALF_BIAS` in 16.
"""

from array import array
from binascii import a2b_base64, b2a_base64
from struct import pack

import micropython
from micropython import const

from pulsegate_fw import ON_ARM

UNIT = const(1024)  # the length of every unit vector
PERFECT_MATCH = const(UNIT * UNIT)
WORD_BIAS = const(1 << 29)
HALF_BIAS = const(1 << 15)


def words(count: int) -> "array[int]":
    """32-bit values, all zero."""
    return array("i", pack("i", WORD_BIAS) * count)


def blank(count: int) -> "array[int]":
    """Room for a unit vector."""
    return array("H", bytes(2 * count))


def similarity(first: "array[int]", second: "array[int]") -> int:
    """The cosine between two unit vectors, times PERFECT_MATCH."""
    if len(first) != len(second):
        raise ValueError("the vectors differ in length")
    return dot(first, second, len(first))


def write_mean_direction(
    vectors: "list[array[int]]", total: "array[int]", mean: "array[int]"
) -> None:
    """The unit vector along their sum. On a board, finding room takes longer than filling it."""
    count = len(total)
    _fill(total, WORD_BIAS - HALF_BIAS * len(vectors), count)
    for vector in vectors:
        add(total, vector, count)
    normalize(total, mean, count)


def to_text(vector: "array[int]") -> str:
    """Base64 of the biased values, each in two bytes, low byte first."""
    return b2a_base64(bytes(vector))[:-1].decode()


def from_text(text: str) -> "array[int]":
    return array("H", a2b_base64(text))


@micropython.viper
def dot(first: ptr16, second: ptr16, count: int) -> int:
    total = 0
    while count > 3:
        total += (
            (first[0] - HALF_BIAS) * (second[0] - HALF_BIAS)
            + (first[1] - HALF_BIAS) * (second[1] - HALF_BIAS)
            + (first[2] - HALF_BIAS) * (second[2] - HALF_BIAS)
            + (first[3] - HALF_BIAS) * (second[3] - HALF_BIAS)
        )
        first = ptr16(int(first) + 8)
        second = ptr16(int(second) + 8)
        count -= 4
    for i in range(count):
        total += (first[i] - HALF_BIAS) * (second[i] - HALF_BIAS)
    return total


@micropython.viper
def _fill(total: ptr32, value: int, count: int) -> int:
    for i in range(count):
        total[i] = value
    return 0


@micropython.viper
def add(total: ptr32, vector: ptr16, count: int) -> int:
    while count > 3:
        total[0] += vector[0]
        total[1] += vector[1]
        total[2] += vector[2]
        total[3] += vector[3]
        total = ptr32(int(total) + 16)
        vector = ptr16(int(vector) + 8)
        count -= 4
    for i in range(count):
        total[i] += vector[i]
    return 0


@micropython.viper
def normalize(values: ptr32, vector: ptr16, count: int) -> int:
    """Scale up to 256 words, each within 2**26, to length UNIT. Zeros stay zeros."""
    peak = 1
    for i in range(count):
        value = values[i] - WORD_BIAS
        peak |= value if value > 0 else 0 - value
    # Bring the peak to 11 bits, so that the sum of squares fills but fits 30.
    up = 0
    down = 0
    while peak << up < 1024:
        up += 1
    while peak >> down >= 2048:
        down += 1
    squares = 0
    for i in range(count):
        value = (values[i] - WORD_BIAS) << up >> down
        squares += value * value
    length = 1 << 15  # Newton's square root, from above
    while length > 1 and length * length > squares:
        length = (length + squares // length) >> 1
    for i in range(count):
        value = (values[i] - WORD_BIAS) << up >> down
        vector[i] = (value * UNIT + (length >> 1)) // length + HALF_BIAS
    return 0


if ON_ARM:
    from pulsegate_fw.thumb_kernels import add, dot
