"""Gathers blocks of rows into whole columns, with no second copy of a long recording."""

from array import array
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import check_size

# Beyond this, samples are kept in single precision, which still holds any 24-bit ADC's exactly.
_LONG = 2**21


def collect(blocks: Iterable[Samples], count: int) -> list[Samples]:
    """The first `count` columns."""
    columns = [array("d") for _ in range(count)]
    for block in blocks:
        check_size(len(columns[0]) + len(block))
        with np.errstate(over="ignore"):
            if len(columns[0]) > _LONG and columns[0].typecode == "d":
                columns = [array("f", np.asarray(one, "f").tobytes()) for one in columns]
            for column, samples in zip(columns, block.T, strict=False):
                column.frombytes(np.ascontiguousarray(samples, column.typecode).view(np.uint8).data)
    return [np.asarray(column) for column in columns]


def first_rows(
    blocks: Iterable[Samples], count: int, is_enough: Callable[[], bool]
) -> Iterator[Samples]:
    """`count` rows, and as many again until they are enough. It asks for no block beyond them."""
    left = count
    for block in blocks:
        while len(block) >= left:
            yield block[:left]
            if is_enough():
                return
            block, left = block[left:], count
        yield block
        left -= len(block)


def with_gaps(samples: Samples, gaps: dict[int, int]) -> Samples:
    """`gaps` has the number of samples that are missing before each row, or too many if below 0."""
    if not gaps:
        return samples
    whole = np.full(len(samples) + sum(gaps.values()), np.nan, samples.dtype)
    start = shift = 0
    for row, missing in [*gaps.items(), (len(samples), 0)]:
        stop = row + min(missing, 0)
        whole[start + shift : stop + shift] = samples[start:stop]
        start, shift = row, shift + missing
    return whole
