"""The manual's lines for a board, a gateway, a lock and the cloud, in order, through a shell.

Only ports, addresses and passwords are changed, and the board is a simulated one.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from conftest import library
from manual import examples
from pulsegate.loopback import free_port, wait_until_listening

PATIENCE_S = 90


class Terminal(ExitStack):
    def start(self, line, until):
        """Leaves it running. Returns the process, and its first line that begins with `until`."""
        process = subprocess.Popen(f"exec {line}", shell=True, stdout=subprocess.PIPE, text=True)
        self.enter_context(process)
        self.callback(process.kill)
        for printed in process.stdout:
            if printed.startswith(until):
                return process, printed.strip()
        return pytest.fail(f"`{line}` ended with {process.wait()}")

    def run(self, line, typed=""):
        # In a session of its own it has no terminal, and so reads a password from its input.
        options = {"timeout": PATIENCE_S, "start_new_session": True, "capture_output": True}
        done = subprocess.run(line, shell=True, input=typed, text=True, **options)
        assert done.returncode == 0, (line, done.stdout, done.stderr)
        return done.stdout


def lines(page, block):
    text = examples(page, "(?:sh|console)")[block].replace("\\\n", "")
    return [line.removeprefix("$ ").partition(" # ")[0] for line in text.splitlines()]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def stop(process):
    process.terminate()
    assert process.wait(PATIENCE_S) == 0


@pytest.fixture
def terminal(tmp_path, monkeypatch, home):
    monkeypatch.chdir(tmp_path)
    Path("loginctl").write_text('#!/bin/sh\necho "$1" > desktop\n')
    Path("loginctl").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{Path(sys.executable).parent}", prepend=os.pathsep)
    home.mkdir()
    (home / "gateway.toml").write_text("[web]\nport = 0\n")
    with Terminal() as terminal:
        yield terminal


def test_from_a_blank_board_to_a_token(terminal, home, monkeypatch, micropython, require_program):
    library("tenseal")
    require_program("mosquitto")
    simulate = "pulsegate board simulate --board pico-w --wifi home sesame --speed 6"
    _, port = terminal.start(simulate, until="/")
    monkeypatch.setenv("PULSEGATE_PORT", port)
    (setup,) = lines("board.md", 0)
    assert setup == lines("../README.md", 1)[-1]
    assert "Unlocked: owner" in terminal.run(setup)

    join, account, serve = lines("gateway.md", 0)
    assert "with ann" in terminal.run(join)
    assert "admin   ada" in terminal.run(account, typed=2 * "a long password\n")
    start_the_cloud(terminal, home)
    gateway, _ = terminal.start(serve.replace("/dev/ttyACM0", port), until="Serving")
    watch = start_watching(terminal, home, (home / "broker.url").read_text())
    use_the_cloud(terminal)
    stop(watch)
    assert Path("desktop").read_text() == "lock-session\n"

    stop(gateway)
    urls = move_to_wifi(terminal, home, monkeypatch)
    terminal.start("pulsegate gateway", until="Serving")
    start_watching(terminal, home, urls["reader"])


def start_the_cloud(terminal, home):
    _, setup, *services = lines("cloud.md", 0)
    terminal.run(f"{setup} --matcher 127.0.0.1:{free_port()} --verifier 127.0.0.1:{free_port()}")
    shutil.move("hospital/clinician.key", ".")
    for service in services:
        terminal.start(service, until="Serving")
    settings = home / "gateway.toml"
    settings.write_text(f'cloud = "{Path("hospital/public").resolve()}"\n{settings.read_text()}')


def use_the_cloud(terminal):
    consent, token, heart_rates, withdraw = lines("cloud.md", 1)
    assert terminal.run(consent).startswith("pseudonym")
    assert terminal.run(token).count(".") == 2
    assert json.loads(terminal.run(f"{heart_rates} --json")).keys() == {"verified", "unverified"}
    assert terminal.run(withdraw) == "done\n"


def start_watching(terminal, home, broker):
    """Returns once the desktop is unlocked."""
    (line,) = lines("leases.md", 0)
    shutil.copy(home / "keys/test-lease.pub", "lease.pub")
    line = line.replace("mqtts://pulsegate-reader:PASSWORD@broker.lan", broker)
    watch, _ = terminal.start(f"{line} --test", until="started: ann")
    wait_for(lambda: Path("desktop").exists() and Path("desktop").read_text() == "unlock-session\n")
    return watch


def move_to_wifi(terminal, home, monkeypatch):
    """Returns the broker's URLs, by role."""
    port = free_port()
    terminal.run(f"pulsegate gateway mosquitto lan --host 127.0.0.1 --bind 127.0.0.1 --port {port}")
    broker = subprocess.Popen(["mosquitto", "-c", "lan/mosquitto.conf"], stderr=subprocess.DEVNULL)
    terminal.enter_context(broker)
    terminal.callback(broker.kill)
    assert wait_until_listening(broker, port)
    with (home / "gateway.toml").open("a") as settings:
        settings.write(Path("lan/gateway.toml").read_text())
    listed = Path("lan/urls.txt").read_text()
    urls = {role: url for url, role in re.findall(r"(\S+-(\w+):\S+)", listed)}

    (join,) = lines("board.md", 1)
    shutil.copy("lan/ca.pem", "authority.pem")
    monkeypatch.setenv("PULSEGATE_WIFI_KEY", "sesame")
    join = join.replace("mqtts://board:secret@broker.lan", urls["board"])
    assert "joined" in terminal.run(f"{join} --time-server 127.0.0.1")
    return urls
