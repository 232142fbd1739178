"""Prints the sensors' samples, for a host that has the board in maintenance."""

import select
import sys
from binascii import b2a_base64
from time import sleep_ms

import micropython

from pulsegate_fw.sensors.sampler import Sampler
from pulsegate_fw.settings import configured_sensors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array


def trace() -> None:
    """A line for each block, until any byte arrives: base64 of each signal's, or else a dash."""
    micropython.kbd_intr(-1)  # Ctrl-C is then a byte like any other, and the sensors go off
    sensors = configured_sensors()
    sampler = Sampler([sensors[signal] for signal in sorted(sensors)], _show)
    host = select.poll()
    host.register(sys.stdin, select.POLLIN)
    while not host.poll(0):
        sampler.poll()
        sleep_ms(sampler.idle_ms())
    sys.stdin.buffer.read(1)
    for sensor in sampler.sensors:
        sensor.power(False)


def _show(blocks: "list[array[int]] | None", duration_ms: int) -> None:
    text = b"".join(b2a_base64(bytes(block))[:-1] + b" " for block in blocks) if blocks else b"-"
    for start in range(0, len(text), 32):  # a UART blocks, and soft timers run in between
        sys.stdout.buffer.write(text[start : start + 32])
    print()
