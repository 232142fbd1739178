"""Loads a model and runs it."""

from pulsegate_fw.inference.graph import Graph, Operator, Tensor, UnsupportedModel, require
from pulsegate_fw.inference.layers import Convolution, FullyConnected, Reshape
from pulsegate_fw.inference.linear import stored_zero
from pulsegate_fw.inference.lstm import Lstm

_LAYERS: "dict[int, type[Convolution | FullyConnected | Reshape | Lstm]]" = {
    3: Convolution,
    9: FullyConnected,
    22: Reshape,
    44: Lstm,
}


class Engine:
    """Write `input`, call `invoke()`, read `output`. A byte of either is its int8 value plus 128.

    Everything is checked and allocated here: a model that loads will run.
    """

    def __init__(self, model: bytes) -> None:
        try:
            graph = Graph(model)
            graph.input.require_activation()
            self.input = memoryview(bytearray(graph.input.size))
            buffers = {graph.input: self.input}
            self._layers = [_build(operator, buffers) for operator in graph.operators]
        except IndexError:
            raise UnsupportedModel("the .tflite file is damaged or cut short")
        graph.output.require(graph.output in buffers, "is never computed")
        self.output = buffers[graph.output]
        self.output_zero = stored_zero(graph.output)
        self.metadata = graph.metadata

    def invoke(self) -> None:
        for layer in self._layers:
            layer.run()


def _build(
    operator: Operator, buffers: "dict[Tensor, memoryview]"
) -> "Convolution | FullyConnected | Reshape | Lstm":
    try:
        require(operator.code in _LAYERS, "this operator is not supported")
        source = operator.input(0)
        source.require(source in buffers, "is used before it is computed")
        operator.output.require_activation()
        layer = _LAYERS[operator.code](operator, buffers[source])
    except UnsupportedModel as error:
        from pulsegate_fw.inference.operator_names import operator_name

        raise UnsupportedModel(f"{operator_name(operator.code)}: {error}")
    buffers[operator.output] = layer.output
    return layer
