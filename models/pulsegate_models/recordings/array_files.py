"""NumPy's and MATLAB's files: arrays, with a name or without."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import BLOCK_ROWS, START_ROWS, Table, check_size

_RATE_NAME = re.compile(r"(^|\.)(fs|sr|sf|srate|freq|(sampl\w*)?_?(rate|freq\w*)(_?hz)?)$", re.I)
_LARGEST_UNPACKED = 2**31


def open_npy(path: Path) -> Table:
    def mapped() -> dict[str, NDArray[Any]]:
        with _readable(".npy"):
            table = np.lib.format.open_memmap(path, "r")
        return {name: table[name] for name in table.dtype.names or ()} or {"": table}

    names, _ = _columns(mapped())

    def blocks(wanted: list[int]) -> Iterator[Samples]:
        # It is mapped again for each block, or the pages that were read would add up in memory.
        for start in range(0, len(_columns(mapped())[1][0]), BLOCK_ROWS):
            yield _block(_columns(mapped())[1], wanted, start, BLOCK_ROWS)

    return Table(names, _block(_columns(mapped())[1], range(len(names)), 0, START_ROWS), blocks)


def open_npz(path: Path) -> Table:
    with _readable(".npz"), zipfile.ZipFile(path) as archive:
        _check_unpacked(sum(entry.file_size for entry in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            return _table(dict(arrays))


def open_mat(path: Path) -> Table:
    from scipy.io import loadmat, matlab, whosmat

    with _readable("MAT"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise BadInput("it is in MATLAB's format 7.3; save it again with -v7")
        _check_unpacked(sum(8 * np.prod(shape, dtype=float) for _, shape, _ in whosmat(file)))
        return _table(dict(_flattened(loadmat(file, simplify_cells=True))))


@contextmanager
def _readable(kind: str) -> Iterator[None]:
    try:
        yield
    except (BadInput, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # a damaged header fails in many ways
        raise BadInput(f"not a readable {kind} file: {error}") from error


def _check_unpacked(size: float) -> None:
    if size > _LARGEST_UNPACKED:
        raise BadInput(f"its arrays take over {_LARGEST_UNPACKED // 2**30} GiB; save one as .npy")


def _flattened(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float):
            yield prefix + name, np.asarray(value)


def _table(arrays: dict[str, NDArray[Any]]) -> Table:
    names, columns = _columns(arrays)
    rates = [
        float(value.item())
        for name, value in arrays.items()
        if value.size == 1 and value.dtype.kind in "iuf" and _RATE_NAME.search(name)
    ]

    def blocks(wanted: list[int]) -> Iterator[Samples]:
        for start in range(0, len(columns[0]), BLOCK_ROWS):
            yield _block(columns, wanted, start, BLOCK_ROWS)

    start = _block(columns, range(len(names)), 0, START_ROWS)
    return Table(names, start, blocks, rates[:1] * len(names) if len(set(rates)) == 1 else None)


def _columns(arrays: dict[str, NDArray[Any]]) -> tuple[list[str], list[NDArray[Any]]]:
    """Those of the longest arrays. An array's longer side is time, whichever way it was saved."""
    tables = {
        name.rpartition(".")[2]: np.atleast_2d(one if one.shape[0] < one.shape[-1] else one.T)
        for name, one in arrays.items()
        if one.dtype.kind in "iuf" and one.ndim in (1, 2) and one.size > 1
    }
    if not tables:
        found = ", ".join(f"{one.dtype} of shape {one.shape}" for one in list(arrays.values())[:5])
        raise BadInput(f"it holds {found or 'nothing'}, not a table of numbers")
    rows = max(table.shape[1] for table in tables.values())
    longest = {name: table for name, table in tables.items() if table.shape[1] == rows}
    check_size(rows, sum(map(len, longest.values())))
    names = [
        name if len(table) == 1 else f"{name} {number}" if len(longest) > 1 else ""
        for name, table in longest.items()
        for number in range(len(table))
    ]
    return names, [column for table in longest.values() for column in table]


def _block(columns: list[NDArray[Any]], wanted: Any, start: int, rows: int) -> Samples:
    return np.stack([columns[i][start : start + rows] for i in wanted], axis=1, dtype=np.float64)
