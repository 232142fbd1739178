"""Whether an ECG and a PPG come from one heart."""

from micropython import const

# In samples, from a QRS complex to the steepest part of its pulse, as the front ends see them.
_SHORTEST_DELAY = const(25)
_LONGEST_DELAY = const(200)
_SPREAD = const(10)


def from_one_heart(beats: list[int], pulses: list[int]) -> bool:
    """Nearly every pulse must follow a beat by one steady delay.

    Beats need no pulse, since an ectopic one often has none, but at least half must have one.
    """
    delays = sorted(
        pulse - beat
        for pulse in pulses
        for beat in beats
        if _SHORTEST_DELAY <= pulse - beat <= _LONGEST_DELAY
    )
    for delay in set(delays):
        paired = sum(delay <= other <= delay + _SPREAD for other in delays)
        # At the window's ends, a beat or a pulse may have its partner outside.
        inner_pulses = sum(beats[0] <= pulse - delay <= beats[-1] + _SPREAD for pulse in pulses)
        if paired >= 3 and 4 * paired >= 3 * inner_pulses and 2 * paired >= len(beats) - 1:
            return True
    return False
