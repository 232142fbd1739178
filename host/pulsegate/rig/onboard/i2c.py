"""A simulated board's `machine.I2C` and `SoftI2C`, with a MAX30102 on the preset's pins."""

import errno

from gpio import ESP32, WIRING, Pin
from max30102_part import Max30102
from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ADDRESS = 0x57
_DEFAULT_PINS = ((19, 18), (26, 25)) if ESP32 else ((4, 5), (6, 7))  # SDA and SCL, by bus

_max30102 = Max30102()


class SoftI2C:
    _SILENCE = errno.ENODEV

    def __init__(self, scl: "Any", sda: "Any", *, freq: int = 400_000, timeout: int = 0) -> None:
        self._is_wired = (Pin(sda).number, Pin(scl).number) == (WIRING["sda"], WIRING["scl"])
        self._register = 0

    def scan(self) -> list[int]:
        return [_ADDRESS] if self._is_wired and not world.facts["i2c_fails"] else []

    def writeto(self, address: int, content: bytes, stop: bool = True) -> int:
        self._call(address)
        if content:
            self._register = content[0]
        if len(content) > 1:
            with world.untimed:
                _max30102.write(self._register, bytes(content[1:]))
        return len(content)

    def writevto(self, address: int, pieces: list[bytes], stop: bool = True) -> int:
        return self.writeto(address, b"".join(map(bytes, pieces)))

    def readfrom(self, address: int, size: int, stop: bool = True) -> bytes:
        return self.readfrom_mem(address, self._register, size)

    def readfrom_into(self, address: int, target: bytearray, stop: bool = True) -> None:
        target[:] = self.readfrom(address, len(target))

    def readfrom_mem(self, address: int, register: int, size: int, addrsize: int = 8) -> bytes:
        self._call(address)
        with world.untimed:
            return _max30102.read(register, size)

    def readfrom_mem_into(self, address: int, register: int, target: bytearray) -> None:
        target[:] = self.readfrom_mem(address, register, len(target))

    def writeto_mem(self, address: int, register: int, values: bytes, addrsize: int = 8) -> None:
        self.readfrom_mem(address, register, 0)
        self.writeto(address, bytes((register,)) + bytes(values))

    def _call(self, address: int) -> None:
        if address not in self.scan():
            raise OSError(self._SILENCE)


class I2C(SoftI2C):
    _SILENCE = errno.ENODEV if ESP32 else errno.EIO

    def __init__(self, id: int = 0, *, sda: "Any" = None, scl: "Any" = None, **more: int) -> None:
        if id not in (0, 1):
            raise ValueError(f"I2C({id}) doesn't exist")
        sda = _DEFAULT_PINS[id][0] if sda is None else Pin(sda).number
        scl = _DEFAULT_PINS[id][1] if scl is None else Pin(scl).number
        if not ESP32 and (sda % 4, scl % 4) != (2 * id, 2 * id + 1):
            raise ValueError(f"bad {'SDA' if scl % 4 == 2 * id + 1 else 'SCL'} pin")
        super().__init__(scl, sda, **more)
