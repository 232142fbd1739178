"""CONV_2D along one axis, FULLY_CONNECTED and RESHAPE.

A layer checks its operator and reserves scratch memory. Its `plan` takes the place of its output,
and returns the place of its input and the calls that lead from one to the other.
"""

from pulsegate_fw.inference.errors import require
from pulsegate_fw.inference.graph import Operator
from pulsegate_fw.inference.linear import Linear
from pulsegate_fw.inference.program import Workspace, zeros_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.inference.program import Call, Place

_PADDING_SAME = 0
_ACTIVATIONS = ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT")


class Reshape:
    def __init__(self, operator: Operator, workspace: Workspace) -> None:
        operator.output.require(operator.output.size == operator.input(0).size, "differs in size")

    def plan(self, target: "Place") -> "tuple[Place, list[Call]]":
        return target, []


class _Windowed:
    """Multiplies evenly spaced windows by one matrix. The first starts `margin` early."""

    def __init__(
        self,
        operator: Operator,
        workspace: Workspace,
        windows: int,
        hop: int,
        activation: int,
        margin: int = 0,
    ) -> None:
        require(activation < 2, f"fused activation {_ACTIVATIONS[activation]} is not supported")
        self._source, result, weights = operator.input(0), operator.output, operator.input(1)
        rows = weights.shape[0]
        result.require(result.size == windows * rows, f"should hold {windows * rows} values")
        matrix = (weights, operator.optional_input(2))
        self._linear = Linear(workspace, self._source, [matrix], result.scales[0], windows, hop)
        self._clamp = (1, result.zero_points[0], result.zero_points[0] if activation else -128)
        self._margin = margin
        self._extent = max((windows - 1) * hop + weights.size // rows, margin + self._source.size)

    def plan(self, target: "Place") -> "tuple[Place, list[Call]]":
        linear, padded = self._linear, zeros_like(self._source, self._extent)
        calls = linear.load((padded, 0))
        calls += linear.apply(target[0][target[1] :], linear.rows, self._clamp)
        return (padded, self._margin), calls


class FullyConnected(_Windowed):
    def __init__(self, operator: Operator, workspace: Workspace) -> None:
        weights = operator.input(1)
        require(operator.option(1, "b") == 0, "shuffled weights are not supported")
        weights.require(len(weights.shape) == 2 and weights.size, "is not a matrix")
        size, depth = operator.input(0).size, weights.shape[1]
        weights.require(size % depth == 0, "does not fit the input")
        super().__init__(operator, workspace, size // depth, depth, operator.option(0, "b"))


class Convolution(_Windowed):
    def __init__(self, operator: Operator, workspace: Workspace) -> None:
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
        margin = max((windows - 1) * stride + width - length, 0) // 2 * channels
        activation = operator.option(3, "b")
        super().__init__(operator, workspace, windows, stride * channels, activation, margin)
