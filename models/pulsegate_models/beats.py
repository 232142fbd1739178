"""When each heartbeat of a whole recording happened."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pulsegate_fw.signal import ECG, front_end_for, kernels
from pulsegate_fw.signal.ecg import BEFORE_QRS, EcgFrontEnd
from pulsegate_fw.signal.filters import BLOCK, RATE_HZ
from pulsegate_fw.signal.summary import BEAT_SAMPLES
from pulsegate_fw.vectors import WORD_BIAS
from pulsegate_models.adc import Counts, digitized_pieces
from pulsegate_models.front_end import blocks, in_whole_blocks
from pulsegate_models.recordings import Recording, Samples
from pulsegate_models.runtime.viper import expect_work

_INTERPRETED_SHARE = 0.003  # of the time that a signal lasts
_HISTORY = 2 * kernels.RING


def beat_times(recording: Recording, signal: str) -> Samples:
    """In seconds."""
    length = 0
    expect_work(_INTERPRETED_SHARE * recording.seconds)

    def pieces() -> Iterator[Counts]:
        nonlocal length
        for piece in filter(len, digitized_pieces(recording, signal)):
            length += len(piece)
            yield piece
        if length:  # the detector decides late, so the last sample is held until it has caught up
            yield np.full(BEAT_SAMPLES + BLOCK, piece[-1])

    if signal == ECG:
        found = map(_EcgScanner().scan, in_whole_blocks(pieces()))
    else:
        found = map(front_end_for(signal).feed, blocks(pieces()))
    beats = np.array([beat for some in found for beat in some])
    return beats[(beats >= 0) & (beats < length)] / RATE_HZ


class _EcgScanner(EcgFrontEnd):
    """The board's front end, fed minutes at a time, not half a second. It keeps no beat."""

    def __init__(self) -> None:
        super().__init__()
        self._history = np.full(_HISTORY, WORD_BIAS, np.int32)  # of clean samples, up to the last

    def scan(self, counts: Counts) -> list[int]:
        steps, start = np.empty_like(counts), self.samples
        self._take_steps(_words(counts), _words(steps))
        self._filter(_words(steps))
        self._history = np.concatenate([self._history[-_HISTORY:], steps])
        return self._find_beats(_words(steps), start)

    def _bend(self, beat: int) -> int:
        self._view_from(beat - BEFORE_QRS)
        return super()._bend(BEFORE_QRS)

    def _keep_beats(self, found: list[int], reach: int, before: int) -> list[int]:
        for i, near in enumerate(found):
            self._view_from(near - before)
            found[i] += self._locate(before, reach, before)[0] - before
        return found

    def _view_from(self, sample: int) -> None:
        """The history from this sample on stands in for the ring."""
        self._clean = _words(self._history)[sample - self.samples + len(self._history) :]


def _words(values: Counts) -> Any:
    """A kernel that is being interpreted needs Python's integers, which cannot overflow."""
    return values.data
