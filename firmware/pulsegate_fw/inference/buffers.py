"""Viewing and filling buffers. Unlike the compiler, this stays loaded on a board."""

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any, BinaryIO


def seen_as(code: "Any", buffer: "memoryview | array[int]") -> memoryview:
    """Viper takes any buffer for any pointer. Only the host needs telling."""
    view = memoryview(buffer)
    return view.cast("B").cast(code) if hasattr(view, "cast") else view


@micropython.native
def read(file: "BinaryIO", position: int, target: memoryview, _: None) -> None:
    """The one call that is no kernel. Position 0 reads on."""
    if position:
        file.seek(position)
    file.readinto(target)
