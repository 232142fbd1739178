from dataclasses import replace

import numpy as np
import pytest

import pulsegate
from pulsegate import Recording
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture(scope="module")
def templates(model):
    return {f"wearer {n}": model.enroll([synthetic_wearer(n, 20)]) for n in range(1, 7)}


@pytest.fixture
def owner(templates):
    return templates["wearer 1"]


@pytest.mark.parametrize("rate_hz", [125, 250, 360, 513.625, 2000])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-6, 0), (-4000, 1e7)])
def test_any_rate_unit_and_polarity(model, owner, rate_hz, gain, offset):
    def wearing(wearer):
        return Recording(rate_hz, ecg=synthetic_wearer(wearer, 10, 1, rate_hz).ecg * gain + offset)

    assert model.verify(owner, wearing(1)).accepted
    assert not model.verify(owner, wearing(2))


@pytest.mark.parametrize("rate_hz", [25, 31.25, 100, 1000])
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (-900, 150_000)])
def test_a_pulse_at_any_rate_unit_and_polarity(rate_hz, gain, offset):
    model = pulsegate.load_model("ppg")
    owner = model.enroll(synthetic_wearer(1, 30))

    def wearing(wearer):
        pulse = synthetic_wearer(wearer, 30, 1, rate_hz).ppg
        return Recording(rate_hz, ppg=np.rint(pulse * gain) + offset if offset else pulse)

    assert model.verify(owner, wearing(1)).accepted
    assert not model.verify(owner, wearing(2))


def test_a_cameras_colours_give_one_result_from_any_file(tmp_path):
    model = pulsegate.load_model("ppg")
    pulse = synthetic_wearer(1, 30, 1, rate_hz=30).ppg
    frames = np.column_stack([np.full(len(pulse), 255), 40 - 2 * pulse, 20 - pulse / 2])
    np.save(tmp_path / "frames.npy", frames)
    np.savetxt(tmp_path / "frames.csv", frames, delimiter=",", header="R,G,B", comments="")
    recordings = [
        Recording(30, ppg=frames),
        pulsegate.read(tmp_path / "frames.npy", rate_hz=30, signal="ppg"),
        pulsegate.read(tmp_path / "frames.csv", rate_hz=30),
    ]
    owner = model.enroll(synthetic_wearer(1, 30))
    assert model.verify(owner, recordings[0]).accepted
    assert np.ptp(model.scores([owner], recordings)) == 0


def test_a_fused_score_is_mostly_the_ecgs_and_needs_both_signals(model):
    def score(kind, probe):
        model = pulsegate.load_model(kind)
        return model.scores([model.enroll(synthetic_wearer(1, 6))], [probe])[0, 0]

    probe = synthetic_wearer(2, 10)
    parts = np.array([score("ecg", probe), score("ppg", probe)])
    assert score("fused", probe) == pytest.approx(parts @ (49, 16) / 65, abs=0.01)
    assert np.isnan(score("fused", Recording(250, ecg=probe.ecg)))


def unusable(rate_hz):
    ecg = synthetic_wearer(1, 20, 1, rate_hz).ecg
    times = np.arange(len(ecg)) / rate_hz
    noise = np.random.default_rng(0).normal(size=len(ecg))
    return [
        ("flat", np.full(len(ecg), 2048)),
        ("flat", np.full(len(ecg), np.nan)),
        ("noise", noise),
        ("mains_hum", np.sin(2 * np.pi * 50 * times)),
        ("mains_hum", np.sin(2 * np.pi * 60 * times) + noise / 100),
        ("clipped", ecg.clip(-0.15, 0.15)),
        ("clipped", (ecg * 50).clip(-1, 1)),
        ("too_short", ecg[: 3 * rate_hz]),
        ("too_short", ecg[:1]),
        ("too_short", []),
    ]


@pytest.mark.parametrize("rate_hz", [250, 360, 500])
def test_unusable_signal_raises_with_its_reason(model, owner, rate_hz):
    for reason, samples in unusable(rate_hz):
        recording = Recording(rate_hz, ecg=samples)
        for use in (model.enroll, lambda recording: model.verify(owner, recording)):
            with pytest.raises(pulsegate.UnusableSignal, match="no usable signal") as refusal:
                use(recording)
            assert refusal.value.reason == reason


def test_signal_after_a_dead_start_is_used(model, owner):
    late = np.concatenate([np.full(10_000, np.nan), synthetic_wearer(1, 10, take=1).ecg])
    assert model.verify(owner, Recording(250, ecg=late)).accepted


@pytest.mark.parametrize(("stranger_s", "accepted"), [(120, True), (180, False)])
def test_one_recording_is_one_attempt_of_three_minutes(model, owner, stranger_s, accepted):
    both = np.concatenate([synthetic_wearer(2, stranger_s).ecg, synthetic_wearer(1, 50).ecg])
    assert model.verify(owner, Recording(250, ecg=both)).accepted == accepted


def test_a_day_is_added_if_it_resembles_the_person_or_by_force(model, owner, later_day):
    extended = model.extend(owner, later_day(20))
    assert model.verify(extended, later_day(10, take=1))
    with pytest.raises(pulsegate.BadInput, match="force=True"):
        model.extend(owner, synthetic_wearer(2, 20))
    for wearer in range(2, 12):
        extended = model.extend(extended, synthetic_wearer(wearer, 10), force=True)
    assert len(extended.sittings) == 8
    assert model.verify(extended, synthetic_wearer(1, 20))


def test_scores_are_by_recording_then_template(model, templates):
    probes = [synthetic_wearer(2, 10, take=1), Recording(250, ecg=np.zeros(2500))]
    scores = model.scores(list(templates.values()), probes)
    assert scores.shape == (2, 6)
    assert scores[0].argmax() == 1
    assert np.isnan(scores[1]).all()


def test_among_more_than_five_nobody_is_accepted(model, templates):
    probe = synthetic_wearer(3, 10, take=1)
    assert model.identify(dict(list(templates.items())[:5]), probe).person == "wearer 3"
    crowded = model.identify(templates, probe)
    assert (crowded.person, crowded.ranking[0][0]) == (None, "wearer 3")


def test_another_models_template_is_derived_again(model, templates, owner):
    outdated = replace(owner, references=templates["wearer 2"].references, model_id="earlier")
    assert model.verify(outdated, synthetic_wearer(1, 10, take=1)).accepted
    assert not model.verify(outdated, synthetic_wearer(2, 10, take=1)).accepted


def test_bad_arguments_are_explained(model, owner):
    with pytest.raises(pulsegate.BadInput, match="has no ecg, only ppg"):
        model.verify(owner, Recording(100, ppg=np.zeros(1000)))
    with pytest.raises(pulsegate.BadInput, match="at least one recording"):
        model.enroll([])
    with pytest.raises(pulsegate.BadInput, match="neither a file nor a shipped model"):
        pulsegate.load_model("eeg")
    with pytest.raises(pulsegate.BadInput, match=r"not a \.tflite file"):
        pulsegate.load_model(__file__)
