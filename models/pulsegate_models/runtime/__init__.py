"""Lets CPython import the firmware.

Firmware modules get builtins of their own, in which viper's pointer types exist and MicroPython's
modules resolve to stand-ins. No other code in the process sees either.
"""

import ast
import builtins
import sys
import time
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from pulsegate_models.runtime import cryptolib
from pulsegate_models.runtime.pointers import without_pointer_arithmetic
from pulsegate_models.runtime.viper import Kernel

STAND_INS: dict[str, object] = {
    "cryptolib": cryptolib,
    "gc": SimpleNamespace(threshold=lambda allocated: None, collect=lambda: None),
    "micropython": SimpleNamespace(
        viper=Kernel, native=lambda function: function, const=int, kbd_intr=lambda character: None
    ),
    "time": SimpleNamespace(
        ticks_ms=lambda: time.monotonic_ns() // 10**6 % 2**30,
        ticks_us=lambda: time.monotonic_ns() // 1000 % 2**30,
        ticks_diff=lambda later, earlier: later - earlier,
    ),
}


def _import(name: str, *context: Any) -> object:
    return STAND_INS[name] if name in STAND_INS else builtins.__import__(name, *context)


FIRMWARE_BUILTINS = (
    vars(builtins) | dict.fromkeys(("ptr8", "ptr16", "ptr32"), memoryview) | {"__import__": _import}
)


class _FirmwareLoader(SourceFileLoader):
    def source_to_code(self, data: bytes, path: str) -> CodeType:  # type: ignore[override]
        return compile(without_pointer_arithmetic(ast.parse(data, path)), path, "exec")

    def get_data(self, path: str) -> bytes:
        return super().get_data(_apart_from_pips(path))

    def set_data(self, path: str, data: Any, **options: Any) -> None:
        super().set_data(_apart_from_pips(path), data, **options)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = FIRMWARE_BUILTINS
        super().exec_module(module)


def _apart_from_pips(path: str) -> str:
    """An installer compiles the firmware as it stands, and that bytecode must not be used."""
    return path.removesuffix(".pyc") + ".opt-host.pyc" if path.endswith(".pyc") else path


class _FirmwareFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "pulsegate_fw":
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _FirmwareLoader(name, spec.origin)
        return spec


def install() -> None:
    """Make `import pulsegate_fw` work from here on."""
    sys.meta_path.insert(0, _FirmwareFinder())
