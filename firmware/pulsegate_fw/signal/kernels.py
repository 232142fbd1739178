"""The front end's inner loops. Every intermediate fits 32 bits, as it must on a board.

A ring holds the last RING samples, indexed by sample number. Words carry the bias of `vectors`.
"""

import micropython
from micropython import const

from pulsegate_fw import ON_ARM

RING = const(512)
# A sample has 24 bits. Above them, a sensor marks those that it made up to fill a gap.
SAMPLE_BITS = const(0xFFFFFF)
BLURRED = const(1 << 24)  # a short gap, which spoils only a steep wave
MISSING = const(1 << 25)
FLICKER_STEPS = const(6)  # of an ADC; no heartbeat can be read from a smaller swing

_WRAP = const(RING - 1)
_BIAS = const(1 << 29)
_HALF_BIAS = const(1 << 15)
_LIMIT = const(1 << 27)
_MOST_LOST = const(2)


@micropython.viper
def take_steps(samples: ptr32, raw: ptr32, steps: ptr32, start: int, count: int) -> int:
    """Write each sample's step from the last, in eighths of a count. Returns how many moved.

    Steps are taken modulo 2**24, which makes a sensor's offset and signedness irrelevant. `raw`
    receives the samples themselves, with their marks.
    """
    previous = (raw[(start - 1) & _WRAP] if start else samples[0]) & 0xFFFFFF
    moved = 0
    for i in range(count):
        sample = samples[i] & 0xFFFFFF
        raw[(start + i) & _WRAP] = samples[i]
        step = ((sample + 0x800000 - previous) & 0xFFFFFF) - 0x800000
        steps[i] = (step << 3) + _BIAS
        previous = sample
        if step:
            moved += 1
    return moved


@micropython.viper
def marks(raw: ptr32, start: int, count: int) -> int:
    found = 0
    for i in range(start, start + count):
        found |= raw[i & _WRAP]
    return found & (BLURRED | MISSING)


@micropython.viper
def biquad(values: ptr32, count: int, state: ptr32) -> int:
    """Filter values in place, and return a sixteenth of the sum of their magnitudes.

    On a board, that sum limits them to 128.

    The state is five taps, each a value and its Q14 coefficient, and then the fraction that the
    last output dropped; carrying that keeps poles near 1 from building an offset. Values reach 28
    bits, so their upper halves are summed apart, and the rest is found modulo 2**32.
    """
    b0 = state[1] - _BIAS
    x1 = state[2] - _BIAS
    b1 = state[3] - _BIAS
    x2 = state[4] - _BIAS
    b2 = state[5] - _BIAS
    y1 = state[6] - _BIAS
    a1 = state[7] - _BIAS
    y2 = state[8] - _BIAS
    a2 = state[9] - _BIAS
    carry = state[10] - _BIAS
    magnitude = 0
    left = count
    while left:
        x = values[0] - _BIAS
        y = (x >> 14) * b0 + (x1 >> 14) * b1 + (x2 >> 14) * b2 + (y1 >> 14) * a1 + (y2 >> 14) * a2
        carry += x * b0 + x1 * b1 + x2 * b2 + y1 * a1 + y2 * a2 - (y << 14)
        y += carry >> 14
        carry -= carry >> 14 << 14
        x2 = x1
        x1 = x
        if y > _LIMIT:
            y = _LIMIT
        if y < -_LIMIT:
            y = -_LIMIT
        magnitude += ((y ^ y >> 31) - (y >> 31)) >> 4
        values[0] = y + _BIAS
        y2 = y1
        y1 = y
        values = ptr32(int(values) + 4)
        left -= 1
    state[2] = x1 + _BIAS
    state[4] = x2 + _BIAS
    state[6] = y1 + _BIAS
    state[8] = y2 + _BIAS
    state[10] = carry + _BIAS
    return magnitude


@micropython.viper
def append(ring: ptr32, start: int, values: ptr32, count: int) -> int:
    for i in range(count):
        ring[(start + i) & _WRAP] = values[i]
    return 0


