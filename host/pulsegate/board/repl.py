"""A board in maintenance: at its raw REPL, with no firmware running and no watchdog armed."""

import base64
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

from mpremote.transport import TransportError, TransportExecError

from pulsegate.board.image import record_path
from pulsegate.board.remote import BOOT_S, FindDevice, Remote
from pulsegate.board.wire import Wire
from pulsegate_fw.flash import load
from pulsegate_models.errors import BadInput

_PROMPT = b"raw REPL; CTRL-B to exit"
_CHUNK_BYTES = 1536

_HELPERS = """\
import hashlib, machine, os, sys
from binascii import a2b_base64, hexlify
def digest(path):
    state = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(1024):
            state.update(chunk)
    return hexlify(state.digest()).decode()
def is_folder(path):
    return os.stat(path)[0] & 0x4000
def walk(path):
    try:
        names = os.listdir(path) if is_folder(path) else None
    except OSError:
        return []
    return [path] if names is None else [p for name in names for p in walk(path + "/" + name)]
def remove(path):
    try:
        folder = is_folder(path)
    except OSError:
        return
    for name in os.listdir(path) if folder else ():
        remove(path + "/" + name)
    (os.rmdir if folder else os.remove)(path)
def make_folder(path):
    try:
        is_folder(path)
    except OSError:
        os.mkdir(path)
"""


class NoMicroPython(BadInput):
    """Neither a REPL nor Pulsegate's firmware answers on the port."""


@dataclass(frozen=True)
class Identity:
    version: str
    mpy: int
    machine: str
    simulated: bool


class Repl:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.restart()

    def restart(self) -> None:
        """Forget all that was imported, without running main.py."""
        self.wire.transport.enter_raw_repl(soft_reset=True)
        self.run(_HELPERS)

    def run(self, script: str, timeout_s: float = 30) -> None:
        _, traceback = self.wire.transport.exec_raw(script, timeout_s)
        if traceback:
            raise board_error(traceback.decode(errors="replace"))

    def value(self, expression: str) -> Any:
        try:
            return self.wire.transport.eval(expression)
        except TransportExecError as error:
            raise board_error(error.error_output) from None

    def identity(self) -> Identity:
        version, mpy, machine, simulates = self.value(
            "(sys.implementation.version[:3], getattr(sys.implementation, '_mpy', 0), "
            "getattr(sys.implementation, '_machine', ''), getattr(machine, 'SIMULATES', ''))"
        )
        return Identity(".".join(map(str, version)), mpy, simulates or machine, bool(simulates))

    def digests(self, *roots: str) -> dict[str, str]:
        """Of every file at or under these paths."""
        paths = [path for root in roots for path in self.value(f"walk({root!r})")]
        return {path: self.value(f"digest({path!r})") for path in paths}

    def read(self, path: str) -> bytes | None:
        exists = self.value(f"walk({path!r})")
        return bytes(self.wire.transport.fs_readfile(path, 1024)) if exists else None

    def record(self, name: str) -> dict[str, Any]:
        content = self.read(path := record_path(name))
        try:
            return {} if content is None else load(BytesIO(content), path)
        except ValueError as error:
            raise BadInput(f"{error}; `pulsegate board wipe` starts over") from None

    def write(self, path: str, content: bytes, progress: Callable[[int], object] = int) -> None:
        folders = reversed(PurePosixPath(path).parents[:-1])
        making = "".join(f"make_folder({str(folder)!r})\n" for folder in folders)
        self.run(f"{making}file = open({path!r}, 'wb')")
        for start in range(0, len(content), _CHUNK_BYTES):
            chunk = content[start : start + _CHUNK_BYTES]
            self.run(f"file.write(a2b_base64({base64.b64encode(chunk)!r}))")
            progress(len(chunk))
        if self.value(f"file.close() or digest({path!r})") != digest(content):
            raise BadInput(f"{path} was damaged on its way to the board; try another cable")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def board_error(traceback: str) -> BadInput:
    kind, _, message = traceback.strip().splitlines()[-1].partition(": ")
    if "ENOSPC" in message or message == "28":
        return BadInput("the board's flash is full; remove some of your files from it")
    return BadInput(message if kind == "WiringError" else f"the board says {kind}: {message}")


@contextmanager
def maintenance(wire: Wire, find_device: FindDevice, stay: bool = False) -> Iterator[Repl]:
    """Stops whatever runs, by Ctrl-C or by a sealed command, and resets the board afterwards."""
    remote, deadline = Remote(wire, find_device), time.monotonic() + BOOT_S
    while _PROMPT not in remote.unsealed:
        if time.monotonic() > deadline:
            raise NoMicroPython(
                f"no MicroPython answers on {wire.path}; flash it from micropython.org/download. "
                "If its program ignores Ctrl-C, ground GPIO 22 and reset the board"
            )
        wire.write(b"\r\x03\x03\r\x01\n")
        list(
            remote.repeat(
                {"maintain": True},
                until_seen=b">>> " if b">>> " not in remote.unsealed else _PROMPT,
            )
        )
    try:
        yield Repl(wire)
    except (TransportError, OSError) as error:
        stay = False
        raise BadInput(f"lost the board on {wire.path}: {error}") from error
    finally:
        with suppress(TransportError, OSError):
            if stay:
                wire.transport.exit_raw_repl()
            else:
                wire.write(b"\r\x03\x03")
                wire.transport.enter_raw_repl(soft_reset=False, timeout_overall=2)
                wire.write(b"import machine; machine.reset()\x04")
