"""Turns float32 scales into integer multipliers, without using a float."""

from array import array

from pulsegate_fw.inference.errors import require

_FRACTION_BITS = 23
_EXPONENT_BIAS = 127


def power_of_two(exponent: int) -> int:
    """The bits of the scale 2**exponent."""
    return (exponent + _EXPONENT_BIAS) << _FRACTION_BITS


def split(scale: int) -> tuple[int, int]:
    """A scale's bits as (significand, exponent): its value is significand * 2**(exponent - 23)."""
    exponent = scale >> _FRACTION_BITS
    require(0 < exponent < 255, "a scale is not a positive number")
    leading_one = 1 << _FRACTION_BITS
    return leading_one | scale & (leading_one - 1), exponent - _EXPONENT_BIAS


def scale_row(first: int, second: int, result: int, largest_value: int) -> "array[int]":
    """first * second / result, as `rescale` takes it, for a row with no bias."""
    (a, a_exponent), (b, b_exponent), (c, c_exponent) = split(first), split(second), split(result)
    shift = a_exponent + b_exponent - c_exponent
    numerator, denominator = a * b, c << _FRACTION_BITS
    while numerator >= denominator:
        denominator <<= 1
        shift += 1
    # TFLite Micro divides in float64, to 53 bits, and then rounds again to 31.
    double = ((numerator << 54) // denominator + 1) >> 1
    fraction = (double + (1 << 21)) >> 22
    if fraction == 1 << 31:
        fraction >>= 1
        shift += 1
    require(shift >= -30, "its scales shrink every result to nothing")
    require(largest_value << max(shift, 0) < 1 << 30, "its scales could overflow 32 bits")
    return array("i", (1 << 30, fraction, max(shift, 0) + 256 * (max(-shift, 0) + 1)))
