"""An ECG amplifier such as the AD8232, or an analog pulse sensor, on an ADC pin."""

from array import array

from machine import ADC, Pin, Timer
from micropython import const

from pulsegate_fw.signal.filters import BLOCK, RATE_HZ

_QUEUED_BLOCKS = const(4)
_LEAD_OFF_SAMPLES = BLOCK // 4  # fewer in a block are a glitch; chatter at mains rate is half


class AnalogSensor:
    """Samples on a timer, and queues 1.5 s for a caller that is busy."""

    def __init__(self, pin: int, lead_off_pins: tuple[int, ...] = (), timer: int = -1) -> None:
        self.contact = False  # during the block that `read` last returned
        self._adc = ADC(Pin(pin))
        self._lead_off_pins = [Pin(number, Pin.IN) for number in lead_off_pins]
        self._blocks = [array("i", [0] * BLOCK) for _ in range(_QUEUED_BLOCKS)]
        self._lead_offs = bytearray(_QUEUED_BLOCKS)
        self._filled = 0  # samples in the block being written
        self._written = 0
        self._taken = 0
        self._timer = Timer(timer)
        self._timer.init(freq=RATE_HZ, callback=self._sample)

    def ready(self) -> bool:
        return self._taken != self._written

    def read(self) -> "array[int]":
        """The next block of samples, once one is `ready`."""
        # Anyone might have taken over during a block that was overwritten.
        overwritten = self._written - self._taken >= _QUEUED_BLOCKS
        slot = self._taken % _QUEUED_BLOCKS
        self._taken += 1
        self.contact = not overwritten and self._lead_offs[slot] < _LEAD_OFF_SAMPLES
        return self._blocks[slot]

    def _sample(self, timer: Timer) -> None:
        slot = self._written % _QUEUED_BLOCKS
        if self._filled == 0:
            self._lead_offs[slot] = 0
        self._blocks[slot][self._filled] = self._adc.read_u16()
        for pin in self._lead_off_pins:
            if pin.value():
                self._lead_offs[slot] += 1
                break
        self._filled += 1
        if self._filled == BLOCK:
            self._filled = 0
            self._written += 1
