"""Starts a simulated board in MicroPython: its hardware, then the main.py in its flash."""

import builtins
import sys

import micropython

import hardware
import repl
from world import Reset, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ESP32_BOOT_NOISE = b"\xfc\x00rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n"


class _MicroPython:
    """The Unix port takes Ctrl-C from its terminal, and a board from its input."""

    def kbd_intr(self, character: int) -> None:
        world.interrupt_character = character

    def __getattr__(self, name: str) -> object:
        return getattr(micropython, name)


class _Doomed:
    """A file during whose first write the power fails."""

    def __init__(self, file: "Any") -> None:
        self._file = file

    def __enter__(self) -> "_Doomed":
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def write(self, content: bytes) -> None:
        self._file.write(content[: len(content) // 2])
        raise Reset


def _open(path: str, mode: str = "r", *more: int, really: "Any" = open) -> "Any":
    if "w" in mode and world.facts.get("cut_at_write"):
        world.facts["cut_at_write"] -= 1
        if not world.facts["cut_at_write"]:
            return _Doomed(really(path, mode))
    return really(path, mode, *more)


builtins.open = _open  # type: ignore[assignment]
_BUILT_IN: dict[str, object] = {"machine": hardware, "time": world, "micropython": _MicroPython()}
if world.facts["board"] != "pico":
    import radio

    _BUILT_IN.update(network=radio, socket=radio)
if "microlite" in world.facts:
    _BUILT_IN["microlite"] = __import__("microlite")
sys.path[:] = ["", "lib", ".frozen"]


def _soft_reset() -> None:
    world.timers = []
    for pin in world.pins.values():
        pin._irq.handler = None
    sys.modules.clear()
    sys.modules.update(_BUILT_IN)  # type: ignore[arg-type]


def _run_main() -> None:
    try:
        with open("main.py") as file:
            source = file.read()
    except OSError:
        return
    traceback = repl.run(source, {"__name__": "__main__"})
    print(traceback, end="")
    if traceback and "KeyboardInterrupt" not in traceback:
        world.receipt["crash"] = traceback


while True:
    _soft_reset()
    try:
        _run_main()
        repl.serve(_soft_reset)
    except Reset:
        world.power_on()
        if world.facts["board"] == "esp32":
            sys.stdout.buffer.write(_ESP32_BOOT_NOISE)
