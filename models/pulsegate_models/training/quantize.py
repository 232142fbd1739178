"""The trained network as a chain of int8 operators."""

import math

import torch
from torch import Tensor

from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_models.training import int8_layers, tflite_file
from pulsegate_models.training.int8_layers import Range
from pulsegate_models.training.network import (
    INPUT_SCALE,
    ConvolutionBlock,
    Network,
    as_input,
    as_sequence,
)
from pulsegate_models.training.tflite_file import Operator


@torch.no_grad()
def quantize(network: Network, beats: Tensor) -> list[Operator]:
    """Each layer's range is the one that it shows on `beats`."""
    source = tflite_file.Tensor("beat", (1, 1, BEAT_SAMPLES, 2), scales=[INPUT_SCALE])
    operators = []
    features = as_input(beats)
    for number, block in enumerate(network.blocks, start=1):
        block.fold()
        features = block(features)
        operators.append(_convolution(f"conv{number}", source, block, _range(features)))
        source = operators[-1].output

    steps, channels = source.shape[2:]
    lstm = {name: value.numpy() for name, value in network.lstm.state_dict().items()}
    sequence = int8_layers.reshape("sequence", source, (1, steps, channels))
    states = int8_layers.lstm(
        "lstm",
        sequence.output,
        lstm["weight_ih_l0"],
        lstm["weight_hh_l0"],
        lstm["bias_ih_l0"] + lstm["bias_hh_l0"],
        _range(network.lstm(as_sequence(features))[0]),
        cell_exponent=math.ceil(math.log2(steps)) - 15,  # a cell grows by at most 1 a step
    )
    flat = int8_layers.reshape("states", states.output, (1, network.dense.in_features))
    weights, bias = network.dense.weight.numpy(), network.dense.bias.numpy()
    dense = int8_layers.dense("embedding", flat.output, weights, bias, _range(network(beats)))
    return [*operators, sequence, states, flat, dense]


def _convolution(
    name: str, source: tflite_file.Tensor, block: ConvolutionBlock, span: Range
) -> Operator:
    weights, bias = (parameter.numpy() for parameter in block.convolution.parameters())
    return int8_layers.convolution(
        name, source, weights[:, :, 0].transpose(0, 2, 1), bias, span, stride=block.stride
    )


def _range(values: Tensor) -> Range:
    return float(values.min()), float(values.max())
