"""Starts a simulated board in MicroPython: its hardware, then the main.py in its flash."""

import sys

import hardware

sys.path[:] = ["", "lib", ".frozen"]
sys.modules["machine"] = hardware
sys.modules["time"] = hardware.board  # type: ignore[assignment]

__import__("main")
