"""The benchmarks run, and measure what they say. No time is judged here."""

import numpy as np

from commands import run_json
from conftest import library
from pulsegate_models.synthetic import synthetic_wearer


def test_both_detectors_find_the_same_beats(tmp_path):
    library("neurokit2")
    np.save(tmp_path / "ecg.npy", synthetic_wearer(1, 400, rate_hz=360).ecg)
    code, figures = run_json("bench", "signal", "--recording", tmp_path / "ecg.npy", "--rate", 360)
    assert (code, figures["seconds"]) == (0, 400)
    assert abs(figures["beats"] - figures["neurokit_beats"]) <= 2
    assert figures["speedup_over_neurokit"] == figures["neurokit_ms"] / figures["pulsegate_ms"]


def test_every_interface_is_timed(require_program):
    library("tenseal")
    require_program("mosquitto")
    require_program("chromium")
    code, figures = run_json("bench", "--quick")
    timed = {row["interface"] for row in figures["timings"]}
    assert (code, figures["not_timed"]) == (0, [])
    assert timed == {"Python", "command line", "serial", "MQTT", "HTTP", "HTTPS", "web page"}
