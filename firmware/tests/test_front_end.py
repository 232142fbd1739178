import numpy as np
import pytest

import jobs
from pulsegate_fw.signal.kernels import BLURRED, MISSING
from pulsegate_fw.signal.one_heart import from_one_heart
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.adc import digitize
from pulsegate_models.datasets import ppg
from pulsegate_models.recordings import read
from pulsegate_models.synthetic import synthetic_wearer

ECG, PPG = synthetic_wearer(wearer=1, seconds=10).signals.values()
TIMES = np.arange(len(ECG)) / 250
NOISE = np.random.default_rng(0).normal(size=len(ECG))


def counts(signal, gain=3000, offset=30000):
    return np.rint(signal * gain + offset).astype(int).tolist()


def agreement(first, second):
    first, second = (np.array(beat[:-1]) - HALF_BIAS for beat in (first, second))
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def hum(hertz):
    return np.sin(2 * np.pi * hertz * TIMES)


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(counts(ECG, gain=40, offset=128), id="8-bit"),
        pytest.param(counts(ECG, gain=5e6, offset=8e6), id="24-bit"),
        pytest.param(counts(ECG, gain=500, offset=-8e6), id="negative offset"),
        pytest.param(counts(ECG, gain=500, offset=0), id="signed"),
        pytest.param(counts(ECG, gain=500, offset=2**30), id="huge offset"),
        pytest.param(counts(-ECG), id="swapped electrodes"),
        pytest.param(counts(ECG + hum(50)), id="50 Hz"),
        pytest.param(counts(ECG + hum(60)), id="60 Hz"),
        pytest.param(counts(ECG + 0.5 * hum(0.15)), id="wander"),
    ],
)
def test_the_sensor_makes_no_difference(execute, samples):
    expected_beats, expected_summary = jobs.front_end(counts(ECG))
    beats, summary = execute(jobs.front_end, samples)
    assert [beats, summary] == jobs.front_end(samples)
    settled = [beat for beat in beats if beat > 50]  # the notches ring for a moment
    assert settled == pytest.approx(expected_beats, abs=1)
    assert agreement(summary, expected_summary) > 0.995


def test_beats_are_found_within_25_ms_of_their_r_waves():
    peaks = [i for i in range(20, 2345) if ECG[i] == ECG[max(i - 75, 0) : i + 75].max() > 0.5]
    assert len(peaks) > 8
    assert jobs.front_end(counts(ECG))[0] == pytest.approx(peaks, abs=6)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (counts(0 * ECG), "flat"),
        (counts(NOISE), "noise"),
        (counts(NOISE.cumsum() / 10), "noise"),
        (counts(hum(1.2)), "noise"),
        (counts(hum(50)), "mains_hum"),
        (counts(hum(60) + NOISE / 50), "mains_hum"),
        (counts(ECG.clip(-0.2, 0.2)), "clipped"),
        (counts(np.exp(-(((TIMES % 1.2 - 0.5) / 0.1) ** 2)) + NOISE / 500), "not_ecg"),
        (counts(ECG[:750]), "too_short"),
        (counts((20 * NOISE).clip(-1, 1), gain=4e6, offset=0), "clipped"),
        (counts(TIMES**2, gain=1e7, offset=0), "noise"),
    ],
)
def test_bad_signal_is_refused_with_its_reason(execute, samples, reason):
    assert execute(jobs.front_end, samples)[1] == reason


def test_real_ecg_gives_one_result_everywhere(execute, data):
    for record in ("ecg-id/Person_03/rec_1", "mitdb/119", "mitdb/107"):
        samples = digitize(read(data("ecg-id", "mitdb") / record, column=0), "ecg")[:5000].tolist()
        result = execute(jobs.front_end, samples)
        assert len(result[1]) == 209
        assert result == jobs.front_end(samples)


def test_lost_samples_cost_only_the_beats_that_they_touch(execute):
    beats, clean = jobs.front_end(counts(ECG))

    def with_gaps(places, mark):
        samples = counts(ECG)
        for at in places:
            samples[at - 3 : at + 3] = [samples[at - 4]] * 6
        return execute(jobs.front_end, samples, "ecg", [(at, mark) for at in places])[1]

    assert agreement(with_gaps(beats[2:6], BLURRED), clean) > 0.998
    assert agreement(with_gaps([beat + 100 for beat in beats], BLURRED), clean) > 0.998
    assert with_gaps(beats, BLURRED) == "lost_samples"
    assert with_gaps([beat + 100 for beat in beats], MISSING) == "lost_samples"


