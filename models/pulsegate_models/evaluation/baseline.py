"""What a model must beat: the correlation between summary beats, with no network."""

import numpy as np

from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_models.evaluation.metrics import Scores
from pulsegate_models.front_end import Beats

_SHARES = {"ecg": 1.0, "ppg": 0.3}


def correlations(enrollments: list[list[Beats]], probes: list[Beats]) -> Scores:
    """[probe, enrollment]. Beats are centred on the gallery's mean, so that what differs counts."""
    total = np.zeros((len(probes), len(enrollments)))
    for signal in probes[0]:
        gallery = np.array([_beats(looks, signal).mean(axis=0) for looks in enrollments])
        centre = gallery.mean(axis=0)
        total += (
            _SHARES[signal] * _unit(_beats(probes, signal) - centre) @ _unit(gallery - centre).T
        )
    return total / sum(_SHARES[signal] for signal in probes[0])


def _beats(looks: list[Beats], signal: str) -> Scores:
    return np.array([beats[signal][:BEAT_SAMPLES] for beats in looks], float)


def _unit(rows: Scores) -> Scores:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
