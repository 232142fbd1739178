"""CONV_2D along one axis, FULLY_CONNECTED and RESHAPE.

A layer is built from its operator and the buffer of its input. It has `output` and `run()`.
"""

from pulsegate_fw.inference import kernels
from pulsegate_fw.inference.graph import Operator, require
from pulsegate_fw.inference.linear import Linear, stored_zero, words, zeros_like

_PADDING_SAME = 0
_ACTIVATIONS = ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT")
_WINDOWS_AT_ONCE = 8  # bounds the scratch memory, and the time spent in one kernel


class Reshape:
    def __init__(self, operator: Operator, source: memoryview) -> None:
        operator.output.require(operator.output.size == len(source), "differs in size")
        self.output = source

    def run(self) -> None:
        """The output is the input's own memory."""


class _Windowed:
    """Multiplies evenly spaced windows of a buffer by one matrix."""

    def __init__(
        self, operator: Operator, source: memoryview, hop: int, windows: int, activation: int
    ) -> None:
        require(activation < 2, f"fused activation {_ACTIVATIONS[activation]} is not supported")
        result = operator.output
        self._linear = Linear(
            operator.input(0), operator.input(1), operator.optional_input(2), result.scales[0]
        )
        rows = self._linear.rows
        result.require(result.size == windows * rows, f"should hold {windows * rows} values")
        self._hop = hop
        self._zero = stored_zero(result)
        self._lowest = self._zero if activation else 0
        self._sums = words(min(windows, _WINDOWS_AT_ONCE) * rows)
        self._batches = [
            (source[first * hop :], min(windows - first, _WINDOWS_AT_ONCE), first * rows)
            for first in range(0, windows, _WINDOWS_AT_ONCE)
        ]
        self.output = memoryview(bytearray(result.size))

    def run(self) -> None:
        for inputs, windows, start in self._batches:
            self._linear.apply(inputs, self._sums, windows, self._hop)
            count = windows * self._linear.rows
            kernels.store(self._sums, count, self._zero, self._lowest, self.output, start)


class FullyConnected(_Windowed):
    def __init__(self, operator: Operator, source: memoryview) -> None:
        weights = operator.input(1)
        require(operator.option(1, "b") == 0, "shuffled weights are not supported")
        weights.require(len(weights.shape) == 2 and weights.size, "is not a matrix")
        depth = weights.shape[1]
        weights.require(len(source) % depth == 0, "does not fit the input")
        super().__init__(operator, source, depth, len(source) // depth, operator.option(0, "b"))


class Convolution(_Windowed):
    def __init__(self, operator: Operator, source: memoryview) -> None:
        signal, weights = operator.input(0), operator.input(1)
        signal.require(
            len(signal.shape) == 4 and signal.shape[:2] == (1, 1),
            f"has shape {signal.shape}, not (1, 1, time, channels)",
        )
        length, channels = signal.shape[2:]
        filters, _, width, _ = (weights.shape + (0, 0, 0, 0))[:4]
        weights.require_shape(filters, 1, width, channels)
        stride = operator.option(1, "i")
        require(stride > 0, "its stride is not positive")
        require(operator.option(4, "i", 1) == 1, "dilation is not supported")

        same = operator.option(0, "b") == _PADDING_SAME
        windows = (length - (1 if same else width)) // stride + 1
        operator.output.require_shape(1, 1, windows, filters)
        padding = max((windows - 1) * stride + width - length, 0)
        padded = zeros_like(signal, (length + padding) * channels)
        start = padding // 2 * channels
        self._source = source
        self._inside = padded[start : start + len(source)]
        super().__init__(operator, padded, stride * channels, windows, operator.option(3, "b"))

    def run(self) -> None:
        self._inside[:] = self._source
        super().run()
