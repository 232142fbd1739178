"""Checks what firmware reports about a wearing against the recording's own beats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pulsegate.rig.faults import ClockDrift, Fault, Words
from pulsegate.rig.output import Pattern, compiled
from pulsegate.rig.virtual import OFF
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_models.beats import beat_times
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, Samples, read

if TYPE_CHECKING:
    from pulsegate.rig.dut import Dut

_EARLY_S = 0.1  # a threshold is crossed before the peak that marks the beat


class AnnotatedRecording(Recording):
    """A recording whose beats are known. `beats_s` has their times, in seconds from its start."""

    beats_s: Samples

    @classmethod
    def of(cls, recording: Recording, beats_s: ArrayLike) -> Self:
        signals: dict[str, Any] = recording.signals
        annotated = cls(recording.rate_hz, **signals)
        annotated.beats_s = np.sort(np.asarray(beats_s, float))
        return annotated

    def between(self, start_s: float, stop_s: float = math.inf) -> Self:
        part = super().between(start_s, stop_s)
        part.beats_s = self.beats_s[(self.beats_s >= start_s) & (self.beats_s < stop_s)] - start_s
        return part


def read_annotated(path: str | PathLike[str], column: str | int | None = 0) -> AnnotatedRecording:
    """Reads a WFDB record with the reference beats in its .atr file."""
    from pulsegate_models.datasets.record import Record
    from pulsegate_models.evaluation.beats import reference_beats

    recording, marks = read(path, column=column), Path(path).with_suffix(".atr")
    if not marks.is_file():
        raise BadInput(f"{path} has no reference beats, which would be in {marks}")
    samples, _ = reference_beats(Record("", "", marks))
    return AnnotatedRecording.of(recording, samples / recording.rate_hz)


@dataclass(frozen=True)
class BeatScore:
    found: int
    missed: int
    extra: int
    latencies_s: Samples  # from each beat that was found to its report


class Wearing:
    """What was worn and when. Its times are in seconds from its own start."""

    def __init__(self, dut: "Dut", worn: Recording, faults: Sequence[Fault], words: Words) -> None:
        self._dut, self._recording, self._faults = dut, worn, faults
        self._is_off = words[:, 0] >= OFF
        self._start_s = dut.seconds

    @cached_property
    def beats_s(self) -> Samples:
        """These are the annotated beats, or else those that Pulsegate finds before any fault."""
        recording = self._recording
        if isinstance(recording, AnnotatedRecording):
            beats = recording.beats_s
        else:
            beats = beat_times(recording, "ecg" if "ecg" in recording.signals else "ppg")
        for fault in self._faults:
            if isinstance(fault, ClockDrift):
                beats = beats * (1 + fault.fraction)
        return beats[(beats >= 0) & (beats < len(self._is_off) / RATE_HZ)]

    def check_beats(
        self,
        pattern: Pattern | None = None,
        *,
        pin: int | str | None = None,
        latency_s: float = 0.25,
        missed: float = 0.05,
        extra: float = 0.05,
        after_s: float = 3,
    ) -> BeatScore:
        """Checks that each beat is reported within `latency_s`, by a line or a pin's rising edge.

        `missed` and `extra` are the fractions of the beats that may go unreported, or be invented.
        """
        __tracebackhide__ = True
        if pattern is not None and pin is None:
            reports = np.array([at_s for at_s, _ in self._matches(pattern)])
        elif pin is not None and pattern is None:
            reports = np.array(self._dut.edges(pin)) - self._start_s
        else:
            raise BadInput("give either the pattern that marks a beat, or its pin=")
        beats = self.beats_s[~self._is_off[(self.beats_s * RATE_HZ).astype(int)]]
        until_s = self._played_s - max(latency_s, _EARLY_S)
        score = _score(beats, reports, latency_s, after_s, until_s)
        if not (total := score.found + score.missed):
            raise BadInput(
                f"the wearing has no beat to check between {after_s:g} and {until_s:g} s"
            )
        if score.missed > missed * total or score.extra > extra * total:
            raise AssertionError(
                f"of {total} beats, {score.missed} were not reported within {latency_s:g} s, and "
                f"{score.extra} reports matched no beat. {_usual_delay(beats, reports)}"
                + self._dut.line.last_words()
            )
        return score

    def check_heart_rate(
        self, pattern: Pattern, *, within_bpm: float = 5, over_s: float = 5, after_s: float = 5
    ) -> list[float]:
        """Checks each rate that the pattern's first group captures, and returns each one's error.

        The truth for a report is the mean rate over the `over_s` seconds before it.
        """
        __tracebackhide__ = True
        if not compiled(pattern).groups:
            raise BadInput(f"{pattern!r} needs a group around the rate, as in 'bpm (\\d+)'")
        errors = []
        for at_s, match in self._matches(pattern):
            if at_s >= after_s:
                rate, truth = float(match[1]), self.heart_rate_bpm(at_s - over_s, at_s)
                if not abs(rate - truth) <= within_bpm:
                    raise AssertionError(
                        f"at {at_s:.1f} s the board said {rate:g} bpm, and the truth is {truth:.1f}"
                    )
                errors.append(rate - truth)
        if not errors:
            raise AssertionError(
                f"no line matched {pattern!r} after {after_s:g} s. {self._dut.line.last_words()}"
            )
        return errors

    def heart_rate_bpm(self, start_s: float = 0, stop_s: float = math.inf) -> float:
        beats = self.beats_s[(self.beats_s >= start_s) & (self.beats_s <= stop_s + _EARLY_S)]
        if len(beats) < 2:
            raise BadInput(f"the recording has no heart rate between {start_s:g} and {stop_s:g} s")
        return float(60 / np.diff(beats).mean())

    @property
    def _played_s(self) -> float:
        return min(self._dut.seconds - self._start_s, len(self._is_off) / RATE_HZ)

    def _matches(self, pattern: Pattern) -> list[tuple[float, Any]]:
        search = compiled(pattern).search
        lines = ((at_s - self._start_s, line.rstrip()) for at_s, line in self._dut.line.printed)
        return [
            (at_s, match)
            for at_s, line in lines
            if 0 < at_s <= self._played_s and (match := search(line))
        ]


def _score(
    beats: Samples, reports: Samples, latency_s: float, from_s: float, to_s: float
) -> BeatScore:
    """Each beat takes the first free report near it. Those outside the span are not counted."""
    is_free, latencies, missed = np.ones(len(reports), bool), [], 0
    for beat in beats:
        near = np.flatnonzero(
            is_free & (reports >= beat - _EARLY_S) & (reports <= beat + latency_s)
        )
        is_free[near[:1]] = False
        if from_s <= beat <= to_s:
            latencies += list(reports[near[:1]] - beat)
            missed += len(near) == 0
    extra = int(np.sum(is_free & (reports >= from_s) & (reports <= to_s)))
    return BeatScore(len(latencies), missed, extra, np.array(latencies))


def _usual_delay(beats: Samples, reports: Samples) -> str:
    latest = np.searchsorted(beats, reports + _EARLY_S) - 1
    delays = (reports - beats[latest])[latest >= 0]
    return f"A report usually came {np.median(delays):.2f} s after a beat. " if len(delays) else ""
