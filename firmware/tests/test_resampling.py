import numpy as np
import pytest

import jobs
from pulsegate_fw.signal.kernels import BLURRED, MISSING, SAMPLE_BITS

START = 2**30 - 700_000  # so that the ticks wrap


def ramp(times_ms, touched=lambda at: True):
    return [(START + int(1000 * at), int(10 * at), touched(at)) for at in times_ms]


@pytest.mark.parametrize("period_ms", [4, 10.13, 3.7])
def test_any_rate_lands_on_the_grid(execute, period_ms):
    blocks = execute(jobs.resample, ramp(np.arange(0, 1600, period_ms)), 3)
    assert [contact for contact, _, _ in blocks] == [False, True, True]  # after it has settled
    samples = np.concatenate([block for _, _, block in blocks])
    assert samples == pytest.approx(40 * np.arange(375), abs=3)


@pytest.mark.parametrize(
    ("gap_ms", "mark", "lost"), [(12, 0, 0), (40, BLURRED, 9), (200, MISSING, 49)]
)
def test_a_gap_is_bridged_marked_and_counted(execute, gap_ms, mark, lost):
    times = [at for at in range(0, 1100, 4) if not 600 < at < 600 + gap_ms]
    contact, counted, block = execute(jobs.resample, ramp(times), 2)[1]
    assert (contact, counted) == (True, lost)
    assert [word & ~SAMPLE_BITS for word in block if word > SAMPLE_BITS] == [mark] * lost
    assert np.diff(np.array(block) & SAMPLE_BITS) == pytest.approx(40, abs=16)


@pytest.mark.parametrize(
    ("touched", "contact"),
    [
        pytest.param(lambda at: not 600 <= at < 620, True, id="a glitch"),
        pytest.param(lambda at: not 600 <= at < 640, False, id="lifted"),
        pytest.param(lambda at: at < 600 or at % 20 < 10, False, id="chatter at 50 Hz"),
    ],
)
def test_lead_off_is_debounced(execute, touched, contact):
    assert execute(jobs.resample, ramp(range(0, 1100, 4), touched), 2)[1][0] == contact


def test_a_long_gap_or_a_silent_sensor_is_lost_contact(execute):
    for times in ([*range(0, 900, 4), *range(2000, 2100, 4)], range(0, 900, 4)):
        assert not execute(jobs.resample, ramp(times), 4)[3][0]


def test_a_flicker_of_a_coarse_adc_keeps_its_steps(execute):
    flicker = 16 * (np.random.default_rng(0).random(400) < 0.1)
    samples = [(START + 3900 * i, int(value), True) for i, value in enumerate(flicker)]
    assert set(execute(jobs.resample, samples, 2, 16)[1][2]) == {0, 16}
