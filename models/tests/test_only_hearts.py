"""What is no heart's, or tells too little, is refused or matched more strictly."""

import numpy as np
import pytest

import pulsegate
from pulsegate import Recording
from pulsegate_fw.auth.observer import ENROLLING
from pulsegate_models.circuits import Band, sampled_at
from pulsegate_models.front_end import looks
from pulsegate_models.inspection import inspect_signal
from pulsegate_models.interference import SHAPES, Machine
from pulsegate_models.known import problem_of
from pulsegate_models.model import Template
from pulsegate_models.synthetic import synthetic_wearer

TIMES = np.arange(40 * 250) / 250


def refusal(model, recording):
    with pytest.raises(pulsegate.UnusableSignal) as caught:
        model.enroll(recording)
    return caught.value.reason


@pytest.mark.parametrize("kind", ["ecg", "ppg"])
def test_no_machine_enrolls(kind):
    model, rng = pulsegate.load_model(kind), np.random.default_rng(1)
    for shape in SHAPES:
        for period_s, width_s in ((1, 0.02), (0.7, 0.06)):
            wave = Machine(shape, period_s, width_s).samples(5000, 250, rng)
            assert refusal(model, Recording(250, **{kind: wave + rng.normal(0, 0.003, 5000)}))


@pytest.mark.parametrize("kind", ["ecg", "ppg"])
def test_a_drowning_wave_that_passes_for_a_beat_does_not_enroll(kind, drowned):
    model = pulsegate.load_model(kind)
    assert list(model.embeddings(drowned[kind]))
    assert refusal(model, drowned[kind]) == "interference"


@pytest.mark.parametrize("rate_hz", [100, 250, 860])
@pytest.mark.parametrize("steps", [1, 3])
def test_an_adc_that_only_flickers_is_flat(model, rate_hz, steps):
    rng, count = np.random.default_rng(0), 30 * rate_hz
    flicker = 29 + rng.integers(1, steps + 1, count) * (rng.random(count) < 1.5 / rate_hz)
    assert refusal(model, Recording(rate_hz, ecg=flicker)) == "flat"
    assert inspect_signal(Recording(rate_hz, ecg=flicker), "ecg").reason == "flat"


def test_a_narrower_band_gets_a_stricter_threshold(model):
    def tolerance(band):
        templates = (model.enroll(band.apply(synthetic_wearer(n, 10))) for n in range(1, 6))
        return np.mean([template.references[0][-1] for template in templates])

    assert tolerance(Band(5, 40)) < 0.8 * tolerance(Band(0.5, 40))


def test_ecg_that_is_too_slow_shows_its_beats_and_cannot_enroll(model):
    slow = sampled_at(synthetic_wearer(1, 30), 54)
    report, whole = (inspect_signal(one, "ecg") for one in (slow, synthetic_wearer(1, 30)))
    assert (report.usable, report.reason) == (False, refusal(model, slow)) == (False, "low_rate")
    assert report.beats_s == pytest.approx(whole.beats_s, abs=0.03)


def test_a_stored_enrollment_of_a_machine_admits_nobody_and_is_named(model):
    spikes = Recording(250, ecg=np.random.default_rng(0).normal(TIMES % 1 < 0.02, 0.01))
    stored = Template([list(looks(spikes, ("ecg",), ENROLLING))], model_id="earlier")
    ann, probe = model.enroll(synthetic_wearer(1, 20)), synthetic_wearer(1, 10, take=1)
    assert (problem_of(stored), problem_of(ann)) == ("interference", None)
    with pytest.raises(pulsegate.UnusableSignal, match="must be made again"):
        model.verify(stored, probe)
    assert model.identify({"machine": stored, "ann": ann}, probe).person == "ann"
    assert np.isnan(model.scores([stored, ann], [probe])).tolist() == [[True, False]]


@pytest.fixture(scope="module")
def clean():
    return inspect_signal(synthetic_wearer(1, 40), "ecg")


@pytest.mark.parametrize(("start_s", "stop_s"), [(0, 8), (13, 31)])
def test_inspect_counts_only_the_stretch_that_is_usable(clean, start_s, stop_s):
    hum = np.clip(9 * np.sin(2 * np.pi * 50.1 * TIMES), -2, 2)
    ecg = np.where((start_s <= TIMES) & (stop_s > TIMES), synthetic_wearer(1, 40).ecg, hum)
    report = inspect_signal(Recording(250, ecg=ecg), "ecg")
    assert report.usable_s == [pytest.approx([start_s, stop_s], abs=1.5)]
    assert report.usable_share == pytest.approx((stop_s - start_s) / 40, abs=0.06)
    assert report.heart_rate_bpm == pytest.approx(clean.heart_rate_bpm, abs=2)
    assert all(np.abs(np.subtract(clean.beats_s, beat)).min() < 0.02 for beat in report.beats_s)


def test_zeros_for_lead_off_make_no_beats(clean):
    counts = np.rint(2000 + 600 * synthetic_wearer(1, 40).ecg)
    counts[(TIMES % 1.37 < 0.08)] = 0
    report = inspect_signal(Recording(250, ecg=counts), "ecg")
    assert report.heart_rate_bpm == pytest.approx(clean.heart_rate_bpm, abs=2)
    assert len(report.beats_s) <= len(clean.beats_s)


@pytest.mark.parametrize("height", [1, 1.75, 2.5])
def test_a_tall_t_wave_is_no_beat(height):
    since_r = TIMES % 0.8 - 0.3
    waves = ((1, 0, 0.01), (-0.2, 0.03, 0.01), (height, 0.25, 0.04))
    ecg = sum(size * np.exp(-0.5 * ((since_r - at) / width) ** 2) for size, at, width in waves)
    report = inspect_signal(Recording(250, ecg=ecg), "ecg")
    assert (report.heart_rate_bpm, len(report.beats_s)) == (75, 50)


def test_inspect_blames_the_gaps_when_most_samples_are_missing():
    ecg = np.where(TIMES % 0.5 < 0.1, synthetic_wearer(1, 40).ecg, np.nan)
    assert inspect_signal(Recording(250, ecg=ecg), "ecg").reason == "lost_samples"
