"""From a .tflite file to stages of kernel calls."""

import sys

from pulsegate_fw import ON_ARM
from pulsegate_fw.inference.errors import UnsupportedModel, require
from pulsegate_fw.inference.graph import Graph, Operator
from pulsegate_fw.inference.layers import Convolution, FullyConnected, Reshape
from pulsegate_fw.inference.linear import MOST_PRODUCTS
from pulsegate_fw.inference.lstm import Lstm
from pulsegate_fw.inference.program import Workspace, zeros_like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any, BinaryIO

    from pulsegate_fw.inference.program import Call

    Layer = Convolution | FullyConnected | Reshape | Lstm

_LAYERS: "dict[int, type[Layer]]" = {3: Convolution, 9: FullyConnected, 22: Reshape, 44: Lstm}


class Compiled:
    def __init__(self, file: "BinaryIO", portable: bool, spare: "list[array[int]]") -> None:
        thumb = ON_ARM and not portable
        self.kernels_name = "thumb" if thumb else "viper"
        workspace = Workspace(file, _thumb_kernels() if thumb else _viper_kernels())
        try:
            graph = Graph(file)
            layers = [_build(operator, workspace) for operator in graph.operators]
        except IndexError:
            raise UnsupportedModel("the .tflite file is damaged or cut short")
        self.metadata = graph.metadata
        self.output_zero = graph.output.zero_points[0]
        self.scratch = workspace.allocate(spare)
        # Backwards, since it is the reader of a tensor that knows what margins it needs.
        buffer, start = zeros_like(graph.output, graph.output.size), 0
        self.output = buffer[: graph.output.size]
        calls: "list[Call]" = []
        while layers:
            (buffer, start), earlier = layers.pop().plan((buffer, start))
            calls = earlier + calls
        self.input = buffer[start : start + graph.input.size]
        ends = _stage_ends(calls, workspace, MOST_PRODUCTS // (1 if thumb else 3))
        self.buffers: list[object] = []
        if sys.implementation.name == "micropython":
            calls, self.buffers = workspace.by_address(calls)
        self.stages = [calls[start:end] for start, end in zip([0] + ends, ends)]


def _stage_ends(calls: "list[Call]", workspace: Workspace, most_products: int) -> list[int]:
    """Where to stop, so that no stage multiplies much more than one call may."""
    ends, products = [], 0
    for i, (kernel, _, _, _, job) in enumerate(calls):
        if kernel is workspace.kernels.multiply:
            more = 2 * job[0] * job[1] * job[3]
            if products and products + more > most_products:
                ends.append(i)
                products = 0
            products += more
    return ends + [len(calls)]


def _thumb_kernels() -> "Any":
    from pulsegate_fw.inference import thumb_kernels

    return thumb_kernels


def _viper_kernels() -> "Any":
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
