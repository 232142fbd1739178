"""Reads no more of a long file than a decision needs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.recordings import Recording, read

_Result = TypeVar("_Result")
_FIRST_S = 240  # a whole attempt, with time to put the sensor on


def use_start(path: Path, use: Callable[[Recording], _Result], **reading: Any) -> _Result:
    """Gives `use` the file's start, and ever more of it for as long as that is unusable."""
    seconds = _FIRST_S
    while True:
        recording = read(path, seconds=seconds, **reading)
        try:
            return use(recording)
        except UnusableSignal:
            if recording.seconds < seconds - 1:
                raise
        seconds *= 10
