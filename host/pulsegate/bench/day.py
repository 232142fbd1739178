"""How time and memory grow with the length of a recording."""

import secrets
import tempfile
import time
from pathlib import Path
from typing import Any

from pulsegate.bench.staging import save_csv
from pulsegate.bench.stopwatch import run_command
from pulsegate_models.synthetic import synthetic_wearer

_PARTS = 100


def day_figures(rate_hz: float, hours: float) -> dict[str, Any]:
    part = synthetic_wearer(secrets.randbelow(10**6), 3600 * hours / _PARTS, rate_hz=rate_hz)
    seconds, memory = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (1, _PARTS // 10, _PARTS):  # the first warms the caches
            path = save_csv(Path(folder, "day.csv"), part, repeats)
            started = time.perf_counter()
            memory = run_command(Path(folder), "inspect", path)
            seconds.append(time.perf_counter() - started)
        file_mb = round(path.stat().st_size / 1e6)
    return {
        "hours": hours,
        "rate_hz": rate_hz,
        "file_mb": file_mb,
        "whole_s": seconds[2],
        "tenth_s": seconds[1],
        "ratio": seconds[2] / seconds[1],
        "memory_mb": round(memory / 1e6),
    }
