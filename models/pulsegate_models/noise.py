"""Spoils recordings as a moving wearer or a coarse ADC would."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soxr

from pulsegate_models.datasets.catalog import folder
from pulsegate_models.recordings import Recording, Samples, read

Spoil = Callable[[Recording], Recording]

MOTION = "em"
NOISE_KINDS = ("bw", MOTION, "ma")  # baseline wander, electrode motion and muscle
_TRAINING_S = 20 * 60  # the rest of nstdb is kept for tests
_SWINGS_IN_RANGE = 3  # an AD8232 turns 1 mV into a third of its supply


class Noise:
    """Real noise, from nstdb."""

    def __init__(self, root: Path, for_training: bool, seed: int = 0) -> None:
        span = (0, _TRAINING_S) if for_training else (_TRAINING_S,)
        self._rng = np.random.default_rng(seed)
        self._sources = {
            kind: [read(folder(root, "nstdb") / kind, column=c).between(*span) for c in (0, 1)]
            for kind in NOISE_KINDS
        }

    def add(
        self, recording: Recording, snr_db: float, kind: str = "", when: Samples | float = 1
    ) -> Recording:
        """One kind, or any. The ratio is of variances, and `when` scales it sample by sample."""
        signals = {}
        for name, samples in recording.signals.items():
            noise = self._draw(kind or self._rng.choice(NOISE_KINDS), recording)[: len(samples)]
            gain = np.nanstd(samples) / noise.std() * 10 ** (-snr_db / 20)
            signals[name] = samples + gain * when * (noise - noise.mean())
        return Recording(recording.rate_hz, **signals)

    def _draw(self, kind: str, like: Recording) -> Samples:
        source = self._sources[kind][self._rng.integers(2)]
        samples = source.signal("ecg")
        count = round((like.seconds + 1) * source.rate_hz)
        stretch = samples.take(self._rng.integers(len(samples)) + np.arange(count), mode="wrap")
        return soxr.resample(stretch - stretch[0], source.rate_hz, like.rate_hz)


def spoiler(root: Path, snr_db: float | None, bits: int | None) -> Spoil:
    """Adds noise that training never saw, then coarsens. None leaves either out."""
    noise = None if snr_db is None else Noise(root, for_training=False)

    def spoil(recording: Recording) -> Recording:
        if noise and snr_db is not None:
            recording = noise.add(recording, snr_db)
        return coarsen(recording, bits) if bits else recording

    return spoil


def coarsen(recording: Recording, bits: int) -> Recording:
    """As read by an ADC with this many effective bits."""
    signals = {}
    for name, samples in recording.signals.items():
        swing = np.ptp(np.nanpercentile(samples, (0.1, 99.9))) or 1
        signals[name] = np.rint(samples / (_SWINGS_IN_RANGE * swing) * 2**bits)
    return Recording(recording.rate_hz, **signals)
