"""Whether strangers stay out when everyone is measured through the same poor front end."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm, trange

from pulsegate_fw.signal import ECG, PPG
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.circuits import CORNERS_HZ, Band, amplified, sampled_at
from pulsegate_models.datasets import ecg, ppg
from pulsegate_models.evaluation.attempts import admitted, attempt, enrolled, unspoilt
from pulsegate_models.evaluation.bench import Table
from pulsegate_models.evaluation.protocols import PROBE_S, PROTOCOLS, Trial
from pulsegate_models.interference import SHAPES, Machine, log_uniform
from pulsegate_models.model import Model, kind_for
from pulsegate_models.noise import Spoil, coarsen
from pulsegate_models.recordings import Recording

_PEOPLE = {"ecg": "ecg-id-same-day", "ppg": "bidmc-ppg", "fused": "bidmc-fused"}
_BANDS_HZ = {
    ECG: ((0.5, 40), (0.5, 25), (2, 40), (5, 40), (7, 24), (5, 15), (0.5, 10)),
    PPG: ((0.5, 8), (0.5, 4), (1, 10)),
}
_RATES_HZ = {ECG: (100, 62.5), PPG: (50, 25)}
_RANDOM_BANDS, _RANDOM_MACHINES, _RANDOM_MIXES = 12, 12, 6
_PROBES_EACH = 3
_BARE_MACHINES_EACH = 10  # of each shape
_WAVES, _DROWNED_PEOPLE, _DROWNED_S = 1000, 16, 20
_SECONDS = 30
_SEED = 2027  # training draws its circuits from other seeds


def front_ends(model: Model, root: Path) -> Table:
    """Enrollment and probe go through the same change. A refusal admits nobody."""
    trial, rng = _trial(model, root, _PROBES_EACH), np.random.default_rng(_SEED)
    conditions = list(_conditions(model.signals[0], rng))
    table = {
        name: _under(model, trial, spoil)
        for name, spoil in tqdm(conditions, "front ends", disable=None, leave=False)
    }
    for name, recordings in _wrong_signals(model, root, rng):
        outcomes = [_enrolls(model, recording) for recording in recordings]
        table[name] = {"recordings": len(outcomes), "enrolled": sum(outcomes)}
    return table


def drowning_waves(model: Model, root: Path) -> Table:
    """The worst kind of interference, many times over: large, and rounded by the amplifier."""
    trial, rng = _trial(model, root, 1), np.random.default_rng(_SEED)
    people = list(trial.enrollments)[:_DROWNED_PEOPLE]
    trial = Trial(
        {one: [trial.enrollments[one][0].between(0, _DROWNED_S)] for one in people},
        [probe.between(0, PROBE_S) for probe in trial.probes if probe.person in people],
    )
    rows = [
        _under(model, trial, _drowning(model.signals[0], rng))
        for _ in trange(_WAVES, desc="waves", disable=None, leave=False)
    ]
    totals = {
        name: sum(row[name] for row in rows) for name in ("false_accepts", "impostor_attempts")
    }
    leaks = {
        "waves": len(rows),
        "admitting_several": sum(row["false_accepts"] > 1 for row in rows),
        "worst_false_accept_rate": max(row["false_accept_rate"] for row in rows),
    }
    return {"drowning waves": leaks | totals}


def _trial(model: Model, root: Path, probes_each: int) -> Trial:
    trial = PROTOCOLS[_PEOPLE[kind_for(model.signals)]].trial(root)
    step = max(len(trial.probes) // (probes_each * len(trial.enrollments)), 1)
    return replace(trial, probes=[one.between(0, _SECONDS) for one in trial.probes[::step]])


def _drowning(signal: str, rng: Generator) -> Spoil:
    machine, height = Machine.at_random(rng), rng.choice((1, -1)) * log_uniform(rng, 0.7, 5)
    lowest_hz = CORNERS_HZ[signal][0][0]
    band = replace(Band.at_random(signal, rng), low_hz=log_uniform(rng, lowest_hz, 4 * lowest_hz))
    return lambda recording: band.apply(machine.add_to(recording, height, rng))


def _conditions(signal: str, rng: Generator) -> Iterator[tuple[str, Spoil]]:
    """Named ones that are common in practice, and then random ones."""
    yield "as recorded", unspoilt
    bands = [Band(*corners) for corners in _BANDS_HZ[signal]]
    for band in bands + [Band.at_random(signal, rng) for _ in range(_RANDOM_BANDS)]:
        yield str(band), band.apply
    for rate_hz in _RATES_HZ[signal]:
        yield f"{rate_hz:g} samples a second", partial(sampled_at, rate_hz=rate_hz)
    for bits in (8, 6, 5):
        yield f"{bits} bits", partial(coarsen, bits=bits)
    for gain in (4, 8):
        yield f"a gain of {gain}, into the rails", partial(amplified, gain=gain)
    machines = [(Machine("spike"), height) for height in (1.0, 2, 4)] + [(Machine("square"), 2)]
    machines += [
        (Machine.at_random(rng), log_uniform(rng, 0.3, 5)) for _ in range(_RANDOM_MACHINES)
    ]
    for machine, height in machines:
        yield f"{machine}, {height:.2g} beats high", partial(machine.add_to, height=height, rng=rng)
    for _ in range(_RANDOM_MIXES):
        yield _mix(signal, rng)


def _mix(signal: str, rng: Generator) -> tuple[str, Spoil]:
    band = Band.at_random(signal, rng)
    rate_hz, bits = int(rng.integers(90, 126)), int(rng.integers(7, 11))
    machine, height = Machine.at_random(rng), log_uniform(rng, 0.1, 2)

    def spoil(recording: Recording) -> Recording:
        filtered = band.apply(machine.add_to(recording, height, rng))
        return coarsen(sampled_at(filtered, rate_hz), bits)

    return f"{machine}, {height:.2g} beats high; {band}; {rate_hz} a second; {bits} bits", spoil


def _under(model: Model, trial: Trial, spoil: Spoil) -> dict[str, float]:
    templates = [enrolled(model, records, spoil) for records in trial.enrollments.values()]
    attempts = [attempt(model, spoil(probe.load())) for probe in trial.probes]
    opened = admitted(model, attempts, templates)
    genuine = np.equal.outer([probe.person for probe in trial.probes], list(trial.enrollments))
    return {
        "people": len(templates),
        "failures_to_enroll": templates.count(None),
        "owners_refused": float(1 - opened[genuine].mean()),
        "false_accepts": int(opened[~genuine].sum()),
        "impostor_attempts": int((~genuine).sum()),
        "false_accept_rate": float(opened[~genuine].mean()),
    }


def _wrong_signals(
    model: Model, root: Path, rng: Generator
) -> Iterator[tuple[str, Iterator[Recording]]]:
    def declared(samples: np.ndarray, rate_hz: float) -> Recording:
        return Recording(rate_hz, **dict.fromkeys(model.signals, samples))  # type: ignore[arg-type]

    def bare(shape: str) -> Recording:
        machine = replace(Machine.at_random(rng), shape=shape)
        wave = machine.samples(_SECONDS * RATE_HZ, RATE_HZ, rng)
        return declared(wave + rng.normal(0, log_uniform(rng, 0.001, 0.05), len(wave)), RATE_HZ)

    yield "machines alone", (bare(shape) for shape in SHAPES for _ in range(_BARE_MACHINES_EACH))
    if ECG in model.signals:
        other, sets = PPG, {"nr2": ppg.nr2, "bidmc": ppg.bidmc, "usc-bp-ppg": ppg.usc_bp}
    else:
        other, sets = ECG, {"ecg-id": ecg.ecg_id}
    for name, records in sets.items():
        loaded = (record.load() for record in records(root))
        yield f"{other} of {name}", (declared(one.signal(other), one.rate_hz) for one in loaded)


def _enrolls(model: Model, recording: Recording) -> bool:
    try:
        model.enroll(recording)
    except UnusableSignal:
        return False
    return True
