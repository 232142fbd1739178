import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pulsegate
from conftest import library
from manual import examples
from pulsegate.cli import main
from pulsegate_fw.vectors import PERFECT_MATCH
from pulsegate_models.evaluation.protocols import PROTOCOLS
from pulsegate_models.model import SHIPPED, Model
from pulsegate_models.synthetic import synthetic_wearer
from pulsegate_models.training import people

SETS = (
    "heartprint",
    "cinc2017",
    "chapman",
    "ptb-xl",
    "ludb",
    "nstdb",
    "bidmc",
    "nr2-ppg",
    "ppg-bp",
    "usc-bp-ppg",
)


def test_no_test_person_is_trained_or_calibrated_on(data):
    root = data("ecg-id", "aist-ppg", "padua", *SETS)

    def keys(records):
        return {(record.path.relative_to(root).parts[0], record.person) for record in records}

    everyone = people.ecg_people(root) + people.ppg_people(root)
    used = keys(
        record for person in everyone for record in person.records if person.source != "synthetic"
    )
    assert {source for source, _ in used} == set(SETS) - {"nstdb"}
    for protocol in PROTOCOLS.values():
        tested = keys(records[0] for records in protocol.trial(root).enrollments.values())
        assert tested
        assert not used & tested


@pytest.mark.parametrize("signal", ["ecg", "ppg"])
def test_training_is_repeatable_and_gives_a_working_model(
    data, monkeypatch, tflite_micro, signal, tmp_path
):
    library("torch")
    pipeline = library("pulsegate_models.training.pipeline")
    recipe, root = pipeline.RECIPES[signal], data(*SETS)
    everyone = recipe.people(root)
    few = [p for name in recipe.sources for p in [p for p in everyone if p.source == name][:14]]
    small = replace(recipe, people={root: few}.get, decoys=100, held_out=min(recipe.held_out, 2))
    monkeypatch.setitem(pipeline.RECIPES, signal, small)
    first = pipeline.train_model(signal, root, 30, seed=0)
    monkeypatch.chdir(tmp_path)
    (line,) = re.findall(rf"pulsegate (train {signal}) ", examples("accuracy.md", "sh")[1])
    assert CliRunner().invoke(main, f"{line} --steps 30", catch_exceptions=False).exit_code == 0
    assert Path(f"{signal}.tflite").read_bytes() == first.file
    assert Path(f"{signal}.md").read_text(encoding="utf-8") == first.card
    assert first.figures["int8_cosine"] >= 0.98
    tflite_micro.Interpreter.from_bytes(first.file).invoke()

    model = Model([first.file])
    assert model.id in first.card
    template = model.enroll(synthetic_wearer(1, 20))
    own, foreign = model.scores([template], [synthetic_wearer(n, 10, take=1) for n in (1, 2)])
    assert own > foreign


@pytest.mark.parametrize("signal", ["ecg", "ppg"])
def test_one_interpreter_answers_alike_whatever_came_before(tflite_micro, signal):
    file = (SHIPPED / f"{signal}.tflite").read_bytes()

    def answer(interpreter, beat):
        interpreter.set_input(beat, 0)
        interpreter.invoke()
        return interpreter.get_output(0).tolist()

    kept = tflite_micro.Interpreter.from_bytes(file)
    for beat in np.random.default_rng(0).integers(-128, 128, (30, 1, 1, 208, 2), np.int8):
        assert answer(kept, beat) == answer(tflite_micro.Interpreter.from_bytes(file), beat)


def test_a_restored_network_embeds_as_its_file_does(model):
    torch = library("torch")
    restore = library("pulsegate_models.training.restore").restore
    shape = library("pulsegate_models.training.recipes").RECIPES["ecg"].shape
    (look,) = model.sitting(synthetic_wearer(1, 6))
    beat = np.array(look["ecg"], np.float32)
    beat[:-1] -= 2**15
    exact = restore(model.files["ecg"], shape)(torch.tensor(beat[None])).embeddings
    on_board = torch.tensor(np.array(model.recognizer.embed(look)[:-1], np.float32) - 2**15)
    assert torch.cosine_similarity(exact, on_board[None]).item() > 0.98


def test_adapting_to_look_alikes_raises_the_thresholds_until_they_hold(tmp_path, monkeypatch):
    library("torch")
    monkeypatch.chdir(tmp_path)

    waves = ((0.12, -0.16, 0.02), (1, 0, 0.01), (-0.25, 0.03, 0.01), (0.3, 0.24, 0.045))
    times = np.arange(-53, 100) / 250
    shared = sum(size * np.exp(-0.5 * ((times - at) / width) ** 2) for size, at, width in waves)

    def look_alike(wearer, take):
        """People whose beats are mostly one and the same."""
        own = synthetic_wearer(wearer, 30, take).ecg
        tall = own > 0.6 * own.max()
        starts = tall & ~np.roll(tall, 1)
        return 0.2 * own + np.convolve(starts, shared)[50 : 50 + len(own)]

    for wearer in range(12):
        (tmp_path / f"own/{wearer}").mkdir(parents=True)
        for take in range(2):
            np.save(f"own/{wearer}/{take}.npy", look_alike(wearer, take))
    command = "train --recordings own --rate 250 --steps 30 --json"
    result = json.loads(CliRunner().invoke(main, command, catch_exceptions=False).stdout)
    assert result["eer_after"] <= result["eer_before"]

    def admitted(model):
        strangers = [pulsegate.Recording(250, ecg=look_alike(n, 0)) for n in range(20, 30)]
        templates = [model.enroll(stranger) for stranger in strangers]
        pairs = [(t, s) for i, t in enumerate(templates) for s in strangers[:i]]
        return sum(model.verify(*pair).accepted for pair in pairs)

    assert admitted(pulsegate.load_model("ecg.tflite")) == 0 < admitted(pulsegate.load_model("ecg"))


def test_a_small_sample_gives_a_threshold_that_holds_on_a_large_one():
    library("torch")
    calibrate, rng = library("pulsegate_models.training.calibrate"), np.random.default_rng(0)

    def distances(count):
        points = rng.normal(size=(count, 8))
        return (PERFECT_MATCH * (1 - points[:, 0] / np.linalg.norm(points, axis=1))).astype(int)

    population = distances(1_000_000)
    rates = [np.mean(population < calibrate.reached_by(distances(300), 1e-4)) for _ in range(20)]
    assert 1e-6 < np.median(rates) < 2e-4


def test_easy_sets_loosen_only_opening_and_only_to_twice_its_rate():
    hard, easy = np.arange(1, 10_000) * 10, np.arange(1, 10_000) * 100
    library("torch")
    calibrate = library("pulsegate_models.training.calibrate")
    recipe = library("pulsegate_models.training.recipes").RECIPES["ecg"]
    mixed, alone = (calibrate.thresholds(sets, recipe) for sets in ([*[easy] * 9, hard], [hard]))
    loosened, strict = (one.pop("opening")["lenient"][0] for one in (mixed, alone))
    assert mixed == alone
    assert loosened == pytest.approx(2 * strict, rel=0.05)


@pytest.mark.parametrize("signal", ["ecg", "ppg"])
def test_the_shipped_card_is_for_the_shipped_file(signal):
    file = (SHIPPED / f"{signal}.tflite").read_bytes()
    card = (SHIPPED / f"{signal}.md").read_text(encoding="utf-8")
    assert Model([file]).id in card
    assert float(re.search(r"float embeddings is ([\d.]+)", card)[1]) == pytest.approx(1, abs=0.01)
    assert len(file) <= 48_000
