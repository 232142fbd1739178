"""The people of a scenario: synthetic wearers, and recordings of one or more days."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, read
from pulsegate_models.synthetic import synthetic_wearer

Take = Callable[[int], Recording]  # given the run's seed

_SYNTHETIC = {"owner": 1, "stranger": 2, "friend": 3}


class Wearers:
    """Files are found from `folder`, and must hold one of the `signals` that the board reads."""

    def __init__(self, folder: Path, signals: Collection[str]) -> None:
        self._folder, self._signals = folder, signals
        self._sources: dict[str, int | list[tuple[str, Recording]]] = dict(_SYNTHETIC)
        self._takes = 0

    def add(self, name: str, sources: Sequence[str], **reading: Any) -> None:
        """The sources are one seed, or a file for each day. `reading` is for `pulsegate.read`."""
        if not any(source.isdecimal() for source in sources):
            self._sources[name] = [(source, self._read(source, reading)) for source in sources]
        elif len(sources) > 1 or any(value is not None for value in reading.values()):
            raise BadInput("a synthetic wearer has one seed, and nothing after it")
        else:
            self._sources[name] = int(sources[0])

    def check_name(self, name: str) -> None:
        if name not in self._sources:
            raise BadInput(f"who is {name}? Say `wearer {name} SEED` or `wearer {name} FILE` first")

    def take(
        self, name: str, seconds: float, days: Sequence[int], start_s: float, spare_s: float = 0
    ) -> Take:
        """Those days are joined in turn. It lasts `spare_s` longer if the files allow."""
        self.check_name(name)
        source, self._takes = self._sources[name], self._takes + 1
        if isinstance(source, int):
            if days or start_s:
                raise BadInput(f"{name} is synthetic, so has no files for day= or start= to choose")
            number = self._takes
            return lambda seed: synthetic_wearer(source, seconds + spare_s, 1000 * seed + number)
        if max(days, default=1) > len(source):
            raise BadInput(f"{name} has no day {max(days)}, only {len(source)}")
        files, recordings = zip(*(source[day - 1] for day in days or [1]), strict=True)
        whole = _joined(recordings)
        if round((start_s + seconds) * whole.rate_hz) > len(whole):
            raise BadInput(
                f"{' with '.join(files)} lasts {whole.seconds:g} s, and this needs "
                f"{start_s + seconds:g}; give a longer file, or join two, as in day=1,2"
            )
        return lambda _: whole.between(start_s, start_s + seconds + spare_s)

    def _read(self, file: str, reading: dict[str, Any]) -> Recording:
        try:
            recording = read(self._folder / file, **reading)
        except BadInput as error:  # whose advice is for the command line, and for Python
            advice = str(error).partition(" (in Python")[0]
            for option in ("rate", "column", "signal"):
                advice = advice.replace(f"--{option} ", f"{option}=").replace(
                    f"--{option}", f"{option}="
                )
            raise BadInput(advice) from None
        if not set(self._signals) & set(recording.signals):
            raise BadInput(
                f"{file} holds {' and '.join(recording.signals)}, and the board reads "
                f"{' and '.join(self._signals)}; choose with signal= or column=, or change `board`"
            )
        return recording


def _joined(recordings: Sequence[Recording]) -> Recording:
    first = recordings[0]
    if any(
        one.rate_hz != first.rate_hz or one.signals.keys() != first.signals.keys()
        for one in recordings
    ):
        raise BadInput("days that are joined must have the same signals and the same rate")
    signals: dict[str, Any] = {
        name: np.concatenate([one.signals[name] for one in recordings]) for name in first.signals
    }
    return Recording(first.rate_hz, **signals)
