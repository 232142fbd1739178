"""Pulsegate firmware: recognises a wearer by their heartbeat, on stock MicroPython."""

import gc

# By default garbage is collected only once the heap is full. What lives on is then strewn all over
# it, and no gap is left that is large enough for a buffer.
gc.threshold(16_384)
