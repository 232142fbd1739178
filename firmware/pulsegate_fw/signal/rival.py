"""Whether a second rhythm runs through the beats that an ECG front end follows.

If those beats are a machine's, the heart that it drowns still shows: as a sharp wave that falls
somewhere else in each of them. A pacemaker's spike is as sharp, but keeps its place.
"""

from array import array

from micropython import const

from pulsegate_fw.signal import kernels
from pulsegate_fw.signal.summary import BEAT_SAMPLES

# Durations are in samples.
_QRS_LEAD = const(22)
_QRS_LAG = const(18)
_SCATTER = const(8)
_PROMINENCE = const(5)
_FEWEST_PEAKS = const(3)


def has_rival(beats: "list[array[int]]", mean: "array[int]", centre: int, interval: int) -> bool:
    """Each beat has its own complex at `centre`. That and its neighbours' are passed over."""
    before = (max(centre - interval + _QRS_LAG, 0), centre - _QRS_LEAD)
    after = (centre + _QRS_LAG, min(centre + interval - _QRS_LEAD, BEAT_SAMPLES - 4))
    stretches = array("H", before + after)
    places = [kernels.stray_peak(beat, mean, stretches, _PROMINENCE) for beat in beats]
    peaks = sorted(filter(None, places))
    if len(peaks) < _FEWEST_PEAKS or 4 * len(peaks) < len(beats):
        return False
    usual = peaks[len(peaks) // 2]
    return 2 * sum(abs(peak - usual) >= _SCATTER for peak in peaks) >= len(peaks)
