"""All that is outside a simulated board: time, the wearer, and the rig.

The rig sends stretches of samples: a count, then that many pairs of words. The first is the ECG's
reading and the second the PPG's, each with OFF set while that sensor is untouched. A count with
_CHANGE set is followed by that many bytes of JSON, which update `facts`. Each gets a receipt, a
line of JSON, when the program next needs a sample. Time passes by one sample period for each pair.
"""

import json
import os
import select
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SAMPLE_US = 4000
OFF = 0x10000
NEVER = 1 << 60

_CHANGE = 1 << 31
_RADIO_POLL_MS = 5
_LONGEST_NAP_MS = 200
_READ_AT_ONCE = 32
_MOST_TYPED = 4096


class Reset(BaseException):
    """Unwinds the program, which then boots again. Its argument names the cause."""


class _Untimed:
    """Marks the simulator's own work, for which the program is charged no time."""

    depth = 0

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *exception: object) -> None:
        self.depth -= 1


class World:
    """A Gate's naps end early, so that the rig sees each outcome. Other programs get exact time."""

    def __init__(self, facts: "dict[str, Any]", samples_fd: int, receipts_fd: int) -> None:
        self.facts = facts
        self.receipt: "dict[str, Any]" = {"resets": facts.get("resets", 0) - 1}
        self.now_us = self._sampled_us = 1000 * facts["uptime_ms"]
        self.ecg_word = self.ppg_word = self.ecg_before = self.ppg_before = OFF
        self.is_exact = False
        self.untimed = _Untimed()
        self.parts: "list[Callable[[int], None]]" = []  # each is told the time, at every sample
        self.on_change: "list[Callable[[], None]]" = []  # each is told of a change outside
        self.on_error: "Callable[[Exception], None]" = _raise  # told of a handler that raised
        self.edges: "list[tuple[int, int | str, int]]" = []  # since the last receipt
        self.sent: dict[str, str] = {}  # since the last receipt, in hexadecimal, by bus
        self.power_on(facts.get("reset_cause", "power"))
        self._samples = open(samples_fd, "rb", 0)  # noqa: SIM115
        self._receipts = open(receipts_fd, "wb", 0)  # noqa: SIM115
        self._rig, self._serial, self._either = select.poll(), select.poll(), select.poll()
        for poller in (self._rig, self._either):
            poller.register(self._samples, select.POLLIN)
        for poller in (self._serial, self._either):
            poller.register(sys.stdin, select.POLLIN)
        self._words: list[int] = []  # read but not yet played, last first
        self._unread = 0  # samples of this stretch
        self._receipt_due = True  # the first tells the rig that the board has booted

    def power_on(self, cause: str) -> None:
        self.receipt["resets"] += 1
        self.reset_cause = cause
        self.now_us = self._sampled_us
        self.booted_us = self.now_us if self.is_exact else 0  # a Gate's clock never starts again
        self.pins: "dict[int | str, Any]" = {}
        self.typed = bytearray()  # on the serial port, and not yet read by the program
        self.interrupt_character = 3
        self.radio_is_on = False
        self.watchdog_due_us = NEVER
        self.stalled_until_us = -1  # soft timers cannot run before this
        self.stop_interrupts()

    def stop_interrupts(self) -> None:
        self.timers: "list[Any]" = []
        self.alarm_us = NEVER  # no timer is due before this
        self.interrupts: "list[Any]" = []  # handlers that wait their turn
        self.is_masked = False
        self.overdue: BaseException | None = None  # arose where it could not be raised

    def interrupt(self, handler: "Callable[[Any], object]", source: object) -> None:
        self.interrupts.append((handler, source))
        if not self.is_masked:
            self.unmask()

    def unmask(self) -> None:
        """Runs the handlers that have waited, one at a time."""
        self.is_masked = True
        try:
            while self.interrupts:
                handler, source = self.interrupts.pop(0)
                try:
                    handler(source)
                except Exception as error:
                    self.on_error(error)
        finally:
            self.is_masked = False

    def stall(self, duration_ms: int) -> None:
        """Native code keeps the scheduler from running."""
        self.stalled_until_us = max(self.stalled_until_us, self.now_us) + 1000 * duration_ms

    def sleep_us(self, duration: int) -> None:
        duration += 1000 * self.facts.pop("busy_ms", 0)
        until_us = self.now_us + duration
        if self.is_exact:
            while self.now_us < until_us:
                self.idle(until_us - self.now_us)
            return
        self._nap(duration)
        while duration > 1000 * _LONGEST_NAP_MS and self.now_us < until_us:
            self._nap(until_us - self.now_us)

    def idle(self, duration_us: int, may_wait: bool = True) -> None:
        """Lets time pass, but stops short at the end of a stretch, or for input or a change."""
        with self.untimed:
            if self.overdue:
                overdue, self.overdue = self.overdue, None
                raise overdue
            until_us = self.now_us + duration_us
            if until_us < self._sampled_us + SAMPLE_US or self._has_samples(may_wait):
                self._advance(until_us)

    def glide(self, before: int, word: int) -> int:
        """A program may sample at any rate, so a level moves to each word over one period."""
        before, word = before % OFF, word % OFF
        return before + (word - before) * (self.now_us - self._sampled_us) // SAMPLE_US

    def serial_has_input(self) -> bool:
        return bool(self._serial.poll(0))

    def _nap(self, duration_us: int) -> None:
        if self._has_samples(True):
            duration_us += max(self.stalled_until_us - self.now_us, 0)
            self._advance(self._sampled_us + (duration_us // SAMPLE_US or 1) * SAMPLE_US)

    def _advance(self, until_us: int) -> None:
        """Catches errors here, since a `try` in a function run at each sample triples its cost."""
        was_masked = self.is_masked
        try:
            self._play(until_us)
        except Exception as error:
            if self.is_masked == was_masked:  # it is not from a timer's callback
                raise
            self.on_error(error)
        finally:
            if self.is_masked != was_masked:
                self.is_masked, self.alarm_us = was_masked, self.now_us
        if self.now_us >= self.watchdog_due_us:
            raise Reset("watchdog")

    def _play(self, until_us: int) -> None:
        """Plays samples and rings timers in order. A timer's callback may itself sleep."""
        words = self._words
        while True:
            next_us, alarm_us = self._sampled_us + SAMPLE_US, self.alarm_us
            if alarm_us < next_us and alarm_us <= until_us and self._ring(alarm_us):
                continue
            if next_us > until_us:
                self.now_us = max(self.now_us, until_us)
                break
            if not (words or self._read_words()):
                break
            self.ecg_before = before = self.ecg_word
            self.ppg_before = self.ppg_word
            self.ecg_word = word = words.pop()
            self.ppg_word = words.pop()
            self.now_us = self._sampled_us = next_us
            for part in self.parts:
                part(next_us)
            if (before ^ word) & OFF:
                self._notice_change()
            if alarm_us == next_us == self.alarm_us:  # the usual case, which saves a turn
                self._ring(alarm_us)

    def _ring(self, alarm_us: int) -> bool:
        if self.is_masked or self._sampled_us <= self.stalled_until_us:
            return False
        if alarm_us > self.now_us:
            self.now_us = alarm_us
        self.is_masked, self.alarm_us = True, NEVER
        for timer in self.timers:
            timer.catch_up(self.now_us)
        self.is_masked = False
        if self.interrupts:
            self.unmask()
        return True

    def _has_samples(self, may_wait: bool) -> bool:
        while (self.is_exact or self.interrupt_character >= 0) and self.serial_has_input():
            byte = sys.stdin.buffer.read(1)
            if byte[0] == self.interrupt_character:
                raise KeyboardInterrupt
            if self.is_exact and len(self.typed) < _MOST_TYPED:
                self.typed.extend(byte)
                may_wait = False  # the program may be waiting for just this
        return bool(self._words or self._unread) or self._start_stretch(may_wait)

    def _start_stretch(self, may_wait: bool) -> bool:
        if self._receipt_due and (may_wait or not self.facts["watched"]):
            self._send_receipt()
        if may_wait:
            self._either.poll(_RADIO_POLL_MS if self.radio_is_on else -1)
        if not self._rig.poll(0):
            return False
        count = struct.unpack("<I", self._read(4))[0]
        self._receipt_due = True
        if count < _CHANGE:
            self._unread = count
            return True
        self.facts.update(json.loads(self._read(count - _CHANGE)))
        if self.facts.pop("reset", False):
            raise Reset("power")
        self._notice_change()
        return False

    def _notice_change(self) -> None:
        for notice in self.on_change:
            notice()

    def _send_receipt(self) -> None:
        receipt = self.receipt
        receipt["high"] = [number for number, pin in self.pins.items() if pin.level]
        receipt["pwm"] = [(number, pin.pwm.wave()) for number, pin in self.pins.items() if pin.pwm]
        receipt["edges"] = [(self._sampled_us - at, pin, level) for at, pin, level in self.edges]
        receipt["sent"], self.sent, self.edges = self.sent, {}, []
        self._receipts.write(json.dumps(receipt).encode() + b"\n")
        self._receipt_due = False

    def _read_words(self) -> bool:
        count = min(self._unread, _READ_AT_ONCE)
        self._unread -= count
        self._words.extend(struct.unpack(f"<{2 * count}I", self._read(8 * count)))
        self._words.reverse()
        return count > 0

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            arrived = self._samples.read(size - len(data))
            if not arrived:
                os.system("kill -KILL $PPID")  # the rig has gone, and SystemExit could be caught
            data += arrived
        return data


def _raise(error: Exception) -> None:
    raise error


world = World(json.loads(os.getenv("FACTS") or ""), int(sys.argv[1]), int(sys.argv[2]))
