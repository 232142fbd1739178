"""gateway.toml, and fitting a gateway to Mosquitto."""

import json
import shutil

import pytest
from click.testing import CliRunner

from pulsegate import BadInput, Operator
from pulsegate.cli import main
from pulsegate.config import load_config
from pulsegate.gateway import api
from pulsegate.gateway.mqtt import BrokerAddress
from pulsegate.gateway.service import Gateway


def run(*arguments):
    return CliRunner().invoke(main, ["gateway", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[web]\nprot = 1", "web.prot: there is no such key"),
        ('[web]\nport = "high"', "web.port: Input should be a valid integer"),
        ('[broker]\nprefix = "a/#"', "broker.prefix: it must be topic levels"),
        ('share = "3/2"', "share: it must be like"),
        ('ports = "/dev/ttyACM0"', "ports: Input should be a valid list"),
        ("[broker\n", "line 1"),
    ],
)
def test_an_error_names_its_key(store, home, text, message):
    (home / "gateway.toml").write_text(text)
    with pytest.raises(BadInput, match=message):
        load_config()


def test_a_file_from_notepad_and_its_paths(store, home):
    (home / "gateway.toml").write_bytes(b'\xef\xbb\xbf[broker]\r\nca = "ca.pem"\r\n')
    assert load_config().broker.ca == home / "ca.pem"


@pytest.fixture
def secured(store, home, mosquitto, tmp_path):
    """Mosquitto on the configuration that the command writes."""
    folder = tmp_path / "broker"
    (home / "gateway.toml").write_text('[broker]\nprefix = "site/door"')
    run("mosquitto", folder, "--host", "127.0.0.1", "--bind", "127.0.0.1", "--port", mosquitto.port)
    shutil.copy(folder / "gateway.toml", home)
    mosquitto.stop()
    mosquitto.options = ["-c", folder / "mosquitto.conf"]
    mosquitto.start()
    return folder


def test_the_written_configuration_gives_each_role_what_it_needs(secured, store):
    assert run("doctor").exit_code == 0
    assert run("acl").output.strip() == (secured / "acl").read_text().strip()
    config, urls = load_config(), (secured / "urls.txt").read_text().split()
    with Gateway(store, BrokerAddress.of(urls[0], config.broker.ca), config):
        config.broker.url = urls[1]
        with Operator.connect(config) as operator:
            assert operator.call(api.GetHealth()).problems == []
        config.broker.url = urls[2]
        with Operator.connect(config) as board, pytest.raises(BadInput, match="did not respond"):
            board.call(api.GetHealth(), timeout_s=0.5)
    config.broker.ca = None
    with pytest.raises(BadInput, match="CERTIFICATE_VERIFY_FAILED"):
        Operator.connect(config)


def test_the_doctor_names_what_is_denied(secured, store, mosquitto):
    root = f"site/door/{store.gateway_id}"
    denials = f"topic deny {root}/lease/#\ntopic write {root}/request\n"
    allowed = "".join(
        f"topic readwrite {root}/{branch}/#\n"
        for branch in ("response", "event", "link", "test-lease", "status")
    )
    (secured / "acl").write_text(f"user pulsegate-gateway\n{denials}{allowed}")
    mosquitto.stop()
    mosquitto.start()
    result = run("doctor", "--json")
    problems = json.loads(result.stdout)["problems"]
    assert list(problems) == [f"may write {root}/lease/{'0' * 16}", f"may read {root}/request"]
    assert result.exit_code == 1
    wrong = run("doctor", "--broker", f"mqtts://pulsegate-gateway:no@127.0.0.1:{mosquitto.port}")
    assert "Not authorized" in wrong.output


def test_the_upkeep_commands(store, tmp_path):
    store.devices.add(test=False)
    for command in (["backup", tmp_path / "b"], ["rotate-key"], ["restore", tmp_path / "b"]):
        assert run(*command).exit_code == 0
    assert "with 3 entries" in run("audit", "--verify").output
    assert run("audit").output.count("\n") == 4
    assert run("backup", tmp_path / "b").exit_code == 2
    assert "-m pulsegate gateway\n" in run("systemd").output
