"""A simulated board's `micropython`, `os` and `_thread`, where the Unix port's differ."""

import _thread
import os as _os
import sys
from collections import namedtuple

import micropython as _micropython

from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PLATFORM = "esp32" if world.facts["board"] == "esp32" else "rp2"

_Uname = namedtuple("_Uname", ("sysname", "nodename", "release", "version", "machine"))


class _MicroPython:
    """The Unix port takes Ctrl-C from its terminal, and a board from its input."""

    def kbd_intr(self, character: int) -> None:
        world.interrupt_character = character

    def schedule(self, function: "Any", argument: object) -> None:
        world.interrupt(function, argument)

    def alloc_emergency_exception_buf(self, size: int) -> None:
        """No handler here runs with the heap locked, so none needs one."""

    def __getattr__(self, name: str) -> object:
        return getattr(_micropython, name)


class _Os:
    def uname(self) -> _Uname:
        release = ".".join(map(str, sys.implementation.version[:3]))
        return _Uname(PLATFORM, PLATFORM, release, f"v{release}", world.facts["machine"])

    def __getattr__(self, name: str) -> object:
        return getattr(_os, name)


class _Threads:
    """Only one thread can follow the rig's samples."""

    def start_new_thread(self, *call: object) -> None:
        raise NotImplementedError("a simulated board has no threads")

    def __getattr__(self, name: str) -> object:
        return getattr(_thread, name)


micropython, os, threads = _MicroPython(), _Os(), _Threads()
