"""Sensors on an ADC pin: an analog pulse sensor, and the AD8232 ECG amplifier."""

from time import ticks_us

import micropython
from machine import ADC, Timer

from pulsegate_fw.pins import WiringError, input_pin, open_pin, output_pin
from pulsegate_fw.sensors.sensor import UNTOUCHED, Sensor, enqueue
from pulsegate_fw.signal.filters import RATE_HZ

_ESP32 = hasattr(ADC, "ATTN_11DB")
_ADC_STEP = 16  # `read_u16` scales twelve bits up


class AnalogSensor(Sensor):
    """Cannot tell whether it is touched; a flat line stands for that."""

    _timers_taken = 0  # an ESP32 has only numbered timers, which we take from 0 up

    def __init__(self, pin: int) -> None:
        super().__init__(RATE_HZ, _ADC_STEP)
        self._read = _open_adc(pin).read_u16
        self._timer = Timer(AnalogSensor._timers_taken if _ESP32 else -1)
        AnalogSensor._timers_taken += 1

    def power(self, on: bool) -> None:
        if not on:
            self._timer.deinit()
            return
        try:
            self._timer.init(freq=RATE_HZ, callback=self._sample, hard=True)
        except (TypeError, ValueError):  # an ESP32 has no hard timers, nor a Pico before 1.26
            self._timer.init(freq=RATE_HZ, callback=self._sample)

    @micropython.native
    def _sample(self, timer: Timer) -> None:
        enqueue(self.queue, ticks_us(), self._read())


class AD8232(AnalogSensor):
    """With two electrodes, leave out `lo_minus`. With `shutdown`, it sleeps while unworn."""

    def __init__(
        self, output: int, lo_plus: int, lo_minus: int | None = None, shutdown: int | None = None
    ) -> None:
        super().__init__(output)
        self._plus_is_off = input_pin(lo_plus, "LO+").value
        self._minus_is_off = input_pin(lo_plus if lo_minus is None else lo_minus, "LO-").value
        self._running = None if shutdown is None else output_pin(shutdown, "SDN")

    def power(self, on: bool) -> None:
        if self._running:
            self._running.value(on)
        super().power(on)

    @micropython.native
    def _sample(self, timer: Timer) -> None:
        is_off = self._plus_is_off() or self._minus_is_off()
        enqueue(self.queue, ticks_us(), UNTOUCHED if is_off else self._read())


def _open_adc(number: int) -> ADC:
    pin, usable = open_pin(number, "a sensor's output"), "32 to 39" if _ESP32 else "26, 27 or 28"
    try:
        adc = ADC(pin, atten=ADC.ATTN_11DB) if _ESP32 else ADC(pin)
    except ValueError:
        raise WiringError(f"pin {number} has no ADC; wire the sensor's output to GPIO {usable}")
    if _ESP32 and repr(adc.block()).startswith("ADCBlock(2"):  # type: ignore[attr-defined]
        raise WiringError(f"pin {number} is on ADC2, which fails with Wi-Fi on; use GPIO {usable}")
    return adc
