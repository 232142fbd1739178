"""The gate and the sensors that `pulsegate board setup` wrote into the `board` record."""

from pulsegate_fw.flash import Flash
from pulsegate_fw.pins import WiringError, open_pin
from pulsegate_fw.signal import ECG, PPG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pulsegate_fw.gate import Gate
    from pulsegate_fw.keys import Keys
    from pulsegate_fw.sensors.sensor import Sensor


def configured_gate(**options: "Any") -> "Gate":
    """`options` are those of Gate, and take the place of the board's settings."""
    from pulsegate_fw.gate import Gate

    board = _read()
    sensors, pins = configured_sensors(), board["pins"]
    settings = {"policy": board["policy"], "mode": board["mode"]}
    settings.update(led=pins.get("led"), output=pins.get("output"), keys=_keys(pins))
    settings.update(options)
    return Gate(sensors.get(ECG), sensors.get(PPG), **settings)


def configured_sensors() -> "dict[str, Sensor]":
    """By signal. Drivers are imported on demand, to spare the heap."""
    pins = _read()["pins"]
    sensors: "dict[str, Sensor]" = {}
    if "ecg" in pins:
        from pulsegate_fw.sensors.analog import AD8232

        sensors[ECG] = AD8232(
            pins["ecg"], pins["lo_plus"], pins.get("lo_minus"), pins.get("shutdown")
        )
    if "pulse" in pins:
        from pulsegate_fw.sensors.analog import AnalogSensor

        sensors[PPG] = AnalogSensor(pins["pulse"])
    if "sda" in pins:
        from pulsegate_fw.sensors.max30102 import MAX30102

        sensors[PPG] = MAX30102(_open_bus(pins["sda"], pins["scl"]))
    return sensors


def _keys(pins: "dict[str, Any]") -> "Keys | None":
    if "button" in pins:
        from pulsegate_fw.keys import Button

        return Button(pins["button"])
    if "row1" in pins:
        from pulsegate_fw.keys import MatrixKeypad

        return MatrixKeypad([pins["row" + n] for n in "1234"], [pins["column" + n] for n in "123"])
    return None


def _read() -> "dict[str, Any]":
    board = Flash().read("board")
    if not board:
        raise OSError("this board has no settings; run `pulsegate board setup`")
    return board


def _open_bus(sda: int, scl: int) -> "Any":
    from machine import I2C

    data, clock = open_pin(sda, "SDA"), open_pin(scl, "SCL")
    for number in (0, 1):
        try:
            return I2C(number, sda=data, scl=clock, freq=400_000)
        except ValueError:
            continue
    raise WiringError(f"no I2C bus has SDA on pin {sda} and SCL on pin {scl}; try 4 and 5")
