"""The rig's hold on a board's serial port: it records, spoils and sorts whatever passes."""

import queue
import random
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from pulsegate.board.wire import Wire
from pulsegate.rig.virtual import BoardStopped
from pulsegate_fw.link import injection

Answer = dict[str, Any]

_GLANCE_S = 0.01
_BOOT_NOISE = b"\x00\xfc\xe0ets Jul 29 2019\r\n\x03\x04rst:0x1 (POWERON_RESET)\xff"


@dataclass(frozen=True)
class LineFaults:
    """The chance that each befalls a line, in either direction."""

    drop: float = 0  # a few of its bytes
    corrupt: float = 0
    split: float = 0
    boot_noise: float = 0


class Line:
    """To `Remote` it is a wire that carries only sealed frames.

    Each line is stamped with `now_s`, the board's time, which whoever feeds the board keeps.
    """

    def __init__(self, patience_s: float, seed: int, is_virtual: bool) -> None:
        self.path = ""
        self.now_s = 0.0
        self.faults = LineFaults()
        self.transcript: list[tuple[float, str, bytes]] = []
        self.printed: list[tuple[float, bytes]] = []  # whole lines, without the injector's answers
        self.unfinished = b""  # what has been printed since
        self.on_frame: Callable[[bytes], None] | None = None  # in place of `read`
        self._patience_s, self._retry_s = patience_s, patience_s / 80
        self._is_virtual = is_virtual
        self._spoiled = b""
        self._rng = random.Random(seed)
        self._numbers = count(time.time_ns() // 10**6 % 10**8)
        self._frames: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._writing, self._reading = threading.Lock(), threading.Lock()
        self._wire: Wire | None = None

    @property
    def is_plugged(self) -> bool:
        return self._wire is not None

    def plug(self, wire: Wire) -> None:
        self._wire, self.path = wire, wire.path
        self._reader = threading.Thread(target=self._read_lines, args=(wire,), daemon=True)
        self._reader.start()

    def unplug(self) -> None:
        wire, self._wire = self._wire, None
        if wire:
            self._reader.join()
            wire.close()

    def write(self, line: bytes) -> None:
        with self._writing:
            self._note(">", line)
            for number, piece in enumerate(self._spoil(line)):
                time.sleep(0.002 * number)
                if wire := self._wire:
                    wire.write(piece)

    def read(self) -> bytes:
        with suppress(queue.Empty):
            return self._frames.get(timeout=0.01)
        return b""

    def exchange(self, tick: Callable[[], float] | None = None, /, **request: object) -> Answer:
        """Sends a request to the firmware's injector, and repeats it until it is answered.

        A board whose clock must run meanwhile is given `tick`, which returns the seconds passed.
        """
        number, waited_s = next(self._numbers), 0.0
        while waited_s < self._patience_s:
            self.write(injection.encode({"number": number} | request))
            repeat_at_s = waited_s + self._retry_s
            while waited_s < repeat_at_s:
                waited_s += tick() if tick else self._retry_s
                with suppress(queue.Empty):
                    while True:
                        answer = self._answers.get(block=not tick, timeout=self._retry_s)
                        if answer.get("number") == number:
                            return answer
        raise BoardStopped(
            f"the board has not answered for {self._patience_s:g} s; does its main.py poll a Gate, "
            f"or read a sensor on the rig's pins? {self.last_words()}"
        )

    def catch_up(self) -> None:
        """Takes in all that a virtual board has printed, so that every run stamps it alike."""
        with self._reading:
            while self._is_virtual and (wire := self._wire) and _has_input(wire, 0):
                self._take(wire.read())

    def last_words(self) -> str:
        text = b"".join(line for _, line in self.printed[-12:]) + self.unfinished
        words = text[-800:].decode(errors="replace").replace("\r", "").rstrip()
        return f"It last printed:\n{words}" if words else "It has printed nothing."

    def _read_lines(self, wire: Wire) -> None:
        while self._wire:
            if not self._is_virtual:
                self._take(wire.read())
            elif _has_input(wire, _GLANCE_S):
                self.catch_up()

    def _take(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        for piece in lines:
            line, self.unfinished = self.unfinished + piece + b"\n", b""
            self._note("<", line)
            if injection.decode(line):  # which may have come in the middle of a printed line
                self.unfinished = line.rpartition(injection.MARK)[0]
            else:
                self.printed.append((self.now_s, line))
            *whole, self._spoiled = (self._spoiled + b"".join(self._spoil(line))).split(b"\n")
            for arrived in whole:
                if answer := injection.decode(arrived):
                    self._answers.put(answer)
                elif self.on_frame:
                    self.on_frame(arrived)
                else:
                    self._frames.put(arrived + b"\n")
        self.unfinished += rest

    def _spoil(self, line: bytes) -> list[bytes]:
        rng, faults, place = self._rng, self.faults, self._rng.randrange(len(line))
        if rng.random() < faults.drop:
            line = line[:place] + line[place + rng.randint(1, 8) :]
        if rng.random() < faults.corrupt:
            line = line[:place] + rng.randbytes(1) + line[place + 1 :]
        pieces = [line[:place], line[place:]] if rng.random() < faults.split else [line]
        return [_BOOT_NOISE] * (rng.random() < faults.boot_noise) + pieces

    def _note(self, way: str, line: bytes) -> None:
        self.transcript.append((self.now_s, way, line))


def _has_input(wire: Wire, within_s: float) -> bool:
    return bool(select.select([wire.transport.serial], [], [], within_s)[0])
