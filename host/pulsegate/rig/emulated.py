"""An emulated Raspberry Pi Pico: MicroPython's real image, run by rp2040js, which counts cycles."""

import json
import shutil
import struct
import subprocess
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any

from littlefs import LittleFS

from pulsegate.board.image import Files
from pulsegate.home import emulator_folder
from pulsegate.rig.virtual import VirtualBoard
from pulsegate_models.errors import BadInput

ARCHITECTURE = "armv6m"
CYCLES_PER_US = 125

_FILE_SYSTEM_START = 0xA0000
_BLOCKS = 352
_FLASH_ADDRESS, _FLASH_BYTES = 0x10000000, 2 << 20
_UF2, _RP2040 = b"UF2\nWQ]\x9e", 0xE48BFF56


def missing_emulator() -> str | None:
    """Why no Pico can be emulated here, if none can."""
    if not (emulator_folder() / "recipe").exists():
        return "the emulated Pico is not built; in the checkout, run tools/build-emulator"
    return None if shutil.which("node") else "the emulated Pico needs Node.js"


def flash_image(files: Files, firmware: bytes | None = None) -> bytes:
    """Returns a Pico's flash with these files, and by default the MicroPython that we build."""
    if problem := missing_emulator():
        raise BadInput(problem)
    file_system = LittleFS(block_size=4096, block_count=_BLOCKS, prog_size=256, read_size=32)
    for path, content in files.items():
        file_system.makedirs(str(PurePosixPath("/", path).parent), exist_ok=True)
        with file_system.open(path, "wb") as file:
            file.write(content)
    firmware = firmware or (emulator_folder() / "micropython.bin").read_bytes()
    code = firmware[:_FILE_SYSTEM_START].ljust(_FILE_SYSTEM_START, b"\xff")
    return code + bytes(file_system.context.buffer)


def from_image(path: Path) -> bytes:
    """Returns the flash of a Pico that holds this UF2 file or raw binary."""
    if path.suffix.lower() != ".bin":
        return from_uf2(path)
    if not 0 < path.stat().st_size <= _FLASH_BYTES:
        raise BadInput(f"{path} is not for an RP2040 with 2 MB of flash")
    return path.read_bytes().ljust(_FLASH_BYTES, b"\xff")


def from_uf2(path: Path) -> bytes:
    """The flash of a Pico onto which this file has been dropped."""
    content, flash = path.read_bytes() if path.is_file() else b"", bytearray(b"\xff" * _FLASH_BYTES)
    blocks = [content[at : at + 512] for at in range(0, len(content), 512)]
    if not blocks or not all(len(block) == 512 and block.startswith(_UF2) for block in blocks):
        raise BadInput(f"{path} is not a UF2 file")
    for block in blocks:
        address, size, _, _, family = struct.unpack_from("<5I", block, 12)
        start = address - _FLASH_ADDRESS
        if family != _RP2040 or size > 476 or not 0 <= start <= _FLASH_BYTES - size:
            raise BadInput(f"{path} is not for an RP2040 with 2 MB of flash")
        flash[start : start + size] = block[32 : 32 + size]
    return bytes(flash)


class EmulatedBoard(VirtualBoard):
    """`flash` is a file from `flash_image`. An AD8232 and an analog pulse sensor are wired to it.

    Its receipts also count `cycles` and `busy_cycles`. Flash-cache misses cost none.
    """

    runs_on = "an RP2040 at 125 MHz, emulated by rp2040js"

    def __init__(self, flash: Path, grounded: Collection[int] = ()) -> None:
        super().__init__("pico", grounded)
        self._flash = flash

    def _start(self, settings: dict[str, Any], pipes: tuple[int, int]) -> subprocess.Popen[bytes]:
        script = Path(__file__).with_name("pico.cjs")
        arguments = (script, emulator_folder().resolve(), self._flash, json.dumps(settings), *pipes)
        return self._spawn(["node", *map(str, arguments)], pass_fds=pipes)
