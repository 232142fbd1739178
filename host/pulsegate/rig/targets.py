"""What the rig can run on. Each is reached through a serial port."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout
from serial.tools.list_ports import comports

from pulsegate.config import load_config
from pulsegate.home import home
from pulsegate.rig import emulated
from pulsegate.rig.bench_file import BenchEntry
from pulsegate.rig.simulated import SimulatedBoard, find_micropython
from pulsegate.store import Store
from pulsegate_models.errors import BadInput

POWER, SENSOR_MODELS = "power control", "sensor models"

_COMMAND_S = 30
_APPEARING_S = 10


class Unavailable(Exception):
    """The bench lacks something, which the message names."""


class Target(Protocol):
    description: str
    abilities: set[str]
    patience_s: float

    def port(self) -> str: ...
    def cut_power(self) -> None: ...
    def recover(self) -> None: ...


class Virtual:
    def __init__(self, board: SimulatedBoard | emulated.EmulatedBoard, description: str) -> None:
        self.board = board
        self.description = description
        is_simulated = isinstance(board, SimulatedBoard)
        self.abilities = {POWER, SENSOR_MODELS} if is_simulated else {POWER}
        self.patience_s = 20.0 if is_simulated else 120.0
        self.cut_power = self.recover = board.cut_power

    def port(self) -> str:
        return self.board.port


class Physical:
    patience_s = 20.0

    def __init__(self, name: str, entry: BenchEntry) -> None:
        self._entry = entry
        self.description = (
            f"{name}, a board on {self.port(wait_s=0 if not entry.power_on else _APPEARING_S)}"
        )
        self.abilities = {POWER} if entry.power_off and entry.power_on else set()

    def port(self, wait_s: float = _APPEARING_S) -> str:
        """Looked up afresh, since it may change when the power is cut."""
        entry, deadline = self._entry, time.monotonic() + wait_s
        while not entry.port:
            for port in comports():
                if port.serial_number == entry.serial_number:
                    return str(port.device)
            if time.monotonic() >= deadline:
                raise Unavailable(f"no board on USB has the serial number {entry.serial_number}")
            time.sleep(0.1)
        return entry.port

    def cut_power(self) -> None:
        _run(self._entry.power_off)
        time.sleep(self._entry.off_s)
        _run(self._entry.power_on)

    def recover(self) -> None:
        if self.abilities:
            self.cut_power()
        elif self._entry.reset:
            _run(self._entry.reset)
        else:
            raise Unavailable(
                "the board does not answer, and the bench has no reset or power command"
            )


@dataclass(frozen=True)
class Claim:
    target: Target
    store: Store  # where its key is kept


@contextmanager
def claim(entries: dict[str, BenchEntry]) -> Iterator[Claim]:
    """The first of these that is there, and that nobody else is using."""
    reasons = []
    for name, entry in entries.items():
        with ExitStack() as stack:
            try:
                claimed = _open(stack, name, entry)
            except Unavailable as reason:
                reasons.append(f"{name}: {reason}")
                continue
            yield claimed
            return
    raise Unavailable("; ".join(reasons))


def _open(stack: ExitStack, name: str, entry: BenchEntry) -> Claim:
    if entry.port or entry.serial_number:
        identity = entry.serial_number or str(Path(entry.port or "").resolve())
        lock = Path(
            tempfile.gettempdir(), f"pulsegate-{sha256(identity.encode()).hexdigest()[:16]}.lock"
        )
        try:
            stack.enter_context(FileLock(lock, timeout=0, mode=0o666))
        except Timeout:
            raise Unavailable("another run is using it") from None
        _run(entry.power_on)
        if entry.port and entry.port.startswith("/") and not Path(entry.port).exists():
            raise Unavailable(f"there is no port {entry.port}")
        store = stack.enter_context(closing(Store(home(), load_config().store)))
        return Claim(Physical(name, entry), store)

    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    store = stack.enter_context(closing(Store(scratch / "keys")))
    if entry.simulated:
        if not (micropython := find_micropython()):
            raise Unavailable("a simulated board needs `micropython` on the PATH")
        board = stack.enter_context(SimulatedBoard(scratch / "flash", micropython, entry.simulated))
        return Claim(Virtual(board, f"a simulated {entry.simulated}, in {board.runs_on}"), store)
    if problem := emulated.missing_emulator():
        raise Unavailable(problem)
    image = emulated.from_uf2(entry.uf2) if entry.uf2 else emulated.flash_image({})
    (scratch / "flash").write_bytes(image)
    pico = stack.enter_context(emulated.EmulatedBoard(scratch / "flash"))
    return Claim(Virtual(pico, f"{pico.runs_on}, with {entry.uf2 or 'our image'}"), store)


def _run(command: str | None) -> None:
    if command:
        try:
            subprocess.run(command, shell=True, check=True, timeout=_COMMAND_S)
        except subprocess.SubprocessError as error:
            raise BadInput(f"the bench's command failed: {error}") from error
