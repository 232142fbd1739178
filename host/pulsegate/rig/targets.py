"""What the rig can run on. Each is reached through a serial port."""

import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout
from serial.tools.list_ports import comports

from pulsegate.board.image import Files
from pulsegate.config import load_config
from pulsegate.home import home
from pulsegate.rig import emulated
from pulsegate.rig.bench_file import BenchEntry
from pulsegate.rig.simulated import SimulatedBoard, find_micropython, lay_out
from pulsegate.store import Store
from pulsegate_models.errors import BadInput

POWER, SENSOR_MODELS, PINS = "power control", "sensor models", "access to its pins"

_COMMAND_S, _FLASHING_S = 30, 300
_APPEARING_S = 10


class Unavailable(Exception):
    """The bench lacks something, which the message names."""


class Simulated:
    patience_s = 20.0

    def __init__(self, stack: ExitStack, folder: Path, preset: str) -> None:
        if not (micropython := find_micropython()):
            raise Unavailable("a simulated board needs `micropython` on the PATH")
        self._flash = folder / "flash"
        self.board = stack.enter_context(SimulatedBoard(self._flash, micropython, preset))
        self.description = f"a simulated {preset}, in {self.board.runs_on}"

    def load(self, program: Files | Path | None) -> None:
        """Replaces all that is in its flash. With None, the board is blank again."""
        if isinstance(program, Path):
            raise Unavailable("an image needs an emulated board or a real one")
        with self.board.reflashing(watched=program is not None):
            shutil.rmtree(self._flash)
            lay_out(self._flash, program or {})


class Emulated:
    patience_s = 120.0

    def __init__(self, stack: ExitStack, folder: Path, uf2: Path | None) -> None:
        if problem := emulated.missing_emulator():
            raise Unavailable(problem)
        self._flash = folder / "flash"
        self._first_image = emulated.from_uf2(uf2) if uf2 else emulated.flash_image({})
        self._image = self._first_image
        self._flash.write_bytes(self._image)
        self.board = stack.enter_context(emulated.EmulatedBoard(self._flash))
        self.description = f"{self.board.runs_on}, with {uf2 or 'our image'}"

    def load(self, program: Files | Path | None) -> None:
        """Files go beside the last image's code. With None, the board is as it first was."""
        if isinstance(program, dict):
            content = emulated.flash_image(program, self._image)
        else:
            content = self._image = emulated.from_image(program) if program else self._first_image
        with self.board.reflashing(watched=program is not None):
            self._flash.write_bytes(content)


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

    def reset(self) -> bool:
        """Returns whether the bench has a command that does it."""
        if self.abilities:
            self.cut_power()
        else:
            _run(self._entry.reset)
        return bool(self.abilities or self._entry.reset)

    def flash_command(self, image: Path) -> Callable[[], None]:
        if not self._entry.flash:
            raise Unavailable("an image needs a `flash` command in the bench file")
        command = self._entry.flash.replace("{image}", shlex.quote(str(image)))
        return lambda: _run(command.replace("{port}", shlex.quote(self.port())), _FLASHING_S)


Target = Simulated | Emulated | Physical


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
        return Claim(Simulated(stack, scratch, entry.simulated), store)
    return Claim(Emulated(stack, scratch, entry.uf2), store)


def _run(command: str | None, timeout_s: float = _COMMAND_S) -> None:
    if command:
        try:
            subprocess.run(command, shell=True, check=True, timeout=timeout_s)
        except subprocess.SubprocessError as error:
            raise BadInput(f"the bench's command failed: {error}") from error
