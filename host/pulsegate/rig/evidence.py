"""What a test leaves behind: the transcript, a plot, and a session that can be replayed."""

import gzip
import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.rig.board import Board, Event
from pulsegate.rig.dut import Dut
from pulsegate.rig.virtual import MID_SCALE, OFF
from pulsegate_fw.auth import events
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_models.errors import BadInput

SESSION_SUFFIX = ".session"

_FORMAT = 1
_LARGEST_SESSION = 1 << 29
_ACTIONS = (
    "start", "play", "ask", "settle", "cut_power", "change", "spoil_line", "replug",
    "replay_frames", "set_broker", "press", "release", "close_switch", "open_switch",
)  # fmt: skip
_PLOTTED_POINTS = 30_000


def save_evidence(tested: Board | Dut, folder: Path) -> None:
    """A session holds all the signal that was played, so the folder is private."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    dut = tested.dut if isinstance(tested, Board) else tested
    (folder / "transcript.txt").write_text(f"seed {dut.seed}\n{dut.transcript}")
    _plot(dut, tested.events if isinstance(tested, Board) else None, folder / "plot.png")
    if isinstance(tested, Board):
        _save_session(tested, folder)


def _save_session(board: Board, folder: Path) -> None:
    session = {"format": _FORMAT, "seed": board.seed, "abilities": sorted(board.abilities)}
    session |= {"actions": board.actions, "events": list(map(asdict, board.events))}
    text = json.dumps(session, default=np.ndarray.tolist)
    (folder / f"recorded{SESSION_SUFFIX}").write_bytes(gzip.compress(text.encode(), 3))


class Session:
    def __init__(self, path: Path) -> None:
        try:
            with gzip.open(path) as file:
                stored = json.loads(file.read(_LARGEST_SESSION))
            if stored["format"] != _FORMAT:
                raise BadInput(f"{path} was recorded by a newer Pulsegate")
            self.seed, self.abilities = int(stored["seed"]), list(stored["abilities"])
            self._events = [Event(**event) for event in stored["events"]]
            self._actions: list[Any] = stored["actions"]
            if any(name not in _ACTIONS for name, _, _ in self._actions):
                raise KeyError
        except BadInput:
            raise
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
            raise BadInput(f"{path} is not a recorded session") from None

    def replay(self, board: Board) -> None:
        """Every event must come again, at the same moment of the signal."""
        for name, given, named in self._actions:
            getattr(board, name)(*([np.array(*given)] if name == "play" else given), **named)
        for number, (then, now) in enumerate(
            zip([*self._events, None], [*board.events, None], strict=False), 1
        ):
            if then != now:
                raise AssertionError(f"event {number} was {then}, and is now {now}")


def _plot(dut: Dut, reported: list[Event] | None, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5), layout="constrained")
    ecg, ppg, states = figure.subplots(3, sharex=True, height_ratios=(1, 1, 1.3))
    words = np.concatenate(dut.body.played or [np.zeros((0, 2), int)])
    step = len(words) // _PLOTTED_POINTS + 1
    levels = np.where(words >= OFF, np.nan, words - MID_SCALE)[::step]
    for axes, name, column in zip((ecg, ppg), ("ECG", "PPG"), levels.T, strict=True):
        axes.plot(np.arange(len(column)) * step / RATE_HZ, column, linewidth=0.5)
        axes.set(ylabel=name, yticks=[])
    if reported is None:
        printed_s = [at_s for at_s, _ in dut.line.printed]
        states.plot(printed_s, ["printed"] * len(printed_s), "k|")
        states.set_xlabel(f"Seconds of the board's time. Seed {dut.seed}")
    else:
        _plot_sessions(states, reported, dut.seconds)
        states.set_xlabel(f"Seconds of signal; green while someone is signed in. Seed {dut.seed}")
    figure.savefig(path, dpi=90)


def _plot_sessions(axes: Any, reported: list[Event], until_s: float) -> None:
    axes.plot([one.at_s for one in reported], [one.kind for one in reported], "k|")
    signed_in = (events.OPENED, events.HELD)
    changes = [one for one in reported if one.kind in (*signed_in, events.SUSPENDED, events.ENDED)]
    for event, end_s in zip(changes, [*(one.at_s for one in changes[1:]), until_s], strict=False):
        if event.kind in signed_in:
            axes.axvspan(event.at_s, end_s, color="green", alpha=0.2, linewidth=0)
