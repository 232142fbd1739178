"""Brings a board to a known state through its serial port. Only a test board is ever wiped."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pulsegate.board import image, install, presets
from pulsegate.board.repl import Identity, NoMicroPython, Repl, digest, maintenance
from pulsegate.board.wire import Wire
from pulsegate.rig import programs
from pulsegate.store.devices import Device, Devices
from pulsegate_fw.flash import FOLDER
from pulsegate_models.errors import BadInput
from pulsegate_models.model import kind_for, load_model

_FLASHED = image.record_path("flashed")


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
        with self._taking_over(wire) as repl:
            old, stored = repl.record("device"), repl.value(f"walk({FOLDER!r})")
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

    def put(self, wire: Wire, files: image.Files, with_stand_in: bool) -> None:
        """Copies anyone's program to a real board, and leaves that at its REPL."""
        self.forget()
        with self._taking_over(wire, stay=True) as repl:
            self._identify(repl)
            if with_stand_in:
                files = programs.with_stand_in(files, self.preset)
            if not install.has_our_main(repl):
                install.save_main(repl)
            # With these records, the next run knows these files from the user's own.
            files = files | image.records(
                installed={"main": digest(files[image.MAIN])}, flashed={"paths": list(files)}
            )
            for path, content in files.items():
                repl.write(path, content)

    def stop(self, wire: Wire) -> None:
        """Leaves a board at its REPL."""
        with maintenance(wire, self._find_test_device, stay=True):
            pass

    def check_is_spare(self, wire: Wire) -> None:
        """Refuses a board in use. One that has no MicroPython cannot be in use by Pulsegate."""
        self.forget()
        with suppress(NoMicroPython), self._taking_over(wire):
            pass

    def forget(self) -> None:
        """Notes that the board no longer holds what was installed."""
        self._installed, self.identity = (), ""

    @contextmanager
    def _taking_over(self, wire: Wire, stay: bool = False) -> Iterator[Repl]:
        with maintenance(wire, self._find_test_device, stay) as repl:
            install.finish_interrupted(repl)
            device, stored = repl.record("device"), repl.value(f"walk({FOLDER!r})")
            if not device.get("test") and (device or image.record_path("people") in stored):
                raise NotATestBoard
            if flashed := repl.record("flashed"):
                repl.run(f"for path in {[*flashed['paths'], _FLASHED]!r}: remove(path)")
            yield repl

    def _identify(self, repl: Repl) -> Identity:
        identity = repl.identity()
        self.identity = f"{identity.machine}, MicroPython {identity.version}"
        try:
            self.preset = presets.preset_for(identity.machine).name
        except BadInput:  # anyone's program may run on a board that has no preset
            self.preset = "esp32" if "ESP32" in identity.machine else "pico"
        return identity

    def _find_test_device(self, device_id: str) -> Device | None:
        """A live board is not even stopped."""
        device = self._devices.find(device_id)
        if device and not device.test:
            raise NotATestBoard
        return device

    def _install(self, repl: Repl, sensors: tuple[str, ...], signals: tuple[str, ...]) -> None:
        identity = self._identify(repl)
        preset = presets.preset_for(identity.machine)
        architecture = image.architecture_of(identity.version, identity.mpy)
        files = image.library(architecture, self._firmware) | image.models(
            load_model(kind_for(signals))
        )
        files |= image.records(board=presets.board_record(preset.wiring(sensors, {})))
        if not repl.record("device") and not install.has_our_main(repl):
            install.save_main(repl)
        install.put(repl, files | ({image.MAIN: self._main} if self._main else install.our_main()))
        self._installed = sensors
