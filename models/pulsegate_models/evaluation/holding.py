"""Whether sessions last while the wearer stays, and stop when they do not."""

from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pulsegate_fw.auth import events
from pulsegate_fw.signal.filters import BLOCK_MS
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.bench import Bench, Stream, Table, bench_for
from pulsegate_models.evaluation.protocols import bidmc_test_records, nr2_test_records
from pulsegate_models.front_end import sensor_blocks
from pulsegate_models.model import Model
from pulsegate_models.noise import MOTION, Noise, Spoil
from pulsegate_models.recordings import Recording

_BURST_S, _BURST_EVERY_S, _BURST_SNR_DB = 10, 60, 0
_STEADY_SNR_DB = 6
_SWAP_AT_S, _SWAP_GRACE_S, _AFTER_SWAP_S = 30, 20, 90


def bidmc_holding(model: Model, root: Path) -> Table:
    noise = Noise(root, for_training=False)
    recordings = [record.load() for record in bidmc_test_records(root)]

    def in_bursts(recording: Recording) -> Recording:
        times = np.arange(len(recording.signal("ecg"))) / recording.rate_hz
        during = times % _BURST_EVERY_S >= _BURST_EVERY_S - _BURST_S
        return noise.add(recording, _BURST_SNR_DB, MOTION, during.astype(float))

    def fed(spoil: Spoil) -> list[Stream]:
        return [list(sensor_blocks(spoil(one), model.signals)) for one in recordings]

    with bench_for(model) as bench:
        clean = fed(lambda recording: recording)
        return {
            "at_rest": _wearings(bench, clean),
            "motion_bursts": _wearings(bench, fed(in_bursts)),
            "swaps": _swaps(bench, clean),
            "swaps_in_noise": _swaps(bench, fed(lambda one: noise.add(one, _STEADY_SNR_DB))),
        }


def nr2_holding(model: Model, root: Path) -> Table:
    """Each wearing is two records, joined. They were made minutes apart."""

    def fed(visit: str) -> dict[str, Stream]:
        records = nr2_test_records(root, visit)
        return {one.person: list(sensor_blocks(one.load(), model.signals)) for one in records}

    seated, standing = fed("seated register"), fed("standing register")
    with bench_for(model) as bench:
        return {
            "seated": _wearings(bench, list(seated.values())),
            "seated_to_standing": _wearings(
                bench,
                [seated[person] + standing[person] for person in seated if person in standing],
            ),
            "swaps": _swaps(bench, list(seated.values())),
        }


def _wearings(bench: Bench, wearings: list[Stream]) -> dict[str, float]:
    if len(wearings) < 2:
        raise BadInput("the data set is incomplete: the protocol needs two people")
    seen = [Counter(kind for _, kind in bench.wear(blocks, reopen=True)) for blocks in wearings]
    hours = sum(map(len, wearings)) * BLOCK_MS / 3_600_000
    return {
        "wearings": len(wearings),
        "never_ended": sum(bool(one[events.OPENED]) and not one[events.ENDED] for one in seen),
        "suspensions_per_hour": sum(one[events.SUSPENDED] for one in seen) / hours,
        "ends_per_hour": sum(one[events.ENDED] for one in seen) / hours,
    }


def _swaps(bench: Bench, wearings: list[Stream]) -> dict[str, float]:
    """Everyone takes over from everyone, with no break. A pair counts if a session was open."""
    swap, end = (seconds * 1000 // BLOCK_MS for seconds in (_SWAP_AT_S, _SWAP_AT_S + _AFTER_SWAP_S))
    pairs = renewed = 0
    for first, second in tqdm(list(permutations(wearings, 2)), "swaps", disable=None, leave=False):
        log = bench.wear(first[:swap] + second[swap:end], reopen=False)
        before = [kind for at_s, kind in log if at_s <= _SWAP_AT_S]
        if events.OPENED in before and events.ENDED not in before:
            pairs += 1
            late = [kind for at_s, kind in log if at_s > _SWAP_AT_S + _SWAP_GRACE_S]
            renewed += events.HELD in late
    return {"pairs": pairs, "renewed_after_20_s": renewed}
