"""Turns summary beats into embeddings, and a person's embeddings into a template."""

import json
from array import array
from binascii import hexlify
from hashlib import sha256

import micropython
from micropython import const

from pulsegate_fw.inference.engine import Engine
from pulsegate_fw.inference.errors import require
from pulsegate_fw.signal import ECG, PPG
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import HALF_BIAS, WORD_BIAS, blank, mean_direction, normalize, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, BinaryIO

    from pulsegate_fw.signal.summary import Beats

SETTINGS_KEY = b"pulsegate"  # in a model file's metadata
_INPUT_SHIFT = const(2)
INPUT_STEP = const(1 << _INPUT_SHIFT)  # of a summary beat, per int8 step; R reaches about 450
MIDDLE_INTERVAL = const(210)  # int8 then spans 45 to 180 beats a minute
_FUSING_WEIGHTS = (7, 4)  # of ECG and PPG; their cosines count as the squares, about 3 to 1


class Network:
    """One .tflite file. Its input has two channels: the beat's samples, and its interval."""

    def __init__(self, file: "BinaryIO") -> None:
        digest = sha256()
        while chunk := file.read(1024):
            digest.update(chunk)
        self.id = hexlify(digest.digest()[:8]).decode()
        own = Engine(file)
        self.size = len(own.output)
        require(
            len(own.input) == 2 * BEAT_SAMPLES and self.size <= 128,
            f"the model must map {BEAT_SAMPLES} pairs of values to at most 128",
        )
        require(SETTINGS_KEY in own.metadata, "the model was not made by Pulsegate")
        self.settings: "dict[str, Any]" = json.loads(own.metadata.pop(SETTINGS_KEY))
        self.signal: str = self.settings["signal"]
        self.engine = _tflite_micro(file, own) or own
        self._input = own.input.cast("B") if hasattr(own.input, "cast") else own.input
        self._outputs = words(self.size)

    def embed(self, beat: "array[int]") -> "array[int]":
        engine = self.engine
        _write_input(beat, self._input, BEAT_SAMPLES)
        engine.invoke()
        outputs, output, bias = self._outputs, engine.output, WORD_BIAS - engine.output_zero
        for i in range(self.size):
            outputs[i] = output[i] + bias
        embedding = blank(self.size)
        normalize(self._outputs, embedding, self.size)
        return embedding


class Embedder:
    """One network, or one for each signal.

    Two embeddings are weighted and joined, so that their cosine is a weighted mean of two cosines,
    and nothing downstream need know that there were two.
    """

    def __init__(self, networks: list[Network]) -> None:
        self.signals = tuple(network.signal for network in networks)
        require(len(networks) == 1 or self.signals == (ECG, PPG), "only ECG and PPG can be fused")
        self.id = "+".join(network.id for network in networks)
        self.size = sum(network.size for network in networks)
        self.engine = "+".join(sorted({network.engine.name for network in networks}))
        self._networks = networks

    def embed(self, beats: "Beats") -> "array[int]":
        parts = [network.embed(beats[network.signal]) for network in self._networks]
        if len(parts) == 1:
            return parts[0]
        joined, embedding = array("i"), blank(self.size)
        for part, weight in zip(parts, _FUSING_WEIGHTS):
            for value in part:
                joined.append(weight * (value - HALF_BIAS) + WORD_BIAS)
        normalize(joined, embedding, self.size)
        return embedding

    def fuse(self, ecg: int, ppg: int) -> int:
        """The similarity of two joined embeddings whose parts are this similar."""
        ecg_share, ppg_share = (weight * weight for weight in _FUSING_WEIGHTS)
        return (ecg_share * ecg + ppg_share * ppg) // (ecg_share + ppg_share)

    def sitting(self, looks: "list[Beats]") -> "array[int] | None":
        """The mean embedding, or None if these looks lack a signal that the model needs."""
        usable = [beats for beats in looks if all(signal in beats for signal in self.signals)]
        return mean_direction([self.embed(beats) for beats in usable]) if usable else None

    def template(self, sittings: "Iterable[list[Beats]]") -> "array[int] | None":
        """Each sitting counts the same, however long it was."""
        means = [mean for mean in map(self.sitting, sittings) if mean]
        return mean_direction(means) if means else None


def _tflite_micro(file: "BinaryIO", own: Engine) -> "Any":
    """TFLite Micro, if the firmware has it and it passes its check."""
    try:
        from pulsegate_fw.inference.tflite_micro import TfliteMicro
    except ImportError:
        return None
    try:
        return TfliteMicro(file, own)
    except Exception as error:  # whatever a custom build raises
        print("pulsegate: not using microlite:", error)
        return None


@micropython.viper
def _write_input(beat: ptr16, channels: ptr8, count: int) -> int:
    for i in range(2 * count):
        if i & 1:
            steps = beat[count] - MIDDLE_INTERVAL
        else:
            steps = (beat[i >> 1] - 0x8000 + (INPUT_STEP >> 1)) >> _INPUT_SHIFT
        channels[i] = (127 if steps > 127 else -128 if steps < -128 else steps) & 0xFF
    return 0
