"""A simulated board: the firmware, unmodified, behind a pseudo-terminal."""

import os
import select
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

import pulsegate_fw
from pulsegate.store.devices import Device
from pulsegate_fw.flash import Flash
from pulsegate_fw.gate import FOLDER
from pulsegate_fw.signal.filters import BLOCK, RATE_HZ
from pulsegate_models.adc import digitize
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Model
from pulsegate_models.recordings import Recording

FIRMWARE = Path(pulsegate_fw.__file__).parent
HEAP_KB = 320  # a Pico has 228 free, but there objects are half as wide

_WIRED = ["ecg", "ppg"]
_MID_SCALE = 0x8000
_LEAD_OFF = 0x1FFFF  # the pin high, and the amplifier at its rail
_STRETCH = 2 * RATE_HZ
_PATIENCE_S = 60
_LAST_WORDS_S = 0.25


class BoardStopped(RuntimeError):
    """The firmware crashed or hung."""


def find_micropython() -> str | None:
    return shutil.which("micropython")


def install(
    flash: Path, model: Model, device: Device | None = None, main: str | None = None
) -> None:
    """Lay out a board's file system. With `device`, the board belongs to that gateway."""
    if device and not device.test:
        raise BadInput("a simulated board accepts injected signal, so it must be a test device")
    ignored = shutil.ignore_patterns("__pycache__", "main.py", "py.typed")
    shutil.copytree(FIRMWARE, flash / "lib" / FIRMWARE.name, ignore=ignored, dirs_exist_ok=True)
    (flash / "main.py").write_bytes(main.encode() if main else (FIRMWARE / "main.py").read_bytes())
    (flash / FOLDER).mkdir(exist_ok=True)
    for outdated in (flash / FOLDER).glob("*.tflite"):
        outdated.unlink()
    for signal, file in model.files.items():
        (flash / FOLDER / f"{signal}.tflite").write_bytes(file)
    if device:
        Flash(str(flash / FOLDER)).write("device", device.flash_record())


class SimulatedBoard:
    """Runs what `install` put in `flash`. Its clock follows the samples that it is fed.

    `micropython` is the program to run, or None for CPython. The serial port stays at the same
    path through power cuts.
    """

    def __init__(self, flash: Path, micropython: str | None) -> None:
        if sys.platform == "win32":
            raise BadInput("simulated boards need a pseudo-terminal; on Windows, use WSL")
        import tty

        self._flash = flash
        self._micropython = micropython
        self._board_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        self.port = os.ttyname(self._host_end)
        self._power = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._power_on()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._power.close()
        os.close(self._board_end)
        os.close(self._host_end)

    @property
    def runs_on(self) -> str:
        if self._micropython:
            return f"MicroPython, with viper code and a {HEAP_KB} kB heap"
        return "CPython, because no MicroPython is installed"

    def wear(self, recording: Recording) -> None:
        """Feed a recording's whole half seconds, and return once the board has dealt with them.

        A sensor whose signal the recording lacks reads a flat line.
        """
        wired = [name for name in _WIRED if name in recording.signals] or _WIRED
        counts = {name: digitize(recording, name) for name in wired}
        pairs = np.broadcast_arrays(*(counts.get(name, 0) for name in _WIRED))
        self._feed(np.clip(np.column_stack(pairs) + _MID_SCALE, 0, 0xFFFF))

    def take_off(self, seconds: float = 1) -> None:
        self._feed(np.tile((_LEAD_OFF, 0), (round(seconds * RATE_HZ), 1)))

    def cut_power(self) -> None:
        """Stop the firmware without warning, and boot it again."""
        self._power.close()
        self._power_on()

    def _power_on(self) -> None:
        samples_in, self._samples = os.pipe()
        self._receipts, receipts_out = os.pipe()
        self._power.callback(os.close, self._samples)
        self._power.callback(os.close, self._receipts)
        self._errors = self._power.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            process = subprocess.Popen(
                [*self._command(), str(samples_in), str(receipts_out)],
                cwd=self._flash,
                stdin=self._board_end,
                stdout=self._board_end,
                stderr=self._errors,
                pass_fds=(samples_in, receipts_out),
            )
        finally:
            os.close(samples_in)
            os.close(receipts_out)
        self._power.callback(process.wait)
        self._power.callback(process.kill)
        self._await_receipt()

    def _command(self) -> list[str]:
        if self._micropython is None:
            return [sys.executable, "-m", "pulsegate.rig.cpython_boot"]
        boot = Path(__file__).parent / "onboard" / "boot.py"
        return [self._micropython, "-X", f"heapsize={HEAP_KB}K", str(boot)]

    def _feed(self, words: NDArray[np.integer]) -> None:
        words = words[: len(words) // BLOCK * BLOCK]
        for start in range(0, len(words), _STRETCH):
            stretch = words[start : start + _STRETCH]
            with suppress(BrokenPipeError):  # the missing receipt says why
                os.write(self._samples, np.append(len(stretch), stretch).astype("<u4").tobytes())
            self._await_receipt()

    def _await_receipt(self) -> None:
        if not select.select([self._receipts], [], [], _PATIENCE_S)[0]:
            raise BoardStopped(f"the board has not slept for {_PATIENCE_S} s")
        if not os.read(self._receipts, 1):
            self._errors.seek(0)
            printed = self._errors.read()
            # A terminal passes text on in pieces, some of them after its writer has gone.
            while select.select([self._host_end], [], [], _LAST_WORDS_S)[0]:
                printed += os.read(self._host_end, 4096)
            raise BoardStopped(f"the firmware stopped:\n{printed.decode(errors='replace')}")
