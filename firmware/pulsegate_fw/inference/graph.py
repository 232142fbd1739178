"""The tensors and operators in a .tflite file. Field numbers are those of its schema."""

from pulsegate_fw.inference.errors import UnsupportedModel, require
from pulsegate_fw.inference.flatbuffer import Reader, Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

INT32 = 2
INT16 = 7
INT8 = 9
_TYPE_NAMES = {0: "FLOAT32", 1: "FLOAT16", 2: "INT32", 3: "UINT8", 7: "INT16", 9: "INT8"}


class Tensor:
    def __init__(self, table: Table, buffers: list[Table]) -> None:
        self.name = repr(table.raw(3))[1:]
        self.shape = table.numbers(0, "i")
        self.type = table.number(1, "b")
        self._reader = table.reader
        self.position, self._data_size = buffers[table.number(2, "I")].extent(0)
        self.is_variable = table.number(5, "B")
        self.is_sparse = table.table(6) is not None
        quantization = table.table(4)
        # Scales stay as their bits: a board's floats are too short to multiply them exactly.
        self.scales = quantization.numbers(2, "I") if quantization else ()
        self.zero_points = quantization.numbers(3, "q") if quantization else ()
        self.channel_axis = quantization.number(6, "i") if quantization else 0
        self.size = 1
        for length in self.shape:
            self.size *= max(length, 0)

    def read(self, start: int, size: int) -> bytes:
        return self._reader.read(self.position + start, size)

    def row(self, number: int) -> bytes:
        """Of int8 weights."""
        depth = self.size // self.shape[0]
        return self.read(number * depth, depth)

    def require(self, condition: object, problem: str) -> None:
        require(condition, f"tensor {self.name} {problem}")

    def require_type(self, expected: int) -> None:
        actual = _TYPE_NAMES.get(self.type, f"of type {self.type}")
        self.require(self.type == expected, f"is {actual}, not {_TYPE_NAMES[expected]}")

    def require_shape(self, *expected: int) -> None:
        self.require(self.shape == expected, f"has shape {self.shape}, not {expected}")

    def require_activation(self, expected_type: int = INT8) -> None:
        self.require_type(expected_type)
        self.require(len(self.scales) == len(self.zero_points) == 1, "needs one scale")
        self.require(-128 <= self.zero_points[0] <= 127, "has its zero point out of range")
        self.require(0 < self.size <= 32768, f"has shape {self.shape}, empty or too large")

    def require_constant(self, expected_type: int, item_size: int) -> None:
        self.require_type(expected_type)
        self.require(not self.is_sparse, "is sparse")
        self.require(0 < self._data_size == self.size * item_size, "is not a constant of its shape")


class Operator:
    def __init__(self, table: Table, codes: list[int], tensors: list[Tensor]) -> None:
        self.code = codes[table.number(0, "I")]
        self.inputs = [tensors[i] if i >= 0 else None for i in table.numbers(1, "i")]
        self.output = tensors[table.numbers(2, "i")[0]]
        self._options = table.table(4)

    def input(self, index: int) -> Tensor:
        tensor = self.optional_input(index)
        if tensor is None:
            raise UnsupportedModel(f"input {index} is missing")
        return tensor

    def optional_input(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def option(self, field: int, code: str, default: int = 0) -> int:
        return self._options.number(field, code, default) if self._options else default


class Graph:
    def __init__(self, file: "BinaryIO") -> None:
        file.seek(4)
        require(file.read(4) == b"TFL3", "this is not a .tflite file")
        model = Table(Reader(file))
        subgraphs = model.tables(2)
        require(len(subgraphs) == 1, f"the model has {len(subgraphs)} subgraphs, not one")
        buffers = model.tables(4)
        tensors = [Tensor(table, buffers) for table in subgraphs[0].tables(0)]
        inputs, outputs = subgraphs[0].numbers(1, "i"), subgraphs[0].numbers(2, "i")
        require(len(inputs) == len(outputs) == 1, "the model needs one input and one output")
        self.input = tensors[inputs[0]]
        self.output = tensors[outputs[0]]
        # Codes above 126 moved to a second field.
        codes = [max(code.number(0, "b"), code.number(3, "i")) for code in model.tables(1)]
        self.operators = [Operator(table, codes, tensors) for table in subgraphs[0].tables(3)]
        makes = [self.input] + [operator.output for operator in self.operators]
        takes = [operator.optional_input(0) for operator in self.operators] + [self.output]
        require(self.operators and makes == takes, "the operators do not form one chain")
        self.metadata = {
            entry.raw(0): buffers[entry.number(1, "I")].raw(0) for entry in model.tables(6)
        }
