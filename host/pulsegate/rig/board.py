"""The board that a test of a Gate drives: a `Dut` that enrolls people and reports events."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np

from pulsegate.board.remote import Remote
from pulsegate.rig import vocabulary
from pulsegate.rig.dut import Dut
from pulsegate.rig.faults import Fault, Words
from pulsegate.rig.line import LineFaults
from pulsegate.rig.provision import NotATestBoard, Provisioner, Setup
from pulsegate.rig.site import Site
from pulsegate.rig.targets import PINS, POWER, SENSOR_MODELS, Claim, Simulated
from pulsegate.rig.virtual import BoardStopped, unworn
from pulsegate_fw.auth import events
from pulsegate_fw.auth.keypad import OWNER
from pulsegate_fw.link import frames, orders
from pulsegate_fw.signal.filters import BLOCK, RATE_HZ
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording

_Arguments = ParamSpec("_Arguments")

_BLOCKS_AT_ONCE = 4  # which fit one line
_NOTHING = unworn(0)
_LEAK_WEARING = 11 * RATE_HZ
_HEAP_NOISE = 128  # bytes, over two wearings


@dataclass(frozen=True)
class Event:
    at_s: float  # of signal, since the test began
    kind: str
    person: str
    reason: str
    method: str

    def __str__(self) -> str:
        return " ".join(filter(None, (f"{self.at_s:g} s:", self.kind, self.person, self.reason)))


def _recorded(
    action: "Callable[Concatenate[Board, _Arguments], None]",
) -> "Callable[Concatenate[Board, _Arguments], None]":
    """All that a test does to a board comes down to these, so they are what a replay repeats."""

    @wraps(action)
    def record(board: "Board", /, *given: _Arguments.args, **named: _Arguments.kwargs) -> None:
        board.actions.append((action.__name__, given, named))
        action(board, *given, **named)

    return record


class Board:
    """Time passes for it only in `wear` and `take_off`. With `by_serial`, signal is injected over
    the serial port even where it could go through the sensors' models."""

    def __init__(self, claim: Claim, provisioner: Provisioner, seed: int, by_serial: bool) -> None:
        # An emulated board runs a Gate many times faster when the signal goes round its drivers.
        by_serial = by_serial or not isinstance(claim.target, Simulated)
        self.dut = Dut(claim.target, provisioner, seed, by_serial)
        self.seed, self.line, self.require = seed, self.dut.line, self.dut.require
        self.abilities = self.dut.abilities
        if by_serial:
            self.abilities.discard(PINS)  # its own clock stands still, so it would notice nothing
        self.wearer: str | None = None
        self.people: list[str] = []
        self.events: list[Event] = []
        self.actions: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []
        self.site: Site | None = None
        self._devices, self._provisioner = claim.store.devices, provisioner
        self._unexpected = 0  # the first event that no `expect` has passed
        self._last_wearing: Words | None = None
        self._resources = ExitStack()

    @property
    def seconds(self) -> float:
        return self.dut.seconds

    @property
    def description(self) -> str:
        return self.dut.description

    @_recorded
    def start(self, sensors: list[str], with_gateway: bool) -> None:
        """From a wipe."""
        self.close()
        self._setup = Setup(tuple(sensors), with_gateway)
        self.dut.restore_surroundings()
        try:
            self._wipe()
        except (BadInput, BoardStopped) as error:
            if isinstance(error, NotATestBoard):
                raise
            self.close()
            self.dut.recover()
            self._wipe()
        if with_gateway:
            self.site = self._resources.enter_context(Site(self._device, self.line))
            self.site.expect("online")

    def close(self) -> None:
        self._resources.close()
        self.site = None
        self.line.unplug()

    def wear(self, recording: Recording, *faults: Fault) -> None:
        """Its whole half seconds. Contact is not broken first, so a new wearer just takes over."""
        self._last_wearing = self.dut.spoiled(recording, faults)
        self.play(self._last_wearing)

    def take_off(self, seconds: float = 2) -> None:
        self.play(unworn(np.ceil(2 * seconds) / 2))

    def enroll(self, person: str, recording: Recording, *faults: Fault) -> None:
        """Takes 20 s or more. The first person on a board with no gateway is `owner`."""
        if self.site or self.people:
            self.ask(orders.ENROLL, person)
        elif person != OWNER:
            raise BadInput(f"the first person on a board with no gateway must be {OWNER}")
        self._sit(events.ENROLLED, recording, *faults)

    def extend(self, person: str, recording: Recording, *faults: Fault) -> None:
        """Adds another day to an enrollment. It takes as long as enrolling does."""
        self.ask(orders.EXTEND, person)
        self._sit(events.EXTENDED, recording, *faults)

    def expect(self, kind: str, reason: str | None = None) -> Event:
        """The next such event that has happened. Those before it are passed over."""
        for number, event in enumerate(self.events[self._unexpected :], self._unexpected + 1):
            if event.kind == kind and reason in (None, event.reason):
                self._unexpected = number
                return event
        vocabulary.check_event(kind, reason)
        raise AssertionError(
            f"expected {f'{kind} {reason}' if reason else kind}, but saw: {self._lately()}"
        )

    def expect_no(self, kind: str) -> None:
        """Since the last event that was expected."""
        if any(event.kind == kind for event in self.events[self._unexpected :]):
            raise AssertionError(f"expected no {kind}, but saw: {self._lately()}")
        vocabulary.check_event(kind)

    @_recorded
    def play(self, words: Words) -> None:
        for start in range(0, len(words), step := _BLOCKS_AT_ONCE * BLOCK):
            self._catch_up(words[start : start + step])

    @_recorded
    def ask(self, action: str, person: str) -> None:
        """Enroll, extend or confirm, as an operator or as whoever holds the board's key."""
        if self.site:
            self.site.ask(action, person)
        else:
            self._remote.ask(action, person=person)
        self._catch_up()

    @_recorded
    def settle(self, outcome: str = events.ENROLLED) -> None:
        """Wait until the board holds all whom its gateway has enrolled."""
        if self.site:
            self.site.expect(outcome)
        self._catch_up()

    @_recorded
    def cut_power(self) -> None:
        self.require(POWER)
        self.line.unplug()
        self.dut.reset()
        self._catch_up()

    @_recorded
    def change(self, /, **facts: object) -> None:
        """The surroundings of a simulated board, as `SimulatedBoard.change` lists them."""
        self.dut.change(**facts)

    @_recorded
    def press(self, pin: int, level: int = 0) -> None:
        self.dut.press(pin, level)

    @_recorded
    def release(self, pin: int) -> None:
        self.dut.release(pin)

    @_recorded
    def close_switch(self, one: int, other: int) -> None:
        self.dut.close_switch(one, other)

    @_recorded
    def open_switch(self, one: int, other: int) -> None:
        self.dut.open_switch(one, other)

    def read_pin(self, pin: int | str) -> int:
        return self.dut.read_pin(pin)

    @_recorded
    def spoil_line(self, /, **chances: float) -> None:
        """As `LineFaults` lists them. With none, the line is clean again."""
        self.line.faults = LineFaults(**chances)

    @_recorded
    def replug(self) -> None:
        """Close the port, for long enough that a gateway misses the board."""
        self.line.unplug()
        if self.site:
            self.site.expect("offline")
        self.dut.plug()
        self._catch_up()

    @_recorded
    def replay_frames(self) -> None:
        """Send the board again every sealed frame that it has been sent."""
        for _, way, line in list(self.line.transcript):
            if (
                way == ">"
                and line.startswith(b"PG:")
                and frames.from_line(line)[:2] == frames.SEALED
            ):
                self.line.write(line)
                self._catch_up()

    @_recorded
    def set_broker(self, running: bool) -> None:
        if self.site is None:
            raise BadInput("there is no broker without a gateway")
        self.site.set_broker(running)

    def heap_bytes(self) -> int:
        self._catch_up()
        return int(self.line.exchange(weigh=True)["heap"])

    def check_for_leaks(self) -> None:
        """Repeats the last wearing. After the first time, the heap must not keep growing."""
        if self._last_wearing is None:
            return
        self.line.faults, sizes = LineFaults(), list[int]()
        while len(sizes) < 2 or sizes[-1] > sizes[-2] + _HEAP_NOISE:
            if len(sizes) == 4:
                raise AssertionError(
                    f"the heap leaks: over pairs of wearings it held {sizes} bytes"
                )
            for _ in range(2):
                self.play(self._last_wearing[:_LEAK_WEARING])
                self.take_off()
            sizes.append(self.heap_bytes())

    def _sit(self, outcome: str, recording: Recording, *faults: Fault) -> None:
        self.wear(recording, *faults)
        self.take_off()
        self.expect(outcome)
        self.settle(outcome)
        self._unexpected = len(self.events)

    def _wipe(self) -> None:
        with self.dut.maintenance() as wire:
            is_wired = SENSOR_MODELS in self.abilities
            self._device = self._provisioner.wipe(wire, self._setup, is_wired)
        self._remote = Remote(self.line, self._devices.find)
        self._catch_up()

    def _catch_up(self, stretch: Words = _NOTHING) -> None:
        answer = self.dut.body.play(stretch, self._setup.signals, BLOCK)
        answer = answer or self.line.exchange()
        self.wearer, self.people = answer["wearer"], answer["people"]
        self.events += [Event(self.seconds - ago / 1000, *rest) for ago, *rest in answer["events"]]

    def _lately(self) -> str:
        return ", ".join(map(str, self.events[self._unexpected :][-12:])) or "nothing"
