"""What a model is compiled into: a list of kernel calls, over buffers that exist beforehand."""

from array import array

from pulsegate_fw.inference.buffers import read, seen_as
from pulsegate_fw.inference.graph import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

    Call = tuple[Callable[..., object], Any, Any, Any, Any]
    Place = tuple[memoryview, int]  # a buffer of int8 values, and where in it a tensor starts


def words(count: int) -> "array[int]":
    return array("i", bytes(4 * count))


def words_for(count: int) -> int:
    """How many words hold `count` bytes."""
    return (count + 3) // 4


def zeros_like(tensor: Tensor, count: int) -> memoryview:
    """At least `count` values that stand for 0.0 in this tensor, in whole words."""
    zero = bytes((tensor.zero_points[0] & 0xFF,))
    return memoryview(array("b", zero * 4 * words_for(count)))


class Workspace:
    """The kernels, and the scratch memory that all layers share. Sizes are in words."""

    def __init__(self, file: "BinaryIO", kernels: "Any") -> None:
        self.kernels = kernels
        self._file = file
        self._sizes = [1, 1, 1]
        self._jobs: "dict[tuple[int, ...], array[int]]" = {}

    def job(self, *numbers: int) -> "array[int]":
        """A kernel's numbers. Equal jobs are one array."""
        return self._jobs.setdefault(numbers, array("i", numbers))

    def reserve(self, weights: int = 0, inputs: int = 0, sums: int = 0) -> None:
        self._sizes = [max(pair) for pair in zip(self._sizes, (weights, inputs, sums))]

    def allocate(self, spare: "list[array[int]]") -> "list[array[int]]":
        """Takes another model's scratch where it is large enough, and returns its own.

        `sums` also holds bytes on their way into the other two.
        """
        spare = spare or [words(0)] * 3
        scratch = [
            old if len(old) >= size else words(size) for old, size in zip(spare, self._sizes)
        ]
        self.weights, self.inputs, self.sums = scratch
        return scratch

    def load_weights(
        self, positions: list[int], count: int, widening: "array[int]"
    ) -> "list[Call]":
        """Calls that bring `count` words from each of these positions into `weights`."""
        sums = memoryview(self.sums)
        reads: "list[Call]" = [
            (read, self._file, position, sums[i * count : (i + 1) * count], None)
            for i, position in enumerate(positions)
        ]
        return reads + [(self.kernels.widen, self.sums, self.weights, self.sums, widening)]

    def load_inputs(self, place: "Place", windows: int, depth: int, hop: int) -> "list[Call]":
        """Calls that bring windows of a tensor into `inputs`, `spacing` words apart."""
        buffer, start = place
        count = spacing(windows, depth, hop) * (windows - 1) + words_for(depth)
        calls: "list[Call]" = []
        if start % 4 or (hop % 4 and windows > 1):
            copying = self.job(windows, depth, hop, 4 * words_for(depth))
            source = seen_as("B", buffer[start:])
            calls.append((self.kernels.gather, source, seen_as("B", self.sums), self.sums, copying))
            aligned = memoryview(self.sums)
        else:
            aligned = seen_as("i", buffer[start:])
        return calls + [
            (self.kernels.widen, aligned, self.inputs, self.sums, self.job(1, count, 16))
        ]

    def by_address(self, calls: "list[Call]") -> "tuple[list[Call], list[object]]":
        """The same calls, at less than half the cost, and the buffers that they need kept alive."""
        from uctypes import addressof

        buffers: "dict[int, Any]" = {}
        distinct: "dict[Any, Any]" = {}  # an LSTM's steps share most of their calls
        converted = []
        for call in calls:
            if call[0] is not read:
                addresses = tuple(addressof(one) for one in call[1:])
                for address, buffer in zip(addresses, call[1:]):
                    buffers[address] = max(buffers.get(address, buffer), buffer, key=len)
                call = distinct.setdefault((id(call[0]), addresses), (call[0],) + addresses)
            converted.append(call)
        # Any view keeps all of its buffer alive, so one that starts inside another is not needed.
        kept, end = [], 0
        for address in sorted(buffers):
            if address >= end:
                kept.append(buffers[address])
            end = max(end, address + len(buffers[address]))
        return converted, kept


def spacing(windows: int, depth: int, hop: int) -> int:
    """Windows overlap in place if each starts on a word. Otherwise they are copied apart."""
    return words_for(depth) if hop % 4 or windows == 1 else hop // 4
