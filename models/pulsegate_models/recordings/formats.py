"""Which format a file is in. Each one's library is imported only when it is needed."""

import stat
from collections.abc import Iterator
from pathlib import Path

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.array_files import open_mat, open_npy, open_npz
from pulsegate_models.recordings.edf_files import open_edf
from pulsegate_models.recordings.json_files import holds_json, open_json
from pulsegate_models.recordings.table import Table
from pulsegate_models.recordings.text import open_text
from pulsegate_models.recordings.wfdb_files import open_wfdb, wfdb_files, wfdb_header
from pulsegate_models.recordings.workbooks import open_workbook

_BY_SUFFIX = {
    ".npy": open_npy,
    ".npz": open_npz,
    ".mat": open_mat,
    ".edf": open_edf,
    ".bdf": open_edf,
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), open_json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
}


def files_of(path: Path) -> Iterator[Path]:
    """Each file that reading this one would open, before it is opened."""
    header = wfdb_header(path)
    return wfdb_files(header) if header else iter([path])


def open_table(path: Path) -> Table:
    if header := wfdb_header(path):
        return open_wfdb(header)
    if not stat.S_ISREG(path.stat().st_mode):
        raise BadInput("it is a folder" if path.is_dir() else "it is no ordinary file")
    if path.suffix.lower() == ".numbers":
        raise BadInput("it is a Numbers workbook; export it as Excel or CSV")
    opener = _BY_SUFFIX.get(path.suffix.lower()) or (open_json if holds_json(path) else open_text)
    return opener(path)
