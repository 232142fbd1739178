"""Installed as the board's main.py, unless you bring your own."""

import sys
import time

import machine
import micropython

MAINTENANCE_PIN = 22  # held low at boot, it leaves the board at the REPL


def serve() -> None:
    from pulsegate_fw import maintenance

    maintenance.stop_if_asked()
    try:
        from pulsegate_fw.settings import configured_gate

        configured_gate(watchdog=True).run()
    except Exception as fault:
        sys.print_exception(fault)
        maintenance.await_rescue(fault)


# Falling to the REPL would hand the flash to whoever is on the serial port.
micropython.kbd_intr(-1)
if machine.Pin(MAINTENANCE_PIN, machine.Pin.IN, machine.Pin.PULL_UP).value():
    try:
        serve()
    except Exception as error:
        sys.print_exception(error)
        time.sleep_ms(1000)
    machine.reset()
