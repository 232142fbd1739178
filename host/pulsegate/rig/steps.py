"""The steps of a scenario. docs/rig.md lists them."""

from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pulsegate.rig import faults
from pulsegate.rig.board import Board
from pulsegate.rig.line import LineFaults
from pulsegate.rig.site import Site
from pulsegate.rig.vocabulary import check_announcement, check_event, check_word
from pulsegate.rig.wearers import Wearers
from pulsegate_fw.auth import events
from pulsegate_fw.link import orders
from pulsegate_models.errors import BadInput

Step = Callable[[Board], object]

_ENROLLING_S, _SPARE_S = 19.5, 2.5  # the fourth look completes an enrollment
_HANDOVER_S = 20  # for which the last wearer's beats may still renew a session


def _fault(text: str) -> faults.Fault:
    name, equals, words = text.partition("=")
    kind: Any = faults.BY_NAME[check_word(name, faults.BY_NAME, "fault")]
    names = [field.name for field in fields(kind)]
    try:
        values = [float(word) for word in words.split(",")] if equals else []
        if len(values) > len(names) or not all(map(_is_sensible, names, values)):
            raise ValueError
    except ValueError:
        usage = f"{name}={','.join(names).upper()}" if names else f"{name} alone"
        raise BadInput(f"{name} cannot be {words or 'empty'}; give {usage}") from None
    return kind(*values)


def _is_sensible(field: str, value: float) -> bool:
    if field == "fraction":
        return -1 < value < 1000
    return (value > 0 if field.endswith(("hertz", "_hz")) else value >= 0) and value < 1000


def _line_fault(text: str) -> tuple[str, float]:
    name, equals, chance = text.partition("=")
    names = [field.name for field in fields(LineFaults)]
    try:
        if name in names and 0 <= (value := float(chance) if equals else 0.2) <= 1:
            return name, value
    except ValueError:
        pass
    raise BadInput(f"give one of {', '.join(names)}, and perhaps a chance, as in drop=0.1")


Seconds = Annotated[float, Field(ge=0.5, le=86_400)]
Start = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Days = Annotated[
    tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(lambda text: text.split(","))
]
AnyFault = Annotated[Any, BeforeValidator(_fault)]


class Steps:
    """Each public method checks a step's words, as its annotations say, and returns what it does.

    Its keyword-only parameters are the step's options, written as NAME=VALUE.
    """

    def __init__(self, wearers: Wearers, with_gateway: bool) -> None:
        self._wearers, self._with_gateway = wearers, with_gateway
        self._on: tuple[str, float] = ("", 0)  # who, and since when

    def wearer(
        self,
        name: str,
        source: str,
        *more: str,
        rate: float | None = None,
        column: str | None = None,
        signal: Literal["ecg", "ppg"] | None = None,
    ) -> None:
        self._wearers.add(name, (source, *more), rate_hz=rate, column=column, signal=signal)

    def enroll(self, name: str, *spoiled: AnyFault, day: Days = (), start: Start = 0) -> Step:
        take = self._wearers.take(name, _ENROLLING_S, day, start, _SPARE_S)
        return lambda board: board.enroll(name, take(board.seed), *spoiled)

    def extend(self, name: str, *spoiled: AnyFault, day: Days = (), start: Start = 0) -> Step:
        take = self._wearers.take(name, _ENROLLING_S, day, start, _SPARE_S)
        return lambda board: board.extend(name, take(board.seed), *spoiled)

    def wear(
        self, name: str, seconds: Seconds, *spoiled: AnyFault, day: Days = (), start: Start = 0
    ) -> Step:
        """Every wearing is checked for a wrong accept, whatever the file expects."""
        take = self._wearers.take(name, seconds, day, start)

        def wear(board: Board) -> None:
            seen = len(board.events)
            if self._on[0] != name or board.seconds < self._on[1]:
                self._on = (name, board.seconds)
            board.wear(take(board.seed), *spoiled)
            for event in board.events[seen:]:
                is_late = event.at_s > self._on[1] + _HANDOVER_S
                accepted = event.kind == events.OPENED or (event.kind == events.HELD and is_late)
                if accepted and event.method == events.HEARTBEAT and event.person != name:
                    raise AssertionError(f"{name} was taken for someone else: {event}")

        return wear

    def take_off(self, seconds: Seconds = 2) -> Step:
        return lambda board: board.take_off(seconds)

    def confirm(self, name: str) -> Step:
        self._wearers.check_name(name)
        return lambda board: board.ask(orders.CONFIRM, name)

    def expect(self, kind: str, reason: str | None = None) -> Step:
        check_event(kind, reason)
        return lambda board: board.expect(kind, reason)

    def expect_no(self, kind: str) -> Step:
        check_event(kind)
        return lambda board: board.expect_no(kind)

    def hear(self, kind: str) -> Step:
        check_announcement(kind)
        return self._at_the_site(lambda site: site.expect(kind))

    def hear_no(self, kind: str) -> Step:
        check_announcement(kind)
        return self._at_the_site(lambda site: site.expect_no(kind))

    def cut_power(self) -> Step:
        return Board.cut_power

    def cut_power_at_write(self, number: Annotated[int, Field(ge=1)] = 1) -> Step:
        return lambda board: board.change(cut_at_write=number)

    def busy(self, milliseconds: Annotated[int, Field(ge=1, le=60_000)]) -> Step:
        return lambda board: board.change(busy_ms=milliseconds)

    def i2c(self, state: Literal["fails", "works"]) -> Step:
        return lambda board: board.change(i2c_fails=state == "fails")

    def brown_out(self) -> Step:
        return lambda board: board.change(brown_out=True)

    def sensor_clock(self, error: Annotated[float, Field(ge=-0.1, le=0.1)]) -> Step:
        return lambda board: board.change(clock_error=error, brown_out=True)

    def line(self, *chances: Annotated[Any, BeforeValidator(_line_fault)]) -> Step:
        return lambda board: board.spoil_line(**dict(chances))

    def replug(self) -> Step:
        return Board.replug

    def replay_frames(self) -> Step:
        return Board.replay_frames

    def broker(self, state: Literal["down", "up"]) -> Step:
        self._require_gateway()
        return lambda board: board.set_broker(state == "up")

    def _require_gateway(self) -> None:
        if not self._with_gateway:
            raise BadInput("this needs a gateway: begin with `board ad8232 gateway`")

    def _at_the_site(self, action: Callable[[Site], object]) -> Step:
        self._require_gateway()

        def step(board: Board) -> None:
            assert board.site
            action(board.site)

        return step
