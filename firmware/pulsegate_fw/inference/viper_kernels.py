"""TFLite Micro's arithmetic in 32 bits, on any processor. `thumb_kernels` is the same for Arm.

A kernel takes three buffers and a job, which lists its numbers. Viper's pointers load unsigned, so
a sum, always within 2**30, is a word that holds it plus 2**30. Only the first two arguments live in
registers, and a constant is cheapest as a right operand, which explains some odd phrasing.

One multiplication gives two products. Bits 16 to 31 of (w0 + (w1 << 16)) * (x1 + (x0 << 16)),
rounded, are w0 * x0 + w1 * x1, which fits because no weight is -128.
"""

import micropython


@micropython.viper
def widen(source: ptr32, pairs: ptr32, unused: ptr32, job: ptr32) -> int:
    """Job: lanes, words in each, rotation. Makes two pairs of each word's four int8 values.

    They are bytes 0 and 2, then 1 and 3; a rotation of 16 swaps each pair. Lanes follow each other
    in the source, and take turns in the result. It works modulo 2**32.
    """
    step = 8 * job[0]
    rotation = job[2]
    for _ in range(job[0]):
        left = job[1]
        while left:
            word = source[0]
            if rotation:
                word = word >> 16 & 0xFFFF | word << 16
            pairs[0] = (word & 0xFF00FF ^ 0x800080) - 0x800080
            pairs[1] = (word >> 8 & 0xFF00FF ^ 0x800080) - 0x800080
            source = ptr32(int(source) + 4)
            pairs = ptr32(int(pairs) + step)
            left -= 1
        pairs = ptr32(int(pairs) - (step * job[1] - 8))
    return 0


@micropython.viper
def multiply(weights: ptr32, inputs: ptr32, sums: ptr32, job: ptr32) -> int:
    """Job: windows, pairs in each, hop, rows. sums[window, row] = weights[row] . window's inputs.

    The weights are two lanes, each of half the rows. If those are odd, one more sum is written.
    It works modulo 2**32.
    """
    pairs = job[1]
    rows = job[3]
    half = (rows + 1) >> 1
    rounding = 0x8000
    rounding |= rounding << 16  # its upper half keeps each term positive, and comes off `start`
    start = (0x8000 - pairs) << 15
    hop = 4 * job[2]
    for window in range(job[0]):
        for row in range(window * rows, window * rows + half):
            upper = start
            lower = start
            left = pairs >> 2
            while left:
                upper += (
                    (weights[0] * inputs[0] + rounding >> 16 & 0xFFFF)
                    + (weights[1] * inputs[1] + rounding >> 16 & 0xFFFF)
                    + (weights[4] * inputs[2] + rounding >> 16 & 0xFFFF)
                    + (weights[5] * inputs[3] + rounding >> 16 & 0xFFFF)
                )
                lower += (
                    (weights[2] * inputs[0] + rounding >> 16 & 0xFFFF)
                    + (weights[3] * inputs[1] + rounding >> 16 & 0xFFFF)
                    + (weights[6] * inputs[2] + rounding >> 16 & 0xFFFF)
                    + (weights[7] * inputs[3] + rounding >> 16 & 0xFFFF)
                )
                weights = ptr32(int(weights) + 32)
                inputs = ptr32(int(inputs) + 16)
                left -= 1
            if pairs & 2:
                upper += weights[0] * inputs[0] + rounding >> 16 & 0xFFFF
                upper += weights[1] * inputs[1] + rounding >> 16 & 0xFFFF
                lower += weights[2] * inputs[0] + rounding >> 16 & 0xFFFF
                lower += weights[3] * inputs[1] + rounding >> 16 & 0xFFFF
                weights = ptr32(int(weights) + 16)
            inputs = ptr32(int(inputs) - (pairs >> 2 << 4))
            sums[row] = upper
            sums[row + half] = lower
        weights = ptr32(int(weights) - 8 * pairs * half)
        inputs = ptr32(int(inputs) + hop)
    return 0


