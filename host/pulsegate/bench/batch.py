"""The default ECG recipe beside the paper's, from a recording in memory to a name."""

import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from pulsegate.batch import Batch
from pulsegate.bench.staging import save_people
from pulsegate.bench.stopwatch import median_ms
from pulsegate.store import Store
from pulsegate_models.runtime.viper import expect_work
from pulsegate_models.synthetic import synthetic_wearer

_PEOPLE = 10
_PROBE_S = 20


def batch_figures() -> dict[str, Any]:
    expect_work()
    probe, times_ms = synthetic_wearer(1, _PROBE_S, take=2, rate_hz=500), []
    with tempfile.TemporaryDirectory() as home, closing(Store(Path(home))) as store:
        batch, folder = Batch(store), save_people(Path(home, "people"), _PEOPLE, 10)
        for recipe in ("ecg", "ecg-ensemble"):
            batch.fit(recipe, folder, recipe)
            times_ms.append(median_ms(partial(batch.load(recipe).identify, probe), 5))
    return {
        "people": _PEOPLE,
        "seconds": _PROBE_S,
        "default_ms": times_ms[0],
        "ensemble_ms": times_ms[1],
        "speedup_over_ensemble": times_ms[1] / times_ms[0],
    }
