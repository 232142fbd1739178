"""Files that only their owner can read, and that a crash leaves whole."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

DRAFT_PREFIX = ".draft-"


def create_private(path: Path, content: bytes) -> None:
    """Never replaces a file."""
    _write_private(path, content, os.link)


def replace_private(path: Path, content: bytes) -> None:
    _write_private(path, content, os.replace)


def _write_private(path: Path, content: bytes, publish: Callable[[str, Path], None]) -> None:
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=DRAFT_PREFIX, dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        publish(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)  # a key must be on disk before anything is sealed under it


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)
