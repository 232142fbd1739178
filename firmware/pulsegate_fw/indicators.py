"""The state LED and the output pin."""

from time import ticks_ms

from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.pins import output_pin

# Each bit lights the LED for 128 ms, lowest first.
_WAITING = 0x0001
_READING = 0x0F0F
_ENROLLING = 0x5555
_LOCKED_OUT = 0x0005
_OPEN = 0xFFFF


class Indicators:
    def __init__(self, led: int | str | None, output: int | None) -> None:
        self._led = None if led is None else output_pin(led, "the LED")
        self._output = None if output is None else output_pin(output, "the output")
        self._lit = 0

    def show(self, authenticator: Authenticator) -> None:
        is_open = authenticator.wearer is not None
        if self._output:
            self._output.value(is_open)
        if authenticator.enrolling:
            pattern = _ENROLLING
        elif is_open:
            pattern = _OPEN
        elif authenticator.locked_out:
            pattern = _LOCKED_OUT
        else:
            pattern = _READING if authenticator.worn else _WAITING
        lit = pattern >> (ticks_ms() >> 7 & 15) & 1
        if self._led and lit != self._lit:  # a Pico W reaches its LED through the radio, slowly
            self._led.value(lit)
            self._lit = lit

    def switch_off(self) -> None:
        for pin in (self._output, self._led):
            if pin:
                pin.value(0)
        self._lit = 0
