"""The machine code in a .mpy file of version 6."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

_BYTECODE, _NATIVE, _VIPER, _ASSEMBLY = range(4)
_TUPLE, _STRING, _BYTES, _FIRST_SIZED = 10, 5, 6, 5  # kinds of constant


@dataclass(frozen=True)
class Function:
    code: bytes
    is_viper: bool


def native_bytes(module: bytes) -> int:
    """What a module takes of an ESP32's instruction RAM."""
    return sum(len(function.code) for function in native_functions(module))


def native_functions(module: bytes) -> list[Function]:
    """In the order of their definitions."""
    file = BytesIO(module)
    file.read(4)
    names, constants = _number(file), _number(file)
    for _ in range(names):
        if not (length := _number(file)) & 1:  # the others are built in
            file.read((length >> 1) + 1)
    for _ in range(constants):
        _skip_constant(file)
    return list(_functions(file))


def _functions(file: BytesIO) -> Iterator[Function]:
    header = _number(file)
    kind, has_children, code = header & 3, header & 4, file.read(header >> 3)
    for _ in range({_BYTECODE: 0, _NATIVE: 1, _VIPER: 1, _ASSEMBLY: 3}[kind]):
        _number(file)
    if kind != _BYTECODE:
        yield Function(code, kind == _VIPER)
    for _ in range(_number(file) if has_children else 0):
        yield from _functions(file)


def _skip_constant(file: BytesIO) -> None:
    kind = file.read(1)[0]
    if kind == _TUPLE:
        for _ in range(_number(file)):
            _skip_constant(file)
    elif kind >= _FIRST_SIZED:
        file.read(_number(file) + (kind in (_STRING, _BYTES)))


def _number(file: BytesIO) -> int:
    number = 0
    while True:
        byte = file.read(1)[0]
        number = number << 7 | byte & 127
        if byte < 128:
            return number
