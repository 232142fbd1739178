"""Sixteen features of a few seconds of pulse wave."""

import numpy as np
from scipy.signal import find_peaks, lombscargle

from pulsegate_models.recordings import Samples

NAMES = (
    "PPD", "PTI", "SR", "TV", "PPI", "FHR", "RMSSD", "STD", "pNN50",
    "max_xas", "min_xas", "min/max_xas", "dfHR", "max_psd", "min_psd", "min/max_psd",
)  # fmt: skip

_SHORTEST_BEAT_S = 0.33
_BAND_HZ = np.linspace(0.5, 5, 91)


def without_level(segment: Samples, rate_hz: int) -> Samples:
    """Each second less its own mean."""
    seconds = segment.reshape(-1, rate_hz)
    return (seconds - seconds.mean(axis=1, keepdims=True)).ravel()


def pulse_features(wave: Samples, rate_hz: int) -> Samples | None:
    """In the order of NAMES, or None with fewer than three pulses."""
    peaks, _ = find_peaks(wave, distance=_SHORTEST_BEAT_S * rate_hz, prominence=wave.std())
    if len(peaks) < 3:
        return None
    before, after = peaks[:-1], peaks[1:]
    troughs = before + [wave[a:b].argmin() for a, b in zip(before, after, strict=True)]
    fall = (wave[before] - wave[troughs]) / (troughs - before)
    rise = (wave[after] - wave[troughs]) / (after - troughs)
    intervals = (after - before) / rate_hz
    changes = np.abs(np.diff(intervals))

    frequencies = np.fft.rfftfreq(len(wave), 1 / rate_hz)
    in_band = (frequencies >= _BAND_HZ[0]) & (frequencies <= _BAND_HZ[-1])
    amplitudes = np.abs(np.fft.rfft(wave))[in_band]
    power = lombscargle(np.arange(len(wave)) / rate_hz, wave, 2 * np.pi * _BAND_HZ)
    heart_hz = _BAND_HZ[power.argmax()]
    return np.array(
        [
            np.abs(np.diff(wave[peaks])).mean(),
            np.mean(troughs - before) / rate_hz,
            np.mean(rise / fall),
            wave[troughs].mean(),
            intervals.mean(),
            heart_hz,
            np.sqrt(np.mean(changes**2)),
            intervals.std(),
            np.mean(changes > 0.05),
            *_extremes(amplitudes),
            abs(heart_hz - 1 / intervals.mean()),
            *_extremes(power),
        ]
    )


def _extremes(spectrum: Samples) -> tuple[float, float, float]:
    return spectrum.max(), spectrum.min(), spectrum.min() / spectrum.max()
