"""NumPy's .npy files: one row of samples, or a table with a column for each channel."""

from pathlib import Path

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.channels import Channels

_MOST_CHANNELS = 64


def read_numpy(path: Path) -> Channels:
    try:
        table = np.lib.format.open_memmap(path, "r")
    except Exception as error:  # a damaged header fails in many ways
        raise BadInput(f"not a readable .npy file: {error}") from error
    if table.dtype.kind not in "iuf" or table.ndim not in (1, 2) or not table.size:
        raise BadInput(f"it holds {table.dtype} of shape {table.shape}, not a table of numbers")
    # The longer side is time, whichever way round it was saved.
    columns = np.atleast_2d(table if table.shape[0] < table.shape[-1] else table.T)
    if len(columns) > _MOST_CHANNELS:
        raise BadInput(f"it has {len(columns)} channels; the most is {_MOST_CHANNELS}")
    return Channels([""] * len(columns), list(np.array(columns, float)), None)
