"""Scenario files: one step a line. docs/rig.md lists the steps."""

import inspect
import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from pulsegate.rig import faults
from pulsegate.rig.board import Board
from pulsegate.rig.line import LineFaults
from pulsegate_fw.auth import events
from pulsegate_fw.link import orders
from pulsegate_models.errors import BadInput
from pulsegate_models.recordings import Recording, read
from pulsegate_models.synthetic import synthetic_wearer

_LARGEST_BYTES = 1 << 20
_ENROLLING_S = 22
_HANDOVER_S = 20  # for which the last wearer's beats may still renew a session
_SYNTHETIC = {"owner": 1, "stranger": 2, "friend": 3}
_EVENTS = {value for name, value in vars(events).items() if name.isupper()}


def _fault(text: str) -> faults.Fault:
    name, _, value = text.partition("=")
    if name not in faults.BY_NAME:
        raise ValueError(f"the faults are {', '.join(faults.BY_NAME)}")
    kind: Any = faults.BY_NAME[name]
    if value and not (fields(kind) and abs(float(value)) < 1000):
        raise ValueError(f"{name} cannot be {value}")
    return kind(*[float(value)] if value else [])


def _event(kind: str) -> str:
    if kind not in _EVENTS:
        raise ValueError("there is no such event")
    return kind


def _line_fault(text: str) -> tuple[str, float]:
    name, _, chance = text.partition("=")
    names = [field.name for field in fields(LineFaults)]
    if name not in names or not 0 <= float(chance or 0) <= 1:
        raise ValueError(f"give one of {', '.join(names)}, and perhaps a chance, as in drop=0.1")
    return name, float(chance or 0.2)


Seconds = Annotated[float, Field(ge=0.5, le=86_400)]
EventKind = Annotated[str, BeforeValidator(_event)]


class _Steps:
    """Each public method is a step, and its annotations say how the step's words are read."""

    def __init__(self, board: Board, folder: Path) -> None:
        self._board, self._folder = board, folder
        self._wearers: dict[str, int | Path] = dict(_SYNTHETIC)
        self._takes = 0
        self._on: tuple[str, float] = ("", 0)  # who, and since when

    def wearer(self, name: str, source: str) -> None:
        self._wearers[name] = int(source) if source.isdecimal() else self._folder / source

    def enroll(self, name: str) -> None:
        self._board.enroll(name, self._signal(name, _ENROLLING_S))

    def wear(
        self, name: str, seconds: Seconds, *spoiled: Annotated[Any, BeforeValidator(_fault)]
    ) -> None:
        """Every wearing is checked for a wrong accept, whatever the file expects."""
        board, seen = self._board, len(self._board.events)
        self._on = self._on if self._on[0] == name else (name, board.seconds)
        board.wear(self._signal(name, seconds), *spoiled)
        for event in board.events[seen:]:
            is_late = event.at_s > self._on[1] + _HANDOVER_S
            accepted = event.kind == events.OPENED or (event.kind == events.HELD and is_late)
            if accepted and event.method == events.HEARTBEAT and event.person != name:
                raise AssertionError(f"{name} was taken for someone else: {event}")

    def take_off(self, seconds: Seconds = 2) -> None:
        self._board.take_off(seconds)

    def confirm(self, name: str) -> None:
        self._board.ask(orders.CONFIRM, name)

    def expect(self, kind: EventKind, reason: str | None = None) -> None:
        self._board.expect(kind, reason)

    def expect_no(self, kind: EventKind) -> None:
        self._board.expect_no(kind)

    def hear(self, kind: str) -> None:
        self._site().expect(kind)

    def hear_no(self, kind: str) -> None:
        self._site().expect_no(kind)

    def cut_power(self) -> None:
        self._board.cut_power()

    def cut_power_at_write(self, number: Annotated[int, Field(ge=1)] = 1) -> None:
        self._board.change(cut_at_write=number)

    def busy(self, milliseconds: Annotated[int, Field(ge=1, le=60_000)]) -> None:
        self._board.change(busy_ms=milliseconds)

    def i2c(self, state: Literal["fails", "works"]) -> None:
        self._board.change(i2c_fails=state == "fails")

    def brown_out(self) -> None:
        self._board.change(brown_out=True)

    def sensor_clock(self, error: Annotated[float, Field(ge=-0.1, le=0.1)]) -> None:
        self._board.change(clock_error=error, brown_out=True)

    def line(self, *chances: Annotated[Any, BeforeValidator(_line_fault)]) -> None:
        self._board.spoil_line(**dict(chances))

    def replug(self) -> None:
        self._board.replug()

    def replay_frames(self) -> None:
        self._board.replay_frames()

    def broker(self, state: Literal["down", "up"]) -> None:
        self._board.set_broker(state == "up")

    def _site(self) -> Any:
        if self._board.site is None:
            raise BadInput("this needs a gateway: begin with `board ad8232 gateway`")
        return self._board.site

    def _signal(self, name: str, seconds: float) -> Recording:
        if name not in self._wearers:
            raise BadInput(f"who is {name}? Say `wearer {name} SEED` or `wearer {name} FILE` first")
        source, self._takes = self._wearers[name], self._takes + 1
        if isinstance(source, int):
            return synthetic_wearer(source, seconds, 1000 * self._board.seed + self._takes)
        return read(source).between(0, seconds)


@dataclass(frozen=True)
class Scenario:
    path: Path
    sensors: list[str]
    with_gateway: bool
    steps: list[tuple[str, Callable[[_Steps], None]]]  # each with where it is written

    def run(self, board: Board) -> None:
        steps = _Steps(board, self.path.parent)
        for where, step in self.steps:
            try:
                step(steps)
            except (AssertionError, BadInput) as error:
                raise AssertionError(f"{where}: {error}") from None


def load_scenario(path: Path) -> Scenario:
    if path.stat().st_size > _LARGEST_BYTES:
        raise BadInput(f"{path} is too large for a scenario")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not text in UTF-8") from None
    parts = ["ad8232"]
    steps: list[tuple[str, Callable[[_Steps], None]]] = []
    for number, line in enumerate(lines, 1):
        where = f"{path}:{number}: {line.strip()}"
        try:
            words = shlex.split(line.replace("\\", "/"), comments=True)
            if words and words[0].lower() == "board" and not steps:
                parts = _board_parts(words[1:])
            elif words:
                steps.append((where, _step(words[0].lower(), words[1:])))
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise BadInput(f"{where}: {problem}") from None
        except (ValueError, TypeError) as error:
            raise BadInput(f"{where}: {error}") from None
    if not steps:
        raise BadInput(f"{path} has no steps")
    sensors = [part for part in parts if part != "gateway"] or ["ad8232"]
    return Scenario(path, sensors, "gateway" in parts, steps)


def _board_parts(words: list[str]) -> list[str]:
    parts = list[Literal["ad8232", "max30102", "pulse", "gateway"]]
    return list(TypeAdapter(parts).validate_python([word.lower() for word in words]))


def _step(name: str, words: list[str]) -> Callable[[_Steps], None]:
    known = [step for step in vars(_Steps) if not step.startswith("_")]
    if name not in known:
        raise ValueError(f"the steps are {', '.join(known)}; `board` may come before them")
    signature = inspect.signature(method := getattr(_Steps, name))
    signature.bind(None, *words)
    parameters = list(signature.parameters.values())[1:]
    values = [
        TypeAdapter(parameters[min(i, len(parameters) - 1)].annotation).validate_python(word)
        for i, word in enumerate(words)
    ]
    return lambda steps: method(steps, *values)
