"""Starts a simulated board in MicroPython: its hardware, then the programs in its flash."""

import builtins
import io
import os
import sys

import vfs

import clock
import console
import gpio
import hardware
import repl
import system
import tasks
from world import Reset, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ESP32_BOOT_NOISE = b"\xfc\x00rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"


class _Doomed(io.IOBase):
    """A file during whose first write the power fails. It is a stream, as `json.dump` needs."""

    def __init__(self, file: "Any") -> None:
        self._file = file

    def __enter__(self) -> "_Doomed":
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def write(self, content: bytes) -> None:
        self._file.write(content[: len(content) // 2])
        raise Reset("power")


def _open(path: str, mode: str = "r", *more: int, really: "Any" = open, **named: str) -> "Any":
    if "w" in mode and world.facts.get("cut_at_write"):
        world.facts["cut_at_write"] -= 1
        if not world.facts["cut_at_write"]:
            return _Doomed(really(path, mode))
    return really(path, mode, *more, **named)


def _soft_reset() -> None:
    world.stop_interrupts()
    world.is_exact = not _exists("lib/pulsegate_fw")
    world.booted_us = world.booted_us if world.is_exact else 0
    gpio.forget_handlers()
    sys.modules.clear()
    for name, module in (_BUILT_IN | _FOR_EXACT_TIME if world.is_exact else _BUILT_IN).items():
        sys.modules[name] = module
        if name in _WITH_OLD_NAMES:
            sys.modules["u" + name] = module


def _exists(path: str) -> bool:
    try:
        return bool(os.stat(path))
    except OSError:
        return False


def _report(traceback: str) -> None:
    print(traceback, end="")
    if traceback and "KeyboardInterrupt" not in traceback and not world.facts["watched"]:
        world.receipt["crash"] = traceback


def _run_programs() -> None:
    if world.facts.pop("interrupted", False):
        print("KeyboardInterrupt: ")
        return
    scope: dict[str, object] = {"__name__": "__main__"}
    for name in filter(_exists, ("boot.py", "main.py")):
        with open(name) as file:
            source = file.read()
        _report(repl.run(source, scope, name))


builtins.open = _open  # type: ignore[assignment]
builtins.print, builtins.input = console.print_text, console.read_input  # type: ignore[assignment]
world.on_error = lambda error: _report(repl.traceback_of(error))
_BUILT_IN: "dict[str, Any]" = {
    "machine": hardware, "time": clock, "micropython": system.micropython,
    "os": system.os, "_thread": system.threads,
}  # fmt: skip
_FOR_EXACT_TIME = {"sys": console.sys, "select": console.select, "_asyncio": tasks}
_WITH_OLD_NAMES = ("machine", "time", "os", "sys", "select", "socket")
if world.facts["board"] != "pico":
    import radio

    _BUILT_IN.update(network=radio, socket=radio)
if "microlite" in world.facts:
    _BUILT_IN["microlite"] = __import__("microlite")
sys.path[:] = ["", "lib", ".frozen"]
_flash = vfs.VfsPosix(os.getcwd())  # type: ignore[attr-defined]
vfs.umount("/")
vfs.mount(_flash, "/")  # or a program's "/log.csv" would be this computer's
os.chdir("/")

while True:
    _soft_reset()
    try:
        _run_programs()
        repl.serve(_soft_reset)
    except Reset as reset:
        world.power_on(reset.args[0])
        if world.facts["board"] == "esp32":
            sys.stdout.buffer.write(_ESP32_BOOT_NOISE)
