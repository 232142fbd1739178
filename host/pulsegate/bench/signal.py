"""The ECG front end beside NeuroKit2's, on the same samples."""

import secrets
from statistics import median
from typing import Any

import neurokit2

from pulsegate.bench.stopwatch import once_ms
from pulsegate_models.beats import beat_times
from pulsegate_models.recordings import Recording
from pulsegate_models.runtime.viper import expect_work
from pulsegate_models.synthetic import synthetic_wearer

_RUNS = 9


def signal_figures(recording: Recording | None, rate_hz: float | None = None) -> dict[str, Any]:
    source = recording or synthetic_wearer(secrets.randbelow(10**6), 3600, rate_hz=rate_hz or 360)
    samples, whole_hz = source.signal("ecg"), round(source.rate_hz)

    def ours() -> Any:
        return beat_times(source, "ecg")

    def theirs() -> Any:
        cleaned = neurokit2.ecg_clean(samples, sampling_rate=whole_hz)
        return neurokit2.ecg_peaks(cleaned, sampling_rate=whole_hz)[1]["ECG_R_Peaks"]

    expect_work()
    beats = {"beats": len(ours()), "neurokit_beats": len(theirs())}  # which also warms both up
    turns = [(once_ms(ours), once_ms(theirs)) for _ in range(_RUNS)]
    ours_ms, theirs_ms = map(median, zip(*turns, strict=True))
    return {
        "signal": "recorded" if recording else "synthetic",
        "seconds": round(source.seconds),
        "rate_hz": source.rate_hz,
        **beats,
        "pulsegate_ms": ours_ms,
        "neurokit_ms": theirs_ms,
        "speedup_over_neurokit": theirs_ms / ours_ms,
    }
