"""Pins, with errors that say what to change."""

from machine import Pin


class WiringError(ValueError):
    """A part is missing, or a pin or a rate cannot do what it was chosen for."""


def input_pin(number: int, part: str) -> Pin:
    """Pulled up, so that a loose wire reads high."""
    return open_pin(number, part, Pin.IN, Pin.PULL_UP)


def output_pin(number: int | str, part: str) -> Pin:
    pin = open_pin(number, part, Pin.OUT)
    pin.value(0)
    return pin


def open_pin(number: int | str, part: str, *mode: int) -> Pin:
    try:
        return Pin(number, *mode)
    except ValueError:
        raise WiringError(f"this board cannot use pin {number} for {part}; give a GPIO's number")
