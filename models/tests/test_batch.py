"""The recipes themselves. Training is cut short, so these do not show how accurate one is."""

import logging
import pickle
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from conftest import library, require_vgg16
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.batch.examples import Examples, gather
from pulsegate_models.batch.fitted import FittedModel
from pulsegate_models.batch.fitting import fit
from pulsegate_models.batch.held_out import HeldOut, bits_per_decision, compare
from pulsegate_models.batch.recipes import NAMES, recipe_named
from pulsegate_models.batch.reproduction import reproduce
from pulsegate_models.blinks import find_blinks
from pulsegate_models.datasets import ecg, eog
from pulsegate_models.datasets.record import Record, by_person
from pulsegate_models.errors import BadInput
from pulsegate_models.evaluation.metrics import Comparisons
from pulsegate_models.evaluation.protocols import BATCH_PROTOCOLS
from pulsegate_models.recordings import Recording
from pulsegate_models.segments import cut, resampled
from pulsegate_models.synthetic import synthetic_blinker, synthetic_wearer


@pytest.fixture
def briefly(monkeypatch):
    """Call it with a number of epochs."""
    lstm = library("pulsegate_models.batch.recipes.lstm")
    trained = lstm.trained

    def limit(epochs):
        def brief(examples, training, seed=0):
            small = replace(training, epochs=epochs, hidden=16, learning_rate=0.02)
            return trained(examples, small, seed)

        monkeypatch.setattr(lstm, "trained", brief)

    return limit


def records(make, people, seconds, takes=(0, 1)):
    return [
        Record(f"p{n}", str(take), Path(f"{n}-{take}"), lambda _, n=n, t=take: make(n, seconds, t))
        for n in people
        for take in takes
    ]


@pytest.mark.parametrize("name", NAMES)
def test_every_recipe_tells_synthetic_people_apart_and_survives_saving(name, briefly):
    briefly(15 if name.startswith(("ecg", "eog")) else 150)
    if name == "ecg-ensemble":
        require_vgg16()
    recipe = recipe_named(name)
    make = synthetic_blinker if "eog" in recipe.signals else synthetic_wearer
    seconds, takes = (10, (0, 1)) if name == "ecg-ensemble" else (40, (0, 1, 2))
    model = fit(recipe, gather(recipe, records(make, (1, 2, 3), seconds, takes))).model
    again = FittedModel.from_bytes(model.to_bytes())
    probes = [make(n, seconds, 9) for n in (1, 2, 3)]
    scores = np.array([again.scores(probe) for probe in probes])
    assert scores[0].tolist() == model.scores(probes[0]).tolist()
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]

    noise = np.random.default_rng(0).normal(size=5000)
    for unusable in (noise, 0 * noise):
        with pytest.raises(UnusableSignal):
            again.identify(Recording(250, **dict.fromkeys(recipe.signals, unusable)))


@pytest.mark.parametrize(
    ("paper", "sets", "rows", "seconds"),
    [
        ("ecg-ensemble", ["ecg-id"], 3, 10),
        ("eog-blink", ["blink-eeg", "blink-eog"], 8, 12),
        ("ppg-bilstm", ["mths", "nr2-ppg"], 8, 30),
        ("fusion-bilstm", ["bidmc"], 2, 60),
    ],
)
def test_each_paper_on_a_slice_of_its_data(paper, sets, rows, seconds, data, briefly):
    briefly(3)
    if paper == "ecg-ensemble":
        require_vgg16()
    summary = reproduce(paper, data(*sets), people=3, seconds=seconds).summary()
    assert (len(summary["experiments"]), summary["skipped"]) == (rows, [])
    first = summary["experiments"][0]
    assert (first["recipe"], first["people"]) == (paper, 3)
    for protocol in ("as_paper", "kept_apart"):
        figures = first[protocol]
        assert figures["always_refuse"] == pytest.approx(0 if paper == "ecg-ensemble" else 2 / 3)
        assert all(0 <= figures[name] <= 1 for name in ("accuracy", "balanced_accuracy", "eer"))


def test_blinks_beat_the_correlation_baseline(data):
    trial = BATCH_PROTOCOLS["blink-eog"].trial(data("blink-eog"))
    assert compare(recipe_named("blink-template"), trial).crossing() < 0.25  # against 36.8%


