"""A model file back as a float network, so that it can be trained further."""

from io import BytesIO

import numpy as np
import torch

from pulsegate_fw.inference import graph
from pulsegate_models.training.network import Network, Shape
from pulsegate_models.training.quantize import output_gains


@torch.no_grad()
def restore(file: bytes, shape: Shape) -> Network:
    network = Network(shape)
    *convolutions, _, lstm, _, dense = graph.Graph(BytesIO(file)).operators
    for block, operator in zip(network.blocks, convolutions, strict=True):
        block.fold()
        filters, channels = block.convolution.weight.shape[:2]  # which leaves out the spare ones
        weights = _floats(operator.input(1)).permute(0, 3, 1, 2)[:filters, :channels]
        bias = _floats(operator.input(2))[:filters]
        block.convolution.load_state_dict({"weight": weights, "bias": bias})

    def gates(first_input: int) -> torch.Tensor:
        return torch.cat([_floats(lstm.input(first_input + gate)) for gate in range(4)])

    bias = gates(12)
    network.lstm.load_state_dict(
        {
            "weight_ih_l0": gates(1)[:, : network.lstm.input_size],
            "weight_hh_l0": gates(5),
            "bias_ih_l0": bias,
            "bias_hh_l0": 0 * bias,
        }
    )
    gains = torch.tensor(output_gains(float(_scales(dense.output)[0])), dtype=torch.float32)
    units = shape.lstm_units
    weights = _floats(dense.input(1))[:, units:-units] / gains[:, None]
    network.dense.load_state_dict({"weight": weights, "bias": _floats(dense.input(2)) / gains})
    return network.eval()


def _scales(tensor: graph.Tensor) -> np.ndarray:
    return np.array(tensor.scales, np.uint32).view(np.float32)


def _floats(tensor: graph.Tensor) -> torch.Tensor:
    item = np.dtype(np.int8 if tensor.type == graph.INT8 else "<i4")
    steps = np.frombuffer(tensor.read(0, tensor.size * item.itemsize), item)
    scales = _scales(tensor)
    values = steps.astype(np.float64).reshape(len(scales), -1) * scales[:, None]
    return torch.tensor(values.reshape(tensor.shape), dtype=torch.float32)
