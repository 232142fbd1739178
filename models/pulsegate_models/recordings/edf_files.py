"""EDF, EDF+ and BDF files."""

import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import BLOCK_ROWS, Table, check_size

_START_S = 20


def open_edf(path: Path) -> Table:
    import edfio

    path.stat()
    try:
        with warnings.catch_warnings(action="ignore"):  # of a last record that was cut off
            is_bdf = path.suffix.lower() == ".bdf"
            file = (
                edfio.read_bdf(path) if is_bdf else edfio.read_edf(path, header_encoding="latin-1")
            )
            signals, seconds, is_continuous = file.signals, file.duration, file.is_continuous
            rates = [signal.sampling_frequency for signal in signals]
            check_size(seconds * max(rates, default=0), len(signals))
            start = _block(signals, 0, min(seconds, _START_S)) if signals and seconds else None
    except BadInput:
        raise
    except Exception as error:  # a damaged header fails in many ways
        raise BadInput(f"not a readable EDF file: {error}") from error
    if start is None:
        raise BadInput("it holds no samples")
    if not is_continuous:
        raise BadInput("it is discontinuous (EDF+D); export each stretch as a file of its own")

    def blocks(columns: list[int]) -> Iterator[Samples]:
        chosen, record_s = [signals[column] for column in columns], file.data_record_duration
        records = math.ceil(BLOCK_ROWS / (record_s * max(rates[column] for column in columns)))
        for first in range(0, file.num_data_records, records):
            yield _block(chosen, first * record_s, min((first + records) * record_s, seconds))

    return Table([signal.label for signal in signals], start, blocks, rates, may_have_clock=False)


def _block(signals: Sequence[Any], start_s: float, stop_s: float) -> Samples:
    """Slower channels are interpolated to the rate of the fastest."""
    with warnings.catch_warnings(action="ignore"):  # of a channel with no scale
        parts = [signal.get_data_slice(start_s, stop_s) for signal in signals]
    rows = max(map(len, parts))
    return np.column_stack(
        [
            part
            if len(part) == rows
            else np.interp(np.arange(rows) * len(part) / rows, np.arange(len(part)), part)
            for part in parts
        ]
    )
