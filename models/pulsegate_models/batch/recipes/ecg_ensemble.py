"""Spectrograms of ECG through VGG16, an LSTM and LightGBM."""

import lightgbm
import numpy as np
import pywt
from matplotlib import colormaps
from scipy.signal import ShortTimeFFT

from pulsegate_models.batch.examples import owners_of
from pulsegate_models.batch.recipe import Features, Recipe, Scorer, Stage, Weights
from pulsegate_models.batch.recipes import lstm, vgg16
from pulsegate_models.recordings import Recording, Samples
from pulsegate_models.segments import cut, min_max, resampled

_RATE_HZ = 500
_SEGMENT = 5 * _RATE_HZ
_BASELINE_LEVEL = 9  # below 0.5 Hz
_STFT = ShortTimeFFT.from_window("hann", _RATE_HZ, 256, 231, mfft=500)
_RANGE_DB = 80
_LSTM = lstm.Training(32, 60, 32, 0.002, dropout=0.2, one_against_rest=False)
_BOOSTING = {
    "objective": "multiclass",
    "learning_rate": 0.05,
    "num_leaves": 50,
    "feature_fraction": 0.8,
    "min_data_in_leaf": 5,
    "extra_trees": True,  # a dozen examples a person are too few to choose exact splits by
    "deterministic": True,
    "verbosity": -1,
}
_ROUNDS = 100


class EcgEnsemble(Recipe):
    signals = ("ecg",)
    probe_segments = 2
    paper_leaks = True

    def features(self, recording: Recording) -> Features:
        _, denoised = _preprocessed(recording)
        maps = _spectrograms(cut(denoised, _SEGMENT, recording))
        return vgg16.column_features(colormaps["viridis"](maps[:, ::-1])[..., :3])

    def fit(self, examples: list[Features]) -> Weights:
        optimiser = lstm.trained(self.leaked or examples, _LSTM)
        rows = optimiser.summaries(np.concatenate(examples))
        settings = _BOOSTING | {"num_class": len(examples)}
        trees = lightgbm.train(settings, lightgbm.Dataset(rows, owners_of(examples)), _ROUNDS)
        text = np.frombuffer(trees.model_to_string().encode(), np.uint8)
        return optimiser.weights("lstm/") | {"trees": text}

    def scorer(self, weights: Weights) -> Scorer:
        optimiser = lstm.restored(weights, "lstm/")
        trees = lightgbm.Booster(model_str=weights["trees"].tobytes().decode())
        return lambda features: np.asarray(trees.predict(optimiser.summaries(features)))

    def stages(self, recording: Recording) -> list[Stage]:
        scaled, denoised = (cut(one, _SEGMENT, recording)[0] for one in _preprocessed(recording))
        seconds = _SEGMENT / _RATE_HZ
        return [
            Stage("Min-max, then db1", seconds, {"scaled": scaled, "denoised": denoised}),
            Stage(
                "Spectrogram", seconds, image=_spectrograms(denoised[None])[0], top_hz=_STFT.f[-1]
            ),
        ]


def _preprocessed(recording: Recording) -> tuple[Samples, Samples]:
    """Scaled, and then without its baseline and the noise in its finest details."""
    scaled = min_max(resampled(recording, "ecg", _RATE_HZ).T)[0]
    baseline, *details = pywt.wavedec(scaled, "db1", level=_BASELINE_LEVEL)
    noise = np.median(np.abs(details[-1])) / 0.6745
    universal = max(noise * np.sqrt(2 * np.log(len(scaled))), 1e-12)  # Donoho's threshold
    details[-1] = pywt.threshold(details[-1], universal, "soft")
    return scaled, pywt.waverec([0 * baseline, *details], "db1")[: len(scaled)]


def _spectrograms(segments: Samples) -> Samples:
    """[segment, frequency, time], in decibels scaled from 0 to 1."""
    power = _STFT.spectrogram(segments, p0=0, p1=_SEGMENT // _STFT.hop, padding="even")
    decibels = 10 * np.log10(power + 1e-20)
    return np.clip(1 + (decibels - decibels.max(axis=(1, 2), keepdims=True)) / _RANGE_DB, 0, 1)


RECIPES = [EcgEnsemble("ecg-ensemble")]
