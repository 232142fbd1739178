"""A summary beat: the mean of the beats that agree, as a unit vector, and then their interval."""

from array import array

from micropython import const

from pulsegate_fw.signal import kernels
from pulsegate_fw.vectors import dot, from_text, to_text, write_mean_direction

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Beats = dict[str, array[int]]  # what one look saw: a summary beat, by signal

BEAT_SAMPLES = const(208)
INTERVAL = BEAT_SAMPLES  # the index of the median time between beats, in samples


def looks_to_text(looks: "list[Beats]") -> list[dict[str, str]]:
    return [{signal: to_text(beat) for signal, beat in beats.items()} for beats in looks]


def looks_from_text(looks: list[dict[str, str]]) -> "list[Beats]":
    return [{signal: from_text(text) for signal, text in texts.items()} for texts in looks]


def summarise(beats: "list[array[int]]", total: "array[int]", mean: "array[int]") -> int:
    """Writes the mean of the three quarters nearest the typical beat. `total` is scratch.

    Returns the median beat's similarity to the typical one.
    """
    count = len(beats)
    write_mean_direction(beats, total, mean)
    # The first mean includes ectopic and noisy beats; the mean of its nearer half does not.
    write_mean_direction(_rank(beats, mean)[: (count + 1) // 2], total, mean)
    ranked = _rank(beats, mean)
    agreement: int = dot(ranked[count // 2], mean, BEAT_SAMPLES)
    write_mean_direction(ranked[: count - count // 4], total, mean)
    return agreement


def sharpness(wave: "array[int]", start: int = 0, stop: int = BEAT_SAMPLES) -> int:
    """The energy in a wave's steps, in thousandths of the energy in its samples.

    It is about 110 for a QRS complex, lower for wide ones and bumps, and 6 for a pulse wave.
    """
    mean = kernels.total(wave, start, stop) // (stop - start)
    steps = kernels.step_energy(wave, start, stop)
    return 1000 * steps // (1 + kernels.energy(wave, start, stop, mean))


def _rank(beats: "list[array[int]]", reference: "array[int]") -> "list[array[int]]":
    # MicroPython's sort is not stable, so ties go by position, as they do on the host.
    ranked: "list[Any]" = beats[:]
    for i in range(len(beats)):
        ranked[i] = i - (dot(beats[i], reference, BEAT_SAMPLES) << 5)
    ranked.sort()
    for i in range(len(beats)):
        ranked[i] = beats[ranked[i] & 31]
    return ranked
