from contextlib import suppress

import numpy as np
import pytest
from pyeer import eer_stats

import pulsegate
from pulsegate_models.evaluation.attempts import unspoilt
from pulsegate_models.evaluation.beats import count_matches, evaluate_beats
from pulsegate_models.evaluation.front_ends import front_ends
from pulsegate_models.evaluation.holding import bidmc_holding
from pulsegate_models.evaluation.metrics import Comparisons, Rate
from pulsegate_models.evaluation.protocols import PROTOCOLS
from pulsegate_models.evaluation.recognition import evaluate_recognition
from pulsegate_models.evaluation.rhythms import mitdb_rhythms
from pulsegate_models.evaluation.two_hearts import bidmc_two_hearts
from pulsegate_models.evaluation.visits import visits
from pulsegate_models.noise import spoiler

NAN = float("nan")
SETS = ("heartprint", "ecg-id", "bidmc", "nr2-ppg", "aist-ppg", "nstdb", "ptb-xl", "usc-bp-ppg")


def table(genuine, impostor):
    """Two people, with a probe of the first for each pair of scores."""
    return Comparisons(np.column_stack([genuine, impostor]) / 10, np.zeros(len(genuine), int))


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
    assert table(genuine, impostor).eer().value == expected


@pytest.mark.parametrize("separation", [0.5, 2, 4])
def test_the_rates_agree_with_pyeer(separation):
    owners = np.arange(400) % 20
    scores = np.random.default_rng(0).normal(size=(400, 20))
    scores[np.arange(400), owners] += separation
    ours = Comparisons(scores / 10, owners)
    _, false_accepts, misses = eer_stats.calculate_roc(scores[ours.genuine], scores[~ours.genuine])
    one_probe = 1 / 400
    expected = eer_stats.get_eer_values(false_accepts, misses)[3]
    assert ours.eer().value == pytest.approx(expected, abs=one_probe / 2)
    expected = eer_stats.get_fmr_op(false_accepts, misses, 0.01)[1]
    assert ours.misses_at(0.01).value == pytest.approx(expected, abs=one_probe)


def test_rank_1_counts_ties_and_refusals_as_misses():
    scores = np.array([[0.9, 0.1], [0.5, 0.5], [NAN, NAN], [NAN, 0.2]])
    assert Comparisons(scores, np.array([0, 0, 0, 1])).rank_1().value == 0.5


def test_an_interval_is_wide_when_errors_belong_to_few_people_and_never_empty():
    owners = np.arange(1000) % 10
    comparisons = Comparisons(np.zeros((1000, 10)), owners)
    assert comparisons.share_of_probes(owners == 0).high >= 0.3
    assert comparisons.share_of_probes(np.arange(1000) < 100).high < 0.125
    assert comparisons.share_of_probes(owners < 0) == Rate(0, 0, pytest.approx(0.0038, abs=1e-4))


def test_a_detection_matches_one_beat_at_most():
    assert count_matches(np.array([1.0, 1.2, 3.0]), np.array([1.1, 2.0, 2.9, 3.1])) == 2


@pytest.mark.parametrize(
    ("protocol", "people", "probes", "highest_eer"),
    [
        ("heartprint-weeks", 48, 109, 0.10),
        ("heartprint-years", 48, 63, 0.10),
        ("heartprint-two-days", 48, 115, 0.10),
        ("ptb-xl-days", 207, 207, 0.13),
        ("ecg-id-same-day", 90, 89, 0.05),
        ("ecg-id-cross-day", 90, 53, 0.05),
        ("bidmc-ecg", 24, 288, 0.10),
        ("bidmc-ppg", 24, 288, 0.10),
        ("bidmc-fused", 24, 288, 0.11),
        ("nr2-seated", 15, 90, 0.075),
        ("nr2-standing", 15, 78, 0.20),
        ("aist-cross-day", 11, 2934, 0.30),
    ],
)
def test_the_shipped_models_on_real_people(data, protocol, people, probes, highest_eer):
    kind, trial = PROTOCOLS[protocol].kind, PROTOCOLS[protocol].trial(data(*SETS))
    report = evaluate_recognition(pulsegate.load_model(kind), trial)
    assert (report.counts["people"], report.counts["probes"]) == (people, probes)
    assert report.rates["eer"].value <= highest_eer
    assert report.rates["false_accept_rate"].value <= 0.001
    lenient = evaluate_recognition(pulsegate.load_model(kind, "lenient"), trial)
    assert lenient.rates["false_accept_rate"].value <= 0.02  # as any one data set may have


@pytest.mark.parametrize(("snr_db", "bits"), [(12, None), (None, 9)])
def test_noise_and_a_coarse_adc_cost_little(model, data, snr_db, bits):
    trial = PROTOCOLS["heartprint-weeks"].trial(root := data(*SETS))
    clean, spoiled = (
        evaluate_recognition(model, trial, spoil)
        for spoil in (unspoilt, spoiler(root, snr_db, bits))
    )
    assert not np.array_equal(clean.comparisons.scores, spoiled.comparisons.scores)
    assert spoiled.rates["eer"].value <= clean.rates["eer"].value + 0.015


def test_real_wearers_are_held_and_their_successors_are_not(model, data):
    report = bidmc_holding(model, data(*SETS))
    assert report["at_rest"]["never_ended"] >= 22  # one record is clipped, and one goes flat
    for swaps in (report["swaps"], report["swaps_in_noise"]):
        assert swaps["pairs"] > 500
        assert swaps["renewed_after_20_s"] <= swaps["pairs"] / 100


def test_no_poor_front_end_lets_strangers_in_and_no_wrong_signal_enrolls(data, model):
    table = front_ends(model, data(*SETS))
    for name, row in table.items():
        assert row.get("false_accept_rate", 0) < 0.0025, name
        assert row.get("enrolled", 0) == 0, name
    assert table["ppg of nr2"]["recordings"] == 112
    for band in ("0.5 to 40", "0.5 to 25", "2 to 40"):
        assert table[f"{band} Hz, order 2"]["owners_refused"] < 0.1
    assert table["100 samples a second"]["owners_refused"] < 0.15


def test_learning_lets_more_owners_in_and_takes_in_few_impostors(data, model):
    table = visits(model, data(*SETS, "padua"))
    for row in (table["heartprint, visit 3"], table["ptb-xl, visit 4 and later"]):
        assert row["owners_refused"] < row["without_learning"]
    for name in ("heartprint", "ecg-id", "ptb-xl"):
        assert 0 < table[f"{name}, impostors confirmed"]["share"] <= 0.05


def test_one_real_persons_ecg_with_anothers_pulse_is_refused(data):
    for row in bidmc_two_hearts(pulsegate.load_model("fused"), data(*SETS)).values():
        assert row["probes"] > 400
        assert row["accepted"] <= row["probes"] / 20


def test_beat_detection_and_paced_rhythms_on_mitdb(model, data):
    beats = evaluate_beats(data("mitdb"))["beats"]
    assert min(beats["sensitivity"], beats["precision"]) >= 0.99
    paced = mitdb_rhythms(model, data("mitdb"))["paced"]
    assert paced["failures_to_enroll"] == 0
    assert paced["failures_to_acquire"] <= paced["attempts"] / 2 > 0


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
