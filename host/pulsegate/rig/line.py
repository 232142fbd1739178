"""The rig's hold on a board's serial port: it records, spoils and sorts whatever passes."""

import queue
import random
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

_BOOT_NOISE = b"\x00\xfc\xe0ets Jul 29 2019\r\n\x03\x04rst:0x1 (POWERON_RESET)\xff"


@dataclass(frozen=True)
class LineFaults:
    """The chance that each befalls a line, in either direction."""

    drop: float = 0  # a few of its bytes
    corrupt: float = 0
    split: float = 0
    boot_noise: float = 0


class Line:
    """To `Remote` it is a wire that carries only sealed frames."""

    def __init__(self, patience_s: float, retry_s: float, seed: int) -> None:
        self.path = ""
        self.faults = LineFaults()
        self.transcript: list[tuple[float, str, bytes]] = []
        self.on_frame: Callable[[bytes], None] | None = None  # in place of `read`
        self._patience_s, self._retry_s = patience_s, retry_s
        self._rng = random.Random(seed)
        self._numbers = count(time.time_ns() // 10**6 % 10**8)
        self._started_at = time.monotonic()
        self._frames: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._writing = threading.Lock()
        self._wire: Wire | None = None

    def plug(self, wire: Wire) -> None:
        self._wire, self.path = wire, wire.path
        self._reader = threading.Thread(target=self._read_lines, args=(wire,), daemon=True)
        self._reader.start()

    def unplug(self) -> Wire | None:
        wire, self._wire = self._wire, None
        if wire:
            self._reader.join()
        return wire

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

    def exchange(self, **request: object) -> dict[str, Any]:
        """A request to the firmware's injector, repeated until it is answered."""
        number, deadline = next(self._numbers), time.monotonic() + self._patience_s
        while time.monotonic() < deadline:
            self.write(injection.encode({"number": number} | request))
            with suppress(queue.Empty):
                while (answer := self._answers.get(timeout=self._retry_s))["number"] != number:
                    pass
                return answer
        printed = b"".join(line for _, way, line in self.transcript if way == "<")[-600:]
        raise BoardStopped(
            f"the board has not answered for {self._patience_s:g} s; does its main.py poll a Gate? "
            f"It last printed: {printed.decode(errors='replace')}"
        )

    def _read_lines(self, wire: Wire) -> None:
        unfinished, spoiled = b"", b""
        while self._wire:
            *lines, unfinished = (unfinished + wire.read()).split(b"\n")
            for line in lines:
                self._note("<", line + b"\n")
                *whole, spoiled = (spoiled + b"".join(self._spoil(line + b"\n"))).split(b"\n")
                for arrived in whole:
                    if answer := injection.decode(arrived):
                        self._answers.put(answer)
                    elif self.on_frame:
                        self.on_frame(arrived)
                    else:
                        self._frames.put(arrived + b"\n")

    def _spoil(self, line: bytes) -> list[bytes]:
        rng, faults, place = self._rng, self.faults, self._rng.randrange(len(line))
        if rng.random() < faults.drop:
            line = line[:place] + line[place + rng.randint(1, 8) :]
        if rng.random() < faults.corrupt:
            line = line[:place] + rng.randbytes(1) + line[place + 1 :]
        pieces = [line[:place], line[place:]] if rng.random() < faults.split else [line]
        return [_BOOT_NOISE] * (rng.random() < faults.boot_noise) + pieces

    def _note(self, way: str, line: bytes) -> None:
        self.transcript.append((time.monotonic() - self._started_at, way, line))
