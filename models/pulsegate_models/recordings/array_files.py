"""NumPy's and MATLAB's files: arrays, with a name or without."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.arrays import Arrays, table_of, table_on_disk
from pulsegate_models.recordings.table import Table, readable

_LARGEST_UNPACKED = 2**31
_HDF5_VERSION = 2  # as SciPy numbers MATLAB's format 7.3


def open_npy(path: Path) -> Table:
    return table_on_disk(partial(_mapped, path))


def open_npz(path: Path) -> Table:
    with readable(".npz file"), zipfile.ZipFile(path) as archive:
        _check_unpacked(sum(entry.file_size for entry in archive.infolist()))
        with np.load(path, allow_pickle=False) as arrays:
            return table_of(dict(arrays))


def open_mat(path: Path) -> Table:
    from scipy.io import loadmat, matlab, whosmat

    with readable("MAT file"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == _HDF5_VERSION:
            return table_on_disk(partial(_datasets, path))
        _check_unpacked(sum(8 * np.prod(shape, dtype=float) for _, shape, _ in whosmat(file)))
        return table_of(dict(_flattened(loadmat(file, simplify_cells=True))))


@contextmanager
def _mapped(path: Path) -> Iterator[Arrays]:
    with readable(".npy file"):
        table = np.lib.format.open_memmap(path, "r")
    yield {name: table[name] for name in table.dtype.names or ()} or {"": table}


@contextmanager
def _datasets(path: Path) -> Iterator[Arrays]:
    """The numbers of a MAT 7.3 file, without any that it says are kept in another file."""
    import h5py

    found = {}

    def note(name: str, one: Any) -> None:
        is_own = isinstance(one, h5py.Dataset) and not (one.external or one.is_virtual)
        is_numbers = one.attrs.get("MATLAB_class") != b"char" and "MATLAB_empty" not in one.attrs
        if is_own and is_numbers and not name.startswith("#"):
            found[name.replace("/", ".")] = one

    with readable("MAT file"), h5py.File(path) as file:
        file.visititems(note)
        yield found


def _check_unpacked(size: float) -> None:
    if size > _LARGEST_UNPACKED:
        raise BadInput(f"its arrays take over {_LARGEST_UNPACKED // 2**30} GiB; save one as .npy")


def _flattened(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float):
            yield prefix + name, np.asarray(value)
