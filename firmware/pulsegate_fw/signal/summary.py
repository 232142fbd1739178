"""The summary beat: the mean of the beats that agree, the right way up."""

from array import array

from micropython import const

from pulsegate_fw.signal import kernels
from pulsegate_fw.vectors import mean_direction, similarity

BEAT_SAMPLES = const(208)
BEFORE_QRS = const(72)

# (start, stop, weight): upright, a QRS complex falls through its centre, and P and T waves stand
# above their surroundings. The tallest wave is a poor guide, since R and S are often alike. The
# weighted lengths add up to zero, so the bias of the samples cancels.
UPRIGHT = (
    (68, 73, 12),
    (75, 80, -12),
    (8, 18, -4),
    (28, 48, 4),
    (52, 62, -4),
    (85, 100, -1),
    (112, 142, 1),
    (160, 175, -1),
)


def agreeing_beats(beats: "list[array[int]]") -> "tuple[list[array[int]], int]":
    """The three quarters nearest the typical beat, and the median beat's similarity to it."""
    ranked = _rank(beats, mean_direction(beats))
    # The first mean includes ectopic and noisy beats; the mean of its nearer half does not.
    typical = mean_direction(ranked[: (len(beats) + 1) // 2])
    ranked = _rank(beats, typical)
    return ranked[: len(beats) - len(beats) // 4], similarity(ranked[len(beats) // 2], typical)


def turn_upright(beat: "array[int]") -> None:
    """Undo swapped electrodes."""
    if sum(weight * sum(beat[start:stop]) for start, stop, weight in UPRIGHT) < 0:
        kernels.invert(beat, BEAT_SAMPLES)


def sharpness(beat: "array[int]") -> int:
    """The energy in a QRS complex's steps, in thousandths of the energy in its samples.

    It is about 110 for a typical beat, lower for wide beats and bumps, and 6 for a pulse wave.
    """
    qrs = beat[BEFORE_QRS - 20 : BEFORE_QRS + 21]
    mean = sum(qrs) // len(qrs)
    steps = sum((qrs[i] - qrs[i - 1]) ** 2 for i in range(1, len(qrs)))
    return 1000 * steps // (1 + sum((sample - mean) ** 2 for sample in qrs))


def _rank(beats: "list[array[int]]", reference: "array[int]") -> "list[array[int]]":
    # MicroPython's sort is not stable, so ties go by position, as they do on the host.
    order = sorted((-similarity(beat, reference), i) for i, beat in enumerate(beats))
    return [beats[i] for _, i in order]
