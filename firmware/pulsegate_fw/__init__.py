"""Pulsegate firmware: recognises a wearer by their heartbeat, on stock MicroPython."""

import gc
import sys

# Whether assembly may stand in for viper. A .mpy file numbers the Thumb architectures so.
ON_ARM = 4 <= getattr(sys.implementation, "_mpy", 0) >> 10 & 15 <= 8

# By default garbage is collected only once the heap is full. What lives on is then strewn all over
# it, and no gap is left that is large enough for a buffer.
gc.threshold(16_384)
