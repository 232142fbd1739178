"""Recognises people by their blinks and the activity between them. It has nothing to train."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import ShortTimeFFT
from scipy.spatial.distance import cdist

from pulsegate_models import blinks
from pulsegate_models.batch.recipe import Features, Scorer, Stage, TemplateRecipe, Weights
from pulsegate_models.evaluation.metrics import Scores
from pulsegate_models.recordings import Recording, Samples
from pulsegate_models.segments import resampled

_BLINK_VALUES = 61  # of a row: the shape and its size. The rest is background
_SIZE_WEIGHT = 0.8
_STFT = ShortTimeFFT.from_window("hann", 75, 32, 24)
# Above the blinks' own tails, and below the hum and its aliases, which tell the room.
_BACKGROUND = (_STFT.f > 4) & (_STFT.f < 21)
_BACKGROUND_S = 6  # on either side of a blink
_LEVEL_IGNORED = 0.5  # the background's level follows the blink rate; its shape does less
_MOST_SAMPLED = 1000
_SHOWN_S = 15


class BlinkTemplate(TemplateRecipe):
    signals = ("eog",)
    probe_segments = 4

    def features(self, recording: Recording) -> Features:
        found = blinks.find_blinks(recording)
        shapes = found.shapes - found.shapes.mean(axis=1, keepdims=True)
        sizes = np.linalg.norm(shapes, axis=1, keepdims=True)
        parts = [
            shapes / sizes,
            _SIZE_WEIGHT * np.log(sizes),
            _background(recording, found.times_s),
        ]
        return np.hstack(parts, dtype=np.float32)

    def scorer(self, weights: Weights) -> Scorer:
        blink = _Gallery(weights["rows"][:, :_BLINK_VALUES], weights["counts"])
        background = _Gallery(weights["rows"][:, _BLINK_VALUES:], weights["counts"])

        def scores(features: Features) -> Scores:
            shapes, spectra = np.hsplit(features, [_BLINK_VALUES])
            return np.tanh((blink.closeness(shapes) + background.closeness(spectra)) / 4)

        return scores

    def pool(self, scores: Scores) -> Scores:
        """People blink in several ways, and an enrollment shows only some: the best third count."""
        return np.sort(scores, axis=0)[-max(2, len(scores) // 3) :].mean(axis=0)

    def check(self, recording: Recording) -> None:
        """`features` does."""

    def stages(self, recording: Recording) -> list[Stage]:
        found = blinks.find_blinks(recording)
        wave = found.wave[: _SHOWN_S * blinks.RATE_HZ]
        return [
            Stage("Filtered", len(wave) / blinks.RATE_HZ, {"": wave}),
            Stage("Blinks, aligned", blinks.BEFORE_S + blinks.AFTER_S, {"": found.shapes.T}),
        ]


class _Gallery:
    """Everyone's enrolled rows, one person after another."""

    def __init__(self, rows: Features, counts: NDArray[np.intp]) -> None:
        self._rows, self._starts = rows, np.cumsum(counts) - counts
        # Someone who blinks in a common way is near to everybody, which must not count for them.
        sampled = slice(None, None, len(rows) // _MOST_SAMPLED + 1)
        is_other = np.repeat(np.arange(len(counts)), counts)[sampled, None] != range(len(counts))
        self._usual = self._log_distances(rows[sampled]).mean(axis=0, where=is_other)

    def closeness(self, rows: Features) -> Scores:
        """How much nearer each person is than the mean of the others."""
        distances = self._log_distances(rows) - self._usual
        others = (distances.sum(axis=1, keepdims=True) - distances) / (len(self._starts) - 1)
        return others - distances

    def _log_distances(self, rows: Features) -> Scores:
        """To the nearest row of each person."""
        return np.log(np.minimum.reduceat(cdist(rows, self._rows), self._starts, axis=1) + 1e-6)


def _background(recording: Recording, times_s: Samples) -> Samples:
    """[blink, channel and frequency]: log amplitudes in the quietest quarter of the time around."""
    channels = resampled(recording, "eog", _STFT.fs).T
    power = _STFT.spectrogram(channels, detr="linear", padding="even")[:, _BACKGROUND]
    middles = np.clip(times_s, _BACKGROUND_S, max(_BACKGROUND_S, recording.seconds - _BACKGROUND_S))
    around = np.abs(_STFT.t(channels.shape[1]) - middles[:, None]) < _BACKGROUND_S
    levels = np.log([np.quantile(power[..., near], 0.25, axis=2) + 1e-30 for near in around]) / 2
    return (levels - _LEVEL_IGNORED * levels.mean(axis=2, keepdims=True)).reshape(len(times_s), -1)


RECIPES = [BlinkTemplate("blink-template")]
