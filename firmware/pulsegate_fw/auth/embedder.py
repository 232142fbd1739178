"""Turns summary beats into embeddings, and a person's embeddings into a template."""

import json
from array import array
from binascii import hexlify
from hashlib import sha256

import micropython
from micropython import const

from pulsegate_fw.inference.buffers import seen_as
from pulsegate_fw.inference.engine import Engine
from pulsegate_fw.inference.errors import require
from pulsegate_fw.signal import ECG, PPG
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import blank, mean_direction, normalize, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, BinaryIO

    from pulsegate_fw.signal.summary import Beats

SETTINGS_KEY = b"pulsegate"  # in a model file's metadata
_INPUT_SHIFT = const(2)
INPUT_STEP = const(1 << _INPUT_SHIFT)  # of a summary beat, per int8 step; R reaches about 450
MIDDLE_INTERVAL = const(210)  # int8 then spans 45 to 180 beats a minute
# In fusing. Cosines count as the squares of these, about 3 to 1.
_ECG_WEIGHT = const(7)
_PPG_WEIGHT = const(4)


class Network:
    """One .tflite file. Its input has two channels: the beat's samples, and its interval."""

    def __init__(self, file: "BinaryIO", beside: "Network | None" = None) -> None:
        digest = sha256()
        while chunk := file.read(1024):
            digest.update(chunk)
        self.id = hexlify(digest.digest()[:8]).decode()
        lender = beside.engine if beside and isinstance(beside.engine, Engine) else None
        own = Engine(file, beside=lender)
        self.size = len(own.output)
        require(
            len(own.input) == 2 * BEAT_SAMPLES and self.size <= 128,
            f"the model must map {BEAT_SAMPLES} pairs of values to at most 128",
        )
        require(SETTINGS_KEY in own.metadata, "the model was not made by Pulsegate")
        self.settings: "dict[str, Any]" = json.loads(own.metadata.pop(SETTINGS_KEY))
        self.signal: str = self.settings["signal"]
        self.engine: "Any" = _tflite_micro(file, own) or own
        self._input, self._output = seen_as("B", own.input), seen_as("B", self.engine.output)
        self._outputs = words(self.size)

    def embed(self, beat: "array[int]") -> "array[int]":
        engine = self.engine
        _write_input(beat, self._input, BEAT_SAMPLES)
        engine.invoke()
        _read_output(self._output, self._outputs, self.size, engine.output_zero)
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
        self._joined = words(self.size)
        self._pulse = (blank(0), blank(0))  # the last summary beat, and its embedding

    def embed(self, beats: "Beats") -> "array[int]":
        first = self._networks[0].embed(beats[self.signals[0]])
        if len(self._networks) == 1:
            return first
        if self._pulse[0] is not beats[PPG]:
            self.prepare(beats[PPG])
        embedding = first + self._pulse[1]
        _weigh(embedding, self._joined, len(first), self.size)
        normalize(self._joined, embedding, self.size)
        return embedding

    def prepare(self, pulse: "array[int]") -> None:
        """Do the pulse's part of a fused embedding ahead of time."""
        self._pulse = (pulse, self._networks[1].embed(pulse))

    def fuse(self, ecg: int, ppg: int) -> int:
        """The similarity of two joined embeddings whose parts are this similar."""
        ecg_share, ppg_share = _ECG_WEIGHT**2, _PPG_WEIGHT**2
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
    interval = beat[count] - MIDDLE_INTERVAL
    interval = 127 if interval > 127 else -128 if interval < -128 else interval
    for i in range(count):
        steps = (beat[i] - 0x8000 + (INPUT_STEP >> 1)) >> _INPUT_SHIFT
        channels[0] = (127 if steps > 127 else -128 if steps < -128 else steps) & 0xFF
        channels[1] = interval & 0xFF
        channels = ptr8(int(channels) + 2)
    return 0


@micropython.viper
def _read_output(output: ptr8, values: ptr32, count: int, zero: int) -> int:
    for i in range(count):
        values[i] = (output[i] ^ 128) - 128 - zero + (1 << 29)
    return 0


@micropython.viper
def _weigh(joined: ptr16, values: ptr32, ecg_count: int, count: int) -> int:
    for i in range(count):
        values[i] = (joined[i] - 0x8000) * (_ECG_WEIGHT if i < ecg_count else _PPG_WEIGHT) + (
            1 << 29
        )
    return 0
