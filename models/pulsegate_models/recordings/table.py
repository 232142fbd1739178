"""What every file format offers the reader: named columns, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import MOST_CHANNELS, MOST_SAMPLES, Samples

BLOCK_ROWS = 2**19
START_ROWS = 20_000


@dataclass(frozen=True)
class Table:
    names: list[str]  # empty where the file gives none
    start: Samples  # [row, column]: enough to tell what each column is
    blocks: Callable[[list[int]], Iterator[Samples]]  # [row, column], of the columns asked for
    rates_hz: list[float] | None = None  # by column, where the file states them
    may_have_clock: bool = True
    dates: frozenset[int] = frozenset()  # the columns that held dates, and now hold seconds
    warnings: Callable[[], list[str]] = field(default=list)  # about the blocks that were read


def check_size(rows: float, columns: int = 1) -> None:
    if columns > MOST_CHANNELS:
        raise BadInput(f"it has {columns:,} channels; the most is {MOST_CHANNELS}")
    if rows > MOST_SAMPLES:
        raise BadInput(f"it has more than {MOST_SAMPLES:,} samples a channel; split it")


def spans(count: int, rows_each: int = 1) -> Iterator[tuple[int, int]]:
    """The blocks of a file. They start small and grow, so that reading its start costs little."""
    start = 0
    while start < count:
        rows = min(max(START_ROWS, 3 * start * rows_each), BLOCK_ROWS)
        stop = min(count, start + max(1, rows // rows_each))
        yield start, stop
        start = stop


def side_by_side(channels: Sequence[Samples]) -> Samples:
    """One block of channels that last equally long. Slower ones are interpolated to the fastest."""
    if len(channels) == 1:
        return channels[0][:, None]
    rows = max(map(len, channels))
    return np.column_stack(
        [
            one
            if len(one) == rows
            else np.interp(np.arange(rows) * len(one) / rows, np.arange(len(one)), one)
            for one in channels
        ]
    )


@contextmanager
def readable(kind: str) -> Iterator[None]:
    """Turns whatever a format's library raises on a damaged file into `BadInput`."""
    try:
        yield
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(f"not a readable {kind}: {error}") from error
