"""The folders that hold all state."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def home() -> Path:
    return Path(os.environ.get("PULSEGATE_HOME") or user_data_path("pulsegate"))


def emulator_folder() -> Path:
    """Where `tools/build-emulator` puts the emulated Pico."""
    return Path(os.environ.get("PULSEGATE_EMULATOR") or user_cache_path("pulsegate") / "pico")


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
