"""An emulated Pico whose program prints notes, with a gateway's end of its serial link."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.board import image
from pulsegate.board.wire import Wire
from pulsegate.gateway.board import Board
from pulsegate.gateway.link import Link
from pulsegate.rig.emulated import CYCLES_PER_US, EmulatedBoard, flash_image
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_models.errors import BadInput

_BOOT_S = 30
_MARK = b"bench "


class Bench:
    def __init__(self, board: EmulatedBoard, wire: Wire) -> None:
        self.board, self.wire = board, wire
        self._unread = b""

    def clock(self) -> float:
        return self.board.receipt["cycles"] / CYCLES_PER_US / 1e6

    def await_note(self) -> Any:
        printed = b""
        for _ in range(2 * _BOOT_S):
            for line in self._lines():
                if line.startswith(_MARK):
                    return json.loads(line.removeprefix(_MARK))
                printed += line
            self.board.take_off(0.5)
        raise BadInput(f"the emulated board gave no result in {_BOOT_S} s, and printed {printed!r}")

    def wear(self, words: Any, link: Link, gateway: Board) -> tuple[list[Any], list[Any]]:
        """The board's notes, and its cycles and busy cycles at each second of the session."""
        notes, counts = [], []
        for second in np.split(words, len(words) // RATE_HZ):
            if not link.alive:
                link.call()
            elif self.clock() >= link.heard_at + link.quiet_s:
                link.send(gateway.orders(ask_status=True))
            for part in np.split(second, 10):
                self.board.feed(part)
                for line in self._lines():
                    if line.startswith(_MARK):
                        notes.append(json.loads(line.removeprefix(_MARK)))
                        continue
                    try:
                        message = link.receive(line)
                    except BadFrame:
                        continue
                    if message is None or gateway.receive(message):
                        link.send(gateway.orders(ask_status=message is None))
            if notes:
                counts.append((self.board.receipt["cycles"], self.board.receipt["busy_cycles"]))
        return notes, counts[: (len(counts) - 1) // 5 * 5 + 1]

    def _lines(self) -> Iterator[bytes]:
        self._unread += self.wire.read()
        while b"\n" in self._unread:
            line, _, self._unread = self._unread.partition(b"\n")
            yield line


@contextmanager
def emulated_bench(files: image.Files) -> Iterator[Bench]:
    with tempfile.NamedTemporaryFile() as flash:
        flash.write(flash_image(files))
        flash.flush()
        with EmulatedBoard(Path(flash.name)) as board, closing(Wire(board.port)) as wire:
            yield Bench(board, wire)
