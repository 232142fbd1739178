"""Scenario files: one step a line. Every word is checked, and every file read, before any runs."""

import inspect
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pulsegate.board.presets import PRESETS, SENSORS
from pulsegate.rig.board import Board
from pulsegate.rig.provision import Setup
from pulsegate.rig.steps import Step, Steps
from pulsegate.rig.vocabulary import check_word
from pulsegate.rig.wearers import Wearers
from pulsegate_models.errors import BadInput

_LARGEST_BYTES = 1 << 20
_GATEWAY = "gateway"


@dataclass(frozen=True)
class Scenario:
    setup: Setup
    steps: list[tuple[str, Step]]  # each with where it is written

    def run(self, board: Board) -> None:
        for where, step in self.steps:
            try:
                step(board)
            except (AssertionError, BadInput) as error:
                raise AssertionError(f"{where}: {error}") from None


def load_scenario(path: Path) -> Scenario:
    if path.stat().st_size > _LARGEST_BYTES:
        raise BadInput(f"{path} is too large for a scenario")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not text in UTF-8") from None
    setup, grammar, steps = Setup(), None, []
    for number, line in enumerate(lines, 1):
        where = f"{path}:{number}: {line.strip()}"
        try:
            if not (words := shlex.split(line.replace("\\", "/"), comments=True)):
                continue
            name = words[0].lower()
            if name == "board" and grammar:
                raise BadInput("`board` comes once, before every step")
            setup = _setup(words[1:]) if name == "board" else setup
            grammar = grammar or Steps(Wearers(path.parent, setup.signals), setup.with_gateway)
            if name != "board" and (step := _step(grammar, name, words[1:])):
                steps.append((where, step))
        except (ValueError, TypeError) as error:
            raise BadInput(f"{where}: {error}") from None
    if not steps:
        raise BadInput(f"{path} has no steps")
    return Scenario(setup, steps)


def _setup(words: list[str]) -> Setup:
    parts = [check_word(word.lower(), [*SENSORS, _GATEWAY], "part") for word in words]
    sensors = tuple(part for part in parts if part != _GATEWAY) or Setup.sensors
    PRESETS["pico"].wiring(sensors, {})  # which refuses two sensors for one signal
    return Setup(sensors, _GATEWAY in parts)


def _step(grammar: Steps, name: str, words: list[str]) -> Step | None:
    check_word(name, [step for step in vars(Steps) if not step.startswith("_")], "step")
    signature = inspect.signature(method := getattr(grammar, name))
    parameters = signature.parameters.values()
    options = {one.name: one for one in parameters if one.kind is one.KEYWORD_ONLY}
    in_order = [one for one in parameters if one.name not in options]
    given, named = [], {}
    for word in words:
        option, equals, value = word.partition("=")
        if not (equals and option in options):
            given.append(word)
        elif option in named:
            raise BadInput(f"{option}= is given twice")
        else:
            named[option] = _value(options[option], value)
    try:
        signature.bind(*given)
        values = [_value(in_order[min(i, len(in_order) - 1)], word) for i, word in enumerate(given)]
        return method(*values, **named)
    except (BadInput, TypeError) as error:
        could_be_an_option = options and any("=" in word for word in given)
        hint = f" (the options of {name} are {'=, '.join(options)}=)" if could_be_an_option else ""
        raise BadInput(f"{error}{hint}") from None


def _value(parameter: inspect.Parameter, word: str) -> Any:
    try:
        return TypeAdapter(parameter.annotation).validate_python(word)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "value_error":
            raise BadInput(str(problem["ctx"]["error"])) from None
        raise BadInput(f"{parameter.name} cannot be {word!r}. {problem['msg']}") from None
