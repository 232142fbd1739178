"""Synthetic wearers, for demos and tests. They say nothing about accuracy on people."""

import numpy as np

from pulsegate_models.recordings import Recording, Samples

# For the P, Q, R, S and T waves: the ranges of height (mV), time from R (s) and width (s).
_WAVES = np.array(
    [
        [(0.04, 0.16), (-0.20, -0.12), (0.016, 0.028)],
        [(-0.20, 0.0), (-0.034, -0.022), (0.005, 0.009)],
        [(0.6, 1.2), (0.0, 0.0), (0.007, 0.014)],
        [(-0.6, -0.03), (0.020, 0.040), (0.006, 0.014)],
        [(0.12, 0.45), (0.20, 0.29), (0.035, 0.060)],
    ]
)
# For the pulse's first wave, its shoulder and its reflection: the same, with times from its foot.
_PULSE = np.array(
    [
        [(1.0, 1.0), (0.09, 0.14), (0.035, 0.055)],
        [(0.3, 0.9), (0.19, 0.26), (0.050, 0.080)],
        [(0.15, 0.5), (0.35, 0.48), (0.070, 0.130)],
    ]
)
_PULSE_ARRIVAL_S = 0.2


def synthetic_wearer(
    wearer: int, seconds: float, take: int = 0, rate_hz: float = 250, drift: float = 0
) -> Recording:
    """ECG and PPG, as Gaussian waves. `wearer` seeds the heart, and `take` the rhythm and noise.

    `drift` moves the ECG toward another heart's, as a later day does. At 1 it is a stranger's.
    """
    heart = np.random.default_rng(wearer)
    sitting = np.random.default_rng((wearer, take, 1))
    ecg_waves = heart.uniform(_WAVES[..., 0], _WAVES[..., 1]).T
    other_heart = np.random.default_rng((wearer, 4))
    ecg_waves += drift * (other_heart.uniform(_WAVES[..., 0], _WAVES[..., 1]).T - ecg_waves)
    ecg_waves[0] *= sitting.normal(1, 0.02, len(_WAVES))
    interval_s = heart.uniform(0.7, 1.0) * sitting.normal(1, 0.02)
    beats = np.cumsum(sitting.normal(interval_s, 0.02, int(seconds / interval_s) + 3)) - 0.5
    times = np.arange(round(seconds * rate_hz)) / rate_hz

    def trace(starts: Samples, waves: Samples, noise: float) -> Samples:
        heights, delays, widths = waves
        samples = 0.05 * np.sin(2 * np.pi * 0.25 * times) + sitting.normal(0, noise, len(times))
        for start in starts:
            near = slice(*np.searchsorted(times, (start - 0.4, start + 1)))
            spread = (times[near, None] - start - delays) / widths
            samples[near] += np.exp(-0.5 * spread**2) @ heights
        return samples

    ecg = trace(beats, ecg_waves, 0.01)
    pulse_waves = heart.uniform(_PULSE[..., 0], _PULSE[..., 1]).T
    return Recording(rate_hz, ecg=ecg, ppg=trace(beats + _PULSE_ARRIVAL_S, pulse_waves, 0.005))


def synthetic_blinker(
    person: int, seconds: float, take: int = 0, rate_hz: float = 125
) -> Recording:
    """EOG, in microvolts: blinks over a resting rhythm. The seeds are as for a wearer."""
    eyes, sitting = np.random.default_rng((person, 2)), np.random.default_rng((person, take, 3))
    height, closing_s, opening_s, rhythm_hz = eyes.uniform(
        (100, 0.03, 0.06, 6), (400, 0.06, 0.16, 18)
    )
    times = np.arange(round(seconds * rate_hz)) / rate_hz
    samples = sitting.normal(0, 1, len(times)) + 2 * np.sin(2 * np.pi * rhythm_hz * times)
    for blink in np.cumsum(sitting.uniform(1.5, 3, int(seconds))):
        since = times - blink
        widths = np.where(since < 0, closing_s, opening_s) * sitting.normal(1, 0.03)
        samples += height * sitting.normal(1, 0.05) * np.exp(-0.5 * (since / widths) ** 2)
    return Recording(rate_hz, eog=samples)
