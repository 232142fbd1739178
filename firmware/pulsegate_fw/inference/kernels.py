"""The engine's inner loops: TFLite Micro's arithmetic, with every intermediate in 32 bits.

Viper's pointers load unsigned. So an activation is a byte holding its value plus 128, and a wider
value, always within 2**30, is a word holding it plus BIAS.
"""

import micropython

BIAS = 1 << 30  # too wide for a viper literal on a board, so each kernel fetches it


@micropython.viper
def multiply_rows(
    inputs: ptr8, hop: int, windows: int, weights: ptr8, depth: int, starts: ptr32, rows: int,
    sums: ptr32,
) -> int:  # fmt: skip
    """sums[window, row] = starts[row] + weights[row] . inputs[window * hop :], bytes as stored."""
    done = 0
    for window in range(windows):
        first = window * hop
        last = first + depth
        # Weights are two's complement. Flipping their top bit adds 128, which comes off here.
        excess = 0
        for i in range(first, last):
            excess += inputs[i] << 7
        weight = 0
        for row in range(rows):
            total = starts[row] - excess
            i = first
            while i < last:
                total += (weights[weight] ^ 128) * inputs[i]
                weight += 1
                i += 1
            sums[done] = total
            done += 1
    return 0


@micropython.viper
def row_sum(weights: ptr8, start: int, depth: int) -> int:
    total = 0
    for i in range(start, start + depth):
        total += (weights[i] ^ 128) - 128
    return total


@micropython.viper
def rescale(values: ptr32, count: int, multipliers: ptr32, period: int, limit: int) -> int:
    """Scale in place and clamp to [-limit - 1, limit]. Multipliers repeat every `period` values.

    Like the reference, this rounds twice: half up after the Q31 product, then half away from zero
    in the shift. The 61-bit product is built from 15- and 16-bit parts.
    """
    bias = int(BIAS)
    for channel in range(period):
        high = multipliers[3 * channel] >> 16
        low = multipliers[3 * channel] & 0xFFFF
        left = multipliers[3 * channel + 1]
        right = multipliers[3 * channel + 2]
        half = (1 << right) >> 1
        i = channel
        while i < count:
            value = (values[i] - bias) << left
            top = value >> 15
            bottom = value & 0x7FFF
            middle = ((top * low + (bottom * low >> 15)) >> 1) + bottom * high
            value = top * high + ((middle + 0x4000) >> 15)
            if value < 0 and right > 0:
                value -= 1
            value = (value + half) >> right
            if value > limit:
                value = limit
            elif value < -1 - limit:
                value = -1 - limit
            values[i] = value + bias
            i += period
    return 0


@micropython.viper
def store(values: ptr32, count: int, zero: int, lowest: int, target: ptr8, start: int) -> int:
    """Write values as activations. `zero` and `lowest` are bytes as stored."""
    bias = int(BIAS)
    for i in range(count):
        value = values[i] - bias + zero
        if value > 255:
            value = 255
        elif value < lowest:
            value = lowest
        target[start + i] = value
    return 0


@micropython.viper
def fill(values: ptr32, count: int) -> int:
    """Set values to zero."""
    bias = int(BIAS)
    for i in range(count):
        values[i] = bias
    return 0


@micropython.viper
def add(values: ptr32, others: ptr32, count: int) -> int:
    """Add `others` in place, saturating at 16 bits."""
    bias = int(BIAS)
    for i in range(count):
        value = (values[i] - bias) + (others[i] - bias)
        if value > 32767:
            value = 32767
        elif value < -32768:
            value = -32768
        values[i] = value + bias
    return 0


@micropython.viper
def multiply(values: ptr32, others: ptr32, count: int) -> int:
    """Multiply in place. One factor must lie in [0, 32767], the other in 16 bits."""
    bias = int(BIAS)
    for i in range(count):
        values[i] = (values[i] - bias) * (others[i] - bias) + bias
    return 0


@micropython.viper
def sigmoid(values: ptr32, count: int, table: ptr16) -> int:
    """From Q3.12 to Q0.15 in place, interpolating in a table with 24 entries per unit."""
    bias = int(BIAS)
    for i in range(count):
        value = values[i] - bias
        place = 3 * (value if value > 0 else 0 - value)
        below = table[place >> 9]
        level = (below << 9) + (place & 511) * (table[(place >> 9) + 1] - below)
        if value < 0:
            level = (1 << 25) - 1 - level
        values[i] = ((level + 512) >> 10) + bias
    return 0


@micropython.viper
def tanh(values: ptr32, count: int, left: int, right: int, table: ptr16, results: ptr32) -> int:
    """2 * sigmoid(2x) - 1 in Q0.15, of values that the shifts bring to Q3.12."""
    bias = int(BIAS)
    half = (1 << right) >> 1
    for i in range(count):
        value = ((3 * (values[i] - bias) << left) + half) >> right
        place = value if value > 0 else 0 - value
        level = 0xFFFF << 8
        if place < 255 << 8:
            below = table[place >> 8]
            level = (below << 8) + (place & 255) * (table[(place >> 8) + 1] - below)
        level -= 1 << 23
        if value < 0:
            level = -1 - level
        results[i] = ((level + 128) >> 8) + bias
    return 0
