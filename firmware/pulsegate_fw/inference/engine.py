"""Runs a model, with our own kernels."""

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import BinaryIO

    from pulsegate_fw.inference.program import Call


class Engine:
    """Write `input`, call `invoke()`, read `output`; both hold int8. The file must stay open.

    Everything is checked and allocated here: a model that loads will run. A `portable` engine uses
    viper kernels even where there are faster ones. One that is loaded `beside` another shares its
    scratch memory, so the two must take turns.
    """

    def __init__(
        self, file: "BinaryIO", portable: bool = False, beside: "Engine | None" = None
    ) -> None:
        from pulsegate_fw.inference.compiler import Compiled  # which a board unloads afterwards

        compiled = Compiled(file, portable, beside.scratch if beside else [])
        self.scratch: "list[array[int]]" = compiled.scratch
        self.name = compiled.kernels_name
        self.input, self.output = compiled.input, compiled.output
        self.output_zero, self.metadata = compiled.output_zero, compiled.metadata
        self._stages, self._buffers = compiled.stages, compiled.buffers

    def invoke(self) -> None:
        # Native code never yields to the scheduler. This loop does, so soft timers get their turn.
        for stage in self._stages:
            _run(stage)


@micropython.native
def _run(calls: "list[Call]") -> None:
    for kernel, first, second, third, job in calls:
        kernel(first, second, third, job)
