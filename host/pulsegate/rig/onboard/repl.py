"""The raw REPL, through which mpremote and editors drive a board. The Unix port has none."""

import io
import struct
import sys

from pace import Pace
from world import SAMPLE_US, world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BANNER = b"raw REPL; CTRL-B to exit\r\n>"
_WINDOW = 256
_OURS = "/rig/onboard/"

_write = sys.stdout.buffer.write


def run(source: str, scope: dict[str, object], file: str | None = None) -> str:
    """Returns the traceback, if there is one. Without a file's name, a host is waiting for it."""
    world.interrupt_character = 3
    try:
        with Pace(may_wait=file is not None):
            exec(compile(source, file or "<stdin>", "exec"), scope)
    except (Exception, KeyboardInterrupt) as error:
        return traceback_of(error)
    except SystemExit:
        pass
    finally:
        world.interrupt_character = -1
        if isinstance(world.overdue, KeyboardInterrupt):
            world.overdue = None  # the program has ended by itself
    return ""


def traceback_of(error: BaseException) -> str:
    """The simulator's own frames are left out, as a board's built-in code is."""
    text = io.StringIO()
    sys.print_exception(error, text)
    return "\n".join(line for line in text.getvalue().split("\n") if _OURS not in line)


def serve(soft_reset: "Callable[[], None]") -> None:
    """Returns for a soft reset from the friendly REPL, after which main.py runs again."""
    scope: dict[str, object] = {}
    raw, line = False, b""
    world.interrupt_character = -1
    while True:
        byte = _read()
        if byte == b"\x01" and line == b"\x05A":
            source, line = _paste(), b""
            _write(b"\x04" + run(source, scope).encode() + b"\x04>")
        elif byte in b"\x01\x02\x03":
            raw, line = (byte == b"\x01" if byte != b"\x03" else raw), b""
            _write(_BANNER if byte == b"\x01" else b"" if raw else b"\r\n>>> ")
        elif byte != b"\x04":
            line = line + byte if raw else b""
        elif line:
            _write(b"OK")
            _write(b"\x04" + run(line.decode(), scope).encode() + b"\x04>")
            line = b""
        else:
            _write(b"OK\r\nMPY: soft reboot\r\n")
            scope = {}
            soft_reset()
            if not raw:
                return
            _write(_BANNER)


def _paste() -> str:
    _write(b"R\x01" + struct.pack("<H", _WINDOW) + b"\x01")
    source = bytearray()
    while (byte := _read()) != b"\x04":
        source.extend(byte)
        if len(source) % _WINDOW == 0:
            _write(b"\x01")
    _write(b"\x04")
    return source.decode()


def _read() -> bytes:
    while not (world.typed or world.serial_has_input()):
        world.idle(SAMPLE_US)
    byte, world.typed = bytes(world.typed[:1]), world.typed[1:]
    return byte or sys.stdin.buffer.read(1)
