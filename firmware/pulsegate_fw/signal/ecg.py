"""The ECG front end. Its beats are the band-passed signal around each QRS complex."""

from array import array

from micropython import const

from pulsegate_fw.signal import filters, kernels, quality, rival
from pulsegate_fw.signal.detector import ECHO_REACH, BeatDetector
from pulsegate_fw.signal.filters import Biquad
from pulsegate_fw.signal.front_end import FrontEnd
from pulsegate_fw.signal.level import Level
from pulsegate_fw.signal.summary import BEAT_SAMPLES, INTERVAL, sharpness
from pulsegate_fw.vectors import write_mean_direction

BEFORE_QRS = const(72)

# Durations are in samples.
_ENVELOPE_DELAY = const(14)
_REFRACTORY = const(55)
_QRS_REACH = const(16)  # either side of a beat, in which its centre is sought
_DECISION_DELAY = BEAT_SAMPLES - BEFORE_QRS + _QRS_REACH

_HUM_RATIO = const(3)
_LEAST_PROMINENCE = const(220)
_BLUNT = const(55)
_SLOWEST_QRS = const(11)

# (start, stop, weight): upright, a QRS complex falls through its centre, and P and T waves stand
# above their surroundings. The tallest wave is a poor guide, since R and S are often alike. The
# weighted lengths add up to zero, so the bias of the samples cancels.
UPRIGHT = (
    (68, 73, 12),
    (75, 80, -12),
    (8, 18, -4),
    (28, 48, 4),
    (52, 62, -4),
    (85, 100, -1),
    (112, 142, 1),
    (160, 175, -1),
)


class EcgFrontEnd(FrontEnd):
    def __init__(self) -> None:
        super().__init__()
        self._high_pass = Biquad(filters.HIGH_PASS)
        self._low_pass = Biquad(filters.ECG_LOW_PASS)
        self._qrs_band = Biquad(filters.QRS_BAND)
        self._smoothing = Biquad(filters.SMOOTHING)
        self._detector = BeatDetector(_ENVELOPE_DELAY, _REFRACTORY, _DECISION_DELAY)
        self._envelope_means = Level()
        self._last_qrs = -ECHO_REACH

    def has_rival(self) -> bool:
        whole, interval = list(filter(None, self._beats)), self._mean[INTERVAL]
        write_mean_direction(whole, self._work, self._mean)  # the summary may have been inverted
        return rival.has_rival(whole, self._mean, BEFORE_QRS, interval)

    def _filter(self, steps: "array[int]") -> str | None:
        with_hum = self._high_pass.apply(steps)
        without_hum = self._remove_hum(steps)
        self._low_pass.apply(steps)
        return quality.HUM if with_hum > _HUM_RATIO * without_hum else None

    def _find_beats(self, block: "array[int]", start: int) -> list[int]:
        self._qrs_band.apply(block)
        kernels.rectify(block, len(block))
        self._envelope_means.add(self._smoothing.apply(block))
        found = []
        for beat in self._detector.feed(block, start):
            if not self._is_t_wave(beat):
                self._last_qrs = beat
                found.append(beat)
        return self._keep_beats(found, _QRS_REACH, BEFORE_QRS)

    def _is_t_wave(self, beat: int) -> bool:
        """A T wave can be taller and steeper than the complex before it, but is never as sharp."""
        is_early = beat - self._last_qrs < ECHO_REACH
        return is_early and 2 * self._bend(beat) < self._bend(self._last_qrs)

    def _bend(self, beat: int) -> int:
        start = (beat - _QRS_REACH) % kernels.RING
        return kernels.sharpest_bend(self._clean, start, 2 * _QRS_REACH)

    def _centre(self, start: int, count: int, shift: int) -> int:
        return kernels.slope_centre(self._clean, start, count, shift)

    def _beats_stand_out(self) -> bool:
        mean = 16 * self._envelope_means.median()
        return 100 * self._detector.level() // (mean + 1) >= _LEAST_PROMINENCE

    def _judge(self, summary: "array[int]", agreement_percent: int, beats: int) -> str | None:
        """A steady rhythm is evidence in itself. Without one, beats must be sharp or all alike.

        Moving electrodes also make bumps that roughly agree, but blunt ones, at uneven intervals.
        """
        sharp = sharpness(summary, BEFORE_QRS - 20, BEFORE_QRS + 21)
        # The fewer the beats, the more each agrees with a mean that includes it.
        earned = agreement_percent - 100 // beats
        convincing = earned >= 60 and sharp * agreement_percent >= _BLUNT * 100
        if not (convincing or agreement_percent >= 96 or (earned >= 55 and self._steady(16))):
            return quality.NOISE
        return quality.NOT_ECG if sharp < _SLOWEST_QRS else None

    def _standardise(self, summary: "array[int]", interval: int) -> None:
        uprightness = 0
        for start, stop, weight in UPRIGHT:
            uprightness += weight * kernels.total(summary, start, stop)
        if uprightness < 0:
            kernels.invert(summary, BEAT_SAMPLES)  # the electrodes are swapped

    def _flatten(self, beat: "array[int]") -> None:
        kernels.remove_tilt(beat, BEAT_SAMPLES)
