"""A board's raw signal, read while it is in maintenance."""

import base64
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from mpremote.transport import TransportError
from numpy.typing import NDArray

from pulsegate.board.repl import Repl, board_error
from pulsegate_fw.auth.observer import ATTEMPT, CONTACT_LOST, Observer
from pulsegate_fw.signal.filters import BLOCK, BLOCK_MS, RATE_HZ
from pulsegate_fw.signal.kernels import MISSING, SAMPLE_BITS
from pulsegate_fw.signal.summary import INTERVAL
from pulsegate_models.errors import BadInput
from pulsegate_models.front_end import Signals

Blocks = list["array[int]"] | None  # one of each signal, or None without contact

NO_CONTACT = "no_contact"
_SILENCE_S = 15


def signals_of(repl: Repl) -> Signals:
    pins = repl.record("board").get("pins")
    if not pins:
        raise BadInput("this board has no Pulsegate on it; run `pulsegate board setup`")
    return ("ecg",) * ("ecg" in pins) + ("ppg",) * ("pulse" in pins or "sda" in pins)


@contextmanager
def tracing(repl: Repl) -> Iterator[Iterator[Blocks]]:
    wire = repl.wire
    wire.transport.exec_raw_no_follow("from pulsegate_fw.tracer import trace; trace()")
    running = True

    def blocks() -> Iterator[Blocks]:
        nonlocal running
        unfinished, heard_at = b"", time.monotonic()
        while time.monotonic() - heard_at < _SILENCE_S:
            unfinished += wire.read()
            if unfinished.endswith(b"\x04>"):
                running = False
                raise board_error(unfinished.split(b"\x04")[-2].decode(errors="replace"))
            while b"\n" in unfinished and b"\x04" not in unfinished:
                line, _, unfinished = unfinished.partition(b"\n")
                heard_at = time.monotonic()
                yield _parse(line)
        raise BadInput(f"the board on {wire.path} has stopped sending samples")

    try:
        yield blocks()
    finally:
        if running:
            # Several bytes, any of which stops it. Waiting on a single one could last for ever.
            with suppress(TransportError, OSError):
                wire.transport.enter_raw_repl(soft_reset=False)


def _parse(line: bytes) -> Blocks:
    try:
        blocks = [array("i", base64.b64decode(text)) for text in line.split() if text != b"-"]
    except ValueError:
        return None
    return blocks if {len(block) for block in blocks} == {BLOCK} else None


def as_samples(blocks: Blocks, signals: Signals) -> NDArray[np.float64]:
    """[sample, signal], with NaN where there was no contact or samples were lost."""
    if blocks is None:
        return np.full((BLOCK, len(signals)), np.nan)
    words = np.column_stack(blocks)
    return np.where(words & MISSING, np.nan, words & SAMPLE_BITS)


class Monitor:
    """Judges a stream as the board's own front end would."""

    def __init__(self, signals: Signals) -> None:
        self.reason = NO_CONTACT  # why the signal is unusable, or "" once a look is good
        self.heart_rate_bpm: float | None = None
        self.seconds = 0.0
        self._observer = Observer(signals, ATTEMPT)

    def feed(self, blocks: Blocks) -> None:
        self.seconds += BLOCK_MS / 1000
        look = self._observer.feed(blocks)
        if look is None:
            self.reason = "too_short" if self.reason == NO_CONTACT else self.reason
            return
        self.reason = NO_CONTACT if look is CONTACT_LOST and blocks is None else look.reason
        beat = next(iter(look.beats.values())) if look.beats else None
        self.heart_rate_bpm = round(60 * RATE_HZ / beat[INTERVAL]) if beat else None


def sparkline(samples: Iterable[float], width: int) -> str:
    """Each character shows the extreme of its stretch, so that no R wave is skipped."""
    values = np.array(samples)
    if np.isnan(values).all():
        return " " * width
    values = np.nan_to_num(values - np.nanmedian(values))
    extremes = np.array([part[np.abs(part).argmax()] for part in np.array_split(values, width)])
    levels = (extremes - extremes.min()) / (np.ptp(extremes) or 1) * 7
    return "".join("▁▂▃▄▅▆▇█"[round(level)] for level in levels)
