"""UNIDIRECTIONAL_SEQUENCE_LSTM, with int8 weights and activations and an int16 cell."""

from array import array

from pulsegate_fw.inference.buffers import seen_as
from pulsegate_fw.inference.errors import require
from pulsegate_fw.inference.graph import INT16, Operator
from pulsegate_fw.inference.linear import INT16_RESULTS, Linear, rescale
from pulsegate_fw.inference.program import Workspace, zeros_like
from pulsegate_fw.inference.scaling import power_of_two, scale_row, split
from pulsegate_fw.inference.sigmoid_table import SIGMOID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.inference.program import Call, Place

# Positions among the operator's inputs, where gates come as input, forget, candidate, output.
_WEIGHTS = 1
_RECURRENT_WEIGHTS = 5
_BIASES = 12
_HIDDEN = 18
_CELL = 19
_VARIANTS = (("peephole", (9, 10, 11)), ("projection", (16, 17)), ("layer norm", (20, 21, 22, 23)))
_TANH = 4

# Output, input, forget, candidate. With the cell after them, one call takes the three sigmoids,
# and one multiplies input by candidate and forget by cell.
_GATE_ORDER = (3, 0, 1, 2)
_GATE_INPUT_SCALE = power_of_two(-12)
_GATE_SCALE = power_of_two(-15)
_GATE_FACTOR = 24  # see `squash`
_LARGEST_PRODUCT = 32767 * 32768


class Lstm:
    """Every run starts from rest, so nothing carries over from one input to the next."""

    def __init__(self, operator: Operator, workspace: Workspace) -> None:
        _require_plain(operator)
        self._workspace = workspace
        self._sequence = sequence = operator.input(0)
        self._hidden = hidden = operator.input(_HIDDEN)
        _, steps, features = sequence.shape
        cell, units = operator.input(_CELL), hidden.size
        operator.output.require_shape(1, steps, units)
        cell.require(cell.size == units, "differs in size from the hidden state")
        significand, power = split(cell.scales[0])
        cell.require(significand == 1 << 23, "has a scale that is not a power of two")
        cell.require(-15 <= power <= -8, "has a scale outside 2**-15 to 2**-8")
        self._cell_factor = 3 << power + 15

        self._from_input = []
        recurrent = [operator.input(_RECURRENT_WEIGHTS + gate) for gate in _GATE_ORDER]
        for gate, from_hidden in zip(_GATE_ORDER, recurrent):
            weights = operator.input(_WEIGHTS + gate)
            for tensor, depth in ((weights, features), (from_hidden, units)):
                tensor.require_shape(units, depth)
                tensor.require(len(tensor.scales) == 1, "has per-channel scales")
            matrix = (weights, operator.input(_BIASES + gate))
            self._from_input.append(
                Linear(workspace, sequence, [matrix], _GATE_INPUT_SCALE, steps, features)
            )
        self._from_hidden = Linear(
            workspace, hidden, [(weights, None) for weights in recurrent], _GATE_INPUT_SCALE
        )
        workspace.reserve(sums=2 * units)
        self._to_cell = _gated(units, _GATE_SCALE, cell.scales[0])
        self._to_cell.extend(_gated(units, cell.scales[0], cell.scales[0]))
        self._to_hidden = _gated(units, _GATE_SCALE, hidden.scales[0])

    def plan(self, target: "Place") -> "tuple[Place, list[Call]]":
        space, kernels, job = self._workspace, self._workspace.kernels, self._workspace.job
        steps, units = self._sequence.shape[1], self._hidden.size
        source = (zeros_like(self._sequence, self._sequence.size), 0)
        from_input = memoryview(array("H", bytes(8 * units * steps)))
        calls = self._from_input[0].load(source)
        for gate, linear in enumerate(self._from_input):
            calls += linear.apply(
                seen_as("B", from_input[gate * units :]), 8 * units, INT16_RESULTS
            )

        state = memoryview(array("H", bytes(10 * units)))
        emit, admit, _, candidate, cell = (state[i * units :] for i in range(5))
        zero = memoryview(bytearray(1))
        calls.append(
            (kernels.gather, zero, seen_as("B", cell), space.sums, job(2 * units, 1, 0, 1))
        )
        calls += self._from_hidden.prepare()
        recur = self._from_hidden.apply(seen_as("B", state), 0, INT16_RESULTS)
        sigmoids, tanh = job(3 * units, _GATE_FACTOR, 0), job(units, _GATE_FACTOR, 1)
        update: "list[Call]" = [
            (kernels.product, admit, candidate, space.sums, job(2 * units)),
            rescale(space, self._to_cell, candidate, INT16_RESULTS),
            (kernels.squash, cell, candidate, SIGMOID, job(units, self._cell_factor, 1)),
            (kernels.product, emit, candidate, space.sums, job(units)),
        ]
        clamp = (1, self._hidden.zero_points[0], -128)
        hidden = (zeros_like(self._hidden, units), 0)
        for step in range(steps):
            gates = from_input[4 * units * step :]
            calls += self._from_hidden.load(hidden) + recur
            calls.append((kernels.squash, gates, state, SIGMOID, sigmoids))
            calls.append((kernels.squash, gates[3 * units :], candidate, SIGMOID, tanh))
            hidden = (target[0], target[1] + step * units)
            calls += update + [rescale(space, self._to_hidden, hidden[0][hidden[1] :], clamp)]
        return source, calls


def _gated(units: int, value_scale: int, result_scale: int) -> "array[int]":
    """Scales for the products of gates and values."""
    return array(
        "i", list(scale_row(_GATE_SCALE, value_scale, result_scale, _LARGEST_PRODUCT)) * units
    )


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
