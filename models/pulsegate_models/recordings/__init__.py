"""Recordings, and the one reader behind every command."""

import logging
from os import PathLike
from pathlib import Path

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.channels import Channels
from pulsegate_models.recordings.clock import Clock
from pulsegate_models.recordings.columns import collect, with_gaps
from pulsegate_models.recordings.formats import open_table
from pulsegate_models.recordings.names import signal_named
from pulsegate_models.recordings.recording import SIGNALS, Recording, Samples
from pulsegate_models.recordings.table import Table
from pulsegate_models.recordings.timing import clock_columns, settle_timing

__all__ = ["SIGNALS", "Recording", "Samples", "read"]

log = logging.getLogger(__name__)


def read(
    path: str | PathLike[str],
    rate_hz: float | None = None,
    signal: str | None = None,
    column: str | int | None = None,
) -> Recording:
    """Read a WFDB record, an EDF, NumPy or MAT file, or a text table.

    `rate_hz` overrides the file's own rate. `signal` ("ecg", "ppg" or "eog") and `column` (a name,
    or a number from 0) choose what to read where the column names don't settle it. For EOG,
    `column` may list several, with commas between.
    """
    if signal is not None and signal not in SIGNALS:
        raise BadInput(f"the signal must be one of {', '.join(SIGNALS)}, not {signal!r}")
    try:
        recording = _recording(open_table(Path(path)), rate_hz, signal, column)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or error}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    if missing := max(map(recording.missing_samples, recording.signals)):
        log.warning(
            "%s: %d of %d samples are missing, and stay gaps", path, missing, len(recording)
        )
    return recording


def _recording(
    table: Table, rate_hz: float | None, signal: str | None, column: str | int | None
) -> Recording:
    timed = clock_columns(table)
    chosen = Channels(table, timed).choose(signal, column)
    wanted = [index for indices in chosen.values() for index in indices]
    stated_hz = max(table.rates_hz[index] for index in wanted) if table.rates_hz else None
    clock = Clock.best(table, [index for index in timed if index not in wanted])
    if not (clock or stated_hz or rate_hz is not None):
        raise BadInput("the file has no sample rate and no time column; give --rate HZ")

    blocks = table.blocks(wanted + ([clock.column] if clock else []))
    columns = collect(clock.watch(blocks) if clock else blocks, len(wanted))
    timing = settle_timing(clock, stated_hz, rate_hz)
    signals = {}
    for name, indices in chosen.items():
        own = [with_gaps(columns.pop(0), timing.gaps) for _ in indices]
        signals[name] = own[0] if len(own) == 1 else np.stack(own, axis=1)
    names = [table.names[index] for index in chosen.get("eog", [])]
    channels = names if len(names) > 1 and all(names) else []
    is_guess = not signal and any(not signal_named(table.names[i]) for i in chosen.get("ecg", []))
    return Recording(timing.rate_hz, eog_channels=channels, is_guess=is_guess, **signals)
