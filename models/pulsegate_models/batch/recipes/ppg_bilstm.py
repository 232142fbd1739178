"""PPG, raw or as sixteen features, into an LSTM or a Bi-LSTM."""

from dataclasses import dataclass, replace

import numpy as np

from pulsegate_fw.signal import quality
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.batch.recipe import Features, Stage
from pulsegate_models.batch.recipes import lstm
from pulsegate_models.batch.recipes.ppg_features import pulse_features, without_level
from pulsegate_models.recordings import Recording, Samples
from pulsegate_models.segments import cut, resampled

_RATE_HZ = 30
_RAW_S = 1
_FEATURES_S = 4
_ON_RAW = lstm.Training(100, 50, 150, 0.001)
_ON_FEATURES = replace(_ON_RAW, epochs=500)


@dataclass(frozen=True)
class RawPpg(lstm.OneAgainstRest):
    signals = ("ppg",)
    probe_segments = 10

    def features(self, recording: Recording) -> Features:
        return _segments(recording, _RAW_S)[..., None].astype(np.float32)

    def stages(self, recording: Recording) -> list[Stage]:
        return [Stage("Raw", _FEATURES_S, {"": _segments(recording, _FEATURES_S)[0]})]


class PpgFeatures(RawPpg):
    probe_segments = 2

    def features(self, recording: Recording) -> Features:
        waves = (without_level(one, _RATE_HZ) for one in _segments(recording, _FEATURES_S))
        rows = [row for wave in waves if (row := pulse_features(wave, _RATE_HZ)) is not None]
        if not rows:
            raise UnusableSignal(quality.NOISE)
        return np.array(rows, np.float32)[:, None]

    def stages(self, recording: Recording) -> list[Stage]:
        wave = without_level(_segments(recording, _FEATURES_S)[0], _RATE_HZ)
        return [*super().stages(recording), Stage("Less its level", _FEATURES_S, {"": wave})]


def _segments(recording: Recording, seconds: int) -> Samples:
    return cut(resampled(recording, "ppg", _RATE_HZ)[:, 0], seconds * _RATE_HZ, recording)


RECIPES = [
    RawPpg("ppg-bilstm", replace(_ON_RAW, bidirectional=True)),
    RawPpg("ppg-lstm", _ON_RAW),
    PpgFeatures("ppg-bilstm-features", replace(_ON_FEATURES, bidirectional=True)),
    PpgFeatures("ppg-lstm-features", _ON_FEATURES),
]