def test_a_clipped_s_wave_leaves_the_beat_usable():
    deep = synthetic_wearer(wearer=4, seconds=10).ecg
    assert deep.min() < -0.2
    assert len(jobs.front_end(counts(deep.clip(-0.1)))[1]) == 209


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(counts(PPG, gain=150, offset=300), id="10-bit"),
        pytest.param(counts(PPG, gain=-800, offset=120_000), id="raw counts, which fall"),
        pytest.param(counts(PPG, gain=5e6, offset=1e6), id="24-bit"),
        pytest.param(counts(PPG + hum(50) / 2 + hum(100) / 2), id="flicker"),
        pytest.param(counts(PPG + hum(0.2)), id="breathing"),
    ],
)
def test_the_pulse_sensor_makes_no_difference(execute, samples):
    expected_beats, expected_summary = jobs.front_end(counts(PPG), "ppg")
    beats, summary = execute(jobs.front_end, samples, "ppg")
    assert [beats, summary] == jobs.front_end(samples, "ppg")
    assert [beat for beat in beats if beat > 50] == pytest.approx(expected_beats, abs=2)
    assert agreement(summary, expected_summary) > 0.99
    assert summary[-1] == pytest.approx(np.median(np.diff(jobs.front_end(counts(ECG))[0])), abs=5)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (counts(0 * PPG), "flat"),
        (counts(NOISE), "noise"),
        (counts(NOISE.cumsum() / 10), "noise"),
        (counts(PPG.clip(max=0.3)), "clipped"),
        (counts(ECG), "not_ppg"),
        (counts(PPG[:750]), "too_short"),
        (counts((20 * NOISE).clip(-1, 1), gain=4e6, offset=0), "clipped"),
    ],
)
def test_a_bad_pulse_is_refused_with_its_reason(execute, samples, reason):
    assert execute(jobs.front_end, samples, "ppg")[1] == reason


def test_real_ppg_gives_one_result_everywhere_and_at_either_polarity(execute, data):
    root = data("bidmc", "nr2-ppg")
    for record in (ppg.bidmc(root)[2], ppg.nr2(root)[0]):
        samples = digitize(record.load(), "ppg")[:3750]
        result = execute(jobs.front_end, samples.tolist(), "ppg")
        assert result == jobs.front_end(samples.tolist(), "ppg")
        assert agreement(result[1], jobs.front_end((-samples).tolist(), "ppg")[1]) > 0.999


BEATS = np.cumsum([200, 190, 215, 205, 120, 290, 200, 185, 210, 195])


@pytest.mark.parametrize(
    ("pulses", "expected"),
    [
        pytest.param(BEATS + 60, True, id="steady"),
        pytest.param(BEATS + 150 + np.resize([-4, 0, 4], 10), True, id="a monitor's delay"),
        pytest.param(np.delete(BEATS + 60, 4), True, id="an ectopic beat with no pulse"),
        pytest.param(BEATS[::2] + 60, True, id="every other beat"),
        pytest.param(BEATS[1:] - 140, False, id="too early"),
        pytest.param(BEATS + 5, False, id="too soon"),
        pytest.param(BEATS + 60 + 4 * np.arange(10), False, id="drifting"),
        pytest.param(260 + 201 * np.arange(10), False, id="the same mean rate"),
        pytest.param(BEATS[::4] + 60, False, id="too few"),
    ],
)
def test_one_heart(pulses, expected):
    assert from_one_heart(BEATS.tolist(), pulses.tolist()) == expected


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_drowned_heart_is_a_rival_and_a_pacemakers_spike_is_none(execute, polarity):
    def waves(*parts):
        return sum(size * np.exp(-0.5 * ((TIMES % 0.66 - at) / s) ** 2) for size, at, s in parts)

    drowned = 4 * waves((1, 0.3, 0.012)) + ECG
    paced = waves((1, 0.4, 0.012), (0.3, 0.6, 0.03)) + NOISE / 200
    paced += waves((0.5, 0.25, 0.003)) * np.sin(1.3 * TIMES)  # as sampling catches more or less
    verdicts = [execute(jobs.has_rival, counts(polarity * one)) for one in (drowned, paced, ECG)]
    assert verdicts == [True, False, False]
