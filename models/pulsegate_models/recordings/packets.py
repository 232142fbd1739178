"""Rows that each hold many samples of one signal, rather than one sample of many."""

import numpy as np

from pulsegate_models.recordings.recording import Samples

FEWEST_SAMPLES = 4  # in such a row
_FEWEST_ROWS = 8


def is_wrapped(rows: Samples, ends: Samples) -> bool:
    """Whether each row carries on from the last one's final sample, which is in `ends`."""
    if rows.shape[1] < FEWEST_SAMPLES or len(rows) < _FEWEST_ROWS or not np.isfinite(rows).any():
        return False
    with np.errstate(all="ignore"):
        along, around, down = (
            np.sqrt(abs(steps[np.isfinite(steps)])).sum() / np.isfinite(steps).sum()
            for steps in (np.diff(rows), rows[1:, 0] - ends[:-1], np.diff(rows, axis=0))
        )
    return bool(max(along, around) < 0.85 * down)
