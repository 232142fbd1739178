import re

import pytest

from conftest import library
from pulsegate_models.evaluation.protocols import PROTOCOLS
from pulsegate_models.model import SHIPPED, Model
from pulsegate_models.synthetic import synthetic_ecg
from pulsegate_models.training import corpus


def test_no_test_person_is_trained_or_validated_on(data):
    root = data("ecg-id", *corpus.TRAINING_SETS)
    used = {(person.source, person.name) for person in corpus.training_people(root)}
    assert {source for source, _ in used} == set(corpus.TRAINING_SETS) - {"nstdb"}
    tested = PROTOCOLS["heartprint-weeks"](root).enrollments
    assert len(tested) == 48
    assert not used & {("heartprint", person) for person in tested}


def test_training_is_repeatable_and_gives_a_working_model(data, monkeypatch, tflite_micro):
    library("torch")
    pipeline = library("pulsegate_models.training.pipeline")

    def few_people(root):
        everyone = corpus.training_people(root)
        return everyone[:25] + everyone[100::100]

    monkeypatch.setattr(pipeline, "training_people", few_people)
    root = data(*corpus.TRAINING_SETS)
    first, again, other = (pipeline.train_model(root, 30, seed) for seed in (0, 0, 1))
    assert first == again
    assert first.file != other.file
    assert first.int8_cosine >= 0.99
    tflite_micro.Interpreter.from_bytes(first.file).invoke()

    model = Model(first.file)
    assert model.id in first.card
    template = model.enroll(synthetic_ecg(1, 20))
    own, foreign = model.scores([template], [synthetic_ecg(n, 10, take=1) for n in (1, 2)])
    assert own > foreign


def test_the_shipped_card_is_for_the_shipped_file(model):
    card = (SHIPPED / "ecg.md").read_text(encoding="utf-8")
    assert model.id in card
    assert float(re.search(r"float embeddings is ([\d.]+)", card)[1]) == pytest.approx(1, abs=0.01)
    assert len(model.file) <= 48_000
