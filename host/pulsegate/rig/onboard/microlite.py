"""The `microlite` module, as far as the firmware uses it. The rig runs TFLite Micro itself.

A request is an interpreter's number, a size and an arena's size, then a model to load. With an
arena of 0 it is an input. The reply is a size, then the output.
"""

import struct
from array import array

from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Callback = Callable[["interpreter"], None]

_requests = open(world.facts["microlite"][0], "wb", 0)  # noqa: SIM115
_replies = open(world.facts["microlite"][1], "rb", 0)  # noqa: SIM115


class _Tensor:
    def __init__(self, content: bytes) -> None:
        self.values = array("b", content)
        self.setValue, self.getValue = self._set, self._get

    def _set(self, index: int, value: int) -> None:
        self.values[index] = value

    def _get(self, index: int) -> int:
        return self.values[index]


class interpreter:  # noqa: N801
    _made = 0

    def __init__(self, model: bytearray, arena: int, give: "Callback", take: "Callback") -> None:
        self._give, self._take = give, take
        interpreter._made = self._number = interpreter._made + 1
        self._input = self._output = _ask(self._number, model, arena)
        if not self._input.values:
            raise MemoryError("AllocateTensors() failed")

    def invoke(self) -> None:
        self._give(self)
        self._output = _ask(self._number, bytes(self._input.values), 0)
        self._take(self)

    def getInputTensor(self, index: int) -> _Tensor:  # noqa: N802
        return self._input

    def getOutputTensor(self, index: int) -> _Tensor:  # noqa: N802
        return self._output


def _ask(number: int, content: bytes | bytearray, arena: int) -> _Tensor:
    _requests.write(struct.pack("<III", number, len(content), arena))
    _requests.write(content)
    return _Tensor(_replies.read(struct.unpack("<I", _replies.read(4))[0]))
