"""Which signal each of a table's columns holds."""

import re

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.names import (
    is_beside_the_signal,
    is_derived,
    is_last_choice,
    is_time_name,
    signal_named,
    without_unit,
    words_of,
)
from pulsegate_models.recordings.recording import Samples
from pulsegate_models.recordings.table import Table

_SCALP = re.compile(r"^(eeg|(fp|af|f|fc|ft|c|cp|t|tp|p|po|o)(z|\d\d?)\b)")  # the 10-20 system
_COLOURS = [re.compile(rf"(?<![a-z]){c}(?![a-z])") for c in ("r(ed)?", "g(reen)?", "b(lue)?")]
_SURELY_RATES = re.compile(r"bpm|(?<![a-z])(rr|rri|ibi|ppi|hrv)(?![a-z])")
_MAYBE_RATES = re.compile(r"(?<![a-z])(hr|pr)(?![a-z])|heart|pulse|rate")
_RATES_BPM = (25, 250)
_FEWEST_COMPARED = 100  # rows


class Channels:
    def __init__(self, table: Table, clocks: list[int]) -> None:
        self._table = table
        self._clocks = clocks
        self._names = [name.strip().casefold() for name in table.names]
        # What --column counts: all but those that say that they hold times.
        self._listed = [
            index
            for index, name in enumerate(self._names)
            if not (index in clocks and (is_time_name(name) or index in table.dates))
        ]
        if not self._listed:
            raise BadInput("it has times, but no column of samples")

    def choose(self, signal: str | None, column: str | int | None) -> dict[str, list[int]]:
        """The columns of each signal that the names reveal, or those that were asked for."""
        if column is not None:
            return self._asked_for(signal, column)
        if signal in (None, "ppg") and (colours := self._colours(signal)):
            return {"ppg": colours}
        others = [index for index in self._listed if index not in self._clocks]
        waves = [index for index in others if not self._holds_heart_rates(index)]
        found = self._named(waves, signal)
        if signal in found:
            return {signal: found[signal]}
        if found and signal is None:
            return found
        moving = [index for index in waves if _is_wave(self._table.start[:, index])]
        is_alone = len(self._listed) == 1 and waves == others
        candidates = self._listed if is_alone else self._measured(moving)
        if not found and (len(candidates) == 1 or (candidates and signal == "eog")):
            return {signal or "ecg": candidates}
        if not found and candidates and _are_copies(self._table.start[:, candidates]):
            return {signal or "ecg": candidates[:1]}
        if waves != others and not moving:
            raise BadInput(
                "it holds heart rates or intervals, and recognition needs the waveform itself; "
                f"if one of these is a waveform, choose it with --column: {self._listing()}"
            )
        raise BadInput(
            f"no column's name says that it holds {signal or 'a signal'}; "
            f"choose one with --column: {self._listing()}"
        )

    def _measured(self, columns: list[int]) -> list[int]:
        """Without a status or another sensor, nor a filtered copy if the original is there."""
        names = self._table.names
        own = [index for index in columns if not is_beside_the_signal(names[index])]
        return [index for index in own if not is_derived(names[index])] or own

    def _named(self, columns: list[int], signal: str | None) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index in sorted(columns, key=lambda index: is_last_choice(self._names[index])):
            if kind := signal_named(self._table.names[index]):
                found.setdefault(kind, []).append(index)
        scalp = [index for index in columns if _SCALP.search(self._names[index])]
        if len(scalp) > 1 and (signal == "eog" or not found):
            found.setdefault("eog", scalp)
        return {kind: own if kind == "eog" else self._first(own) for kind, own in found.items()}

    def _first(self, columns: list[int]) -> list[int]:
        """The first that is a wave, since a flag may be named after its signal."""
        waves = (i for i in columns if len(columns) > 1 and _is_wave(self._table.start[:, i]))
        return [next(waves, columns[0])]

    def _asked_for(self, signal: str | None, column: str | int) -> dict[str, list[int]]:
        is_list = "," in str(column) and str(column).strip().casefold() not in self._names
        indices = list(map(self._find, str(column).split(",") if is_list else [column]))
        name = self._names[indices[0]]
        signal = signal or signal_named(name) or ("eog" if is_list else "ecg")
        if is_list and signal != "eog":
            raise BadInput(f"{signal} is read from one column; only eog may have several")
        return {signal: indices}

    def _colours(self, signal: str | None) -> list[int]:
        """A camera's three columns: so named, or said to be PPG and all that there is."""
        named = [i for colour in _COLOURS for i in self._listed if colour.search(self._names[i])]
        unnamed = [index for index in self._listed if index not in self._clocks]
        bare = unnamed if signal and not any(self._names) else []
        return next((columns for columns in (named, bare) if len(columns) == len(_COLOURS)), [])

    def _holds_heart_rates(self, index: int) -> bool:
        name, values = words_of(self._table.names[index]), self._table.start[:, index]
        if not _MAYBE_RATES.search(name):
            return bool(_SURELY_RATES.search(name))
        values = values[np.isfinite(values) & (values != 0) & (values != -1)]  # for "unknown"
        in_range = np.count_nonzero((values >= _RATES_BPM[0]) & (values <= _RATES_BPM[1]))
        return bool(in_range > 0.99 * len(values) or _SURELY_RATES.search(name))

    def _find(self, column: str | int) -> int:
        wanted = str(column).strip().casefold()
        for index in self._listed if isinstance(column, str) else []:
            name = self._names[index]
            if (
                wanted in (name, without_unit(name), name.rpartition(".")[2])
                or f"({wanted})" in name
            ):
                return index
        if wanted.isdecimal() and int(wanted) < len(self._listed):
            return self._listed[int(wanted)]
        raise BadInput(f"there is no column {column!r}, only {self._listing()}")

    def _listing(self) -> str:
        names = (self._table.names[index] for index in self._listed)
        return ", ".join(f"{i} ({name})" if name else str(i) for i, name in enumerate(names))


def _are_copies(columns: Samples) -> bool:
    """Whether they are one signal in several units, such as counts and volts."""
    whole = columns[np.isfinite(columns).all(axis=1)]
    with np.errstate(all="ignore"):
        return len(whole) >= _FEWEST_COMPARED and bool(np.all(np.corrcoef(whole.T) > 0.999))


def _is_wave(column: Samples) -> bool:
    """Not a digital line, which has two levels, nor a counter, which has a step and a wrap."""
    present = column[np.isfinite(column)]
    return min(len(np.unique(present)), len(np.unique(np.diff(present)))) > 2
