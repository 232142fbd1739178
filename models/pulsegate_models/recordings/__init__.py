"""Recordings, and the one reader behind every command."""

from os import PathLike
from pathlib import Path

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.channels import Channels
from pulsegate_models.recordings.numpy_files import read_numpy
from pulsegate_models.recordings.recording import SIGNALS, Recording, Samples
from pulsegate_models.recordings.text_files import read_text
from pulsegate_models.recordings.wfdb_files import read_wfdb

__all__ = ["SIGNALS", "Recording", "Samples", "read"]


def read(
    path: str | PathLike[str],
    rate_hz: float | None = None,
    signal: str | None = None,
    column: str | int | None = None,
) -> Recording:
    """Read a WFDB record, a .npy file or a text table.

    `rate_hz` overrides the file's own rate. `signal` ("ecg", "ppg" or "eog") and `column` (a name,
    or a number from 0) choose what to read where the column names don't settle it.
    """
    if signal is not None and signal not in SIGNALS:
        raise BadInput(f"the signal must be one of {', '.join(SIGNALS)}, not {signal!r}")
    try:
        channels = _read_channels(Path(path), rate_hz)
        signals = channels.choose(signal, column)
        rate_hz = channels.rate_hz if rate_hz is None else rate_hz
        if rate_hz is None:
            raise BadInput("the file has no sample rate and no time column; give --rate HZ")
        return Recording(rate_hz, **signals)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def _read_channels(path: Path, rate_hz: float | None) -> Channels:
    if path.suffix in ("", ".hea", ".dat", ".mat") and not path.is_dir():
        header = path.with_suffix(".hea")
        if header.exists():
            return read_wfdb(header)
    if path.suffix.lower() == ".npy":
        return read_numpy(path)
    return read_text(path, need_rate=rate_hz is None)
