"""EDF, EDF+ and BDF files."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import Table, check_size, readable, side_by_side, spans


def open_edf(path: Path) -> Table:
    with readable("EDF file"):
        records = _Records(path)
        if not (records.count and records.signals):
            raise BadInput("it holds no samples")
        rates = [signal.sampling_frequency for signal in records.signals]
        widths = [signal.samples_per_data_record for signal in records.signals]
        check_size(records.count * max(widths), len(rates))
        start = records.samples(*next(spans(records.count, 4 * max(widths))), range(len(rates)))

    def blocks(columns: list[int]) -> Iterator[Samples]:
        width, rate_hz = max((widths[column], rates[column]) for column in columns)
        rows = 0
        with readable("EDF file"):
            for first, last in spans(records.count, width):
                block = records.samples(first, last, columns)
                places = np.rint(records.onsets_s(first, last) * rate_hz)
                check_size(places.max())
                for place, stretch in _stretches(places.astype(int).tolist(), block):
                    if place < rows - 1:
                        raise BadInput(f"its records overlap at {place / rate_hz:g} s")
                    if place > rows + 1:  # and not just rounded
                        for begin, end in spans(place - rows):
                            yield np.full((end - begin, len(columns)), np.nan)
                        rows = place
                    yield stretch
                    rows += len(stretch)

    labels = [signal.label for signal in records.signals]
    return Table(labels, start, blocks, rates, may_have_clock=False)


def _stretches(places: list[int], block: Samples) -> Iterator[tuple[int, Samples]]:
    """Each run of records that follow on from each other, with the row at which it belongs."""
    width = len(block) // len(places)
    breaks = np.flatnonzero(np.diff(places) != width) + 1
    for first, last in pairwise([0, *breaks, len(places)]):
        yield places[first], block[first * width : last * width]


class _Records:
    """A file's data records. edfio decodes them, but neither maps a BDF nor tells their onsets."""

    def __init__(self, path: Path) -> None:
        self._is_bdf = path.suffix.lower() == ".bdf"
        raw = np.memmap(path, np.uint8, "r")
        channels = int(raw[252:256].tobytes())
        self._header = raw[: 256 * (1 + channels)].tobytes()
        labels = np.frombuffer(self._header, "S16", channels, 256)
        counts = np.frombuffer(self._header, "S8", channels, 256 + 216 * channels)
        edges = [0, *accumulate(int(count) * (3 if self._is_bdf else 2) for count in counts)]
        self.count = (len(raw) - len(self._header)) // edges[-1]
        self._raw = raw[len(self._header) :][: self.count * edges[-1]].reshape(-1, edges[-1])
        notes = [i for i, label in enumerate(labels) if b"DF Annotations" in label]
        self._timekeeping = slice(*edges[notes[0] : notes[0] + 2]) if notes else None
        self._opening = next(spans(self.count or 1, max(map(int, counts))))[1]  # records
        self._file = self._decoded(0, self._opening) if self._is_bdf else _quietly("read_edf", path)
        self.signals = self._file.signals

    def samples(self, first: int, last: int, columns: Iterable[int]) -> Samples:
        signals, record_s = self.signals, self._file.data_record_duration
        if self._is_bdf and last > self._opening:
            signals, first, last = self._decoded(first, last).signals, 0, last - first
        with warnings.catch_warnings(action="ignore"):  # of a channel with no scale
            parts = [signals[i].get_data_slice(first * record_s, last * record_s) for i in columns]
        return side_by_side(parts)

    def onsets_s(self, first: int, last: int) -> Samples:
        """In EDF+, each record's annotations open with the time at which it starts."""
        if not self._timekeeping:
            return np.arange(first, last) * self._file.data_record_duration
        notes = np.vstack(
            [self._raw[:1, self._timekeeping], self._raw[first:last, self._timekeeping]]
        )
        onsets = np.array([float(note.tobytes().partition(b"\x14")[0]) for note in notes])
        return onsets[1:] - onsets[0]

    def _decoded(self, first: int, last: int) -> Any:
        return _quietly("read_bdf", self._header + self._raw[first:last].tobytes())


def _quietly(function: str, source: Path | bytes) -> Any:
    import edfio

    with warnings.catch_warnings(action="ignore"):  # of fewer records than the header states
        return getattr(edfio, function)(source, header_encoding="latin-1")
