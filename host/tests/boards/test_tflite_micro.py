"""Firmware that has `microlite`, which here is backed by the real TFLite Micro."""

import json

import pytest
import serial
from click.testing import CliRunner

import pulsegate
from pulsegate.cli import main
from pulsegate.rig import tflite_micro as bridge
from pulsegate_models.synthetic import synthetic_wearer

pytestmark = pytest.mark.usefixtures("tflite_micro")

MAIN = """
from pulsegate_fw.settings import configured_gate
from pulsegate_fw.vectors import to_text
gate = configured_gate(on_event=lambda event: print(event.kind, *map(to_text, event.embeddings)))
gate.run()
"""


def printed(boot, tmp_path, model, **options):
    (tmp_path / "flash/pulsegate/people.json").unlink(missing_ok=True)
    board = boot(model, main=MAIN, **options)
    with serial.Serial(board.port, timeout=0.05) as port:
        board.wear(synthetic_wearer(1, 60))
        return port.read(100_000).decode().splitlines()


@pytest.mark.parametrize("kind", ["ecg", "fused"])
def test_it_embeds_exactly_as_our_engine_does(boot, tmp_path, monkeypatch, kind):
    model, inferences, invoke = pulsegate.load_model(kind), [], bridge.invoke
    monkeypatch.setattr(bridge, "invoke", lambda *call: [inferences.append(1), invoke(*call)][1])
    ours = printed(boot, tmp_path, model)
    assert printed(boot, tmp_path, model, microlite=True) == ours
    assert ours[-1].startswith("held ")
    assert len(inferences) > 10


def test_a_build_that_answers_wrongly_is_not_used(boot, tmp_path, monkeypatch, model):
    inferences, invoke = [], bridge.invoke

    def off_by_two(*call):
        inferences.append(1)
        return bytes(byte ^ 2 for byte in invoke(*call))

    monkeypatch.setattr(bridge, "invoke", off_by_two)
    assert printed(boot, tmp_path, model, microlite=True) == printed(boot, tmp_path, model)
    assert len(inferences) == 1


@pytest.mark.usefixtures("micropython")
def test_the_demo():
    result = CliRunner().invoke(main, ["demo", "--engine", "tflm", "--json"])
    assert (result.exit_code, json.loads(result.stdout)["engine"]) == (0, "tflm")