@micropython.viper
def rescale(sums: ptr32, scales: ptr32, target: ptr8, job: ptr32) -> int:
    """Job: windows, rows, bytes in a result, bytes to the next window, zero point, lowest result.

    The last two are plus 2**15. A row's scale is three words: what to take off its sums, a Q31
    fraction, and a left shift plus 256 times one more than a right shift. Like the reference, this
    rounds twice: half up after the product, then half away from zero in the shift.
    """
    width = job[2]
    zero = job[4] - 0x8000
    lowest = job[5] - 0x8000
    highest = (1 << 8 * width - 1) - 1
    rectifying = int(lowest == zero) << 30  # then a negative sum needs no arithmetic
    rows = job[1]
    for window in range(job[0]):
        place = window * job[3]
        left = rows
        while left:
            value = (sums[0] - scales[0]) << (scales[2] & 0xFF)
            if value & rectifying:
                value = lowest
            else:
                top = (value + 0x8000) >> 16
                bottom = (value & 0xFFFF ^ 0x8000) - 0x8000
                high = scales[1] >> 16
                low = scales[1] & 0xFFFF
                value = (top * low + bottom * high + (bottom * low >> 16) >> 14) + 1 >> 1
                value += top * high << 1
                value = (((value << 1) + (value >> 31) >> (scales[2] >> 8) - 1) + 1 >> 1) + zero
                if value > highest:
                    value = highest
                elif value < lowest:
                    value = lowest
            target[place] = value & 0xFF
            if width & 2:
                target[place + 1] = value >> 8 & 0xFF
            place += width
            sums = ptr32(int(sums) + 4)
            scales = ptr32(int(scales) + 12)
            left -= 1
        scales = ptr32(int(scales) - 12 * rows)
    return 0


@micropython.viper
def squash(totals: ptr16, values: ptr16, table: ptr16, job: ptr32) -> int:
    """Job: count, factor, 1 for tanh or 0 for sigmoid. All values are int16.

    Adds each value to its total, saturating, and replaces it by the function of that total in
    Q0.15. An eighth of total * factor is three times the total in Q3.12, which suits a table with
    24 entries a unit. tanh(x) is 2 * sigmoid(2x) - 1.
    """
    factor = job[1]
    doubled = job[2]
    offset = 256 if doubled else (1 << 24) + 512
    left = job[0]
    while left:
        value = (totals[0] ^ 0x8000) + (values[0] ^ 0x8000) - 0x10000
        if value > 32767:
            value = 32767
        elif value < -32768:
            value = -32768
        totals[0] = value & 0xFFFF
        value = (value * factor + 4) >> 3
        sign = value >> 31
        place = ((value ^ sign) - sign) << doubled
        if place > 255 << 9:
            place = 255 << 9
        below = table[place >> 9]
        level = (below - 0x8000 << 9) + (place & 511) * (table[(place >> 9) + 1] - below)
        values[0] = (level ^ sign) + offset >> 10 - doubled & 0xFFFF
        totals = ptr16(int(totals) + 2)
        values = ptr16(int(values) + 2)
        left -= 1
    return 0


@micropython.viper
def gather(source: ptr8, target: ptr8, unused: ptr32, job: ptr32) -> int:
    """Job: windows, depth, hop, stride. Copies windows that start `hop` apart, `stride` apart."""
    for window in range(job[0]):
        first = window * job[2]
        place = window * job[3]
        for i in range(first, first + job[1]):
            target[place] = source[i]
            place += 1
    return 0


@micropython.viper
def product(gates: ptr16, values: ptr16, sums: ptr32, job: ptr32) -> int:
    """Job: count. Multiplies gates, which are never negative, by int16 values."""
    bias = 1 << 29
    bias += bias  # too wide for a literal on a board
    left = job[0]
    while left:
        sums[0] = gates[0] * ((values[0] ^ 0x8000) - 0x8000) + bias
        gates = ptr16(int(gates) + 2)
        values = ptr16(int(values) + 2)
        sums = ptr32(int(sums) + 4)
        left -= 1
    return 0