@pytest.mark.parametrize(
    ("name", "listing", "data_set"),
    [("ecg", ecg.ecg_id, "ecg-id"), ("blink-template", eog.blink_eog, "blink-eog")],
)
def test_real_outsiders_stay_within_the_stated_rates(name, listing, data_set, data):
    recipe, people = recipe_named(name), list(by_person(listing(data(data_set))).values())
    insiders = [record for i, own in enumerate(people) if i % 3 for record in own[:2]]
    model = fit(recipe, gather(recipe, insiders)).model
    outsiders = gather(recipe, [record for own in people[::3] for record in own[:2]])
    scorer = recipe.scorer(model.weights)
    scores = np.array([recipe.pool(scorer(f)) for own in outsiders.by_person.values() for f in own])
    assert np.mean(scores >= model.verifying.score) <= model.verifying.false_accepts
    named = np.sum(scores.max(axis=1) >= model.identifying.score)
    assert named <= np.ceil(model.identifying.false_accepts * len(scores))


def test_loading_a_model_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (Path.touch, (tmp_path / "sprung",))

    file = BytesIO()
    np.savez(file, about=np.array([Trap()]))
    for content in (file.getvalue(), pickle.dumps(Trap())):
        with pytest.raises(ValueError, match="pickle"):
            FittedModel.from_bytes(content)
    assert not (tmp_path / "sprung").exists()


def test_a_model_outlives_the_shipped_network():
    recipe = recipe_named("ecg")
    model = fit(recipe, gather(recipe, records(synthetic_wearer, (1, 2), 12))).model
    stale = {"model": np.array("older"), "templates": model.weights["templates"][::-1]}
    older = replace(model, weights=model.weights | stale)
    assert older.identify(synthetic_wearer(2, 12, 5)).person == "p2"


def test_channels_are_matched_by_name():
    def headset(person, seconds, take, order=("Fp1", "O1")):
        back = np.random.default_rng(take).normal(size=125 * seconds)
        channels = {"FP1": synthetic_blinker(person, seconds, take).eog, "O1": back, "CZ": -back}
        columns = np.column_stack([channels[name.upper()] for name in order])
        return Recording(125, eog=columns, eog_channels=order)

    recipe = recipe_named("blink-template")
    model = fit(recipe, gather(recipe, records(headset, (1, 2, 3), 20))).model
    scores = model.scores(headset(2, 20, 7)).tolist()
    assert model.scores(headset(2, 20, 7, ("o1", "Cz", "FP1"))).tolist() == scores
    with pytest.raises(BadInput, match="needs the channels FP1, O1, and this has FP1, CZ"):
        model.scores(headset(2, 20, 7, ("Fp1", "Cz")))


def test_blinks_are_found_either_way_up_and_at_any_rate():
    upright = synthetic_blinker(1, 30)
    times = find_blinks(upright).times_s
    assert 10 <= len(times) <= 20
    inverted = Recording(62.5, eog=500 - 3 * upright.eog[::2])
    assert find_blinks(inverted).times_s == pytest.approx(times, abs=0.03)


def test_a_segment_with_a_gap_is_left_out():
    samples = np.sin(np.arange(1000.0))
    samples[250] = np.nan
    recording = Recording(100, ppg=samples)
    segments = cut(resampled(recording, "ppg", 50), 50, recording)
    assert (len(segments), np.isfinite(segments).all()) == (9, True)


def test_splits_share_no_segment():
    several = Examples({"a": [np.arange(10), np.arange(10, 20)], "b": [np.arange(20, 30)]})
    fitting, probing = several.kept_apart()
    assert (fitting.joined()[0].max(), probing.by_person["b"]) == (9, [])
    fitting, probing = Examples({"a": [np.arange(20)]}).kept_apart()
    assert (fitting.joined()[0].max(), probing.joined()[0].min()) == (13, 16)
    fitting, probing = (np.concatenate(half.joined()) for half in several.shuffled_apart(0.2))
    assert (len(probing), sorted([*fitting, *probing])) == (6, list(range(30)))


def test_refusing_everyone_looks_accurate_but_not_balanced():
    table = Comparisons(np.zeros((60, 30)), np.arange(60) % 30)
    figures = HeldOut(list(map(str, range(30))), table, table).one_against_rest_figures()
    assert figures["accuracy"] == figures["always_refuse"] == pytest.approx(29 / 30)
    assert figures["balanced_accuracy"] == 0.5


def test_information_transfer_rate():
    assert [bits_per_decision(p) for p in (0.5, 0.89, 1)] == pytest.approx([0, 0.5, 1], abs=0.001)
    assert bits_per_decision(1, choices=8) == 3


def test_loading_the_eog_recipe_silences_no_warning():
    library("pulsegate_models.batch.recipes.eog_blink")
    assert not logging.getLogger("pulsegate_models.recordings").disabled
