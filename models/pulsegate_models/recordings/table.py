"""What every file format offers the reader: named columns, a block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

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


def check_size(rows: float, columns: int = 1) -> None:
    if columns > MOST_CHANNELS:
        raise BadInput(f"it has {columns:,} channels; the most is {MOST_CHANNELS}")
    if rows > MOST_SAMPLES:
        raise BadInput(f"it has more than {MOST_SAMPLES:,} samples a channel; split it")
