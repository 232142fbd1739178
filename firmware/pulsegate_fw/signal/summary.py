"""A summary beat: the mean of the beats that agree, as a unit vector, and then their interval."""

from array import array

from micropython import const

from pulsegate_fw.vectors import from_text, mean_direction, similarity, to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    Beats = dict[str, array[int]]  # what one look saw: a summary beat, by signal

BEAT_SAMPLES = const(208)
INTERVAL = BEAT_SAMPLES  # the index of the median time between beats, in samples


def looks_to_text(looks: "list[Beats]") -> list[dict[str, str]]:
    return [{signal: to_text(beat) for signal, beat in beats.items()} for beats in looks]


def looks_from_text(looks: list[dict[str, str]]) -> "list[Beats]":
    return [{signal: from_text(text) for signal, text in texts.items()} for texts in looks]


def agreeing_beats(beats: "list[array[int]]") -> "tuple[list[array[int]], int]":
    """The three quarters nearest the typical beat, and the median beat's similarity to it."""
    ranked = _rank(beats, mean_direction(beats))
    # The first mean includes ectopic and noisy beats; the mean of its nearer half does not.
    typical = mean_direction(ranked[: (len(beats) + 1) // 2])
    ranked = _rank(beats, typical)
    return ranked[: len(beats) - len(beats) // 4], similarity(ranked[len(beats) // 2], typical)


def sharpness(wave: "array[int]") -> int:
    """The energy in a wave's steps, in thousandths of the energy in its samples.

    It is about 110 for a QRS complex, lower for wide ones and bumps, and 6 for a pulse wave.
    """
    mean = sum(wave) // len(wave)
    steps = sum((wave[i] - wave[i - 1]) ** 2 for i in range(1, len(wave)))
    return 1000 * steps // (1 + sum((sample - mean) ** 2 for sample in wave))


def _rank(beats: "list[array[int]]", reference: "array[int]") -> "list[array[int]]":
    # MicroPython's sort is not stable, so ties go by position, as they do on the host.
    order = sorted((-similarity(beat, reference), i) for i, beat in enumerate(beats))
    return [beats[i] for _, i in order]
