"""A board's last few seconds of signal, as points for an SVG."""

from array import array
from collections.abc import Sequence

import numpy as np

from pulsegate_fw.signal.filters import BLOCK
from pulsegate_fw.signal.kernels import SAMPLE_BITS

WIDTH, HEIGHT = 10 * BLOCK, 200


def polylines(stretch: "Sequence[list[array[int]]]") -> list[str]:
    """One for each signal, since contact was last made."""
    start = max((i + 1 for i, blocks in enumerate(stretch) if not blocks), default=0)
    lines = []
    for blocks in zip(*stretch[start:], strict=False):
        samples = np.concatenate(blocks) & SAMPLE_BITS
        heights = HEIGHT * (0.95 - 0.9 * (samples - samples.min()) / (np.ptp(samples) or 1))
        left = WIDTH - len(heights)
        lines.append(" ".join(f"{left + x},{y:.0f}" for x, y in enumerate(heights)))
    return lines