@micropython.viper
def rectify(values: ptr32, count: int) -> int:
    for i in range(count):
        if values[i] < _BIAS:
            values[i] = _BIAS + (_BIAS - values[i])
    return 0


@micropython.viper
def negate(values: ptr32, count: int) -> int:
    for i in range(count):
        values[i] = _BIAS + (_BIAS - values[i])
    return 0


@micropython.viper
def rebound(ring: ptr32, start: int, count: int, lag: int) -> int:
    """The largest swing that is above zero at one sample, and as far below it `lag` later."""
    largest = 0
    for i in range(count):
        above = ring[(start + i - lag) & _WRAP] - _BIAS
        below = _BIAS - ring[(start + i) & _WRAP]
        if above > largest and below > largest:
            largest = above if above < below else below
    return largest


@micropython.viper
def excess_bits(ring: ptr32, start: int, count: int) -> int:
    """The right shift that brings these samples within 12 bits."""
    peak = 0
    for i in range(count):
        value = ring[(start + i) & _WRAP] - _BIAS
        peak |= value if value > 0 else 0 - value
    shift = 0
    while peak >> shift >= 4096:
        shift += 1
    return shift


@micropython.viper
def slope_centre(ring: ptr32, start: int, count: int, shift: int) -> int:
    """The centroid of squared slope over up to 48 samples, in sixteenths of a sample."""
    weight = 1
    moment = 0
    for i in range(count):
        after = ring[(start + i + 1) & _WRAP] - _BIAS
        before = ring[(start + i - 1) & _WRAP] - _BIAS
        slope = (after - before) >> shift
        energy = (slope * slope) >> 6
        weight += energy
        moment += energy * i
    return (moment // weight << 4) + (moment % weight << 4) // weight


@micropython.viper
def sharpest_bend(ring: ptr32, start: int, count: int) -> int:
    """The largest second difference among these samples, over 12 ms either way."""
    sharpest = 0
    for i in range(start, start + count):
        here = ring[i & _WRAP]
        bend = (ring[(i - 3) & _WRAP] - here) + (ring[(i + 3) & _WRAP] - here)
        bend = bend if bend > 0 else 0 - bend
        sharpest = bend if bend > sharpest else sharpest
    return sharpest


@micropython.viper
def crest_centre(ring: ptr32, start: int, count: int, shift: int, sign: int) -> int:
    """The centroid of the upper half of up to 48 samples, times `sign`, in sixteenths."""
    top = 0
    for i in range(count):
        value = sign * ((ring[(start + i) & _WRAP] - _BIAS) >> shift)
        if value > top:
            top = value
    weight = 1
    moment = 0
    for i in range(count):
        above = sign * ((ring[(start + i) & _WRAP] - _BIAS) >> shift) - (top >> 1)
        if above > 0:
            weight += above
            moment += above * i
    return (moment << 4) // weight


@micropython.viper
def cut(ring: ptr32, start_sixteenths: int, shift: int, values: ptr32, count: int) -> int:
    """Interpolate samples from a fractional start, less their mean."""
    start = start_sixteenths >> 4
    fraction = start_sixteenths & 15
    total = 0
    for i in range(count):
        here = (ring[(start + i) & _WRAP] - _BIAS) >> shift
        ahead = (ring[(start + i + 1) & _WRAP] - _BIAS) >> shift
        value = (here * (16 - fraction) + ahead * fraction) >> 4
        values[i] = value + _BIAS
        total += value
    mean = total // count
    for i in range(count):
        values[i] -= mean
    return 0


@micropython.viper
def remove_tilt(values: ptr32, count: int) -> int:
    """Subtract the least-squares slope of up to 208 values, each within 13 bits."""
    moment = 0
    for i in range(count):
        moment += (values[i] - _BIAS) * (2 * i + 1 - count)
    tilt = moment // (count * (count * count - 1) // 3 >> 10)  # Q10, per half sample
    for i in range(count):
        values[i] -= tilt * (2 * i + 1 - count) >> 10
    return 0


@micropython.viper
def is_clipped(raw: ptr32, start: int, count: int) -> int:
    """Whether half of the tallest wave is cut off, or a fifth of the samples sit at the extremes.

    What a wave lost is judged by how fast it hit the rail and how long it stayed. A coarse ADC also
    repeats samples at an extreme, but reaches them gently.
    """
    origin = raw[start & _WRAP] - 0x800000
    top = 0
    bottom = 0xFFFFFF
    total = 0
    for i in range(count):
        value = (raw[(start + i) & _WRAP] - origin) & 0xFFFFFF
        total += value - 0x800000
        if value > top:
            top = value
        if value < bottom:
            bottom = value
    mean = total // count + 0x800000
    tall = 2 * (top - bottom) // 5
    at_extremes = 0
    impact = 0  # the rise over two samples with which the rail was hit
    lost = 0
    for i in range(3, count):
        value = (raw[(start + i) & _WRAP] - origin) & 0xFFFFFF
        if value == top or value == bottom:  # noqa: SIM109  (a tuple would leave viper's integers)
            at_extremes += 1
            last = (raw[(start + i - 1) & _WRAP] - origin) & 0xFFFFFF
            if value != last:
                impact = last - ((raw[(start + i - 3) & _WRAP] - origin) & 0xFFFFFF)
            elif value - mean > tall:
                lost += impact
            elif mean - value > tall:
                lost -= impact
    return 1 if lost > _MOST_LOST * (top - bottom) or 5 * at_extremes > count else 0


@micropython.viper
def only_flickers(raw: ptr32, start: int, count: int) -> int:
    """Whether these samples span just a few of the smallest step that they take."""
    origin = raw[start & _WRAP] - 0x800000
    previous = top = bottom = 0x800000
    smallest = 0xFFFFFF
    for i in range(start, start + count):
        value = (raw[i & _WRAP] - origin) & 0xFFFFFF
        step = value - previous if value > previous else previous - value
        if step and step < smallest:
            smallest = step
        top = value if value > top else top
        bottom = value if value < bottom else bottom
        if top - bottom > FLICKER_STEPS * smallest:
            return 0
        previous = value
    return 1


@micropython.viper
def total(beat: ptr16, start: int, stop: int) -> int:
    result = 0
    for i in range(start, stop):
        result += beat[i]
    return result


@micropython.viper
def energy(beat: ptr16, start: int, stop: int, mean: int) -> int:
    result = 0
    for i in range(start, stop):
        result += (beat[i] - mean) * (beat[i] - mean)
    return result


@micropython.viper
def step_energy(beat: ptr16, start: int, stop: int) -> int:
    result = 0
    for i in range(start + 1, stop):
        step = beat[i] - beat[i - 1]
        result += step * step
    return result


@micropython.viper
def stray_peak(beat: ptr16, mean: ptr16, stretches: ptr16, prominence: int) -> int:
    """Where a beat's slope is furthest from the mean's, if that stands out so many times; else 0.

    `stretches` holds the start and the stop of two, in which to search.
    """
    place = highest = total = count = 0
    for part in range(2):
        for i in range(stretches[2 * part], stretches[2 * part + 1]):
            step = (beat[i + 2] - 0x8000) - beat[i] - (mean[i + 2] - 0x8000) + mean[i]
            step = step if step > 0 else 0 - step
            total += step
            count += 1
            if step > highest:
                highest = step
                place = i + 1
    return place if highest * count > prominence * total else 0


@micropython.viper
def keep_start(beat: ptr16, values: ptr32, count: int, end: int, mean: int, sign: int) -> int:
    """Copy a beat up to `end`, less its mean and times `sign`. The rest is zero."""
    for i in range(count):
        values[i] = (sign * (beat[i] - mean) if i < end else 0) + _BIAS
    return 0


@micropython.viper
def invert(beat: ptr16, count: int) -> int:
    for i in range(count):
        beat[i] = 2 * _HALF_BIAS - beat[i]
    return 0


if ON_ARM:
    from pulsegate_fw.thumb_kernels import biquad  # noqa: F401
