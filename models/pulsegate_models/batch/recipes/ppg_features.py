"""Sixteen features of a few seconds of pulse wave."""

import numpy as np
from scipy.signal import find_peaks, lombscargle

from pulsegate_models.recordings import Samples

_SHORTEST_BEAT_S = 0.33
_BAND_HZ = np.linspace(0.5, 5, 91)


def without_level(segment: Samples, rate_hz: int) -> Samples:
    """Each second less its own mean."""
    seconds = segment.reshape(-1, rate_hz)
    return (seconds - seconds.mean(axis=1, keepdims=True)).ravel()


def pulse_features(wave: Samples, rate_hz: int) -> Samples | None:
    """None with fewer than three pulses. The comments give the paper's names."""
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
            np.abs(np.diff(wave[peaks])).mean(),  # PPD
            np.mean(troughs - before) / rate_hz,  # PTI
            np.mean(rise / fall),  # SR
            wave[troughs].mean(),  # TV
            intervals.mean(),  # PPI
            heart_hz,  # FHR
            np.sqrt(np.mean(changes**2)),  # RMSSD
            intervals.std(),  # STD
            np.mean(changes > 0.05),  # pNN50
            *_extremes(amplitudes),  # max_xas, min_xas and their ratio
            abs(heart_hz - 1 / intervals.mean()),  # dfHR
            *_extremes(power),  # max_psd, min_psd and their ratio
        ]
    )


def _extremes(spectrum: Samples) -> tuple[float, float, float]:
    return spectrum.max(), spectrum.min(), spectrum.min() / spectrum.max()
