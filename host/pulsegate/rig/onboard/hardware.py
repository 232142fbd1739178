"""A simulated board's `machine` and `time`. Runs on the board, in MicroPython or CPython.

The rig sends stretches of samples: a count, then that many pairs of words. The first is the ECG's
ADC reading with the lead-off level above it, and the second the PPG's. Time passes only in
`sleep_ms`, by one sample period for each pair.
"""

import select
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SAMPLE_MS = 4
PPG_PIN = 27
_TICKS_PERIOD = 1 << 30


class Hardware:
    def __init__(self, samples_fd: int, receipts_fd: int) -> None:
        self.ecg_word = self.ppg_word = 0
        self.timers: list[Timer] = []
        self._samples = open(samples_fd, "rb", 0)  # noqa: SIM115
        self._receipts = open(receipts_fd, "wb", 0)  # noqa: SIM115
        self._samples_or_serial = select.poll()
        self._samples_or_serial.register(sys.stdin, select.POLLIN)
        self._samples_or_serial.register(self._samples, select.POLLIN)
        self._samples_only = select.poll()
        self._samples_only.register(self._samples, select.POLLIN)
        self._now_ms = 0
        self._samples_left = 0
        self._receipt_due = True  # the first tells the rig that the board has booted

    def ticks_ms(self) -> int:
        return self._now_ms % _TICKS_PERIOD

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + _TICKS_PERIOD // 2) % _TICKS_PERIOD - _TICKS_PERIOD // 2

    def sleep_ms(self, duration: int) -> None:
        """Returns early at the end of a stretch, and for serial input while there is none."""
        if not self._samples_left and not self._start_stretch():
            return
        words = self._read_words(2 * min(self._samples_left, duration // SAMPLE_MS or 1))
        for i in range(0, len(words), 2):
            self.ecg_word, self.ppg_word = words[i], words[i + 1]
            self._samples_left -= 1
            self._now_ms += SAMPLE_MS
            for timer in self.timers:
                timer.advance(self._now_ms)

    def _start_stretch(self) -> bool:
        if self._receipt_due:
            self._receipts.write(b".")
            self._receipt_due = False
        self._samples_or_serial.poll()
        if not self._samples_only.poll(0):
            return False
        self._samples_left = self._read_words(1)[0]
        self._receipt_due = True
        return True

    def _read_words(self, count: int) -> tuple[int, ...]:
        data = b""
        while len(data) < 4 * count:
            arrived = self._samples.read(4 * count - len(data))
            if not arrived:
                sys.exit()  # the rig has gone
            data += arrived
        return struct.unpack(f"<{count}I", data)


board = Hardware(int(sys.argv[1]), int(sys.argv[2]))


class Pin:
    """An input with a pull-up reads high. Any other is wired to the amplifier's lead-off."""

    IN = 0
    OUT = 1
    PULL_UP = 1

    def __init__(self, number: int | str, mode: int = IN, pull: int | None = None) -> None:
        self.number = number
        self._level = 0 if mode == Pin.OUT else 1 if pull == Pin.PULL_UP else None

    def value(self, level: object = None) -> int:
        if level is not None:
            self._level = 1 if level else 0
        return board.ecg_word >> 16 if self._level is None else self._level


class ADC:
    """PPG_PIN carries the PPG, and every other pin the ECG."""

    def __init__(self, pin: Pin) -> None:
        self._ppg = pin.number == PPG_PIN

    def read_u16(self) -> int:
        return board.ppg_word if self._ppg else board.ecg_word & 0xFFFF


class Timer:
    def __init__(self, number: int = -1) -> None:
        self._period_ms = 0
        self._due_ms: int | None = None

    def init(self, *, freq: int, callback: "Callable[[Timer], None]") -> None:
        self._period_ms = 1000 // freq
        self._callback = callback
        board.timers.append(self)

    def advance(self, now_ms: int) -> None:
        if self._due_ms is None or now_ms >= self._due_ms:
            self._due_ms = now_ms + self._period_ms
            self._callback(self)


def reset() -> None:
    sys.exit(1)
