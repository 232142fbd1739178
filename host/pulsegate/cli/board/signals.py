"""The commands that look at a board's raw signal. It recognises nobody meanwhile."""

import shutil
import sys
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli.board.common import port_option, say, stopped_board
from pulsegate.cli.common import NO_SIGNAL, PATH, fail, json_option, report
from pulsegate_fw.signal.quality import ADVICE
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate.board.repl import Repl

_CHECK_S = 90
_SHOWN_BLOCKS = 8
_BATTERY = (
    "SAFETY: electrodes connect you to the board, and USB connects it to this computer. Run the "
    "computer on its battery, unplugged from the mains and from anything on the mains."
)
_PLACEMENTS = {
    "ecg": "put an electrode on each arm or either side of the chest, and RL on a leg or the belly",
    "ppg": "rest a fingertip lightly on the pulse sensor",
}
_NO_CONTACT = "no contact; if you are touching it, check its wires (an AD8232's LO+ and LO- too)"


@click.command()
@port_option
@json_option
def check(port: str | None) -> None:
    """Test the wiring: wait for a usable heartbeat, and say what is in its way."""
    with stopped_board(port) as repl:
        heart_rate_bpm = check_signal(repl)
    report({"usable": True, "heart_rate_bpm": heart_rate_bpm}, "the wiring is good")


@click.command()
@port_option
@click.option("--seconds", type=click.IntRange(min=1), help="Stop after this long, not at Ctrl-C.")
def trace(port: str | None, seconds: int | None) -> None:
    """Show the signal as it arrives."""
    import numpy as np

    from pulsegate.board.signal import Monitor, as_samples, sparkline, tracing

    with stopped_board(port) as repl, suppress(KeyboardInterrupt):
        signals = _prepare_wearer(repl)
        monitor, recent = Monitor(signals), deque[np.ndarray](maxlen=_SHOWN_BLOCKS)
        width = max(min(shutil.get_terminal_size().columns, 130) - 28, 10)
        with tracing(repl) as stream:
            for blocks in islice(stream, seconds and 2 * seconds):
                monitor.feed(blocks)
                if recent and sys.stdout.isatty():
                    click.echo(f"\x1b[{len(signals)}A", nl=False)
                recent.append(as_samples(blocks, signals))
                verdict = monitor.reason or f"{monitor.heart_rate_bpm} bpm"
                for signal, samples in zip(signals, np.concatenate(recent).T, strict=True):
                    click.echo(f"{signal} {sparkline(samples, width)} {verdict:<20}")


@click.command()
@click.argument("file", type=PATH)
@port_option
@click.option("--seconds", type=click.IntRange(min=1), default=60, show_default=True)
@json_option
def record(file: Path, port: str | None, seconds: int) -> None:
    """Record the signal to a CSV file, from the first contact on. Ctrl-C keeps what there is."""
    from itertools import dropwhile

    import numpy as np

    from pulsegate.board.signal import as_samples, tracing
    from pulsegate_fw.signal.filters import BLOCK, RATE_HZ

    if file.exists():
        raise BadInput(f"{file} exists; choose another name")
    rows = 0
    with stopped_board(port) as repl:
        signals = _prepare_wearer(repl)
        file.touch(mode=0o600)
        with file.open("w") as out, tracing(repl) as stream, suppress(KeyboardInterrupt):
            out.write(",".join(("time_s", *signals)) + "\n")
            for blocks in islice(dropwhile(lambda blocks: blocks is None, stream), 2 * seconds):
                table = np.c_[(rows + np.arange(BLOCK)) / RATE_HZ, as_samples(blocks, signals)]
                np.savetxt(out, table, ["%.3f"] + ["%.0f"] * len(signals), ",")
                rows += BLOCK
    report({"file": str(file), "seconds": rows / RATE_HZ}, f"wrote {rows / RATE_HZ:g} s to {file}")


def check_signal(repl: "Repl") -> float | None:
    """Returns the heart rate, or ends the command if no usable signal comes."""
    from pulsegate.board.signal import Monitor, tracing

    monitor, said = Monitor(_prepare_wearer(repl)), "too_short"
    with tracing(repl) as stream:
        for blocks in stream:
            monitor.feed(blocks)
            if not monitor.reason:
                say(f"Good signal, at {monitor.heart_rate_bpm} beats a minute.")
                return monitor.heart_rate_bpm
            if monitor.reason not in (said, "too_short") and monitor.seconds > 3:
                say(f"  {ADVICE.get(said := monitor.reason, _NO_CONTACT)}")
            if monitor.seconds >= _CHECK_S:
                break
    advice = ADVICE.get(monitor.reason, _NO_CONTACT)
    fail(NO_SIGNAL, f"no usable signal: {advice}", reason=monitor.reason)


def _prepare_wearer(repl: "Repl") -> tuple[str, ...]:
    from pulsegate.board.signal import signals_of

    signals = signals_of(repl)
    if "ecg" in signals:
        say(_BATTERY)
    say(f"Now {', and '.join(_PLACEMENTS[signal] for signal in signals)}. Keep still.")
    return signals
