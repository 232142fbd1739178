"""Synthetic wearers, for demos and tests. They say nothing about accuracy on people."""

import numpy as np

from pulsegate_models.recordings import Recording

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


def synthetic_ecg(wearer: int, seconds: float, take: int = 0, rate_hz: float = 250) -> Recording:
    """A sum of Gaussian waves. `wearer` seeds the heart, and `take` the rhythm and the noise."""
    heart = np.random.default_rng(wearer)
    heights, delays, widths = heart.uniform(_WAVES[..., 0], _WAVES[..., 1]).T
    sitting = np.random.default_rng((wearer, take, 1))
    heights *= sitting.normal(1, 0.02, len(heights))
    interval_s = heart.uniform(0.7, 1.0) * sitting.normal(1, 0.02)
    beats = np.cumsum(sitting.normal(interval_s, 0.02, int(seconds / interval_s) + 3)) - 0.5

    times = np.arange(round(seconds * rate_hz)) / rate_hz
    ecg = 0.05 * np.sin(2 * np.pi * 0.25 * times) + sitting.normal(0, 0.01, len(times))
    for beat in beats:
        near = slice(*np.searchsorted(times, (beat - 0.4, beat + 0.6)))
        ecg[near] += np.exp(-0.5 * ((times[near, None] - beat - delays) / widths) ** 2) @ heights
    return Recording(rate_hz, ecg=ecg)
