"""Tests of firmware that knows nothing of Pulsegate."""

from pathlib import Path

import pytest

from pulsegate.rig.faults import Hum
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture
def monitor(dut):
    dut.flash(Path(__file__).with_name("main.py"))
    if dut.preset == "esp32":
        pytest.skip("the monitor is written for a Pico's pins")
    dut.expect("ready")
    return dut


def test_it_finds_each_beat_in_time_and_knows_the_rate(monitor):
    wearing = monitor.wear(synthetic_wearer(1, seconds=12), Hum(0.1))
    wearing.check_beats("beat", latency_s=0.15)
    wearing.check_heart_rate(r"bpm (\d+)", within_bpm=3)


def test_it_flashes_at_each_beat_until_it_is_taken_off(monitor):
    monitor.expect("lead off")
    wearing = monitor.wear(synthetic_wearer(2, seconds=8))
    wearing.check_beats(pin="LED", latency_s=0.15)
    monitor.expect("lead off", timeout=1)
    monitor.expect_no("beat", timeout=1)
    assert monitor.read_pin("LED") == 0
