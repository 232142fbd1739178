"""Recordings, and the one reader behind every command."""

import logging
import math
from os import PathLike
from pathlib import Path

import numpy as np

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.channels import Channels
from pulsegate_models.recordings.clock import Clock
from pulsegate_models.recordings.columns import collect, first_rows, with_gaps
from pulsegate_models.recordings.formats import open_table
from pulsegate_models.recordings.recording import (
    LOWEST_RATE_HZ,
    MOST_SAMPLES,
    SIGNALS,
    Recording,
    Samples,
)
from pulsegate_models.recordings.table import Table
from pulsegate_models.recordings.timing import clock_columns, settle_timing

__all__ = ["SIGNALS", "Recording", "Samples", "read"]

log = logging.getLogger(__name__)

_KEYWORDS = {"--rate": "rate_hz", "--signal": "signal", "--column": "column"}
_FEWEST_ROWS = 3000  # that are read, since times that jitter tell their rate only over many


def read(
    path: str | PathLike[str],
    rate_hz: float | None = None,
    signal: str | None = None,
    column: str | int | None = None,
    *,
    seconds: float | None = None,
) -> Recording:
    """Read a WFDB record, an EDF, NumPy, MAT or JSON file, a workbook, or a text table.

    `rate_hz` overrides the file's own rate. `signal` ("ecg", "ppg" or "eog") and `column` (a name,
    or a number from 0) choose what to read where the column names don't settle it. For EOG,
    `column` may list several, with commas between. With `seconds`, only that much of the file's
    start is returned, gaps included, and little more is read where the format allows it.
    """
    if signal is not None and signal not in SIGNALS:
        raise BadInput(f"the signal must be one of {', '.join(SIGNALS)}, not {signal!r}")
    if seconds is not None and not seconds > 0:
        raise BadInput(f"seconds must be above 0, not {seconds}")
    try:
        table = open_table(Path(path))
        recording = _recording(table, rate_hz, signal, column, seconds or math.inf)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or error}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {_with_keywords(str(error))}") from error
    for warning in table.warnings():
        log.warning("%s: %s", path, warning)
    if missing := max(map(recording.missing_samples, recording.signals)):
        log.warning(
            "%s: %d of %d samples are missing, and stay gaps", path, missing, len(recording)
        )
    return recording


def _with_keywords(message: str) -> str:
    """Adds what each option of the command line that it names is called elsewhere."""
    keywords = [f"{flag} is {word}=" for flag, word in _KEYWORDS.items() if flag in message]
    return f"{message} (in Python and in jobs, {' and '.join(keywords)})" if keywords else message


def _recording(
    table: Table,
    rate_hz: float | None,
    signal: str | None,
    column: str | int | None,
    seconds: float,
) -> Recording:
    timed = clock_columns(table)
    chosen = Channels(table, timed).choose(signal, column)
    wanted = [index for indices in chosen.values() for index in indices]
    stated_hz = max(table.rates_hz[index] for index in wanted) if table.rates_hz else None
    clock = Clock.best(table, [index for index in timed if index not in wanted], wanted[0])
    if not (clock or stated_hz or rate_hz is not None):
        raise BadInput("the file has no sample rate and no time column; give --rate HZ")

    blocks = table.blocks(wanted + ([clock.column] if clock else []))
    # The times may show a rate somewhat above what their start did.
    rough_hz = rate_hz or stated_hz or (clock.rough_hz if clock else None) or LOWEST_RATE_HZ
    if (rows := 1.5 * seconds * rough_hz) < MOST_SAMPLES:
        count = int(max(rows, _FEWEST_ROWS))
        blocks = first_rows(blocks, count, lambda: not clock or clock.has_run(seconds))
    columns = collect(clock.watch(blocks) if clock else blocks, len(wanted))
    timing = settle_timing(clock, stated_hz, rate_hz, seconds)
    signals = {}
    for name, indices in chosen.items():
        own = [with_gaps(columns.pop(0), timing.gaps) for _ in indices]
        signals[name] = own[0] if len(own) == 1 else np.stack(own, axis=1)
    names = [table.names[index] for index in chosen.get("eog", [])]
    channels = names if len(names) > 1 and all(names) else []
    return Recording(timing.rate_hz, eog_channels=channels, **signals).between(0, seconds)
