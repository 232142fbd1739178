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
    delays = []
    for pulse in pulses:
        for beat in beats:
            if pulse - beat < _SHORTEST_DELAY:
                break
            if pulse - beat <= _LONGEST_DELAY:
                delays.append(pulse - beat)
    delays.sort()
    end = 0
    for start, delay in enumerate(delays):
        while end < len(delays) and delays[end] <= delay + _SPREAD:
            end += 1
        paired = end - start
        if paired >= 3 and 2 * paired >= len(beats) - 1:
            # At the window's ends, a beat or a pulse may have its partner outside.
            inner_pulses = 0
            for pulse in pulses:
                inner_pulses += beats[0] <= pulse - delay <= beats[-1] + _SPREAD
            if 4 * paired >= 3 * inner_pulses:
                return True
    return False
