"""Timing calls and whole processes."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from pulsegate.bench.staging import environment
from pulsegate_models.errors import BadInput

_SAMPLE_EVERY_S = 0.005


def once_ms(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


def median_ms(call: Callable[[], object], runs: int = 3, pause_s: float = 0) -> float:
    """After a first call, which warms the caches."""
    call()
    times = []
    for _ in range(runs):
        time.sleep(pause_s)
        times.append(once_ms(call))
    return median(times)


def run_command(home: Path, *arguments: object) -> int:
    """Runs `pulsegate` to its end, and returns the most memory that it was seen to hold."""
    command, peak = [sys.executable, "-m", "pulsegate", *map(str, arguments)], 0
    with psutil.Popen(command, env=environment(home), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(_SAMPLE_EVERY_S)
    if process.returncode not in (0, 1):  # a rejection takes as long as an accept
        raise BadInput(f"`pulsegate {arguments[0]}` failed")
    return peak
