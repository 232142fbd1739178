"""Seeded random int8 models, with ranges that are sometimes far too narrow or too wide."""

import numpy as np

from pulsegate_models.training import int8_layers as layers


def _span(rng):
    reach = 10 ** rng.uniform(-1, 1.3)
    return (-reach * rng.uniform(0, 1), reach * rng.uniform(0.1, 1))


def _weights(rng, *shape):
    return rng.normal(size=shape) * 10 ** rng.uniform(-1, 0.3)


def _coin(rng):
    return bool(rng.integers(2))


def random_operators(seed):
    """One or two convolutions, one or two LSTMs, and a dense layer."""
    rng = np.random.default_rng(seed)
    source = layers.activation(
        "input", (1, 1, rng.integers(20, 50), rng.integers(1, 4)), _span(rng)
    )
    operators = []
    for number in range(rng.integers(1, 3)):
        filters, width = rng.integers(1, (10, 7))
        weights = _weights(rng, filters, width, source.shape[3])
        weights *= rng.uniform(0.1, 1, (filters, 1, 1))
        operators.append(
            layers.convolution(
                f"conv{number}",
                source,
                weights,
                _weights(rng, filters),
                _span(rng),
                stride=int(rng.integers(1, 3)),
                relu=_coin(rng),
                same=_coin(rng),
            )
        )
        source = operators[-1].output
    operators.append(layers.reshape("sequence", source, (1, *source.shape[2:])))
    for number in range(rng.integers(1, 3)):
        source, units = operators[-1].output, int(rng.integers(1, 9))
        operators.append(
            layers.lstm(
                f"lstm{number}",
                source,
                _weights(rng, 4 * units, source.shape[2]),
                _weights(rng, 4 * units, units),
                _weights(rng, 4 * units) * 3,
                tuple(rng.uniform(0.2, 1, 2) * (-1, 1)),
                cell_exponent=int(rng.integers(-15, -7)),
            )
        )
    _, steps, units = operators[-1].output.shape
    shape = (steps, units) if _coin(rng) else (1, steps * units)
    operators.append(layers.reshape("flat", operators[-1].output, shape))
    outputs = rng.integers(4, 12)
    dense = layers.dense(
        "dense",
        operators[-1].output,
        _weights(rng, outputs, shape[1]),
        _weights(rng, outputs) / 10,
        _span(rng),
        relu=_coin(rng),
    )
    if _coin(rng):
        per_row = rng.uniform(0.5, 2, outputs)
        for constant in dense.inputs[1:]:
            constant.scales = list(constant.scales[0] * per_row)
    if _coin(rng):
        dense.inputs[2] = None
    return [*operators, dense]
