"""Installed as the board's main.py. It uses each sensor that the board has a model for.

The pins are for a Raspberry Pi Pico with an AD8232, an analog pulse sensor, or both.
"""

import os
import sys

import machine
import micropython

from pulsegate_fw.gate import FOLDER, Gate
from pulsegate_fw.sensors.analog import AnalogSensor

ECG_PIN = 26
LEAD_OFF_PINS = (14, 15)
PPG_PIN = 27
MAINTENANCE_PIN = 22  # held low at boot, it leaves the board at the REPL

if machine.Pin(MAINTENANCE_PIN, machine.Pin.IN, machine.Pin.PULL_UP).value():
    micropython.kbd_intr(-1)
    try:
        files = os.listdir(FOLDER)
        ecg = AnalogSensor(ECG_PIN, LEAD_OFF_PINS) if "ecg.tflite" in files else None
        ppg = AnalogSensor(PPG_PIN) if "ppg.tflite" in files else None
        Gate(ecg, ppg).run()
    except Exception as error:
        # Falling to the REPL would hand the flash to whoever is on the serial port.
        sys.print_exception(error)
        machine.reset()
