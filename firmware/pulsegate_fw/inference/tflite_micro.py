"""Runs a model with TFLite Micro, on firmware that has the `microlite` module."""

from array import array

import microlite
from pulsegate_fw.inference.engine import Engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

_ARENA_BYTES = 16_384


class TfliteMicro:
    """Used like Engine, whose answers it must give to within 1, since builds differ."""

    name = "tflm"

    def __init__(self, file: "BinaryIO", own: Engine) -> None:
        self._model = bytearray(file.seek(0, 2))
        file.seek(0)
        file.readinto(self._model)
        self.input, self.output_zero = own.input, own.output_zero
        self.output = array("b", bytes(len(own.output)))
        # One for good: each new one prints and leaks. A model clears its own LSTM's state.
        self.invoke = microlite.interpreter(
            self._model, _ARENA_BYTES, self._give, self._take
        ).invoke
        for step in (37, 101):  # the second answer would show state left by the first
            for i in range(len(self.input)):
                self.input[i] = i * step % 128 - 64
            own.invoke()
            self.invoke()
            if max(abs(ours - theirs) for ours, theirs in zip(own.output, self.output)) > 1:
                raise ValueError("its answers are wrong")

    def _give(self, interpreter: "Any") -> None:
        tensor = interpreter.getInputTensor(0)
        for i, value in enumerate(self.input):
            tensor.setValue(i, value)

    def _take(self, interpreter: "Any") -> None:
        tensor = interpreter.getOutputTensor(0)
        for i in range(len(self.output)):
            self.output[i] = tensor.getValue(i)
