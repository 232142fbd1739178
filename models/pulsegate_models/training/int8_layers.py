"""Float layers as int8 operators, by TensorFlow Lite's quantisation rules."""

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.training.tflite_file import Operator, Tensor

Floats = NDArray[np.floating]
Range = tuple[float, float]  # of a layer's outputs

_PADDING_SAME, _PADDING_VALID = 0, 1
_TANH = 4
_GATES = ("input", "forget", "cell", "output")


def activation(name: str, shape: tuple[int, ...], span: Range) -> Tensor:
    low, high = min(span[0], 0), max(span[1], 0)
    scale = (high - low) / 255
    return Tensor(name, shape, scales=[scale], zero_point=round(-128 - low / scale))


def convolution(
    name: str,
    source: Tensor,
    weights: Floats,
    bias: Floats,
    span: Range,
    *,
    stride: int,
    relu: bool = True,
    same: bool = True,
) -> Operator:
    """Weights are [filter, time, channel]."""
    filters, width, _ = weights.shape
    windows = (source.shape[2] - (1 if same else width)) // stride + 1
    return Operator(
        "CONV_2D",
        [source, *_constants(name, source, weights[:, None], bias, per_row=True)],
        activation(name, (1, 1, windows, filters), span),
        "Conv2DOptions",
        {
            "Padding": _PADDING_SAME if same else _PADDING_VALID,
            "StrideW": stride,
            "StrideH": 1,
            "FusedActivationFunction": int(relu),
        },
    )


def dense(
    name: str, source: Tensor, weights: Floats, bias: Floats, span: Range, *, relu: bool = False
) -> Operator:
    """One scale for all weights, which builds of TFLite Micro of any age can run."""
    return Operator(
        "FULLY_CONNECTED",
        [source, *_constants(name, source, weights, bias)],
        activation(name, (source.shape[0], len(weights)), span),
        "FullyConnectedOptions",
        {"FusedActivationFunction": int(relu)},
    )


def reshape(name: str, source: Tensor, shape: tuple[int, ...]) -> Operator:
    new_shape = Tensor(f"{name}.shape", (len(shape),), "int32", data=np.array(shape))
    result = Tensor(name, shape, scales=source.scales, zero_point=source.zero_point)
    return Operator("RESHAPE", [source, new_shape], result)


def lstm(
    name: str,
    source: Tensor,
    weights: Floats,
    recurrent: Floats,
    bias: Floats,
    span: Range,
    *,
    cell_exponent: int,
) -> Operator:
    """The arrays stack the four gates, in the order that PyTorch and TensorFlow Lite share."""
    units = recurrent.shape[1]
    result = activation(name, (*source.shape[:2], units), span)
    inputs: list[Tensor | None] = [source] + [None] * 23
    for i, gate in enumerate(_GATES):
        rows = slice(i * units, (i + 1) * units)
        inputs[1 + i], inputs[12 + i] = _constants(
            f"{name}.{gate}", source, weights[rows], bias[rows]
        )
        inputs[5 + i] = _weights(f"{name}.{gate}.recurrent", recurrent[rows])
    hidden = (result.scales, result.zero_point)
    inputs[18] = Tensor(f"{name}.hidden", (1, units), "int8", *hidden, is_variable=True)
    inputs[19] = Tensor(f"{name}.cell", (1, units), "int16", [2.0**cell_exponent], is_variable=True)
    # TFLite Micro ignores these five. LiteRT wants them, and reads the last one's scale.
    intermediates = [Tensor(f"{name}.{gate}.sum", (0,), "float32") for gate in _GATES]
    intermediates.append(Tensor(f"{name}.product", (0,), "int8", *hidden))
    return Operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        result,
        "UnidirectionalSequenceLSTMOptions",
        {"FusedActivationFunction": _TANH},
        intermediates,
    )


def _weights(name: str, values: Floats, per_row: bool = False) -> Tensor:
    rows = values.reshape(len(values) if per_row else 1, -1)
    # A row that training has all but switched off must not get a scale too fine for its bias.
    peaks = np.maximum(np.abs(rows).max(axis=1), np.abs(rows).max() / 64)
    scales = (peaks / 127).astype(np.float32)
    return Tensor(name, values.shape, scales=list(scales), data=np.rint(rows / scales[:, None]))


def _constants(
    name: str, source: Tensor, weights: Floats, bias: Floats, per_row: bool = False
) -> tuple[Tensor, Tensor]:
    quantized = _weights(f"{name}.weights", weights, per_row)
    scales = np.array(quantized.scales) * np.float32(source.scales[0])
    steps = np.rint(bias / scales)
    return quantized, Tensor(f"{name}.bias", bias.shape, "int32", list(scales), data=steps)
