"""What `Dut.flash` is given, as the files or the image that go onto a board."""

from pathlib import Path

from pulsegate.board.image import MAIN, Files
from pulsegate.board.presets import PRESETS
from pulsegate_models.errors import BadInput

_IMAGES = (".uf2", ".bin", ".hex", ".elf")
_LARGEST_BYTES = 1 << 20
_STAND_IN = Path(__file__).with_name("onboard") / "rig_sensors.py"
_RENAMED_MAIN = "rig_main.py"


def read_program(path: Path) -> Files | Path:
    """Returns an image's path as it is. A script becomes main.py, and a folder keeps its layout."""
    if not path.exists():
        raise BadInput(f"there is no {path} to flash")
    if path.is_file() and path.suffix.lower() in _IMAGES:
        return path
    if path.is_file():
        if path.suffix != ".py":
            raise BadInput(
                f"{path} is not a .py file, a folder, or an image ({', '.join(_IMAGES)})"
            )
        return {MAIN: path.read_bytes()}
    if not (path / MAIN).is_file():
        raise BadInput(f"{path} has no {MAIN} for the board to start")
    names = [one.relative_to(path) for one in sorted(path.rglob("*")) if one.is_file()]
    names = [name for name in names if not any(map(_stays_behind, name.parts))]
    if sum((path / name).stat().st_size for name in names) > _LARGEST_BYTES:
        raise BadInput(f"{path} holds more than a board's 1 MB; give the firmware its own folder")
    return {name.as_posix(): (path / name).read_bytes() for name in names}


def _stays_behind(name: str) -> bool:
    return name.startswith(".") or name in ("__pycache__", "rig-results")


def with_stand_in(files: Files, preset: str) -> Files:
    """Adds the module that gives a program the rig's signal where it reads its sensor's pins."""
    pins = {name: PRESETS[preset].pins[name] for name in ("ecg", "pulse", "lo_plus", "lo_minus")}
    starter = f"import {_STAND_IN.stem}\n{_STAND_IN.stem}.run({_RENAMED_MAIN!r}, {pins!r})\n"
    added = {_STAND_IN.name: _STAND_IN.read_bytes(), _RENAMED_MAIN: files[MAIN]}
    return files | added | {MAIN: starter.encode()}
