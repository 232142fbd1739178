"""Recordings as another analog front end would have delivered them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, sosfilt, sosfiltfilt

from pulsegate_models.interference import each_signal, log_uniform, swing
from pulsegate_models.recordings import Recording, Samples

# The ranges of the high-pass and low-pass corners, in Hz, from the widest band to a useless one.
CORNERS_HZ = {"ecg": ((0.3, 12), (6, 60)), "ppg": ((0.2, 2.5), (2, 15))}


@dataclass(frozen=True)
class Band:
    """A Butterworth band-pass. A circuit's shifts the phase; a program's often does not."""

    low_hz: float
    high_hz: float
    order: int = 2
    zero_phase: bool = False

    @classmethod
    def at_random(cls, signal: str, rng: Generator) -> Self:
        low_hz, high_hz = (log_uniform(rng, *corners) for corners in CORNERS_HZ[signal])
        order = int(rng.choice((1, 2, 2, 3, 4)))
        return cls(low_hz, max(high_hz, 1.5 * low_hz), order, bool(rng.integers(2)))

    def sections(self, rate_hz: float) -> np.ndarray:
        corners = np.minimum((self.low_hz, self.high_hz), (0.3 * rate_hz, 0.49 * rate_hz))
        return butter(self.order, corners, "bandpass", fs=rate_hz, output="sos")

    def apply(self, recording: Recording) -> Recording:
        sections = self.sections(recording.rate_hz)
        run = sosfiltfilt if self.zero_phase else sosfilt
        return each_signal(recording, lambda samples: run(sections, samples - samples[0]))

    def __str__(self) -> str:
        phase = ", zero phase" * self.zero_phase
        return f"{self.low_hz:.2g} to {self.high_hz:.2g} Hz, order {self.order}{phase}"


def amplified(recording: Recording, gain: float) -> Recording:
    """Into rails that leave room for three times a typical beat's swing at a gain of 1."""

    def railed(samples: Samples) -> Samples:
        rail = 1.5 * swing(samples, recording)
        return np.clip(gain * (samples - np.median(samples)), -rail, rail)

    return each_signal(recording, railed)


def sampled_at(recording: Recording, rate_hz: float) -> Recording:
    """As a loop that reads an ADC now and then would, with no filter against aliasing."""
    places = np.arange(0, len(recording) - 1, recording.rate_hz / rate_hz)
    return each_signal(recording, lambda one: np.interp(places, np.arange(len(one)), one), rate_hz)
