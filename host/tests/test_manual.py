"""The manual's examples run as they are written."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pytest

import pulsegate
from commands import run
from conftest import library
from manual import DOCS, ROOT, examples
from pulsegate.bench.staging import save_people
from pulsegate.cli import main
from pulsegate.config import Config, read_toml
from pulsegate.gateway.service import Gateway
from pulsegate.lease import LeaseSigner
from pulsegate_models.synthetic import synthetic_wearer

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(text):
    """The arguments of each `pulsegate` in a shell's lines."""
    found = re.findall(
        r"(?:^|\$ |\| )pulsegate ([^|>#\n]*)", text.replace("\\\n", ""), re.MULTILINE
    )
    return [shlex.split(line) for line in found]


def tabulated(text):
    """The commands in each table that is headed by one."""
    for group, rows in re.findall(r"^\| `(pulsegate \w+)` .*\n((?:\|.*\n)+)", text, re.MULTILINE):
        for cell in re.findall(r"^\| (.*?) \| ", rows, re.MULTILINE):
            for words in re.findall(r"`(.*?)`", re.sub(r"[][\\]", "", cell)):
                yield f"{group} {words}"


def succeed(block, **more_options):
    """A command's options may be None, to leave it out."""
    for arguments in commands(block):
        if (more := more_options.get(arguments[0], ())) is not None:
            code, output, complaint = run(*arguments, *more)
            assert code == 0, (arguments, output, complaint)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seeds = {"monday": (1, 0), "friday": (1, 1), "dee": (4, 0)}
    for wearer, name in enumerate(("ann", "bo", "cy"), start=1):
        Path("people", name).mkdir(parents=True)
        seeds |= {f"people/{name}/{take}": (wearer, take) for take in (2, 3)}
    for name, (wearer, take) in seeds.items():
        ecg = synthetic_wearer(wearer, 20, take).ecg
        np.savetxt(f"{name}.csv", ecg, "%.4f", header="sample rate: 250")


@each_page
def test_every_command_and_option_that_is_mentioned_exists(page):
    text = page.read_text(encoding="utf-8")
    inline = [*re.findall(r"`(pulsegate [^`]*)`", text), *tabulated(text)]
    for arguments in commands("\n".join([*examples(page, "(?:sh|console)"), *inline])):
        command = main
        while (
            isinstance(command, click.Group)
            and arguments
            and arguments[0].isascii()
            and arguments[0][0].islower()
        ):
            assert arguments[0] in command.commands, arguments
            command = command.commands[arguments.pop(0)]
        options = {name for one in command.params for name in one.opts} | {"--help"}
        assert {word for word in arguments if word.startswith("--")} <= options, arguments


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_readme_on_real_recordings(data, publisher):
    """Its last line is also the first of test_walkthrough.py."""
    folder = data("ecg-id") / "ecg-id"
    paths = folder.glob("Person_0[12]/rec_[12].*")
    publisher.publish("ecg-id", {p.relative_to(folder).as_posix(): p.read_bytes() for p in paths})
    succeed(examples("../README.md", "sh")[1], data=["--server", publisher.url], board=None)


def test_the_commands_on_files():
    succeed(examples("recordings.md", "console")[0])


def test_measuring_and_training_on_ones_own_recordings():
    library("torch")
    save_people(Path("recordings"), 8, 12)
    succeed(examples("accuracy.md", "sh")[0], train=["--steps", 20])
    assert pulsegate.load_model("mine.tflite").signals == ("ecg",)


def test_batch_models(store, mosquitto, monkeypatch, capsys):
    library("sklearn")
    here, through_the_gateway = examples("batch.md", "console")
    succeed(here)
    exec(examples("batch.md", "python")[0], {})
    assert capsys.readouterr().out == "ann\n"
    monkeypatch.setenv("PULSEGATE_BROKER", mosquitto.url)
    monkeypatch.setenv("PULSEGATE_DATA", str(Path.cwd()))
    with Gateway(store, mosquitto.address):
        succeed(through_the_gateway)


def test_a_request_from_the_shell(store, mosquitto, model, require_program, home):
    store.people.add("ann", model.enroll(synthetic_wearer(1, 10)))
    script = examples("mqtt.md", "sh")[0].replace(
        "pulsegate gateway", f"{sys.executable} -m pulsegate gateway"
    )
    script = re.sub(
        r"mosquitto_.ub", lambda name: f"{require_program(name[0])} -p {mosquitto.port}", script
    )
    with Gateway(store, mosquitto.address):
        heard = subprocess.run(["sh", "-c", script + "wait"], capture_output=True, timeout=30)
    assert (json.loads(heard.stdout)["status"], store.people.names()) == ("ok", [])


def test_checking_a_lease(store, capsys):
    Path("lease.pub").write_text(store.keys.public_key("lease"))
    signer = LeaseSigner(store.keys.signing_key("lease"), store.gateway_id, False)
    message = SimpleNamespace(payload=signer.sign("ann", "0" * 16, "heartbeat", 0))
    names = {"pulsegate": pulsegate, "Path": Path, "message": message}
    exec(examples("leases.md", "python")[0], names)
    assert capsys.readouterr().out.startswith("ann 0000000000000000 heartbeat")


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
