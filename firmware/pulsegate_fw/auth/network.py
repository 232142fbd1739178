"""One model file: from a summary beat to an embedding, unless the beat is no heart's."""

import json
from array import array
from binascii import hexlify
from hashlib import sha256

import micropython
from micropython import const

from pulsegate_fw.inference.buffers import seen_as
from pulsegate_fw.inference.engine import Engine
from pulsegate_fw.inference.errors import require
from pulsegate_fw.signal import ECG, quality
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import blank, normalize, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

SETTINGS_KEY = b"pulsegate"  # in a model file's metadata
_INPUT_SHIFT = const(2)
INPUT_STEP = const(1 << _INPUT_SHIFT)  # of a summary beat, per int8 step; R reaches about 450
MIDDLE_INTERVAL = const(210)  # int8 then spans 45 to 180 beats a minute

# After the vector, a model says how far apart strangers would lie on that front end, how much it
# suspects a machine, and how much the other signal. The first two lower the beat's tolerance: the
# share of a threshold's distance that a match with this beat is allowed.
EXTRA_OUTPUTS = const(3)
STEPS_TO_HALVE = const(16)
FULL_TOLERANCE = const(256)

# The names of stricter limits on suspicion. A model may lack the first.
IF_STEADY = "steady"  # the rate never changes
IF_RIVALLED = "usual_suspicion"  # a second rhythm runs through the beats


class Network:
    """Its input has two channels: the beat's samples, and its interval."""

    def __init__(self, file: "BinaryIO", beside: "Network | None" = None) -> None:
        digest = sha256()
        while chunk := file.read(1024):
            digest.update(chunk)
        self.id = hexlify(digest.digest()[:8]).decode()
        lender = beside.engine if beside and isinstance(beside.engine, Engine) else None
        own = Engine(file, beside=lender)
        require(SETTINGS_KEY in own.metadata, "the model was not made by Pulsegate")
        self.settings: "dict[str, Any]" = json.loads(own.metadata.pop(SETTINGS_KEY))
        require(
            "limits" in self.settings,
            "the model cannot tell a heart from a machine; make it again with `pulsegate train`",
        )
        self.signal: str = self.settings["signal"]
        self.size = len(own.output) - EXTRA_OUTPUTS
        require(
            len(own.input) == 2 * BEAT_SAMPLES and self.size <= 60,
            f"the model must map {BEAT_SAMPLES} pairs of values to a vector of at most 60",
        )
        self.engine: "Any" = _tflite_micro(file, own) or own
        self._input, self._output = seen_as("B", own.input), seen_as("B", self.engine.output)
        self._outputs = words(self.size)

    def embed(self, beat: "array[int]", limit: str = "") -> "array[int]":
        """A unit vector and then its tolerance. Raises UnusableSignal past the model's limits.

        `limit` is IF_STEADY or IF_RIVALLED, for a beat that its surroundings also speak against.
        """
        embedding, spread, machine, other_signal = self.measure(beat)
        limits = self.settings["limits"]
        if other_signal > limits["other_signal"] and other_signal > machine:
            raise UnusableSignal(quality.NOT_ECG if self.signal == ECG else quality.NOT_PPG)
        if machine > limits["machine"] or other_signal > limits["other_signal"]:
            raise UnusableSignal(quality.INTERFERENCE)
        if limit in limits and max(machine, other_signal) > limits[limit]:
            raise UnusableSignal(quality.INTERFERENCE)
        crowding = max(limits["usual_spread"] - spread, 0)
        suspicion = max(max(machine, other_signal) - limits["usual_suspicion"], 0)
        if crowding + suspicion > limits["doubt"]:
            raise UnusableSignal(
                quality.NARROW_BAND if crowding > suspicion else quality.INTERFERENCE
            )
        embedding[-1] = _tolerance(crowding + suspicion)
        return embedding

    def measure(self, beat: "array[int]") -> "tuple[array[int], int, int, int]":
        """The vector, with room for a tolerance, and the model's other outputs."""
        engine, size = self.engine, self.size
        output, zero = engine.output, engine.output_zero
        _write_input(beat, self._input, BEAT_SAMPLES)
        engine.invoke()
        _read_output(self._output, self._outputs, size, zero)
        embedding = blank(size + 1)
        normalize(self._outputs, embedding, size)
        return embedding, output[size] - zero, output[size + 1] - zero, output[size + 2] - zero


def _tolerance(steps: int) -> int:
    """Halves every STEPS_TO_HALVE, along straight lines."""
    halvings, rest = divmod(steps, STEPS_TO_HALVE)
    return FULL_TOLERANCE - FULL_TOLERANCE * rest // (2 * STEPS_TO_HALVE) >> halvings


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
