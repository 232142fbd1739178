"""The files that make up an installation."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import mpy_cross

import pulsegate_fw
from pulsegate_fw.flash import FOLDER, encode
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Model

Files = dict[str, bytes]  # by path on the board

SOURCE = Path(pulsegate_fw.__file__).parent
LIBRARY = f"lib/{SOURCE.name}"
MAIN = "main.py"
STAGED = ".staged"
FINISHER_START = "import machine, micropython\nmicropython.kbd_intr(-1)  # finishing an update\n"

# In the order in which sys.implementation._mpy numbers them.
_ARCHITECTURES = (
    None, "x86", "x64", "armv6", "armv6m", "armv7m", "armv7em", "armv7emsp", "armv7emdp",
    "xtensa", "xtensawin", "rv32imc",
)  # fmt: skip
_FOR_ANNOTATIONS = b"TYPE_CHECKING = False\nif TYPE_CHECKING:"
_MPY_VERSION = 0x306  # 6.3, which MicroPython has had since 1.23


def architecture_of(version: str, mpy: int) -> str:
    """What to compile for, given a board's `sys.implementation`."""
    if mpy & 0x3FF != _MPY_VERSION:
        raise BadInput(
            f"the board has MicroPython {version}, and the firmware needs 1.23 or a later 1.x; "
            "get one from micropython.org/download"
        )
    architecture = dict(enumerate(_ARCHITECTURES)).get(mpy >> 10 & 15)
    if architecture is None:
        raise BadInput(f"this build of MicroPython {version} cannot run viper code")
    return architecture


def library(architecture: str | None, source: Path = SOURCE) -> Files:
    """The firmware, compiled for that architecture, or else as source."""
    sources = [path for path in sorted(source.rglob("*.py")) if path.name != MAIN]
    if not (architecture or "").startswith(("armv6m", "armv7")):
        sources = [path for path in sources if path.stem != "thumb_kernels"]
    files = {}
    for path in sources:
        name = f"{LIBRARY}/{path.relative_to(source).with_suffix('').as_posix()}"
        if architecture:
            files[f"{name}.mpy"] = compiled(path, architecture)
        else:
            files[f"{name}.py"] = path.read_bytes()
    return files


@cache
def compiled(source: Path, architecture: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        # Line numbers, and the names that only annotations use, would take 6 kB of the heap.
        lean, target = Path(folder, source.name), Path(folder, "module.mpy")
        lean.write_bytes(source.read_bytes().replace(_FOR_ANNOTATIONS, b"\nif False:"))
        arguments = (f"-march={architecture}", "-O3", "-s", source.name, "-o", target, lean)
        compiler = mpy_cross.run(*arguments, stderr=subprocess.PIPE, text=True)
        problem = compiler.communicate()[1]
        if compiler.returncode:
            raise BadInput(f"mpy-cross cannot compile {source.name} for {architecture}: {problem}")
        return target.read_bytes()


def shipped_main() -> Files:
    return {MAIN: (SOURCE / MAIN).read_bytes()}


def models(model: Model) -> Files:
    return {f"{FOLDER}/{signal}.tflite": file for signal, file in model.files.items()}


def record_path(name: str) -> str:
    return f"{FOLDER}/{name}.json"


def records(**by_name: dict[str, Any]) -> Files:
    return {record_path(name): encode(record) for name, record in by_name.items()}


def finishing_steps(staged: list[str], outdated: list[str]) -> str:
    """A script that puts staged files in place, main.py last. It may run many times."""
    steps: list[tuple[str, str | None]] = [(path, None) for path in outdated]
    steps += [(path + STAGED, path) for path in sorted(staged, key=MAIN.__eq__)]
    return f"""\
import errno, os
for old, new in {steps!r}:
    try:
        os.rename(old, new) if new else os.remove(old)
    except OSError as error:
        if error.errno != errno.ENOENT:
            raise
"""


def finisher(steps: str) -> bytes:
    """The main.py that completes an update, should the power fail during its steps."""
    return f"{FINISHER_START}{steps}machine.reset()\n".encode()
