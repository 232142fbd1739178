"""Starts a simulated board in CPython, for machines that have no MicroPython. It has no REPL."""

import io
import runpy
import sys
from importlib import import_module
from pathlib import Path

from pulsegate_models import runtime

sys.path.insert(0, str(Path(__file__).with_name("onboard")))
world = import_module("world").world
world.interrupt_character = -1
runtime.STAND_INS.update(machine=import_module("hardware"), time=import_module("clock"))
if "microlite" not in world.facts:
    sys.modules["microlite"] = None  # type: ignore[assignment]
# As on a board: a buffer would hold back output, and hide input from `poll`.
sys.stdin = io.TextIOWrapper(io.FileIO(0))
sys.stdout = io.TextIOWrapper(io.FileIO(1, "w"), write_through=True)

runpy.run_path("main.py", {"__builtins__": runtime.FIRMWARE_BUILTINS}, "__main__")
