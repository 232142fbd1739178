"""The manual's examples run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from pulsegate.cli import main
from pulsegate.config import Config, read_toml
from pulsegate.gateway.service import Gateway
from pulsegate_models.synthetic import synthetic_wearer

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for take, day in enumerate(("monday", "friday")):
        np.savetxt(f"{day}.csv", synthetic_wearer(1, 20, take).ecg, header="sample rate: 250")


def test_the_commands():
    for line in examples("recordings.md", "console")[0].splitlines():
        assert CliRunner().invoke(main, shlex.split(line)[2:]).exit_code == 0, line


def test_the_gateways_settings(tmp_path):
    (tmp_path / "gateway.toml").write_text(examples("gateway.md", "toml")[0])
    assert read_toml(tmp_path / "gateway.toml", Config).share == "1/2"


def test_the_operators_client(store, mosquitto, monkeypatch, model, capsys):
    monkeypatch.setenv("PULSEGATE_BROKER", mosquitto.url)
    store.people.add("ann", model.enroll(synthetic_wearer(1, 10)))
    with Gateway(store, mosquitto.address):
        exec(examples("mqtt.md", "python")[0], {})
    assert "['ann']" in capsys.readouterr().out


def test_the_python_api(capsys):
    exec(examples("recordings.md", "python")[0], {})
    assert capsys.readouterr().out == "True\n"


def test_the_prototype_on_a_simulated_board(capsys):
    prototype, simulation = examples("firmware.md", "python")
    Path("main.py").write_text(prototype)
    exec(simulation, {})
    assert (
        "enrolled owner add_another_day\nopened owner\nended owner contact_lost"
        in capsys.readouterr().out
    )
