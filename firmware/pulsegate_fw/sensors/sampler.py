"""Reads all sensors on one grid, so that their signals stay aligned whatever their clocks do."""

from time import ticks_add, ticks_diff, ticks_ms, ticks_us

from micropython import const

from pulsegate_fw.sensors.sensor import SAMPLE_US, Sensor
from pulsegate_fw.signal.filters import BLOCK, BLOCK_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

POLL_MS = const(125)

_WAITING_MS = const(2)  # for a sample that is due
_PATIENCE_US = const(300_000)  # for a sensor's last sample of a block
_LATEST_POLL_MS = const(2000)  # after which the queues are full, and their signal is stale
_DOZE_AFTER_MS = const(10_000)
_ASLEEP_MS = const(400)
_PROBING_MS = const(100)


class Sampler:
    """Calls `feed` with a block of each signal, or with None for a stretch without contact.

    Unworn sensors doze, waking briefly to feel for a wearer.
    """

    def __init__(
        self, sensors: list[Sensor], feed: "Callable[[list[array[int]] | None, int], object]"
    ) -> None:
        self.sensors = sensors
        self.awake = True
        self._feed = feed
        self._polled_at = ticks_ms()
        self._switch_at = ticks_add(self._polled_at, _DOZE_AFTER_MS)
        for sensor in sensors:
            sensor.power(True)
        self.end_us = ticks_add(ticks_us(), BLOCK * SAMPLE_US)  # of the block being read

    def poll(self) -> None:
        now = ticks_ms()
        absent_ms, self._polled_at = ticks_diff(now, self._polled_at), now
        if self.awake:
            for sensor in self.sensors:
                sensor.poll()
        if not 0 <= absent_ms <= _LATEST_POLL_MS:
            self._start_again(absent_ms)
        while self._block_is_due():
            self._pass_on_block()
        if ticks_diff(now, self._switch_at) >= 0:
            self._switch(now)

    def idle_ms(self) -> int:
        """How long there will be nothing to do."""
        left_ms = ticks_diff(self.end_us, ticks_us()) // 1000
        return min(POLL_MS, left_ms + 1) if left_ms >= 0 else _WAITING_MS

    def _pass_on_block(self) -> None:
        start_us = ticks_add(self.end_us, (1 - BLOCK) * SAMPLE_US)
        blocks, worn = [], True
        for sensor in self.sensors:
            blocks.append(sensor.read(start_us))
            worn = worn and sensor.contact
        if worn:
            self._switch_at = ticks_add(self._polled_at, _DOZE_AFTER_MS)
        self._feed(blocks if worn else None, BLOCK_MS)
        self.end_us = ticks_add(self.end_us, BLOCK * SAMPLE_US)

    def _block_is_due(self) -> bool:
        late_us = ticks_diff(ticks_us(), self.end_us)
        if late_us < 0 or not self.awake or late_us >= _PATIENCE_US:
            return late_us >= 0
        for sensor in self.sensors:  # noqa: SIM110  (a generator would be allocated at every poll)
            if not sensor.has_reached(self.end_us):
                return False
        return True

    def _start_again(self, absent_ms: int) -> None:
        for sensor in self.sensors:
            sensor.forget()
        self.end_us = ticks_add(ticks_us(), BLOCK * SAMPLE_US)
        self._switch_at = self._polled_at
        self._feed(None, max(absent_ms, _LATEST_POLL_MS))

    def _switch(self, now: int) -> None:
        if self.awake and all(sensor.touched for sensor in self.sensors):
            self._switch_at = ticks_add(now, _DOZE_AFTER_MS)
            return
        self.awake = not self.awake
        for sensor in self.sensors:
            sensor.power(self.awake)
            if not self.awake:
                sensor.push(ticks_us(), 0, False)
        self._switch_at = ticks_add(now, _PROBING_MS if self.awake else _ASLEEP_MS)
