"""Goes onto a real board beside a program, whose sensor's pins then give the rig's signal.

It answers the serial protocol of docs/rig.md, and plays the samples by the board's own clock. It
uses the serial port and a timer only once the program has opened a sensor's ADC.
"""

import json
import select
import struct
import sys
from binascii import a2b_base64, crc32

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MARK = b"PI:"
_RATE_HZ = 250
_BLOCK = 10  # samples; the next block is taken when only one is left to play
_UNWORN = (0xFFFF, 0, 1)  # the ECG, the PPG and lead-off


class _Player:
    def __init__(self) -> None:
        self.now: "Any" = _UNWORN
        self._queue: "list[Any]" = []
        self._answered = None
        self._input = select.poll()
        self._timer: "Any" = None

    def start(self) -> None:
        if not self._timer:
            self._input.register(sys.stdin, select.POLLIN)
            self._timer = machine.Timer(3 if sys.platform == "esp32" else -1)
            self._timer.init(freq=_RATE_HZ, callback=self._tick)

    def _tick(self, timer: object) -> None:
        if self._queue:
            self.now = self._queue.pop(0)
        if len(self._queue) <= _BLOCK and self._input.poll(0):
            self._take(sys.stdin.buffer.readline().rstrip().rpartition(_MARK)[2])

    def _take(self, line: bytes) -> None:
        if line[:8] != _checksum(line[8:]):
            return
        request = json.loads(line[8:])
        if request["number"] != self._answered:
            self._answered = request["number"]
            for texts in request["blocks"]:
                signals = [struct.unpack(f"<{_BLOCK}H", a2b_base64(text)) for text in texts]
                self._queue += [pair + (0,) for pair in zip(*signals)] or [_UNWORN] * _BLOCK
        answer = json.dumps({"number": self._answered}).encode()
        sys.stdout.buffer.write(_MARK + _checksum(answer) + answer + b"\n")


def _checksum(text: bytes) -> bytes:
    return f"{crc32(text):08x}".encode()


_player = _Player()


class _Standing:
    """Stands for a real thing, to which it passes whatever it does not replace."""

    def __init__(self, real: "Any", **replaced: "Any") -> None:
        self._real = real
        for name, value in replaced.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._real, name)

    def __call__(self, *given: "Any", **named: "Any") -> "Any":
        return self.call(*given, **named)


def run(path: str, pins: dict[str, int]) -> None:
    def open_pin(number: "Any", *given: "Any", **named: "Any") -> "Any":
        pin = machine.Pin(number, *given, **named)
        is_input = (given[0] if given else named.get("mode", pin.IN)) == pin.IN
        if is_input and number in (pins["lo_plus"], pins["lo_minus"]):
            return _Standing(pin, value=lambda: _player.now[2], call=lambda: _player.now[2])
        return pin

    def open_adc(source: "Any", **named: "Any") -> "Any":
        adc = machine.ADC(source, **named)
        for column, number in enumerate((pins["ecg"], pins["pulse"])):
            channel = None if sys.platform == "esp32" else number - 26
            if source in (number, channel, machine.Pin(number)):
                return _sensor(adc, column)
        return adc

    stand_in: "Any" = _Standing(
        machine,
        Pin=_Standing(machine.Pin, call=open_pin),
        ADC=_Standing(machine.ADC, call=open_adc),
    )
    sys.modules["machine"] = sys.modules["umachine"] = stand_in
    with open(path) as file:
        source = file.read()
    exec(source, {"__name__": "__main__"})


def _sensor(adc: "Any", column: int) -> _Standing:
    _player.start()
    return _Standing(
        adc, read_u16=lambda: _player.now[column], read=lambda: _player.now[column] >> 4
    )
