"""Which stretches of a recording show a heartbeat, as a board would judge each of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pulsegate_fw.signal import LOWEST_RATE_HZ, front_end_for, quality
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_fw.signal.summary import BEAT_SAMPLES, INTERVAL
from pulsegate_fw.vectors import PERFECT_MATCH, dot
from pulsegate_models.adc import digitized_pieces
from pulsegate_models.front_end import blocks
from pulsegate_models.model import Model
from pulsegate_models.recordings import Recording, Samples

_WINDOW_S, _STEP_S = 10, 5
_SHORTEST_S = 6
_ALIKE = 0.6  # a beat's cosine with the summary beat, for a stretch to begin or end on it
_EDGE_S = 1  # at a window's ends, in which a front end keeps no beat
_CHANGE = 0.3  # in an interval or in the swing, past which a window is judged afresh


class Stretch(NamedTuple):
    start_s: float
    stop_s: float
    reason: str  # why it is unusable, or "" if it is usable

    @property
    def has_beats(self) -> bool:
        """They can be counted, although they may tell too little to recognise anyone by."""
        return self.reason in ("", quality.LOW_RATE, quality.NARROW_BAND)


def judge_stretches(recording: Recording, model: Model, beats_s: Samples) -> Iterator[Stretch]:
    """Overlapping windows, each trimmed to the beats that look right.

    A window whose rhythm and swing carry on from the last good one shares that one's verdict,
    which spares a day's recording nearly all of the work.
    """
    (signal,) = model.signals
    samples, last_start_s = recording.signal(signal), max(recording.seconds - _WINDOW_S, 0)
    judged: tuple[str, float, float] | None = None  # a reason, an interval and a swing
    for start_s in [*np.arange(0, last_start_s, _STEP_S).tolist(), last_start_s]:
        stop_s = min(start_s + _WINDOW_S, recording.seconds)
        intervals = np.diff(beats_s[slice(*beats_s.searchsorted((start_s, stop_s)))])
        swing = np.ptp(
            samples[round(start_s * recording.rate_hz) : round(stop_s * recording.rate_hz)]
        )
        if judged and _carries_on(intervals, swing, *judged[1:]):
            yield Stretch(start_s, stop_s, judged[0])
            continue
        stretch = _judge(recording.between(start_s, stop_s), model, start_s)
        is_good = stretch.has_beats and len(intervals)
        judged = (stretch.reason, float(np.median(intervals)), swing) if is_good else None
        yield stretch


def _carries_on(intervals: Samples, swing: float, interval: float, earlier_swing: float) -> bool:
    return bool(
        intervals.sum() > _WINDOW_S - 3 * interval
        and np.abs(intervals - interval).max(initial=0) < _CHANGE * interval
        and abs(swing - earlier_swing) < _CHANGE * earlier_swing
    )


def _judge(window: Recording, model: Model, start_s: float) -> Stretch:
    (signal,) = model.signals
    front_end, whole = front_end_for(signal), Stretch(start_s, start_s + window.seconds, "")
    if window.seconds < _SHORTEST_S:
        return whole._replace(reason=quality.TOO_SHORT)
    for block in blocks(digitized_pieces(window, signal)):
        front_end.feed(block)
    try:
        summary = front_end.summary(1000 * _WINDOW_S)
    except UnusableSignal as error:
        is_mostly_gaps = len(window) / 2 < window.missing_samples(signal) < len(window)
        return whole._replace(reason=quality.LOST_SAMPLES if is_mostly_gaps else error.reason)
    reason = quality.LOW_RATE if window.rate_hz < LOWEST_RATE_HZ[signal] else ""
    if not reason:
        try:
            model.recognizer.embed({signal: summary})
        except UnusableSignal as error:
            reason = error.reason
    alike = [
        time / RATE_HZ
        for time, beat in front_end.kept_beats()
        if beat and abs(dot(beat, summary, BEAT_SAMPLES)) > _ALIKE * PERFECT_MATCH
    ] or [0, window.seconds]
    interval_s = summary[INTERVAL] / RATE_HZ
    first_s, last_s = alike[0] - interval_s / 2, alike[-1] + interval_s / 2
    return Stretch(
        start_s + (first_s if first_s > _EDGE_S else 0),
        start_s
        + (last_s if last_s < window.seconds - _EDGE_S - interval_s / 2 else window.seconds),
        reason,
    )
