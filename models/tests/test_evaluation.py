from contextlib import suppress

import numpy as np
import pytest

import pulsegate
from pulsegate_models.evaluation import metrics
from pulsegate_models.evaluation.beats import count_matches, evaluate_beats
from pulsegate_models.evaluation.protocols import PROTOCOLS
from pulsegate_models.evaluation.recognition import evaluate_recognition

NAN = float("nan")


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"),
    [
        ([3, 4], [1, 2], 0),
        ([1, 2], [3, 4], 1),
        ([1, 5, 6, 7], [0, 2, 3, 5.5], 0.25),
        ([1, 1], [1, 1], 0.5),
        ([NAN, 5, 6, 7], [0, 1, 2, NAN], 0.25),
    ],
)
def test_equal_error_rate(genuine, impostor, expected):
    assert metrics.equal_error_rate(np.array(genuine), np.array(impostor)) == expected


def test_rank_1_counts_ties_and_refusals_as_misses():
    scores = np.array([[0.9, 0.1], [0.5, 0.5], [NAN, NAN], [NAN, 0.2]])
    assert metrics.rank_1(scores, np.array([0, 0, 0, 1])) == 0.5


def test_a_detection_matches_one_beat_at_most():
    assert count_matches(np.array([1.0, 1.2, 3.0]), np.array([1.1, 2.0, 2.9, 3.1])) == 2


@pytest.mark.parametrize(
    ("protocol", "people", "probes", "highest_eer"),
    [
        ("heartprint-weeks", 48, 109, 0.10),
        ("heartprint-years", 48, 63, 0.10),
        ("ecg-id-same-day", 90, 89, 0.05),
        ("ecg-id-cross-day", 90, 53, 0.10),
    ],
)
def test_the_shipped_model_on_real_people(model, data, protocol, people, probes, highest_eer):
    report = evaluate_recognition(model, PROTOCOLS[protocol](data("heartprint", "ecg-id")))
    assert (report.people, report.probes) == (people, probes)
    assert report.eer_interval[0] <= report.eer <= min(highest_eer, report.eer_interval[1])
    assert report.false_accept_rate <= 0.001


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_lenient_policy_keeps_to_its_rate(data, protocol):
    trial = PROTOCOLS[protocol](data("heartprint", "ecg-id"))
    report = evaluate_recognition(pulsegate.load_model("ecg", "lenient"), trial)
    assert report.false_accept_rate <= 0.01


def test_beat_detection_on_mitdb(data):
    report = evaluate_beats(data("mitdb"))
    assert min(report.sensitivity, report.precision) >= 0.99


def test_real_noise_is_almost_always_refused_and_never_accepted(model, data):
    root = data("nstdb", "ecg-id")
    templates = [
        model.enroll(pulsegate.read(root / f"ecg-id/Person_0{n}/rec_1")) for n in range(1, 6)
    ]
    held_out = [
        pulsegate.read(root / "nstdb" / name, column=0).between(start, start + 30)
        for name in ("bw", "em", "ma")
        for start in range(1200, 1800, 30)
    ]
    assert np.isnan(model.scores(templates[:1], held_out)).mean() >= 0.95
    for noise in held_out:
        with suppress(pulsegate.UnusableSignal):
            assert not any(model.verify(template, noise) for template in templates)
