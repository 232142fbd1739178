"""Brings a board to a known state through its serial port. Only a test board is ever wiped."""

from dataclasses import dataclass
from pathlib import Path

from pulsegate.board import image, install, presets
from pulsegate.board.repl import Repl, maintenance
from pulsegate.board.wire import Wire
from pulsegate.store.devices import Device, Devices
from pulsegate_fw.flash import FOLDER
from pulsegate_models.errors import BadInput
from pulsegate_models.model import kind_for, load_model


class NotATestBoard(BadInput):
    def __init__(self) -> None:
        super().__init__(
            "this is not a test board, so the rig leaves it alone; "
            "`pulsegate board wipe` gives it up"
        )


@dataclass(frozen=True)
class Setup:
    sensors: tuple[str, ...] = ("ad8232",)
    with_gateway: bool = False

    @property
    def signals(self) -> tuple[str, ...]:
        return tuple(sorted({presets.SENSORS[sensor][0] for sensor in self.sensors}))


class Provisioner:
    """`main` is the user's own program, and `firmware` a changed copy of the library's source."""

    def __init__(self, devices: Devices, main: Path | None, firmware: Path | None) -> None:
        self.preset = ""
        self.identity = ""
        self._devices = devices
        self._main = main.read_bytes() if main else None
        self._firmware = firmware or image.SOURCE
        self._installed: tuple[str, ...] = ()

    def wipe(self, wire: Wire, setup: Setup, wired: bool) -> Device:
        """Leaves the board blank and booting, with a new key. Unwired, it gets analog sensors."""
        sensors = setup.sensors if wired else tuple(presets.sensors_for(setup.signals))
        with maintenance(wire, self._find_test_device) as repl:
            install.finish_interrupted(repl)
            old, stored = repl.record("device"), repl.value(f"walk({FOLDER!r})")
            if not old.get("test") and (old or image.record_path("people") in stored):
                raise NotATestBoard
            if sensors != self._installed:
                self._install(repl, sensors, setup.signals)
            kept = [image.record_path(name) for name in ("board", "installed", "device")]
            doomed = [path for path in stored if path not in kept and ".tflite" not in path]
            repl.run(f"for path in {doomed!r}: remove(path)")
            device = self._devices.add(test=True)
            record = device.flash_record() | ({} if setup.with_gateway else {"stand_alone": True})
            ((path, content),) = image.records(device=record).items()
            repl.write(f"{path}.new", content)
            repl.run(f"os.rename('{path}.new', {path!r})")
        if old and self._devices.find(old["id"]):
            self._devices.remove(old["id"])
        return device

    def _find_test_device(self, device_id: str) -> Device | None:
        """A live board is not even stopped."""
        device = self._devices.find(device_id)
        if device and not device.test:
            raise NotATestBoard
        return device

    def _install(self, repl: Repl, sensors: tuple[str, ...], signals: tuple[str, ...]) -> None:
        identity = repl.identity()
        preset = presets.preset_for(identity.machine)
        self.preset, self.identity = (
            preset.name,
            f"{identity.machine}, MicroPython {identity.version}",
        )
        architecture = image.architecture_of(identity.version, identity.mpy)
        files = image.library(architecture, self._firmware) | image.models(
            load_model(kind_for(signals))
        )
        files |= image.records(board=presets.board_record(preset.wiring(sensors, {})))
        if not repl.record("device") and not install.has_our_main(repl):
            install.save_main(repl)
        install.put(repl, files | ({image.MAIN: self._main} if self._main else install.our_main()))
        self._installed = sensors
