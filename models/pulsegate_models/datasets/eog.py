"""Lists the blink data sets' records."""

import re
from functools import partial
from pathlib import Path

from pulsegate_models.datasets.catalog import folder
from pulsegate_models.datasets.record import Record
from pulsegate_models.recordings import Recording, read

_BLINK_EOG_RATE_HZ = 75
_BLINK_EOG_TRANSIENT = 250  # samples, while the logger's filter settles


def blink_eog(root: Path) -> list[Record]:
    """A visit is "paced" or "random", which is how the person was asked to blink."""
    paths = sorted(folder(root, "blink-eog").glob("*/*.csv"))
    return [Record(path.parent.name, path.stem, path, _read_blink_eog) for path in paths]


def blink_eeg(root: Path) -> list[Record]:
    paths = sorted(folder(root, "blink-eeg").glob("*/*.edf"))
    return [
        Record(path.parent.name, path.stem, path, partial(read, signal="eog")) for path in paths
    ]


def _read_blink_eog(path: Path) -> Recording:
    """A few lines hold the noise of a serial port."""
    samples = re.findall(r"^-?\d+\.\d+$", path.read_text(encoding="latin-1"), re.MULTILINE)
    return Recording(_BLINK_EOG_RATE_HZ, eog=samples[_BLINK_EOG_TRANSIENT:])
