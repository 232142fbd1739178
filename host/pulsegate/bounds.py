"""The one folder that a job may read."""

import os
from pathlib import Path

from pulsegate_models.errors import BadInput
from pulsegate_models.recordings.formats import files_of


class Bounds:
    """With no folder, anything may be read. Links count as where they lead."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder and folder.resolve()

    def holds(self, path: Path) -> bool:
        return self._folder is None or Path(os.path.realpath(path)).is_relative_to(self._folder)

    def check(self, path: Path) -> Path:
        if not self.holds(path):
            raise BadInput(f"{path}: it is outside the gateway's data folder")
        return path

    def check_recording(self, path: Path) -> Path:
        """Also the other files that it would have the reader open."""
        if self._folder and not all(map(self.holds, files_of(self.check(path)))):
            raise BadInput(f"{path}: part of it is outside the gateway's data folder")
        return path
