"""How a wearer's signal reaches a board: through models of its sensors, or over its serial port."""

import base64
from collections.abc import Callable, Sequence

import numpy as np

from pulsegate.rig import analog
from pulsegate.rig.faults import Words
from pulsegate.rig.line import Answer, Line
from pulsegate.rig.virtual import OFF, VirtualBoard
from pulsegate_fw.signal.filters import RATE_HZ

SIGNALS = ("ecg", "ppg")  # in the order of a word's columns


class Body:
    """With no `wired` board, the signal goes over the line. It keeps the test's time."""

    def __init__(self, line: Line, wired: VirtualBoard | None, seed: int) -> None:
        self.played: list[Words] = []
        self._line, self._wired = line, wired
        self._rng = np.random.default_rng((seed, 1))
        self._samples = 0
        self._on_for = 0  # samples since the electrodes were last off

    @property
    def seconds(self) -> float:
        return self._samples / RATE_HZ

    def play(
        self,
        words: Words,
        signals: Sequence[str],
        block: int,
        tick: Callable[[], float] | None = None,
    ) -> Answer | None:
        """Returns the board's answer if the signals went over the line, in blocks this long."""
        self.count(words)
        if self._wired is None:
            parts = (words[start : start + block] for start in range(0, len(words), block))
            return self._line.exchange(tick, blocks=[_as_texts(part, signals) for part in parts])
        if len(words):
            preset = self._wired.preset.name
            self._wired.feed(
                analog.through_amplifier_and_adc(words, preset, self._on_for, self._rng)
            )
            off = np.flatnonzero(words[::-1, 0] >= OFF)
            self._on_for = int(off[0]) if len(off) else self._on_for + len(words)
        return None

    def count(self, words: Words) -> None:
        """Notes that the time of these words is passing."""
        self.played.append(words)
        self._samples += len(words)
        self._line.now_s = self.seconds


def _as_texts(block: Words, signals: Sequence[str]) -> list[str]:
    columns = [block[:, SIGNALS.index(signal)] for signal in signals]
    if np.max(columns) >= OFF:
        return []
    return [base64.b64encode(column.astype("<u2").tobytes()).decode() for column in columns]
