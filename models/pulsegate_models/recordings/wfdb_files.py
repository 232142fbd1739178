"""WFDB records: a `.hea` header beside its signal files."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import (
    START_ROWS,
    Table,
    check_size,
    readable,
    side_by_side,
    spans,
)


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
    record = _Record(header)
    opening = record.frames(0, START_ROWS)
    names = [signal.name or "" for signal in opening.metadata.signals]
    per_frame = opening.signals.samples_per_frame
    check_size(record.length * max(per_frame))

    def blocks(columns: list[int]) -> Iterator[Samples]:
        yield side_by_side([opening.signals.values[column] for column in columns])
        for start, stop in spans(record.length):
            if 0 < start < record.length and (part := record.frames(start, stop, columns)):
                yield side_by_side(part.signals.values)

    return Table(
        names,
        side_by_side(opening.signals.values)[:START_ROWS],
        blocks,
        [opening.metadata.fs * count for count in per_frame],
        may_have_clock=False,
        warnings=record.warnings,
    )


class _Record:
    """Reads a record's frames, up to the last whole one if its signal file was cut off."""

    def __init__(self, header: Path) -> None:
        self._header = header
        self._stated = _call("read_header", header).n_frames or 0  # a header may leave it out
        self.length: int = self._stated
        check_size(self.length)

    def frames(self, start: int, stop: int, channels: list[int] | None = None) -> Any:
        """Returns None if the file ends before the first of them."""
        stop = min(stop, self.length)
        try:
            return self._read(start, stop, channels)
        except BadInput:
            if all(fault.code != "short_signal" for fault in _call("check_record", self._header)):
                raise
            self.length = bisect_left(range(self.length), True, key=self._lacks)
            if not self.length:
                raise
        return self._read(start, min(stop, self.length), channels) if start < self.length else None

    def warnings(self) -> list[str]:
        cut_off = f"the signal file ends after {self.length} of {self._stated} frames"
        return [cut_off] if self.length < self._stated else []

    def _read(self, start: int, stop: int, channels: list[int] | None = None) -> Any:
        span = {"start": start, "stop": stop or None}
        return _call("read_record", self._header, layout="expanded", channels=channels, **span)

    def _lacks(self, frame: int) -> bool:
        try:
            self._read(frame, frame + 1)
        except BadInput:
            return True
        return False


def _call(function: str, header: Path, **options: Any) -> Any:
    import wfdb  # it brings pandas, which readers of text need not wait for

    with readable("WFDB record"):
        return getattr(wfdb, function)(header.resolve(), **options)
