"""Where each part is wired on each kind of board, and the settings that tell the firmware so."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pulsegate_fw.auth.recognizer import DEFAULT_POLICY
from pulsegate_fw.auth.session import WEAR
from pulsegate_models.errors import BadInput

MAINTENANCE_PIN = 22  # main.py has it too, so that it works whatever else is damaged

# Each sensor's signal, and the pins that it takes.
SENSORS = {
    "ad8232": ("ecg", ("ecg", "lo_plus", "lo_minus", "shutdown")),
    "max30102": ("ppg", ("sda", "scl")),
    "pulse": ("ppg", ("pulse",)),
}
_KEYPAD = ("row1", "row2", "row3", "row4", "column1", "column2", "column3")
KEYS = {"keypad": _KEYPAD, "button": ("button",)}  # what a PIN can be typed on
_OPTIONAL = ("lo_minus", "shutdown", "led", "output")
_WIRES = {
    "ecg": "AD8232 OUTPUT",
    "lo_plus": "AD8232 LO+",
    "lo_minus": "AD8232 LO-",
    "shutdown": "AD8232 SDN",
    "sda": "MAX30102 SDA",
    "scl": "MAX30102 SCL",
    "pulse": "the pulse sensor's signal",
    "button": "the PIN's button, whose other side goes to GND",
    **{name: f"the keypad's {name[:-1]} {name[-1]}" for name in _KEYPAD},
    "led": "the state LED, which is on the board",
    "output": "high while someone is signed in",
}

Pins = dict[str, int | str | None]


@dataclass(frozen=True)
class Preset:
    name: str
    machine: str  # as MicroPython names it
    pins: Pins
    analog_pins: tuple[int, ...]
    digital_pins: tuple[int, ...]  # that can drive, and have a pull-up

    def wiring(
        self, sensors: Collection[str], changes: Mapping[str, int | None], keys: str | None = None
    ) -> Pins:
        """The pins that these sensors and keys, the LED and the output use."""
        signals = [SENSORS[sensor][0] for sensor in sensors]
        if len(set(signals)) < len(signals):
            raise BadInput("a board takes one sensor for each signal: max30102 or pulse, not both")
        names = [name for sensor in sorted(sensors) for name in SENSORS[sensor][1]]
        names += [*KEYS.get(keys or "", ()), "led", "output"]
        for name, pin in changes.items():
            allowed = self.analog_pins if name in ("ecg", "pulse") else self.digital_pins
            if name not in names:
                raise BadInput(f"there is no pin called {name}; there are {', '.join(names)}")
            if pin not in allowed and not (pin is None and name in _OPTIONAL):
                choices = ", ".join(map(str, allowed))
                raise BadInput(f"{name} cannot be {pin} on {self.name}; use one of {choices}")
        wiring = {name: changes.get(name, self.pins[name]) for name in names}
        for name, at in wiring.items():
            if at is not None and (first := next(n for n in names if wiring[n] == at)) != name:
                raise BadInput(f"{first} and {name} are both on pin {at}; move one with --pin")
        return wiring


_PICO: Pins = {
    "ecg": 26, "lo_plus": 14, "lo_minus": 15, "shutdown": 13,
    "pulse": 27, "sda": 4, "scl": 5, "led": 25, "output": 16, "button": 17,
    **dict(zip(_KEYPAD, range(6, 13), strict=True)),
}  # fmt: skip
_ESP32: Pins = {
    "ecg": 34, "lo_plus": 32, "lo_minus": 33, "shutdown": 25,
    "pulse": 35, "sda": 19, "scl": 18, "led": 2, "output": 26, "button": 27,
    **dict(zip(_KEYPAD, (4, 13, 14, 16, 21, 23, 27), strict=True)),
}  # fmt: skip
PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "pico",
            "Raspberry Pi Pico with RP2040",
            _PICO,
            (26, 27, 28),
            (*range(22), 25, 26, 27, 28),
        ),
        Preset(
            "pico-w",
            "Raspberry Pi Pico W with RP2040",
            _PICO | {"led": "LED"},
            (26, 27, 28),
            (*range(22), 26, 27, 28),
        ),
        # Its other analog pins belong to ADC2, which fails while Wi-Fi is on.
        Preset(
            "esp32",
            "Generic ESP32 module with ESP32",
            _ESP32,
            (32, 33, 34, 35, 36, 39),
            (2, 4, 5, 13, 14, 16, 17, 18, 19, 21, 23, 25, 26, 27, 32, 33),
        ),
    )
}


def preset_for(machine: str) -> Preset:
    """From MicroPython's name for a board, such as "Raspberry Pi Pico W with RP2040"."""
    if machine.endswith("RP2040"):
        return PRESETS["pico-w" if "Pico W" in machine else "pico"]
    if machine.endswith("ESP32"):
        return PRESETS["esp32"]
    raise BadInput(f"there is no preset for {machine}; choose the nearest with --board")


def describe(wiring: Pins) -> str:
    lines = [f"  GPIO {pin!s:<4}{_WIRES[name]}" for name, pin in wiring.items() if pin is not None]
    return "\n".join([*lines, "  and each sensor's supply to 3.3 V and GND"])


def sensors_for(signals: Collection[str]) -> list[str]:
    return [{"ecg": "ad8232", "ppg": "pulse"}[signal] for signal in signals]


def board_record(wiring: Pins, policy: str = DEFAULT_POLICY, mode: str = WEAR) -> dict[str, Any]:
    """What `pulsegate_fw.settings` reads."""
    pins = {name: pin for name, pin in wiring.items() if pin is not None}
    return {"pins": pins, "policy": policy, "mode": mode}
