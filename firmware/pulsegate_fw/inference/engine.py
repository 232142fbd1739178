"""Loads a model and runs it."""

import sys

import micropython

from pulsegate_fw.inference.graph import Graph, Operator, UnsupportedModel, require
from pulsegate_fw.inference.layers import Convolution, FullyConnected, Reshape
from pulsegate_fw.inference.lstm import Lstm
from pulsegate_fw.inference.program import Workspace, zeros_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

    from pulsegate_fw.inference.program import Call

    Layer = Convolution | FullyConnected | Reshape | Lstm

_LAYERS: "dict[int, type[Layer]]" = {3: Convolution, 9: FullyConnected, 22: Reshape, 44: Lstm}
_THUMB_ARCHITECTURES = range(4, 9)  # as a .mpy file numbers them


class Engine:
    """Write `input`, call `invoke()`, read `output`; both hold int8 values. The file must stay open.

    Everything is checked and allocated here: a model that loads will run.
    """

    def __init__(self, file: "BinaryIO", portable: bool = False) -> None:
        workspace = Workspace(file, _kernels(portable))
        try:
            graph = Graph(file)
            layers = [_build(operator, workspace) for operator in graph.operators]
        except IndexError:
            raise UnsupportedModel("the .tflite file is damaged or cut short")
        self.metadata = graph.metadata
        self.output_zero = graph.output.zero_points[0]
        workspace.allocate()
        # Backwards, since it is the reader of a tensor that knows what margins it needs.
        buffer, start = zeros_like(graph.output, graph.output.size), 0
        self.output = buffer[: graph.output.size]
        self._calls: "list[Call]" = []
        while layers:
            (buffer, start), calls = layers.pop().plan((buffer, start))
            self._calls = calls + self._calls
        self.input = buffer[start : start + graph.input.size]
        if sys.implementation.name == "micropython":
            self._calls, self._buffers = workspace.by_address(self._calls)

    @micropython.native
    def invoke(self) -> None:
        for kernel, first, second, third, job in self._calls:
            kernel(first, second, third, job)


def _kernels(portable: bool) -> "Any":
    if getattr(sys.implementation, "_mpy", 0) >> 10 & 15 in _THUMB_ARCHITECTURES and not portable:
        from pulsegate_fw.inference import thumb_kernels

        return thumb_kernels
    from pulsegate_fw.inference import viper_kernels

    return viper_kernels


def _build(operator: Operator, workspace: Workspace) -> "Layer":
    try:
        require(operator.code in _LAYERS, "this operator is not supported")
        operator.input(0).require_activation()
        operator.output.require_activation()
        return _LAYERS[operator.code](operator, workspace)
    except UnsupportedModel as error:
        from pulsegate_fw.inference.operator_names import operator_name

        raise UnsupportedModel(f"{operator_name(operator.code)}: {error}")
