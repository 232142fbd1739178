"""All that is outside a simulated board: time, the wearer, and the rig. It is also `time`.

The rig sends stretches of samples: a count, then that many pairs of words. The first is the ECG's
reading and the second the PPG's, each with OFF set while that sensor is untouched. A count with
_CHANGE set is followed by that many bytes of JSON, which update `facts`. Each gets a receipt, in
JSON, when the firmware next sleeps. Time passes only then, by one sample period for each pair.
"""

import json
import os
import select
import struct
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SAMPLE_US = 4000
OFF = 0x10000

_CHANGE = 1 << 31
_TICKS = 1 << 30
_RADIO_POLL_MS = 5
_LONGEST_NAP_MS = 200


class Reset(BaseException):
    """Unwinds the firmware, which then boots again."""


class World:
    gmtime = staticmethod(time.gmtime)

    def __init__(self, facts: "dict[str, Any]", samples_fd: int, receipts_fd: int) -> None:
        self.facts = facts
        self.receipt: "dict[str, Any]" = {"resets": -1}
        self.now_us = 1000 * facts["uptime_ms"]
        self.ecg_word, self.ppg_word = OFF, OFF
        self.parts: "list[Callable[[int], None]]" = []  # each is told the time, at every sample
        self.on_change: "Callable[[], object]" = int  # told of a change outside the pins
        self.power_on()
        self._samples = open(samples_fd, "rb", 0)  # noqa: SIM115
        self._receipts = open(receipts_fd, "wb", 0)  # noqa: SIM115
        self._rig, self._serial, self._either = select.poll(), select.poll(), select.poll()
        for poller in (self._rig, self._either):
            poller.register(self._samples, select.POLLIN)
        for poller in (self._serial, self._either):
            poller.register(sys.stdin, select.POLLIN)
        self._samples_left = 0
        self._receipt_due = True  # the first tells the rig that the board has booted

    def power_on(self) -> None:
        self.receipt["resets"] += 1
        self.timers: "list[Any]" = []
        self.pins: "dict[int | str, Any]" = {}
        self._interrupts: "list[Any]" = []
        self.interrupt_character = 3
        self.radio_is_on = False
        self.watchdog_due_us: int | None = None
        self.stalled_until_us = 0  # soft timers cannot run before this

    def ticks_us(self) -> int:
        return self.now_us % _TICKS

    def ticks_ms(self) -> int:
        return self.now_us // 1000 % _TICKS

    def ticks_add(self, ticks: int, delta: int) -> int:
        return (ticks + delta) % _TICKS

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2

    def time(self) -> int:
        return self.now_us // 1_000_000

    def sleep(self, seconds: float) -> None:
        self.sleep_ms(int(1000 * seconds))

    def sleep_us(self, duration: int) -> None:
        if duration >= 1000:
            self.sleep_ms(duration // 1000)

    def sleep_ms(self, duration: int) -> None:
        """A nap ends early with its stretch, or for input, so that the rig sees each outcome."""
        duration += self.facts.pop("busy_ms", 0)
        until_us = self.now_us + 1000 * duration
        self._nap(duration)
        while duration > _LONGEST_NAP_MS and self.now_us < until_us:
            self._nap((until_us - self.now_us) // 1000)

    def _nap(self, duration: int) -> None:
        while self.interrupt_character >= 0 and self.serial_has_input():
            if sys.stdin.buffer.read(1)[0] == self.interrupt_character:
                raise KeyboardInterrupt
        if not self._samples_left and not self._start_stretch():
            return
        duration_us = 1000 * duration + max(self.stalled_until_us - self.now_us, 0)
        count = min(self._samples_left, duration_us // SAMPLE_US or 1)
        self._samples_left -= count
        words = struct.unpack(f"<{2 * count}I", self._read(8 * count))
        for i in range(0, 2 * count, 2):
            lead_changed = (self.ecg_word ^ words[i]) & OFF
            self.ecg_word, self.ppg_word = words[i], words[i + 1]
            self.now_us = now_us = self.now_us + SAMPLE_US
            if lead_changed:
                self.on_change()
            for part in self.parts:
                part(now_us)
            if now_us > self.stalled_until_us:
                for timer in self.timers:
                    timer.catch_up(now_us)
        if self.watchdog_due_us is not None and self.now_us >= self.watchdog_due_us:
            raise Reset

    def interrupt(self, handler: "Callable[[Any], object]", source: object) -> None:
        """Handlers run one at a time, and one that raises does not stop the program."""
        waiting = self._interrupts
        waiting.append((handler, source))
        if len(waiting) > 1:
            return
        while waiting:
            try:
                waiting[0][0](waiting[0][1])
            except Exception as error:
                sys.print_exception(error)
            waiting.pop(0)

    def stall(self, duration_ms: int) -> None:
        """Native code keeps the scheduler from running."""
        self.stalled_until_us = max(self.stalled_until_us, self.now_us) + 1000 * duration_ms

    def serial_has_input(self) -> bool:
        return bool(self._serial.poll(0))

    def _start_stretch(self) -> bool:
        if self._receipt_due:
            self.receipt["high"] = [number for number, pin in self.pins.items() if pin.level]
            self._receipts.write(json.dumps(self.receipt).encode())
            self._receipt_due = False
        self._either.poll(_RADIO_POLL_MS if self.radio_is_on else -1)
        if not self._rig.poll(0):
            return False
        count = struct.unpack("<I", self._read(4))[0]
        self._receipt_due = True
        if count < _CHANGE:
            self._samples_left = count
            return True
        self.facts.update(json.loads(self._read(count - _CHANGE)))
        if self.facts.pop("reset", False):
            raise Reset
        self.on_change()
        return False

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            arrived = self._samples.read(size - len(data))
            if not arrived:
                sys.exit()  # the rig has gone
            data += arrived
        return data


world = World(json.loads(os.getenv("FACTS") or ""), int(sys.argv[1]), int(sys.argv[2]))
