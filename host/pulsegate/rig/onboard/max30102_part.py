"""A MAX30102's registers and FIFO, as its datasheet describes them, with a finger on it or not."""

from world import OFF, SAMPLE_US, world

_STATUS, _WRITE_POINTER, _OVERFLOW, _READ_POINTER, _DATA = 0x00, 0x04, 0x05, 0x06, 0x07
_FIFO_CONFIG, _MODE, _SPO2_CONFIG, _RED_CURRENT, _INFRARED_CURRENT = 0x08, 0x09, 0x0A, 0x0C, 0x0D
_DEPTH = 32
_RATES_HZ = (50, 100, 200, 400, 800, 1000, 1600, 3200)
_FASTEST_HZ = (1600, 1000, 800, 400)  # with two LEDs, by pulse width
_AMBIENT = 600


class Max30102:
    def __init__(self) -> None:
        self._previous = 0
        self._fifo: list[int] = []  # bytes
        self._power_on()

    def read(self, register: int, size: int) -> bytes:
        self._notice_brown_out()
        if register == _DATA:  # the one address that does not advance
            return bytes(self._pop() for _ in range(size))
        values = bytes(self._registers[register : register + size])
        if register == _STATUS and size:
            self._registers[_STATUS] = 0
        return values

    def write(self, register: int, values: bytes) -> None:
        registers = self._registers
        registers[register : register + len(values)] = values
        if register == _WRITE_POINTER:
            self._fifo = []
        if registers[_MODE] & 0x40:
            self._power_on()
        elif register == _MODE:
            self._switch(registers[_MODE] == 0x03)

    def _power_on(self) -> None:
        self._registers = bytearray(256)
        self._registers[_STATUS], self._registers[0xFF] = 0x01, 0x15
        self._fifo = []
        self._switch(False)

    def _switch(self, on: bool) -> None:
        config = self._registers[_SPO2_CONFIG]
        rate_hz = min(_RATES_HZ[config >> 2 & 7], _FASTEST_HZ[config & 3])
        averaged = 1 << min(self._registers[_FIFO_CONFIG] >> 5, 5)
        self._period_us = 1e6 * averaged / rate_hz / (1 + world.facts["clock_error"])
        self._due_us = world.now_us + self._period_us
        world.parts = [self._advance] if on else []
        world.receipt["max30102_is_on"] = on

    def _notice_brown_out(self) -> None:
        if world.facts.pop("brown_out", False):
            self._power_on()

    def _advance(self, now_us: int) -> None:
        word, previous = world.ppg_word, self._previous
        self._previous = word
        while self._due_us <= now_us:
            pulse = word + (previous - word) * (now_us - self._due_us) / SAMPLE_US
            self._due_us += self._period_us
            self._take(None if max(word, previous) >= OFF else pulse)

    def _take(self, pulse: float | None) -> None:
        registers = self._registers
        if len(self._fifo) > 6 * (_DEPTH - 1):
            registers[_OVERFLOW] = min(registers[_OVERFLOW] + 1, 0x1F)
            return
        # More blood returns less light. The pulse is about 2% of it, and less in red.
        for current, level, depth in ((_RED_CURRENT, 3400, 800), (_INFRARED_CURRENT, 4000, 200)):
            light = _AMBIENT if pulse is None else registers[current] * (level - pulse / depth)
            counts = min(int(light), 0x3FFFF)
            self._fifo += [counts >> 16, counts >> 8 & 0xFF, counts & 0xFF]
        registers[_WRITE_POINTER] = (registers[_WRITE_POINTER] + 1) % _DEPTH

    def _pop(self) -> int:
        if not self._fifo:
            return 0
        if len(self._fifo) % 6 == 1:
            self._registers[_READ_POINTER] = (self._registers[_READ_POINTER] + 1) % _DEPTH
            self._registers[_OVERFLOW] = 0
        return self._fifo.pop(0)
