"""WFDB records: a `.hea` header beside its signal files."""

from pathlib import Path

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.channels import Channels


def read_wfdb(header: Path) -> Channels:
    import wfdb  # it brings pandas, which readers of text need not wait for

    try:
        record = wfdb.read_record(header.resolve(), layout="uniform")
    except Exception as error:  # wfdb reports a damaged record in many ways
        raise BadInput(f"not a readable WFDB record: {error}") from error
    names = [signal.name or "" for signal in record.metadata.signals]
    return Channels(names, list(record.signals.values.T), record.metadata.fs)
