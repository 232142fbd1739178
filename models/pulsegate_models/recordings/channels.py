"""A file's columns, and which signal each one holds."""

import re
from dataclasses import dataclass

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.recording import Samples

_NAMED_SIGNALS = {
    "ecg": re.compile(r"e[ck]g|^(lead.?)?(i{1,3}|mlii|av[rlf]|v[1-6])$|^lead.?[12]$"),
    "ppg": re.compile(r"ppg|pleth|pulse|^(ir|red|green)$"),
    "eog": re.compile(r"eog"),
}
_COLOURS = [re.compile(rf"(?<![a-z]){c}(?![a-z])") for c in ("r(ed)?", "g(reen)?", "b(lue)?")]
_JUDGED_SAMPLES = 100_000


@dataclass(frozen=True)
class Channels:
    names: list[str]
    columns: list[Samples]
    rate_hz: float | None  # None where the file does not say

    def choose(self, signal: str | None, column: str | int | None) -> dict[str, Samples]:
        """The first column of each signal that the names reveal, or the one that was asked for."""
        if column is not None:
            index = self._find(column)
            return {signal or signal_named(self.names[index]) or "ecg": self.columns[index]}
        if signal in (None, "ppg") and (colours := self._colours(signal)):
            return {"ppg": np.stack(colours, axis=1)}
        found: dict[str, Samples] = {}
        for name, samples in zip(self.names, self.columns, strict=True):
            if kind := signal_named(name):
                found.setdefault(kind, samples)
        if signal in found:
            return {signal: found[signal]}
        if found and signal is None:
            return found
        candidates = (
            self.columns if len(self.columns) == 1 else list(filter(_is_wave, self.columns))
        )
        if not found and len(candidates) == 1:
            return {signal or "ecg": candidates[0]}
        raise BadInput(
            f"no column's name says that it holds {signal or 'a signal'}; "
            f"choose one with --column: {self._listing()}"
        )

    def _colours(self, signal: str | None) -> list[Samples]:
        """A camera's three columns: so named, or said to be PPG and all that there is."""
        named = [
            samples
            for pattern in _COLOURS
            for name, samples in zip(self.names, self.columns, strict=True)
            if pattern.search(name.casefold())
        ]
        bare = self.columns if signal and not any(self.names) else []
        return next((columns for columns in (named, bare) if len(columns) == len(_COLOURS)), [])

    def _find(self, column: str | int) -> int:
        wanted = str(column).strip().casefold()
        names = [name.strip().casefold() for name in self.names]
        if isinstance(column, str) and wanted in names:
            return names.index(wanted)
        if wanted.isdecimal() and int(wanted) < len(names):
            return int(wanted)
        raise BadInput(f"there is no column {column!r}, only {self._listing()}")

    def _listing(self) -> str:
        return ", ".join(f"{i} ({name})" if name else str(i) for i, name in enumerate(self.names))


def _is_wave(column: Samples) -> bool:
    """Not a digital line, which has two levels, nor a counter, which has a step and a wrap."""
    start = column[:_JUDGED_SAMPLES]
    start = start[np.isfinite(start)]
    return min(len(np.unique(start)), len(np.unique(np.diff(start)))) > 2


def signal_named(name: str) -> str | None:
    bare = re.sub(r"[(\[].*", "", name).strip().casefold()
    return next((kind for kind, pattern in _NAMED_SIGNALS.items() if pattern.search(bare)), None)
