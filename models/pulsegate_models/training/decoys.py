"""Summary beats that no heart made, or not as this signal, which the network learns to name."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pulsegate_fw.signal import ECG
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import PERFECT_MATCH
from pulsegate_models.circuits import Band, sampled_at
from pulsegate_models.interference import Machine, log_uniform, swing
from pulsegate_models.noise import coarsen
from pulsegate_models.recordings import Recording
from pulsegate_models.runtime.viper import expect_work
from pulsegate_models.training.corpus import first_summary
from pulsegate_models.training.workers import in_parallel

Beats = NDArray[np.int16]

_SECONDS = 10
_AT_A_TIME = 2000
_RATES_HZ = (100, 125, 250, 250, 360, 500)
_HARD_EDGED = ("spike", "ramp", "discharge", "long_pulse", "square", "biphasic_spike")
_TAKEN_OVER = 0.25  # a summary beat's distance from the machine's own


class Decoys(NamedTuple):
    machines: Beats  # alone, or on top of a heartbeat that they drown
    others: Beats  # what the front end makes of the other signal


def make_decoys(
    signal: str, hearts: list[Recording], others: list[Recording], tries: int, seed: int
) -> Decoys:
    """`hearts` hold this signal, and `others` the other one. Most tries give a decoy or two."""
    tasks = [(seed, part, min(tries - part, _AT_A_TIME)) for part in range(0, tries, _AT_A_TIME)]
    parts = in_parallel(partial(_some_decoys, signal, hearts, others), tasks, "decoys")
    return Decoys(*map(np.concatenate, zip(*parts, strict=True)))


def _some_decoys(
    signal: str, hearts: list[Recording], others: list[Recording], task: tuple[int, int, int]
) -> Decoys:
    expect_work()
    rng, tries = np.random.default_rng(task), range(task[-1])
    return Decoys(
        _stacked(beat for _ in tries for beat in _of_one_machine(signal, hearts, rng)),
        _stacked(_of_the_other_signal(signal, others, rng) for _ in tries[::3]),
    )


def _of_the_other_signal(
    signal: str, others: list[Recording], rng: Generator
) -> NDArray[np.int16] | None:
    part = _part_of(others, rng)
    name = next(name for name in part.signals if name != signal)
    samples = rng.choice((1, -1)) * part.signal(name)
    if rng.random() < 0.5:
        samples = samples + _hiss(samples, part, rng)
    recording = _as(signal, samples, part.rate_hz * rng.uniform(0.85, 1.4))
    if rng.random() < 0.5:
        recording = Band.at_random(ECG, rng).apply(recording)
    if rng.random() < 0.3:
        recording = coarsen(recording, int(rng.integers(6, 10)))
    return first_summary(recording, signal)


def _of_one_machine(
    signal: str, hearts: list[Recording], rng: Generator
) -> Iterator[NDArray[np.int16] | None]:
    heart = _part_of(hearts, rng)
    own = heart.signal(signal)
    wave = _some_wave(len(own), heart.rate_hz, rng)
    wave *= rng.choice((1, -1)) * log_uniform(rng, 0.5, 5) * swing(own, heart)
    band = _some_band(signal, rng)
    rate_hz = min(rng.choice(_RATES_HZ), heart.rate_hz)

    def summary_of(samples: NDArray[np.float64]) -> NDArray[np.int16] | None:
        recording = _as(signal, samples, heart.rate_hz)
        recording = band.apply(recording) if band else recording
        return first_summary(sampled_at(recording, rate_hz), signal)

    alone, mixed = summary_of(wave + _hiss(wave, heart, rng)), summary_of(wave + own)
    yield alone
    if alone is not None and mixed is not None and _distance(alone, mixed) < _TAKEN_OVER:
        # A spike resembles a QRS complex, so it may yet be the heart that the front end followed.
        unmixed = summary_of(own)
        if unmixed is None or 2 * _distance(alone, mixed) < _distance(unmixed, mixed):
            yield mixed


def _some_band(signal: str, rng: Generator) -> Band | None:
    """An amplifier rounds a machine's edges, most deceptively if it keeps the slow waves."""
    if rng.random() < 0.3:
        return None
    bands = [Band.at_random(signal, rng) for _ in range(2)]
    return min(bands, key=lambda band: band.low_hz)


def _some_wave(count: int, rate_hz: float, rng: Generator) -> NDArray[np.float64]:
    """Often with a second, hard-edged part, so that the network learns no mere list of shapes."""
    machine = Machine.at_random(rng)
    wave = machine.samples(count, rate_hz, rng)
    if not machine.jitter and rng.random() < 0.5:
        second = Machine(rng.choice(_HARD_EDGED), machine.period_s, log_uniform(rng, 0.01, 0.3))
        wave += (
            rng.choice((1, -1)) * log_uniform(rng, 0.15, 1) * second.samples(count, rate_hz, rng)
        )
    return wave


def _as(signal: str, samples: NDArray[np.float64], rate_hz: float) -> Recording:
    return Recording(rate_hz, ecg=samples) if signal == ECG else Recording(rate_hz, ppg=samples)


def _distance(first: Beats, second: Beats) -> float:
    """One less their cosine, whichever way up they are."""
    return 1 - abs(first[:BEAT_SAMPLES].astype(float) @ second[:BEAT_SAMPLES]) / PERFECT_MATCH


def _part_of(recordings: list[Recording], rng: Generator) -> Recording:
    recording = recordings[rng.integers(len(recordings))]
    start_s = rng.uniform(0, max(recording.seconds - _SECONDS, 0))
    return recording.between(start_s, start_s + _SECONDS)


def _hiss(samples: NDArray[np.float64], like: Recording, rng: Generator) -> NDArray[np.float64]:
    return rng.normal(0, log_uniform(rng, 0.002, 0.08) * swing(samples, like), len(samples))


def _stacked(beats: Iterator[NDArray[np.int16] | None]) -> Beats:
    found = [beat for beat in beats if beat is not None]
    return np.array(found, np.int16).reshape(-1, BEAT_SAMPLES + 1)
