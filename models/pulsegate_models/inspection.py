"""What a recording holds, as a board would see it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import mode

import numpy as np

from pulsegate_fw.signal import quality
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.beats import beat_times
from pulsegate_models.model import load_model
from pulsegate_models.recordings import Recording
from pulsegate_models.stretches import Stretch, judge_stretches

Spans = list[list[float]]  # each a start and a stop, in seconds


@dataclass(frozen=True)
class SignalReport:
    usable: bool
    reason: str | None
    missing_samples: int
    usable_share: float = 0
    usable_s: Spans = field(default_factory=list)
    heart_rate_bpm: float | None = None
    beats_s: list[float] = field(default_factory=list)
    blinks_s: list[float] = field(default_factory=list)


def inspect_signal(recording: Recording, name: str) -> SignalReport:
    """A signal is usable if there is something to compare anywhere in it."""
    missing = recording.missing_samples(name)
    if not len(recording):
        return SignalReport(False, quality.TOO_SHORT, missing)
    if name == "eog":
        return _inspect_eog(recording, missing)
    found = beat_times(recording, name)
    stretches = list(judge_stretches(recording, load_model(name), found))
    beating = [stretch for stretch in stretches if stretch.has_beats]
    runs = [found[slice(*found.searchsorted(span))] for span in _joined(beating)]
    intervals = np.concatenate([[], *map(np.diff, runs)])
    usable = _joined(stretch for stretch in beating if not stretch.reason)
    return SignalReport(
        usable=bool(usable),
        reason=None if usable else mode(stretch.reason for stretch in beating or stretches),
        missing_samples=missing,
        usable_share=round(sum(stop - start for start, stop in usable) / recording.seconds, 3),
        usable_s=np.round(usable, 2).tolist(),
        heart_rate_bpm=round(60 / float(np.median(intervals)), 1) if len(intervals) else None,
        beats_s=np.concatenate([[], *runs]).round(3).tolist(),
    )


def _inspect_eog(recording: Recording, missing: int) -> SignalReport:
    from pulsegate_models.blinks import blink_times  # SciPy's filters are slow to load

    try:
        blinks = blink_times(recording).round(3).tolist()
    except UnusableSignal as error:
        return SignalReport(False, error.reason, missing)
    return SignalReport(True, None, missing, 1, [[0, recording.seconds]], blinks_s=blinks)


def _joined(stretches: Iterable[Stretch]) -> Spans:
    spans: Spans = []
    for start_s, stop_s, _ in sorted(stretches):
        if spans and start_s <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], stop_s)
        else:
            spans.append([start_s, stop_s])
    return spans
