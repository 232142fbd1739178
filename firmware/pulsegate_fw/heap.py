"""Collects garbage at a moment of our choosing."""

import gc
import sys

_ON_A_BOARD = sys.implementation.name == "micropython"
_LARGE_GAP = 2048
_MOST_PLUGS = 1500


def tidy() -> None:
    """Also plugs the heap's small gaps, with garbage that the next collection takes.

    MicroPython looks for room from the lowest gap upward. While that lies among our code, each
    allocation takes half a millisecond, and a few in a row make a soft timer miss samples.
    """
    if not _ON_A_BOARD:
        return
    from uctypes import addressof

    gc.collect()
    open_space = addressof(bytearray(_LARGE_GAP))
    for plug in range(_MOST_PLUGS):
        if id((plug,)) > open_space:
            break
