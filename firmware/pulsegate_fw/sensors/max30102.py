"""The MAX30102 pulse sensor, whose FIFO is drained on each poll."""

from time import ticks_add, ticks_diff, ticks_us

from micropython import const

from pulsegate_fw.pins import WiringError
from pulsegate_fw.sensors.sensor import Sensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import I2C

_ADDRESS = const(0x57)
_PART = const(0x15)
_FIFO_SAMPLES = const(32)

# Registers.
_STATUS = const(0x00)
_WRITE_POINTER = const(0x04)
_OVERFLOW = const(0x05)
_READ_POINTER = const(0x06)
_FIFO_DATA = const(0x07)
_FIFO_CONFIG = const(0x08)
_MODE = const(0x09)
_SPO2_CONFIG = const(0x0A)
_LED_CURRENTS = const(0x0C)
_PART_ID = const(0xFF)

_POWER_READY = const(0x01)  # in _STATUS: the supply dipped, and the settings are gone
_SHUTDOWN = const(0x80)
_RED_AND_INFRARED = const(0x03)
_RANGE_AND_WIDTH = const(0x23)  # 4096 nA, and 411 µs for 18 bits
_RATES_HZ = (50, 100, 200)  # in the order of their codes; a faster one fills the FIFO too soon

_FINGER = const(30_000)  # counts; with nothing on the glass, little light comes back


class MAX30102(Sensor):
    """Reads the infrared channel. Some clones have it first: for those, give `swapped=True`.

    The FIFO holds 32 samples, so at 100 Hz the gate must be polled every 300 ms.
    """

    def __init__(
        self, bus: "I2C", rate_hz: int = 100, led_ma: float = 6.2, swapped: bool = False
    ) -> None:
        if rate_hz not in _RATES_HZ:
            raise WiringError(f"the MAX30102 cannot be read at {rate_hz} Hz; use 50, 100 or 200")
        if not 0.2 <= led_ma <= 51:
            raise WiringError(f"the MAX30102's LEDs take 0.2 to 51 mA, not {led_ma}")
        super().__init__(rate_hz)
        self.faults = 0  # brown-outs and failed transfers
        self._bus = bus
        self._rate_code = _RATES_HZ.index(rate_hz)
        self._current = round(led_ma * 5)
        self._infrared = 0 if swapped else 3
        self._nominal_us = self._period_us = 1_000_000 // rate_hz
        self._registers = bytearray(_READ_POINTER + 1)
        self._sample = bytearray(6)
        self._running = False
        self._in_step = False  # whether `_last_us` is when the last sample was taken
        self._last_us = 0
        self._identify()

    def power(self, on: bool) -> None:
        self._running = self._in_step = False
        try:
            self._write(_MODE, _SHUTDOWN)
            if on:
                self._bus.readfrom_mem_into(_ADDRESS, _STATUS, self._registers)  # which clears it
                self._write(_WRITE_POINTER, 0, 0, 0)
                self._write(_FIFO_CONFIG, 0)  # a full FIFO keeps its oldest samples
                self._write(_SPO2_CONFIG, _RANGE_AND_WIDTH | self._rate_code << 2)
                self._write(_LED_CURRENTS, self._current, self._current)
                self._write(_MODE, _RED_AND_INFRARED)
                self._running, self._last_us = True, ticks_us()
        except OSError:
            self.faults += 1

    def poll(self) -> None:
        try:
            if self._running and self._drain():
                return
        except OSError:
            pass
        self.faults += self._running
        self.power(True)

    def _drain(self) -> bool:
        """Returns False after a brown-out."""
        registers, sample, first = self._registers, self._sample, self._infrared
        self._bus.readfrom_mem_into(_ADDRESS, _STATUS, registers)
        now = ticks_us()
        if registers[_STATUS] & _POWER_READY:
            return False
        waited_us = ticks_diff(now, self._last_us)
        count = (registers[_WRITE_POINTER] - registers[_READ_POINTER]) % _FIFO_SAMPLES
        # Equal pointers mean empty or full.
        full = registers[_OVERFLOW] or (count == 0 and waited_us > 16 * self._period_us)
        count = _FIFO_SAMPLES if full else count
        step_us = self._period_us if full or not count else self._follow_clock(count, waited_us)
        for _ in range(count):
            self._bus.readfrom_mem_into(_ADDRESS, _FIFO_DATA, sample)
            light = (sample[first] & 3) << 16 | sample[first + 1] << 8 | sample[first + 2]
            self._last_us = ticks_add(self._last_us, step_us)
            self.push(self._last_us, light, light >= _FINGER)
        if full:
            self._last_us, self._in_step = now, False
        return True

    def _follow_clock(self, count: int, waited_us: int) -> int:
        """The time between these samples. The newest was taken within the last period.

        The sensor's oscillator is a few percent off, so whatever contradicts that is corrected, and
        also nudges the period.
        """
        period = self._period_us
        age = waited_us - count * period
        error = age if age < 0 else max(age - period, 0)
        if self._in_step:
            slack = self._nominal_us // 10
            nudged = period + (error + 32) // 64
            self._period_us = min(max(nudged, self._nominal_us - slack), self._nominal_us + slack)
        self._in_step = True
        return period + error // count

    def _identify(self) -> None:
        try:
            part = self._bus.readfrom_mem(_ADDRESS, _PART_ID, 1)[0]
        except OSError:
            raise WiringError(
                "no MAX30102 answers at I2C address 0x57; check VIN and GND, and swap SDA and SCL"
            )
        if part != _PART:
            raise WiringError(f"the part at 0x57 has id {part:#x}, and a MAX30102 has {_PART:#x}")

    def _write(self, register: int, *values: int) -> None:
        self._bus.writeto_mem(_ADDRESS, register, bytes(values))
