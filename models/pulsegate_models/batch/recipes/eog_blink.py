"""EOG through ICA, EMD and synchrosqueezing, into three LSTMs that vote."""

import logging
import os
import warnings
from dataclasses import dataclass, replace

import numpy as np
from emd.sift import sift
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from ssqueezepy import ssq_stft

from pulsegate_models.batch.recipe import Features, Recipe, Scorer, Stage, Weights
from pulsegate_models.batch.recipes import lstm
from pulsegate_models.blinks import find_blinks
from pulsegate_models.recordings import Recording, Samples
from pulsegate_models.segments import cut, resampled

# Its threads wait for each other at every segment, which takes minutes on a busy machine.
os.environ.setdefault("SSQ_PARALLEL", "0")
# Importing emd disables every logger that exists, and so the warnings about damaged files.
for _name in list(logging.root.manager.loggerDict):
    logging.getLogger(_name).disabled = False

_RATE_HZ = 64
_SEGMENT = 32
_WINDOW = 16
_IMFS = 5
_SHOWN_S = 8
_VOTER = lstm.Training(200, 40, 64, 0.001)
# One leans to the owner and one to the rest, so that the even one settles their quarrels.
_VOTERS = (
    replace(_VOTER, own_weight=2),
    replace(_VOTER, own_weight=1, bidirectional=True),
    replace(_VOTER, own_weight=0.5),
)


@dataclass(frozen=True)
class EogBlink(Recipe):
    isolates_blinks: bool  # by EMD

    signals = ("eog",)
    probe_segments = 20

    def features(self, recording: Recording) -> Features:
        sources = _sources(recording)
        if self.isolates_blinks:
            sources = np.stack([_isolated(_modes(source)) for source in sources.T], axis=1)
        segments = cut(sources, _SEGMENT, recording).transpose(0, 2, 1)
        maps = _squeezed(segments.reshape(-1, _SEGMENT))
        by_step = maps.reshape(len(segments), -1, _SEGMENT).transpose(0, 2, 1)
        return np.concatenate([by_step.real, by_step.imag], axis=2, dtype=np.float32)

    def fit(self, examples: list[Features]) -> Weights:
        weights: Weights = {}
        for number, training in enumerate(_VOTERS):
            weights |= lstm.trained(examples, training, seed=number).weights(f"{number}/")
        return weights

    def scorer(self, weights: Weights) -> Scorer:
        voters = [lstm.restored(weights, f"{number}/") for number in range(len(_VOTERS))]
        # The median passes a threshold exactly when the majority does.
        return lambda features: np.median([voter.votes(features) for voter in voters], axis=0)

    def check(self, recording: Recording) -> None:
        find_blinks(recording)

    def stages(self, recording: Recording) -> list[Stage]:
        sources = _sources(recording)
        source = sources[:, np.argmax(np.mean(sources**4, axis=0))]  # the one with most blinks
        shown = slice(_SHOWN_S * _RATE_HZ)
        seconds = len(source[shown]) / _RATE_HZ
        stages = [Stage("The source with the most blinks", seconds, {"": source[shown]})]
        if self.isolates_blinks:
            modes = _modes(source)
            source = _isolated(modes)
            names = [*(f"IMF {number}" for number in range(1, len(modes))), "residual"]
            traces = dict(zip(names, modes[:, shown], strict=True)) | {"kept": source[shown]}
            stages.append(Stage("Empirical modes", seconds, traces))
        squeezed = np.abs(_squeezed(source[None, shown])[0])
        return [*stages, Stage("Synchrosqueezed", seconds, image=squeezed, top_hz=_RATE_HZ / 2)]


def _sources(recording: Recording) -> Samples:
    """[sample, source], of unit variance."""
    channels = resampled(recording, "eog", _RATE_HZ)
    channels = (channels - channels.mean(axis=0)) / channels.std(axis=0)
    if channels.shape[1] == 1:
        return channels
    analysis = FastICA(random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        sources = analysis.fit_transform(channels)  # Gaussian sources have no one rotation
    # ICA leaves order and sign open, so each source stands for the channel that it explains best.
    rows, order = linear_sum_assignment(np.abs(analysis.mixing_), maximize=True)
    return sources[:, order] * np.sign(analysis.mixing_[rows, order])


def _modes(source: Samples) -> Samples:
    """[mode, sample]: up to five IMFs, and the residual."""
    with warnings.catch_warnings(action="ignore"):
        modes = sift(source, max_imfs=_IMFS, return_residual=False).T[:_IMFS]
    return np.vstack([modes, source - modes.sum(axis=0)])


def _isolated(modes: Samples) -> Samples:
    return modes[1:].sum(axis=0)


def _squeezed(rows: Samples) -> NDArray[np.complex64]:
    """From [row, sample] to [row, frequency, sample]."""
    return ssq_stft(rows, "hann", n_fft=_WINDOW, fs=_RATE_HZ)[0]


RECIPES = [EogBlink("eog-blink", True), EogBlink("eog-blink-ica", False)]
