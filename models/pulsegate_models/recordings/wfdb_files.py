"""WFDB records: a `.hea` header beside its signal files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import BLOCK_ROWS, START_ROWS, Table, check_size


def wfdb_header(path: Path) -> Path | None:
    """If the path names a record: by its header, its signal file or its stem."""
    if path.suffix in ("", ".hea", ".dat", ".mat") and not path.is_dir():
        header = path.with_suffix(".hea")
        return header if header.is_file() else None
    return None


def wfdb_files(header: Path, is_segment: bool = False) -> Iterator[Path]:
    yield header
    described, folder = _call("read_header", header), header.resolve().parent
    for signal in getattr(described, "signals", ()):
        yield folder / signal.file_name
    for segment in () if is_segment else getattr(described, "segments", ()):
        if (part := folder / f"{segment.name}.hea").exists():
            yield from wfdb_files(part, is_segment=True)


def open_wfdb(header: Path) -> Table:
    def frames(start: int, count: int, channels: list[int] | None = None) -> Any:
        stop = min(start + count, length) if length else None
        return _call(
            "read_record", header, layout="uniform", start=start, stop=stop, channels=channels
        )

    length = _call("read_header", header).n_frames  # which a header may leave out
    check_size(length or 0)
    opening = frames(0, START_ROWS)
    names = [signal.name or "" for signal in opening.metadata.signals]

    def blocks(columns: list[int]) -> Iterator[Samples]:
        if not length or length <= START_ROWS:
            yield opening.signals.values[:, columns]
            return
        for start in range(0, length, BLOCK_ROWS):
            yield frames(start, BLOCK_ROWS, columns).signals.values

    rates = [opening.metadata.fs] * len(names)
    return Table(names, opening.signals.values, blocks, rates, may_have_clock=False)


def _call(function: str, header: Path, **options: Any) -> Any:
    import wfdb  # it brings pandas, which readers of text need not wait for

    try:
        return getattr(wfdb, function)(header.resolve(), **options)
    except Exception as error:  # wfdb reports a damaged record in many ways
        raise BadInput(f"not a readable WFDB record: {error}") from error
