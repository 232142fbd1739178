"""What simulated and emulated boards share: a serial port, a power switch and a wearer."""

import json
import os
import select
import struct
import subprocess
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pulsegate.board.presets import PRESETS
from pulsegate_fw.signal.filters import BLOCK, RATE_HZ
from pulsegate_models.adc import digitize
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording

MID_SCALE = 0x8000
OFF = 0x10000  # added to a word while its sensor is untouched

_CHANGE = 1 << 31
_WIRED = ["ecg", "ppg"]
_UNWORN = (OFF + 0xFFFF, OFF)  # the amplifier at its rail, and no light coming back
_ESP32_GPIOS = (*range(24), 25, 26, 27, *range(32, 40))
_SENT_AT_ONCE = 1024
_STRETCH = 2 * RATE_HZ
_PACED = BLOCK // 5
_PATIENCE_S = 120
_LAST_WORDS_S = 0.25


class BoardStopped(RuntimeError):
    """The firmware crashed or hung."""


class VirtualBoard(ABC):
    """A process whose clock follows the samples that it is fed. Its port outlasts power cuts."""

    buses: Collection[str] = ("uart0", "uart1", "spi0", "spi1")

    def __init__(self, preset: str, grounded: Collection[int]) -> None:
        if sys.platform == "win32":
            raise BadInput("simulated boards need a pseudo-terminal; on Windows, use WSL")
        import tty

        self.grounded = list(grounded)  # pins, as of the next boot
        self.receipt: dict[str, Any] = {}  # the last: pins that are `high`, `resets`, and more
        self.on_receipt: Callable[[dict[str, Any]], None] | None = None
        self.preset = PRESETS[preset]
        self._pressed: dict[int, int] = {}
        self._switches: set[frozenset[int]] = set()
        self._is_watched = False
        self._board_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        self.port = os.ttyname(self._host_end)
        self._power = ExitStack()
        self._turn = threading.Lock()

    def __enter__(self) -> Self:
        try:
            self._power_on()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._power.close()
        os.close(self._board_end)
        os.close(self._host_end)

    @property
    def output_is_high(self) -> bool:
        return self.preset.pins["output"] in self.receipt["high"]

    def read_pin(self, pin: int | str) -> int:
        """Returns the level of a GPIO, or of "LED", as 0 or 1."""
        return int(self.pin_number(pin) in self.receipt["high"])

    def pin_number(self, pin: int | str) -> int | str | None:
        """Returns what receipts call a GPIO, or "LED"."""
        return self.preset.pins["led"] if pin == "LED" else self._checked(pin)

    def press(self, pin: int, level: int = 0) -> None:
        """Drives a pin from outside, as a button to ground does, until it is released."""
        if level not in (0, 1):
            raise BadInput(f"a pin's level is 0 or 1, not {level!r}")
        self._pressed[self._checked(pin)] = int(level)
        self._tell(self._outside)

    def release(self, pin: int) -> None:
        self._pressed.pop(self._checked(pin), None)
        self._tell(self._outside)

    def close_switch(self, one: int, other: int) -> None:
        """Joins two pins, as a key of a matrix keypad joins its row and its column."""
        if one == other:
            raise BadInput(f"a switch joins two pins, not GPIO {one} to itself")
        self._switches.add(frozenset(map(self._checked, (one, other))))
        self._tell(self._outside)

    def open_switch(self, one: int, other: int) -> None:
        self._switches.discard(frozenset(map(self._checked, (one, other))))
        self._tell(self._outside)

    def release_all(self) -> None:
        """Releases every pin, and opens every switch."""
        self._pressed, self._switches = {}, set()
        self._tell(self._outside)

    def wear(self, recording: Recording) -> None:
        """Feed a recording's whole half seconds, and return once the board has dealt with them."""
        self.feed(worn(recording))

    def take_off(self, seconds: float = 1) -> None:
        self.feed(unworn(seconds))

    def feed(self, words: NDArray[np.integer]) -> None:
        """Rows of `worn` or `unworn`."""
        for start in range(0, len(words), _STRETCH):
            stretch = words[start : start + _STRETCH]
            self._send(np.append(len(stretch), stretch).astype("<u4").tobytes())

    @contextmanager
    def wearing(self, recording: Recording | None, speed: float = 1) -> Iterator[None]:
        """Feed a recording, or no wearer, over and over in the background, at a steady pace."""
        words = worn(recording) if recording else unworn(1)
        if len(words) == 0:
            raise BadInput("the recording is too short to wear")
        stop = threading.Event()

        def play() -> None:
            for block in cycle(np.split(words, len(words) // _PACED)):
                started = time.monotonic()
                self.feed(block)
                if stop.wait(started + _PACED / RATE_HZ / speed - time.monotonic()):
                    return

        with ThreadPoolExecutor(1) as pool:
            playing = pool.submit(play)
            try:
                yield
            finally:
                stop.set()
                playing.result()

    def cut_power(self) -> None:
        """Stop the firmware without warning, and boot it again."""
        with self._turn:
            self._power.close()
            self._power_on()

    @contextmanager
    def reflashing(self, watched: bool) -> Iterator[None]:
        """Keeps the board off while its flash is changed, and drops what it had not yet read.

        The receipts of a watched board list its pins' `edges` and what it `sent` on its buses. Its
        clock runs only while it is fed, and a crash of its program is only printed.
        """
        import termios

        with self._turn:
            self._power.close()
            termios.tcflush(self._board_end, termios.TCIFLUSH)
            self._is_watched = watched
            try:
                yield
            finally:
                self._power_on()

    def send(self, bus: str, content: bytes) -> None:
        """Gives bytes to a UART to receive, or to an SPI bus to read."""
        for start in range(0, len(content), _SENT_AT_ONCE):
            self._tell({"arriving": (bus, content[start : start + _SENT_AT_ONCE].hex())})

    @abstractmethod
    def _start(self, settings: dict[str, Any], pipes: tuple[int, int]) -> subprocess.Popen[bytes]:
        """Start the process, through `_spawn`."""

    def _spawn(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        end = self._board_end
        return subprocess.Popen(
            command, stdin=end, stdout=end, stderr=self._errors, start_new_session=True, **options
        )

    @property
    def _outside(self) -> dict[str, object]:
        return {"pressed": list(self._pressed.items()), "switches": list(map(list, self._switches))}

    def _checked(self, pin: int | str) -> int:
        gpios = _ESP32_GPIOS if self.preset.name == "esp32" else range(30)
        if not isinstance(pin, int) or pin not in gpios:
            raise BadInput(f"{self.preset.name} has no GPIO {pin!r}")
        return pin

    def _tell(self, facts: dict[str, object]) -> None:
        text = json.dumps(facts).encode()
        self._send(struct.pack("<I", _CHANGE + len(text)) + text)

    def _send(self, message: bytes) -> None:
        with self._turn:
            with suppress(BrokenPipeError):  # the missing receipt says why
                os.write(self._samples, message)
            self._await_receipt()

    def _power_on(self, **facts: object) -> None:
        samples_in, self._samples = os.pipe()
        self._receipts, receipts_out = os.pipe()
        self._power.callback(os.close, self._samples)
        self._power.callback(os.close, self._receipts)
        self._errors = self._power.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        settings = {"wiring": self.preset.pins, "grounded": self.grounded} | self._outside
        settings |= {"watched": self._is_watched} | facts
        try:
            process = self._start(settings, (samples_in, receipts_out))
        finally:
            os.close(samples_in)
            os.close(receipts_out)
        self._power.callback(process.wait)
        self._power.callback(process.kill)
        self._await_receipt()

    def _await_receipt(self) -> None:
        if not select.select([self._receipts], [], [], _PATIENCE_S)[0]:
            raise BoardStopped(f"the board has not slept for {_PATIENCE_S} s")
        receipt = b""
        while not receipt.endswith(b"\n") and (more := os.read(self._receipts, 1 << 16)):
            receipt += more
        if receipt.endswith(b"\n"):
            self.receipt = json.loads(receipt)
            if self.on_receipt:
                self.on_receipt(self.receipt)
            if "restart" in self.receipt:
                self._power.close()
                self._power_on(**self.receipt["restart"])
            if "crash" in self.receipt:
                raise BoardStopped(f"the firmware stopped:\n{self.receipt['crash']}")
            return
        self._errors.seek(0)
        printed = self._errors.read()
        # A terminal passes text on in pieces, some of them after its writer has gone.
        while select.select([self._host_end], [], [], _LAST_WORDS_S)[0]:
            printed += os.read(self._host_end, 4096)
        raise BoardStopped(f"the firmware stopped:\n{printed.decode(errors='replace')}")


def worn(recording: Recording) -> NDArray[np.integer]:
    """A sensor whose signal the recording lacks reads a flat line."""
    wired = [name for name in _WIRED if name in recording.signals] or _WIRED
    counts = {name: digitize(recording, name) for name in wired}
    pairs = np.column_stack(np.broadcast_arrays(*(counts.get(name, 0) for name in _WIRED)))
    return np.clip(pairs[: len(pairs) // BLOCK * BLOCK] + MID_SCALE, 0, 0xFFFF)


def unworn(seconds: float) -> NDArray[np.integer]:
    return np.tile(_UNWORN, (round(seconds * RATE_HZ), 1))
