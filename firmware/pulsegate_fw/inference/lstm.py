"""UNIDIRECTIONAL_SEQUENCE_LSTM, with int8 weights and activations and an int16 cell."""

from array import array

from pulsegate_fw.inference import kernels
from pulsegate_fw.inference.graph import INT16, Operator, require
from pulsegate_fw.inference.linear import INT16_LIMIT, Linear, stored_zero, words, zeros_like
from pulsegate_fw.inference.scaling import multiplier, power_of_two, split
from pulsegate_fw.inference.sigmoid_table import SIGMOID

# Positions among the operator's inputs. Gates come in the order input, forget, cell, output.
_WEIGHTS = 1
_RECURRENT_WEIGHTS = 5
_BIASES = 12
_HIDDEN = 18
_CELL = 19
_VARIANTS = (("peephole", (9, 10, 11)), ("projection", (16, 17)), ("layer norm", (20, 21, 22, 23)))
_TANH = 4

_GATE_INPUT_SCALE = power_of_two(-12)
_GATE_SCALE = power_of_two(-15)
_LARGEST_PRODUCT = 32767 * 32768


class _Gate:
    def __init__(self, operator: Operator, index: int, features: int, units: int) -> None:
        weights = operator.input(_WEIGHTS + index)
        recurrent = operator.input(_RECURRENT_WEIGHTS + index)
        for tensor, depth in ((weights, features), (recurrent, units)):
            tensor.require_shape(units, depth)
            tensor.require(len(tensor.scales) == 1, "has per-channel scales")
        bias = operator.input(_BIASES + index)
        self._from_input = Linear(operator.input(0), weights, bias, _GATE_INPUT_SCALE)
        self._from_hidden = Linear(operator.input(_HIDDEN), recurrent, None, _GATE_INPUT_SCALE)
        self.values = words(units)

    def gather(self, inputs: memoryview, hidden: memoryview, scratch: "array[int]") -> None:
        self._from_input.apply(inputs, self.values)
        self._from_hidden.apply(hidden, scratch)
        kernels.add(self.values, scratch, len(scratch))


class Lstm:
    """Every run starts from rest, so nothing carries over from one input to the next."""

    def __init__(self, operator: Operator, source: memoryview) -> None:
        _require_plain(operator)
        _, steps, features = operator.input(0).shape
        hidden, cell = operator.input(_HIDDEN), operator.input(_CELL)
        units = hidden.size
        operator.output.require_shape(1, steps, units)
        cell.require(cell.size == units, "differs in size from the hidden state")
        significand, power = split(cell.scales[0])
        cell.require(significand == 1 << 23, "has a scale that is not a power of two")
        cell.require(-15 <= power <= -8, "has a scale outside 2**-15 to 2**-8")

        self._gates = [_Gate(operator, index, features, units) for index in range(4)]
        self._cell = words(units)
        self._scratch = words(units)
        self._cell_left, self._cell_right = max(power + 12, 0), max(-12 - power, 0)
        self._keep = multiplier(_GATE_SCALE, cell.scales[0], cell.scales[0], _LARGEST_PRODUCT)
        self._admit = multiplier(_GATE_SCALE, _GATE_SCALE, cell.scales[0], _LARGEST_PRODUCT)
        self._emit = multiplier(_GATE_SCALE, _GATE_SCALE, hidden.scales[0], _LARGEST_PRODUCT)
        self._zero = stored_zero(hidden)

        # The hidden state before the first step, followed by the state after each.
        states = zeros_like(hidden, (steps + 1) * units)
        self.output = states[units:]
        self._steps = [(source[i * features :], states[i * units :]) for i in range(steps)]

    def run(self) -> None:
        admit, forget, candidate, emit = self._gates
        cell, scratch, units = self._cell, self._scratch, len(self._cell)
        kernels.fill(cell, units)
        for inputs, hidden in self._steps:
            for gate in self._gates:
                gate.gather(inputs, hidden, scratch)
                if gate is candidate:
                    kernels.tanh(gate.values, units, 0, 0, SIGMOID, gate.values)
                else:
                    kernels.sigmoid(gate.values, units, SIGMOID)
            _scale_by(cell, forget, self._keep)
            _scale_by(candidate.values, admit, self._admit)
            kernels.add(cell, candidate.values, units)
            kernels.tanh(cell, units, self._cell_left, self._cell_right, SIGMOID, scratch)
            _scale_by(scratch, emit, self._emit)
            kernels.store(scratch, units, self._zero, 0, hidden, units)


def _scale_by(values: "array[int]", gate: _Gate, scale: "array[int]") -> None:
    kernels.multiply(values, gate.values, len(values))
    kernels.rescale(values, len(values), scale, 1, INT16_LIMIT)


def _require_plain(operator: Operator) -> None:
    """Refuse the variants, several of which TFLite Micro accepts and then miscomputes."""
    for variant, inputs in _VARIANTS:
        require(not any(operator.optional_input(i) for i in inputs), f"{variant} is not supported")
    require(operator.option(0, "b") == _TANH, "only the TANH activation is supported")
    require(operator.option(1, "I") == 0, "cell clipping is not supported")
    require(not operator.option(3, "B"), "time-major input is not supported")
    sequence, hidden, cell = operator.input(0), operator.input(_HIDDEN), operator.input(_CELL)
    sequence.require(
        len(sequence.shape) == 3 and sequence.shape[0] == 1,
        f"has shape {sequence.shape}, not (1, time, features)",
    )
    hidden.require_activation()
    cell.require_activation(INT16)
    cell.require(cell.zero_points[0] == 0, "has a zero point other than 0")
    for state in (hidden, cell):
        state.require(state.is_variable, "is not a variable")
    result = operator.output
    result.require(
        (result.scales, result.zero_points) == (hidden.scales, hidden.zero_points),
        "is not quantised like the hidden state",
    )
