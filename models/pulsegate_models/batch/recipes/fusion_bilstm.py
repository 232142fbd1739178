"""ECG and PPG as one wave, whose instantaneous frequency and spectral entropy go to a Bi-LSTM."""

import numpy as np
from scipy.signal import ShortTimeFFT
from scipy.stats import entropy

from pulsegate_models.batch.recipe import Features, Stage
from pulsegate_models.batch.recipes import lstm
from pulsegate_models.recordings import Recording, Samples
from pulsegate_models.segments import cut, min_max, resampled

_RATE_HZ = 150
_SEGMENT = 1500
_STFT = ShortTimeFFT.from_window("hann", _RATE_HZ, 48, 36)


class FusionBiLstm(lstm.OneAgainstRest):
    signals = ("ecg", "ppg")
    probe_segments = 1
    paper_leaks = True

    def features(self, recording: Recording) -> Features:
        fused = np.hypot(*self._segments(recording))
        return np.stack(_moments(_power(fused)), axis=2, dtype=np.float32)

    def stages(self, recording: Recording) -> list[Stage]:
        ecg, ppg = (segments[:1] for segments in self._segments(recording))
        fused, seconds = np.hypot(ecg, ppg), _SEGMENT / _RATE_HZ
        power = _power(fused)
        frequency, disorder = (moment[0] for moment in _moments(power))
        return [
            Stage("Fusing", seconds, {"ECG": ecg[0], "PPG": ppg[0], "fused": fused[0]}),
            Stage("Spectrogram", seconds, image=np.log10(power[0]), top_hz=_RATE_HZ / 2),
            Stage("Features", seconds, {"instantaneous frequency": frequency, "entropy": disorder}),
        ]

    def _segments(self, recording: Recording) -> list[Samples]:
        """Each from 0 to 1, since otherwise the one with the smaller unit would count alone."""
        whole = (resampled(recording, signal, _RATE_HZ)[:, 0] for signal in self.signals)
        return [min_max(cut(samples, _SEGMENT, recording)) for samples in whole]


def _power(fused: Samples) -> Samples:
    """[segment, frequency, time]."""
    centred = fused - fused.mean(axis=1, keepdims=True)
    return _STFT.spectrogram(centred, p0=0, p1=_SEGMENT // _STFT.hop, padding="even") + 1e-20


def _moments(power: Samples) -> tuple[Samples, Samples]:
    return _STFT.f @ power / power.sum(axis=1), entropy(power, base=len(_STFT.f), axis=1)


RECIPES = [FusionBiLstm("fusion-bilstm", lstm.Training(100, 60, 32, 0.005, True, own_weight=1))]
