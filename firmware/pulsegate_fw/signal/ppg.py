"""The PPG front end. Its beats are the pulse's slope, around each upstroke.

The slope says more about a person than the pulse does, and less about breathing and the sensor.
"""

from array import array

from micropython import const

from pulsegate_fw.signal import filters, kernels, quality
from pulsegate_fw.signal.detector import BeatDetector
from pulsegate_fw.signal.filters import BLOCK, Biquad
from pulsegate_fw.signal.front_end import FrontEnd
from pulsegate_fw.signal.level import Level
from pulsegate_fw.signal.summary import BEAT_SAMPLES, sharpness
from pulsegate_fw.vectors import normalize, words

# Durations are in samples.
BEFORE_UPSTROKE = const(48)
UPSTROKE_LEAD = const(36)  # by which an upstroke may start before its centre
_ENVELOPE_DELAY = const(10)
_REFRACTORY = const(70)
_REBOUND_LAG = const(28)
_UPSTROKE_REACH = const(20)  # either side of a beat, in which its centre is sought
_DECISION_DELAY = BEAT_SAMPLES - BEFORE_UPSTROKE + _UPSTROKE_REACH

_SHARPEST_PULSE = const(22)


class _Direction:
    """The beats if pulses go this way, and the evidence that they do."""

    def __init__(self) -> None:
        self._detector = BeatDetector(_ENVELOPE_DELAY, _REFRACTORY, _DECISION_DELAY)
        self._slopes = words(kernels.RING)
        self._rebounds = Level()

    def feed(self, slope: "array[int]", start: int) -> list[int]:
        place = start % kernels.RING
        kernels.append(self._slopes, place, slope, BLOCK)
        self._rebounds.add(kernels.rebound(self._slopes, place, BLOCK, _REBOUND_LAG))
        return self._detector.feed(slope, start)

    def evidence(self) -> int:
        """An upstroke is steep. A sensor's high-pass makes the fall as steep, but later."""
        return self._detector.level() * self._rebounds.typical_peak()


class PpgFrontEnd(FrontEnd):
    def __init__(self) -> None:
        super().__init__()
        self._low_passes = [Biquad(section) for section in filters.PPG_LOW_PASS]
        self._smoothing = Biquad(filters.SMOOTHING)
        self._rising, self._falling = _Direction(), _Direction()
        self._falls = False  # raw counts do: more blood lets less light through

    def _filter(self, steps: "array[int]") -> str | None:
        self._remove_hum(steps)  # lamps flicker with the mains
        for section in self._low_passes:
            section.apply(steps)
        return None

    def _find_beats(self, block: "array[int]", start: int) -> list[int]:
        self._smoothing.apply(block)
        rises = self._rising.feed(block, start)
        kernels.negate(block, BLOCK)
        falls = self._falling.feed(block, start)
        self._settle_direction()
        return self._keep_beats(falls if self._falls else rises, _UPSTROKE_REACH, BEFORE_UPSTROKE)

    def _settle_direction(self) -> None:
        """Once beats are kept, it takes clear evidence to turn round and discard them."""
        held, other = self._rising.evidence(), self._falling.evidence()
        if self._falls:
            held, other = other, held
        if other > (held + held // 2 if self._times else held):
            self._falls = not self._falls
            self.forget_beats()

    def _centre(self, start: int, count: int, shift: int) -> int:
        return kernels.crest_centre(self._clean, start, count, shift, -1 if self._falls else 1)

    def _judge(self, summary: "array[int]", agreement_percent: int, beats: int) -> str | None:
        earned = agreement_percent - 100 // beats
        if earned < (45 if self._steady(8) else 62):
            return quality.NOISE
        return quality.NOT_PPG if sharpness(summary) > _SHARPEST_PULSE else None

    def _standardise(self, summary: "array[int]", interval: int) -> None:
        """Keep one pulse, upright. At a fast rate the next one would show, and outweigh it."""
        end = min(BEFORE_UPSTROKE + interval - UPSTROKE_LEAD, BEAT_SAMPLES)
        mean = kernels.total(summary, 0, end) // end
        kernels.keep_start(summary, self._work, BEAT_SAMPLES, end, mean, -1 if self._falls else 1)
        normalize(self._work, summary, BEAT_SAMPLES)
