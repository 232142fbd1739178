"""Small records that survive a power cut."""

import errno
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

FOLDER = "pulsegate"  # on the board: holds the models and all state
MAINTENANCE_NOTE = FOLDER + "/maintenance"

_FORMAT = 1


def encode(record: "dict[str, Any]") -> bytes:
    return json.dumps(_wrapped(record)).encode()


def _wrapped(record: "dict[str, Any]") -> "dict[str, Any]":
    return {"format": _FORMAT, "record": record}


def load(file: "BinaryIO", path: str) -> "dict[str, Any]":
    """A damaged record raises: taken for empty, it would clear a lockout or enroll a stranger."""
    try:
        stored = json.load(file)
    except ValueError:
        raise ValueError(f"{path} is damaged")
    if stored["format"] != _FORMAT:
        raise ValueError(f"{path} was written by newer firmware")
    record: "dict[str, Any]" = stored["record"]
    return record


class Flash:
    """Records are streamed, since a board's heap seldom has a gap that would hold a whole one."""

    def __init__(self, folder: str = FOLDER) -> None:
        self._folder = folder

    def read(self, name: str) -> "dict[str, Any]":
        """A record, empty if it was never written."""
        path = f"{self._folder}/{name}.json"
        try:
            with open(path, "rb") as file:
                return load(file, path)
        except OSError as error:
            if error.errno == errno.ENOENT:
                return {}
            raise

    def write(self, name: str, record: "dict[str, Any]") -> None:
        """Replace a record in one step: the file system renames atomically."""
        path = f"{self._folder}/{name}.json"
        with open(path + ".new", "w") as file:
            json.dump(_wrapped(record), file)
        os.rename(path + ".new", path)

    def prune(self, prefix: str, kept: list[str]) -> None:
        """Remove every record, and draft of one, that is `prefix` and then anything not `kept`."""
        for file in os.listdir(self._folder):
            if file.startswith(prefix) and file[len(prefix) : -len(".json")] not in kept:
                os.remove(f"{self._folder}/{file}")
