"""Writes a chain of int8 layers as a standard .tflite file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
import tflite
from numpy.typing import NDArray

_TYPES = {
    "int8": tflite.TensorType.INT8,
    "int16": tflite.TensorType.INT16,
    "int32": tflite.TensorType.INT32,
    "float32": tflite.TensorType.FLOAT32,
}
_SCHEMA_VERSION = 3


@dataclass(eq=False)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str = "int8"
    scales: Sequence[float] = ()
    zero_point: int = 0
    data: NDArray[Any] | None = None
    is_variable: bool = False


@dataclass
class Operator:
    name: str  # as in the schema: "CONV_2D"
    inputs: list[Tensor | None]
    output: Tensor
    options_table: str = ""  # "Conv2DOptions"
    options: dict[str, int | float] = field(default_factory=dict)
    intermediates: list[Tensor] = field(default_factory=list)


def write_tflite(operators: list[Operator], metadata: Mapping[bytes, bytes]) -> bytes:
    """The model's input is the first operator's, and its output the last one's."""
    return _Writer(operators).finish(metadata)


class _Writer:
    def __init__(self, operators: list[Operator]) -> None:
        self._builder = flatbuffers.Builder()
        self._operators = operators
        self._codes = list(dict.fromkeys(operator.name for operator in operators))
        self._buffers = [self._table("Buffer")]  # the first is empty, by convention
        used = (t for op in operators for t in (*op.inputs, *op.intermediates, op.output) if t)
        self._tensors = list(dict.fromkeys(used))

    def finish(self, metadata: Mapping[bytes, bytes]) -> bytes:
        subgraph = self._table(
            "SubGraph",
            Tensors=self._tables(self._tensor, self._tensors),
            Inputs=self._indices(self._operators[0].inputs[:1]),
            Outputs=self._indices([self._operators[-1].output]),
            Operators=self._tables(self._operator, self._operators),
        )
        model = self._table(
            "Model",
            Version=_SCHEMA_VERSION,
            OperatorCodes=self._tables(self._operator_code, self._codes),
            Subgraphs=self._tables(int, [subgraph]),
            Metadata=self._tables(self._metadata, list(metadata.items())),
            Buffers=self._tables(int, self._buffers),
        )
        self._builder.Finish(model, file_identifier=b"TFL3")
        return bytes(self._builder.Output())

    def _tensor(self, tensor: Tensor) -> int:
        data = tensor.data
        fields = {
            "Name": self._builder.CreateString(tensor.name),
            "Shape": self._numbers(tensor.shape, "<i4"),
            "Type": _TYPES[tensor.dtype],
            "Buffer": 0 if data is None else self._buffer(data.astype(tensor.dtype).tobytes()),
            "IsVariable": tensor.is_variable,
        }
        if len(tensor.scales):
            fields["Quantization"] = self._table(
                "QuantizationParameters",
                Scale=self._numbers(tensor.scales, "<f4"),
                ZeroPoint=self._numbers([tensor.zero_point] * len(tensor.scales), "<i8"),
            )
        return self._table("Tensor", **fields)

    def _operator(self, operator: Operator) -> int:
        fields = {
            "OpcodeIndex": self._codes.index(operator.name),
            "Inputs": self._indices(operator.inputs),
            "Outputs": self._indices([operator.output]),
            "Intermediates": self._indices(operator.intermediates),
        }
        if operator.options_table:
            fields["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, operator.options_table)
            fields["BuiltinOptions"] = self._table(operator.options_table, **operator.options)
        return self._table("Operator", **fields)

    def _operator_code(self, name: str) -> int:
        code = getattr(tflite.BuiltinOperator, name)
        return self._table("OperatorCode", DeprecatedBuiltinCode=min(code, 127), BuiltinCode=code)

    def _metadata(self, entry: tuple[bytes, bytes]) -> int:
        name, content = entry
        return self._table(
            "Metadata", Name=self._builder.CreateString(name), Buffer=self._buffer(content)
        )

    def _buffer(self, content: bytes) -> int:
        self._builder.Prep(16, len(content))  # runtimes read constants in place, aligned
        self._buffers.append(self._table("Buffer", Data=self._builder.CreateByteVector(content)))
        return len(self._buffers) - 1

    def _indices(self, tensors: Sequence[Tensor | None]) -> int:
        return self._numbers([self._tensors.index(t) if t else -1 for t in tensors], "<i4")

    def _numbers(self, values: Sequence[float], dtype: str) -> int:
        return int(self._builder.CreateNumpyVector(np.array(values, dtype)))

    def _tables(self, write: Callable[[Any], int], items: Sequence[Any]) -> int:
        offsets = [write(item) for item in items]
        self._builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self._builder.PrependUOffsetTRelative(offset)
        return int(self._builder.EndVector())

    def _table(self, table: str, **fields: float) -> int:
        """Build a table through the schema's generated functions, such as `TensorAddShape`."""
        getattr(tflite, f"{table}Start")(self._builder)
        for name, value in fields.items():
            getattr(tflite, f"{table}Add{name}")(self._builder, value)
        return int(getattr(tflite, f"{table}End")(self._builder))
