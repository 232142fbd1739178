"""Which boards a rig has: from a bench file, or from one option."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from pulsegate.board.presets import PRESETS
from pulsegate.config import File, Table, read_toml
from pulsegate_models.errors import BadInput


class BenchEntry(Table):
    serial_number: str | None = None
    port: str | None = None
    simulated: Literal["pico", "pico-w", "esp32"] | None = None
    emulated: bool = False
    uf2: File | None = None
    flash: str | None = None
    reset: str | None = None
    power_off: str | None = None
    power_on: str | None = None
    off_s: float = Field(default=1, ge=0, le=60)

    @model_validator(mode="after")
    def _is_one_board(self) -> Self:
        kinds = (self.serial_number, self.port, self.simulated, self.emulated or self.uf2)
        if sum(map(bool, kinds)) != 1:
            raise ValueError("give one of serial_number, port, simulated, and emulated or uf2")
        return self


class _Bench(Table):
    boards: dict[str, BenchEntry] = Field(min_length=1)


def choose_boards(board: str | None, bench: Path | None) -> dict[str, BenchEntry]:
    if bench:
        boards = read_toml(bench, _Bench).boards
        if board and board not in boards:
            raise BadInput(f"{bench} has no board {board}, only {', '.join(boards)}")
        return {board: boards[board]} if board else boards
    board = board or "simulated"
    kind, _, detail = board.partition(":")
    if kind == "simulated":
        if detail and detail not in PRESETS:
            raise BadInput(f"a simulated board is one of {', '.join(PRESETS)}, not {detail}")
        return {board: BenchEntry.model_validate({"simulated": detail or "pico"})}
    if kind == "emulated":
        return {board: BenchEntry(emulated=True, uf2=Path(detail) if detail else None)}
    return {"the given port": BenchEntry(port=board)}
