"""The folder that holds all state."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    return Path(os.environ.get("PULSEGATE_HOME") or user_data_path("pulsegate"))


def create_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read, whole or not at all. Never replaces one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
    if os.name == "posix":  # a key must be on disk before anything is sealed under it
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
