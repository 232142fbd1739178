"""The device under test: a board that runs anyone's firmware, with a wearer on its sensors."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np

from pulsegate.board.wire import Wire
from pulsegate.rig import programs
from pulsegate.rig.body import SIGNALS, Body
from pulsegate.rig.faults import Fault, Signal, Words
from pulsegate.rig.line import Line
from pulsegate.rig.output import Output, Pattern
from pulsegate.rig.pins import Pins
from pulsegate.rig.provision import Provisioner
from pulsegate.rig.targets import (
    PINS,
    POWER,
    SENSOR_MODELS,
    Physical,
    Simulated,
    Target,
    Unavailable,
)
from pulsegate.rig.truth import Wearing
from pulsegate.rig.virtual import VirtualBoard, unworn
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording

_WIRED_STEP, _SERIAL_STEP = 5, 10  # samples, between two looks at what the board has printed
_TICK_S = 0.008
_SOFT_RESET = b"\x04"


class Dut(Pins):
    """A virtual board's time passes only in `wear`, `take_off`, `wait` and `expect`.

    With `by_serial`, signal goes over the serial port even where sensor models could take it.
    """

    def __init__(
        self, target: Target, provisioner: Provisioner, seed: int, by_serial: bool
    ) -> None:
        super().__init__(self._with_pins)
        self.seed = seed
        self._target, self._provisioner = target, provisioner
        self._virtual = None if isinstance(target, Physical) else target.board
        wired = None if by_serial else self._virtual
        self.abilities = set(target.abilities if isinstance(target, Physical) else {POWER, PINS})
        self.abilities |= {SENSOR_MODELS} if wired else set()
        self.line = Line(target.patience_s, seed, is_virtual=bool(self._virtual))
        self.body = Body(self.line, wired, seed)
        self._output = Output(self.line)
        self._rng = np.random.default_rng(seed)
        self._step = _WIRED_STEP if wired else _SERIAL_STEP
        self._upcoming = unworn(0)
        self._is_flashed = self._was_worn = False

    @property
    def seconds(self) -> float:
        return self.body.seconds

    @property
    def preset(self) -> str:
        """The kind of board, such as "pico". A real one is known once it has been flashed."""
        return self._virtual.preset.name if self._virtual else self._provisioner.preset

    @property
    def description(self) -> str:
        identity = f" ({self._provisioner.identity})" if self._provisioner.identity else ""
        way = "through sensor models" if SENSOR_MODELS in self.abilities else "over serial"
        return f"{self._target.description}{identity}, with signal {way}"

    @property
    def transcript(self) -> str:
        """Each line that has gone to the board (>) or come from it (<), after the board's time."""
        unfinished = [(self.seconds, "<", self.line.unfinished)] * bool(self.line.unfinished)
        lines = [*self.line.transcript, *unfinished]
        return "".join(f"{at_s:8.3f} {way} {repr(line)[2:-1]}\n" for at_s, way, line in lines)

    def flash(self, program: str | PathLike[str], stand_in: bool = True) -> None:
        """Puts a script, a folder with a main.py, or an image on the board, and starts it.

        Where signal goes over serial, `stand_in` adds a module that passes it to the program's ADC.
        """
        content = programs.read_program(Path(program))
        stand_in = stand_in and SENSOR_MODELS not in self.abilities
        self._output.skip()
        self._is_flashed, self._was_worn = True, False
        if not isinstance(self._target, Physical):
            if stand_in and isinstance(content, dict):
                content = programs.with_stand_in(content, self.preset)
            self._provisioner.forget()
            self._target.board.on_receipt = lambda receipt: self._note(receipt, self.seconds)
            self._target.load(content)
        elif isinstance(content, dict):
            with self.maintenance() as wire:
                self._provisioner.put(wire, content, stand_in)
            self._boot_softly()
        else:
            run_flasher = self._target.flash_command(content)
            with self.maintenance() as wire:
                self._provisioner.check_is_spare(wire)
            self.line.unplug()
            run_flasher()
            self.plug()

    def reset(self) -> None:
        """Starts the firmware again, by cutting the power where that can be done."""
        self._output.skip()
        self._was_worn = False
        if not isinstance(self._target, Physical):
            self.plug()
            self._target.board.cut_power()
            return
        self.line.unplug()
        if self._target.reset():
            self.plug()
            return
        with self.maintenance() as wire:
            self._provisioner.stop(wire)
        self._boot_softly()

    def write(self, content: str | bytes) -> None:
        """Sends bytes as they are, and text with a newline unless it ends its line itself."""
        if isinstance(content, str):
            content = content.encode() + b"\n" * (not content.endswith(("\r", "\n")))
        if content:
            self.line.write(content)

    def expect(self, pattern: Pattern | Sequence[Pattern], timeout: float = 30) -> re.Match[bytes]:
        """Returns the next match of a regular expression, or of any of several, in the output.

        Until there is one, up to `timeout` seconds pass on the board.
        """
        __tracebackhide__ = True
        if match := self._await(pattern, timeout):
            return match
        raise AssertionError(
            f"expected {pattern!r} within {timeout:g} s on the board. {self.line.last_words()}"
        )

    def expect_exact(self, text: str | bytes, timeout: float = 30) -> re.Match[bytes]:
        __tracebackhide__ = True
        return self.expect(re.escape(text.encode() if isinstance(text, str) else text), timeout)

    def expect_no(self, pattern: Pattern | Sequence[Pattern], timeout: float = 0) -> None:
        """Fails if it has been printed since the last match, or is within `timeout` seconds."""
        __tracebackhide__ = True
        if match := self._await(pattern, timeout):
            raise AssertionError(f"expected no {pattern!r}, but the board printed {match[0]!r}")

    def wear(self, recording: Recording, *faults: Fault, wait: bool = True) -> Wearing:
        """Plays a recording's whole half seconds. Without `wait`, later calls play them."""
        self._upcoming = self.spoiled(recording, faults)
        if len(self._upcoming) == 0:
            raise BadInput("the recording is too short to wear")
        wearing = Wearing(self, recording, faults, self._upcoming)
        if wait:
            self.wait(len(self._upcoming) / RATE_HZ)
        return wearing

    def take_off(self, seconds: float = 2) -> None:
        self._upcoming = unworn(0)
        self.wait(seconds)

    def wait(self, seconds: float) -> None:
        """Lets time pass on the board. Nobody wears it once a recording has run out."""
        for _ in self._passing(seconds):
            pass

    def change(self, /, **facts: object) -> None:
        """Changes the surroundings of a simulated board, as `SimulatedBoard.change` lists them."""
        self.require(SENSOR_MODELS)
        if not isinstance(self._target, Simulated):
            raise Unavailable(f"this needs a simulated board, not {self._target.description}")
        self._target.board.change(**facts)

    def close(self) -> None:
        """Leaves a virtual board as the next test expects to find it."""
        if self._is_flashed and not isinstance(self._target, Physical):
            self._target.board.on_receipt = None
            self._target.load(None)
        self.line.unplug()

    # What follows is for layers on top, such as `Board`.

    def require(self, ability: str) -> None:
        if ability not in self.abilities:
            raise Unavailable(f"this needs {ability}, which {self._target.description} lacks here")

    def spoiled(self, recording: Recording, faults: Iterable[Fault]) -> Words:
        signal = Signal(recording)
        for fault in faults:
            if fault.needs:
                self.require(fault.needs)
            fault.apply(signal, self._rng)
        return signal.words()

    def restore_surroundings(self) -> None:
        if isinstance(self._target, Simulated):
            self._target.board.restore_surroundings()
        if self._virtual:
            self._virtual.release_all()

    def recover(self) -> None:
        """Resets a board that does not answer."""
        if not isinstance(self._target, Physical):
            self._target.board.cut_power()
        elif not self._target.reset():
            raise Unavailable(
                "the board does not answer, and the bench has no reset or power command"
            )

    def plug(self, wire: Wire | None = None) -> None:
        """Opens the serial port, unless it is open."""
        if not self.line.is_plugged:
            wire = wire or Wire(self._port(), wait_s=10)
            wire.is_paced = not self._virtual and self.preset == "esp32"
            self.line.plug(wire)

    @contextmanager
    def maintenance(self) -> Iterator[Wire]:
        """Lends the serial port out, unrecorded, and takes it back without closing it."""
        self.line.unplug()
        wire = Wire(self._port())
        try:
            yield wire
        except BaseException:
            wire.close()
            raise
        self.plug(wire)

    def _boot_softly(self) -> None:
        """A hard reset takes a Pico off USB, where the program's first lines would be lost."""
        self.write(_SOFT_RESET)
        self.expect(r"soft reboot\r\n")

    def _port(self) -> str:
        return (
            self._target.port() if isinstance(self._target, Physical) else self._target.board.port
        )

    def _with_pins(self) -> VirtualBoard:
        self.require(PINS)
        assert self._virtual
        return self._virtual

    def _await(
        self, pattern: Pattern | Sequence[Pattern], timeout_s: float
    ) -> re.Match[bytes] | None:
        self.line.catch_up()
        match, steps = self._output.find(pattern), self._passing(timeout_s)
        while not match and next(steps, False):
            match = self._output.find(pattern)
        return match

    def _passing(self, seconds: float) -> Iterator[bool]:
        """Yields after each step of time."""
        if not 0 <= seconds < np.inf:
            raise BadInput(f"a time must be 0 s or more, and end, unlike {seconds}")
        for _ in range(-(-round(seconds * RATE_HZ) // self._step)):
            words, self._upcoming = np.split(self._upcoming, [self._step])
            self._was_worn |= len(words) > 0
            words = np.concatenate([words, unworn((self._step - len(words)) / RATE_HZ)])
            # Firmware that is never worn need not know the serial protocol.
            if self._was_worn or SENSOR_MODELS in self.abilities:
                self.body.play(words, SIGNALS, self._step, self._tick if self._virtual else None)
            else:
                self.body.count(words)
                self._tick(self._step / RATE_HZ)
            self.line.catch_up()
            yield True

    def _tick(self, seconds: float = _TICK_S) -> float:
        """Lets the clock run on a board whose own sensors nobody wears."""
        if self._virtual:
            self._virtual.take_off(seconds)
            self.line.catch_up()
        else:
            time.sleep(seconds)
        return seconds
