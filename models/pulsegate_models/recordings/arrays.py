"""A table of named arrays, as NumPy's, MATLAB's and JSON files hold them."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.names import is_time_name, signal_named
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import START_ROWS, Table, check_size, spans

Arrays = Mapping[str, Any]  # by dotted name: NumPy's arrays, or HDF5's, which are read when sliced

RATE_NAME = re.compile(r"(^|\.)(fs|sr|sf|srate|freq|(sampl\w*)?[ _]?(rate|freq\w*)(_?hz)?)$", re.I)


def table_of(arrays: Arrays) -> Table:
    return table_on_disk(lambda: nullcontext(arrays))


def table_on_disk(opened: Callable[[], AbstractContextManager[Arrays]]) -> Table:
    """The file is opened again for each block, or the pages that were read would add up."""
    with opened() as arrays:
        numeric = {key: one for key, one in arrays.items() if one.dtype.kind in "iuf"}
        rates = {
            float(one[()].item())
            for key, one in numeric.items()
            if one.size == 1 and RATE_NAME.search(key)
        }
        shapes = {key: one.shape for key, one in numeric.items() if one.ndim < 3 and one.size > 1}
        if not shapes:
            kinds = dict.fromkeys(f"{one.dtype} of shape {one.shape}" for one in arrays.values())
            found = ", ".join([*kinds][:5])
            raise BadInput(f"it holds {found or 'nothing'}, not a table of numbers")
    # An array's longer side is time, whichever way it was saved.
    rows = max(map(max, shapes.values()))
    widths = {key: math.prod(shape) // rows for key, shape in shapes.items() if max(shape) == rows}
    check_size(rows, sum(widths.values()))
    columns = [(key, index) for key, width in widths.items() for index in range(width)]
    names = [
        _name(key) if widths[key] == 1 else f"{_name(key)} {index}" if len(widths) > 1 else ""
        for key, index in columns
    ]

    def block(wanted: list[tuple[str, int]], start: int, stop: int) -> Samples:
        with opened() as arrays:
            parts = [_part(arrays[key], index, slice(start, stop)) for key, index in wanted]
            return np.stack(parts, axis=1, dtype=np.float64)

    def blocks(wanted: list[int]) -> Iterator[Samples]:
        return (block([columns[i] for i in wanted], *span) for span in spans(rows))

    stated = [*rates] * len(names) if len(rates) == 1 else None
    return Table(names, block(columns, 0, START_ROWS), blocks, stated)


def _part(array: Any, column: int, rows: slice) -> Any:
    if array.ndim == 1:
        return array[rows]
    return array[column, rows] if array.shape[0] < array.shape[1] else array[rows, column]


def _name(key: str) -> str:
    """The last part of a dotted name, unless only the one before it names a signal."""
    *_, parent, own = ["", *key.split(".")]
    is_telling = own and not (signal_named(own) or is_time_name(own)) and signal_named(parent)
    return f"{parent}.{own}" if is_telling else own
