"""A simulated board: the firmware, unmodified, in MicroPython's Unix port."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pulsegate.board import image
from pulsegate.board.presets import PRESETS, board_record, sensors_for
from pulsegate.rig.tflite_micro import microlite_server
from pulsegate.rig.virtual import VirtualBoard
from pulsegate.store.devices import Device
from pulsegate_fw.flash import FOLDER
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Model

HEAP_KB = 444  # a Pico has 228 free, but here objects are twice as wide, and the rig takes 70

_FACTS = {"uptime_ms": 0, "clock_error": 0.013, "i2c_fails": False, "wifi": None}


def find_micropython() -> str | None:
    return shutil.which("micropython")


def installation(
    model: Model,
    architecture: str | None = None,
    device: Device | None = None,
    main: str | None = None,
    preset: str = "pico",
    sensors: Collection[str] | None = None,
) -> image.Files:
    """What `board setup` would leave. With `device`, the board belongs to that gateway."""
    if device and not device.test:
        raise BadInput("a simulated board accepts injected signal, so it must be a test device")
    wiring = PRESETS[preset].wiring(sensors or sensors_for(model.signals), {})
    files = image.library(architecture) | image.models(model) | image.shipped_main()
    files |= image.records(board=board_record(wiring))
    if device:
        files |= image.records(device=device.flash_record())
    return files | ({image.MAIN: main.encode()} if main else {})


def install(flash: Path, model: Model, **options: Any) -> None:
    """Lay out an `installation` in a folder."""
    for outdated in (flash / FOLDER).glob("*.tflite"):
        outdated.unlink()
    lay_out(flash, installation(model, **options))


def lay_out(flash: Path, files: image.Files) -> None:
    for path, content in files.items():
        (flash / path).parent.mkdir(parents=True, exist_ok=True)
        (flash / path).write_bytes(content)


class SimulatedBoard(VirtualBoard):
    """Runs what is in the folder `flash`. `micropython` is the program, or None for CPython.

    An AD8232, an analog pulse sensor and a MAX30102 are wired to it. `facts` are as for `change`,
    and `uptime_ms` starts its clocks late.
    """

    def __init__(
        self,
        flash: Path,
        micropython: str | None,
        preset: str = "pico",
        *,
        grounded: Collection[int] = (),
        microlite: bool = False,
        **facts: object,
    ) -> None:
        super().__init__(preset, grounded)
        if preset == "esp32":
            self.buses = ("uart0", "uart1", "uart2", "spi1", "spi2")
        self.buses = (*self.buses, "softspi")
        self._flash = flash
        self._micropython = micropython
        self._microlite = microlite
        self._facts = _FACTS | {"board": preset, "machine": self.preset.machine} | facts
        self._heap_kb = HEAP_KB + 200 * microlite

    @property
    def runs_on(self) -> str:
        if self._micropython:
            return f"MicroPython, with viper code and a {self._heap_kb} kB heap"
        return "CPython, because no MicroPython is installed"

    def change(self, **facts: object) -> None:
        """Change the board's surroundings.

        Lasting: `wifi` (the SSID and key on the air, or None), `i2c_fails`, and `clock_error` (of
        the MAX30102, as a fraction). Momentary: `brown_out` (of the MAX30102), `reset`,
        `busy_ms` (added to the next sleep), and `cut_at_write` (the power fails halfway through the
        nth file that is written from now).
        """
        self._facts |= {name: fact for name, fact in facts.items() if name in _FACTS}
        self._tell(facts)

    def restore_surroundings(self) -> None:
        self.change(**_FACTS, cut_at_write=0, busy_ms=0)

    def _start(self, settings: dict[str, Any], pipes: tuple[int, int]) -> subprocess.Popen[bytes]:
        facts = settings | self._facts
        bridge: tuple[int, ...] = ()
        if self._microlite:
            facts["microlite"] = bridge = self._power.enter_context(microlite_server())
        if self._micropython:
            boot = Path(__file__).parent / "onboard" / "boot.py"
            program = [self._micropython, "-X", f"heapsize={self._heap_kb}K", str(boot)]
        else:
            program = [sys.executable, "-m", "pulsegate.rig.cpython_boot"]
        self._flash.mkdir(parents=True, exist_ok=True)
        command, environment = (
            [*program, *map(str, pipes)],
            os.environ | {"FACTS": json.dumps(facts), "TZ": "UTC"},
        )
        return self._spawn(command, cwd=self._flash, env=environment, pass_fds=(*pipes, *bridge))
