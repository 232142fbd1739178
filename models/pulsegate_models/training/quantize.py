"""The trained network as a chain of int8 operators, whose answer never depends on the last one.

TFLite Micro keeps an LSTM's state from one input to the next, and `microlite` cannot reset it. So
spare filters mark the first and the last step, and that mark closes the LSTM's gates. The first
convolution's spare filter is constant. The later ones find the ends by the padding in it.
"""

import math

import numpy as np
import torch
from torch import Tensor

from pulsegate_fw.auth.network import STEPS_TO_HALVE
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_models.training import int8_layers, tflite_file
from pulsegate_models.training.int8_layers import Floats, Range
from pulsegate_models.training.network import (
    EMBEDDING_SIZE,
    INPUT_SCALE,
    SPARE_FILTERS,
    Network,
    as_input,
    as_sequence,
)
from pulsegate_models.training.tflite_file import Operator

# Output steps for each unit of the extra outputs. The tolerance then falls as the cube of the
# spread, which a single beat understates, and halves as a suspicion's odds grow 55 times.
EXTRA_STEPS = (3 * STEPS_TO_HALVE, 4, 4)
_CLOSED_GATES = (0, 1, 3)  # input, forget and output


@torch.no_grad()
def quantize(network: Network, beats: Tensor) -> list[Operator]:
    """Each layer's range is the one that it shows on `beats`."""
    source = tflite_file.Tensor("beat", (1, 1, BEAT_SAMPLES, 2), scales=[INPUT_SCALE])
    operators, features, mark = [], as_input(beats), 0.0
    for number, block in enumerate(network.blocks):
        block.fold()
        features = block(features)
        weights, bias = (parameter.numpy() for parameter in block.convolution.parameters())
        span = _range(features)
        weights, bias = _with_marks(
            number, weights[:, :, 0].transpose(0, 2, 1), bias, mark, span[1]
        )
        operators.append(
            int8_layers.convolution(
                f"conv{number + 1}", source, weights, bias, span, stride=block.stride
            )
        )
        source, mark = operators[-1].output, span[1]

    steps, channels = source.shape[2:]
    lstm = {name: value.numpy() for name, value in network.lstm.state_dict().items()}
    sequence = int8_layers.reshape("sequence", source, (1, steps, channels))
    states = int8_layers.lstm(
        "lstm",
        sequence.output,
        _closed_by_marks(lstm["weight_ih_l0"]),
        lstm["weight_hh_l0"],
        lstm["bias_ih_l0"] + lstm["bias_hh_l0"],
        _range(network.lstm(as_sequence(features))[0]),
        cell_exponent=math.ceil(math.log2(steps)) - 15,  # a cell grows by at most 1 a step
    )
    units = network.lstm.hidden_size
    flat = int8_layers.reshape("states", states.output, (1, steps * units))
    peak = float(network(beats).embeddings.abs().max())
    span = (-peak * 128 / 127, peak)
    gains = output_gains(peak / 127)
    weights = np.pad(gains[:, None] * network.dense.weight.numpy(), ((0, 0), (units, units)))
    bias = gains * network.dense.bias.numpy()
    dense = int8_layers.dense("embedding", flat.output, weights, bias, span)
    return [*operators, sequence, states, flat, dense]


def output_gains(step: float) -> Floats:
    """What each output is multiplied by, if one int8 step of the embedding is this large."""
    return np.append(np.ones(EMBEDDING_SIZE), step * np.array(EXTRA_STEPS))


def _with_marks(
    layer: int, weights: Floats, bias: Floats, mark_in: float, mark_out: float
) -> tuple[Floats, Floats]:
    """Weights are [filter, time, channel]. A mark is as high as its layer's range."""
    spare, spare_before = SPARE_FILTERS[layer], SPARE_FILTERS[layer - 1] if layer else 0
    weights = np.pad(weights, ((0, spare), (0, 0), (0, spare_before)))
    bias = np.pad(bias, (0, spare))
    if layer == 0:  # high throughout
        bias[-spare:] = mark_out
    elif layer == 1:  # high but for the first place, whose first tap is on the padding
        weights[-spare:, 0, -1] = mark_out / mark_in
    else:  # high only where the first tap or the last finds it low
        weights[-spare:, (0, -1), -1] = -mark_out / mark_in
        bias[-spare:] = 2 * mark_out
    return weights, bias


def _closed_by_marks(weights: Floats) -> Floats:
    """The marks get the largest weight that costs the others no precision."""
    gates = np.pad(weights, ((0, 0), (0, SPARE_FILTERS[-1]))).reshape(4, len(weights) // 4, -1)
    for gate in _CLOSED_GATES:
        gates[gate, :, -SPARE_FILTERS[-1] :] = -np.abs(gates[gate]).max()
    return gates.reshape(len(weights), -1)


def _range(values: Tensor) -> Range:
    return float(values.min()), float(values.max())
