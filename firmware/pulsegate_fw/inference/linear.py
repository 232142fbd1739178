"""The matrix product that every operator is built on."""

from array import array
from struct import unpack

from pulsegate_fw.inference import kernels
from pulsegate_fw.inference.graph import INT8, INT32, Tensor
from pulsegate_fw.inference.scaling import multiplier

INT16_LIMIT = 32767


def words(count: int) -> "array[int]":
    """Room for wide values."""
    return array("i", bytearray(4 * count))


def stored_zero(tensor: Tensor) -> int:
    """The byte that stands for 0.0 in an activation."""
    return tensor.zero_points[0] + 128


def zeros_like(tensor: Tensor, count: int) -> memoryview:
    """`count` activations that stand for 0.0 in this tensor."""
    return memoryview(bytearray(bytes((stored_zero(tensor),)) * count))


class Linear:
    """weights . input + bias, in steps of the result's scale and saturated at 16 bits."""

    def __init__(
        self, source: Tensor, weights: Tensor, bias: Tensor | None, result_scale: int
    ) -> None:
        weights.require_constant(INT8, 1)
        weights.require(not any(weights.zero_points), "has a zero point other than 0")
        self.rows = weights.shape[0]
        self._depth = weights.size // self.rows
        self._weights = weights.data
        per_row = len(weights.scales) == self.rows and weights.channel_axis == 0
        weights.require(len(weights.scales) == 1 or per_row, "needs one scale, or one a row")

        biases = (0,) * self.rows
        if bias:
            bias.require_constant(INT32, 4)
            bias.require_shape(self.rows)
            biases = unpack(f"<{self.rows}i", bias.data)
        largest = max(max(biases), -min(biases)) + self._depth * 255 * 128
        weights.require(largest < 1 << 29, "and its bias could overflow 32 bits")

        self._multipliers = array("i")
        for scale in weights.scales:
            self._multipliers.extend(multiplier(source.scales[0], scale, result_scale, largest))
        # The input's zero point adds the same to a row's every sum, so it comes off the bias.
        self._starts = words(self.rows)
        for row in range(self.rows):
            total = kernels.row_sum(self._weights, row * self._depth, self._depth)
            self._starts[row] = biases[row] - stored_zero(source) * total + kernels.BIAS

    def apply(self, inputs: memoryview, sums: "array[int]", windows: int = 1, hop: int = 0) -> None:
        """Fill sums[window, row], for windows of the input that start `hop` apart."""
        kernels.multiply_rows(
            inputs, hop, windows, self._weights, self._depth, self._starts, self.rows, sums
        )
        period = len(self._multipliers) // 3
        kernels.rescale(sums, windows * self.rows, self._multipliers, period, INT16_LIMIT)
