"""Starts a simulated board in CPython, for machines that have no MicroPython."""

import io
import runpy
import sys
from pathlib import Path

from pulsegate.rig.onboard import hardware
from pulsegate_models import runtime

runtime.STAND_INS.update(machine=hardware, time=hardware.board)
# As on a board: a buffer would hold back output, and hide input from `poll`.
sys.stdin = io.TextIOWrapper(io.FileIO(0))
sys.stdout = io.TextIOWrapper(io.FileIO(1, "w"), write_through=True)

runpy.run_path(str(Path("main.py")), {"__builtins__": runtime.FIRMWARE_BUILTINS}, "__main__")
