"""The way to the REPL for whoever holds the board's key.

An armed watchdog cannot be stopped, so the board leaves itself a note and resets.
"""

import os
from time import sleep_ms, ticks_diff, ticks_ms

from pulsegate_fw.flash import MAINTENANCE_NOTE, Flash

_RESCUE_MS = 5000  # less than the watchdog allows


def stop_if_asked() -> None:
    try:
        os.remove(MAINTENANCE_NOTE)
    except OSError:
        return
    raise KeyboardInterrupt


def await_rescue(fault: Exception) -> None:
    """Tell a host what went wrong, and let it in, even though the gate cannot start."""
    from pulsegate_fw.link.endpoint import Endpoint
    from pulsegate_fw.link.serial import SerialPort

    flash, started = Flash(), ticks_ms()
    endpoint = Endpoint(flash, flash.read("device"), [SerialPort()])
    while ticks_diff(ticks_ms(), started) < _RESCUE_MS:
        if endpoint.receive() is not None:
            endpoint.send({"kind": "fault", "reason": str(fault)})
        sleep_ms(20)
