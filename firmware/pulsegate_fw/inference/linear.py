"""The matrix product that every operator is built on."""

from array import array
from struct import unpack

import micropython
from micropython import const

from pulsegate_fw.inference.buffers import seen_as
from pulsegate_fw.inference.graph import INT8, INT32, Tensor
from pulsegate_fw.inference.program import Workspace, spacing, words, words_for
from pulsegate_fw.inference.scaling import scale_row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.inference.program import Call, Place

    Clamp = tuple[int, int, int]  # bytes in a result, its zero point, and its lowest value

INT16_RESULTS = (2, 0, -32768)

# Rows are taken a few at a time. That bounds the scratch memory, and keeps each call to a few
# milliseconds, so that a soft timer can sample in between.
_MOST_WEIGHTS = const(3328)
_MOST_SUMS = const(832)
MOST_PRODUCTS = const(56_000)


class Linear:
    """weights . window + bias, for evenly spaced windows, in steps of the result's scale.

    Weights stay in the file, and are read as they are needed. Stacked matrices, an LSTM's
    recurrent ones, are read once by `prepare` for many uses. Weights are kept in the heap only if
    their rows are not whole words, or if a stack is too large for the scratch memory.
    """

    def __init__(
        self,
        workspace: Workspace,
        source: Tensor,
        matrices: "list[tuple[Tensor, Tensor | None]]",
        result_scale: int,
        windows: int = 1,
        hop: int = 0,
    ) -> None:
        self._workspace = workspace
        self._matrices = [weights for weights, _ in matrices]
        self._scales = array("i")
        for weights, bias in matrices:
            _add_scales(self._scales, source, weights, bias, result_scale)
        self.rows = len(self._scales) // 3
        self._depth = depth = weights.size // weights.shape[0]
        self._windows, self._hop = windows, hop
        self._width = width = words_for(depth)
        self._stacked = len(matrices) > 1
        self._resident = depth % 4 > 0 or (self._stacked and self.rows * depth > _MOST_WEIGHTS)

        most = min(_MOST_SUMS // windows, MOST_PRODUCTS // (windows * depth))
        most = max(most if self._resident else min(most, _MOST_WEIGHTS // depth), 2) // 2 * 2
        self._batches = [(row, min(most, self.rows - row)) for row in range(0, self.rows, most)]
        most = min(most, self.rows + self.rows % 2)
        staged = spacing(windows, depth, hop) * (windows - 1) + width
        workspace.reserve(inputs=2 * staged, sums=max(staged, most * windows + 1))
        if not self._resident:
            # At least the usual most, so that another model can share it.
            workspace.reserve(weights=max(2 * most * width, _MOST_WEIGHTS // 2), sums=most * width)

    def prepare(self) -> "list[Call]":
        if self._resident:
            return []
        count, space = self.rows * self._width, self._workspace
        positions = [matrix.position for matrix in self._matrices]
        return space.load_weights(positions, count // len(positions), space.job(2, count // 2, 0))

    def load(self, place: "Place") -> "list[Call]":
        """Calls that fetch the windows of a tensor, for `apply`."""
        return self._workspace.load_inputs(place, self._windows, self._depth, self._hop)

    def apply(self, target: memoryview, stride: int, clamp: "Clamp") -> "list[Call]":
        """Calls that write each window's results to the bytes of `target`, `stride` apart."""
        space, windows, width = self._workspace, self._windows, self._width
        hop = 2 * spacing(windows, self._depth, self._hop)
        calls: "list[Call]" = []
        for first, rows in self._batches:
            widening = space.job(2, (rows + 1) // 2 * width, 0)
            if self._resident:
                weights = self._widened(first, rows, widening)
            else:
                weights, start = space.weights, 0 if first else self._matrices[0].position
                if not self._stacked:
                    calls += space.load_weights([start], rows * width, widening)
            multiplying = space.job(windows, 2 * width, hop, rows)
            calls.append((space.kernels.multiply, weights, space.inputs, space.sums, multiplying))
            scales = memoryview(self._scales)[3 * first : 3 * (first + rows)]
            calls.append(rescale(space, scales, target[first * clamp[0] :], clamp, windows, stride))
        return calls

    def _widened(self, first: int, rows: int, widening: "array[int]") -> "array[int]":
        narrow = bytearray(8 * widening[1])
        for i in range(rows):
            matrix, row = divmod(first + i, self._matrices[0].shape[0])
            start = 4 * self._width * i
            narrow[start : start + self._depth] = self._matrices[matrix].row(row)
        wide = words(4 * widening[1])
        self._workspace.kernels.widen(seen_as("i", memoryview(narrow)), wide, wide, widening)
        return wide


def rescale(
    space: Workspace,
    scales: "memoryview | array[int]",
    target: memoryview,
    clamp: "Clamp",
    windows: int = 1,
    stride: int = 0,
) -> "Call":
    """The call that scales the workspace's sums, a row for each of `scales`."""
    width, zero, lowest = clamp
    numbers = space.job(windows, len(scales) // 3, width, stride, zero + 0x8000, lowest + 0x8000)
    return space.kernels.rescale, space.sums, scales, seen_as("B", target), numbers


def _add_scales(
    scales: "array[int]", source: Tensor, weights: Tensor, bias: Tensor | None, result_scale: int
) -> None:
    weights.require_constant(INT8, 1)
    weights.require(not any(weights.zero_points), "has a zero point other than 0")
    rows = weights.shape[0]
    depth = weights.size // rows
    per_row = len(weights.scales) == rows and weights.channel_axis == 0
    weights.require(len(weights.scales) == 1 or per_row, "needs one scale, or one a row")
    biases = (0,) * rows
    if bias:
        bias.require_constant(INT32, 4)
        bias.require_shape(rows)
        biases = unpack(f"<{rows}i", bias.read(0, 4 * rows))
    largest = max(max(biases), -min(biases)) + depth * 255 * 128
    weights.require(largest < 1 << 29, "and its bias could overflow 32 bits")
    for row in range(rows):
        if per_row or row == 0:
            scale = scale_row(source.scales[0], weights.scales[row], result_scale, largest)
        values = weights.row(row)
        weights.require(b"\x80" not in values, "holds -128, which the format does not allow")
        scales.extend(scale)
        # The input's zero point adds the same to a row's every sum, so it comes off the bias.
        scales[-3] -= biases[row] - source.zero_points[0] * _row_sum(values, depth)


@micropython.viper
def _row_sum(weights: ptr8, depth: int) -> int:
    total = 0
    for i in range(depth):
        total += (weights[i] ^ 128) - 128
    return total
