"""The rig, run as its users run it: by another process, in an empty folder."""

import json
import shutil
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from manual import ROOT, examples
from pulsegate.board import image
from pulsegate.board.wire import Wire
from pulsegate.rig import targets
from pulsegate.rig.bench_file import choose_boards
from pulsegate.rig.simulated import install
from pulsegate_fw.flash import Flash
from pulsegate_fw.link import injection
from rig_runs import board_on_a_port, passes, run, save_uf2

SCENARIOS = ROOT / "hil_tests/scenarios"

pytestmark = pytest.mark.usefixtures("micropython")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    monkeypatch.chdir(tmp_path / "mine")
    Path("test_mine.py").write_text(examples("rig.md", "python")[1])


def test_the_manuals_examples_pass_also_on_the_users_own_program():
    Path("main.py").write_text(examples("firmware.md", "python")[0])
    Path("mine.scenario").write_text(examples("rig.md", "scenario")[0])
    assert "2 passed" in passes("pytest", "--rig-board=simulated:esp32")
    assert "over serial" in passes("pytest", "test_mine.py", "--rig-main=main.py", "--rig-serial")


@pytest.mark.parametrize(
    ("file", "sound", "broken", "scenario"),
    [
        ("sensors/sampler.py", "worn and sensor.contact", "worn", "lead_off_chatter"),
        ("link/frames.py", "counter <= self._received", "False", "replayed_confirmation"),
        ("auth/recognizer.py", "self._opening[people - 1]", "1 << 24", "owner_and_stranger"),
    ],
)
def test_the_suite_catches_a_broken_check(file, sound, broken, scenario):
    source = Path(shutil.copytree(image.SOURCE, "firmware")) / file
    assert sound in source.read_text()
    source.write_text(source.read_text().replace(sound, broken))
    code, output = run("pytest", SCENARIOS / f"{scenario}.scenario", "--rig-firmware=firmware")
    assert (code, "1 failed" in output, f"{scenario}.scenario:" in output) == (1, True, True), (
        output
    )


def test_a_leak_fails_the_test():
    leaky = "kept = []\n" + examples("firmware.md", "python")[0].replace("=print", "=kept.append")
    Path("main.py").write_text(leaky)
    code, output = run("pytest", "--rig-main=main.py")
    assert (code, "the heap leaks" in output) == (1, True), output


def test_a_failure_leaves_evidence_that_replays_exactly():
    steps = "enroll owner\nwear owner 12 motion=0.02\ncut_power\nwear stranger 9"
    steps += "\nexpect held" * 2
    Path("<b>.scenario").write_text(steps)
    code, output = run("pulsegate rig run", "<b>.scenario", "--seed", 7)
    assert (code, "<b>.scenario:6: expect held" in output) == (1, True), output
    (evidence,) = Path("rig-results").glob("*/")
    assert (evidence / "transcript.txt").read_text().startswith("seed 7\n")
    page, junit = (Path("rig-results", name).read_text() for name in ("report.html", "junit.xml"))
    assert "data:image/png" in page
    assert "&lt;b&gt;.scenario" in page
    assert all("a simulated pico" in text for text in (page, junit))

    passes("pulsegate rig run", evidence / "recorded.session")
    Path("main.py").write_text(
        examples("firmware.md", "python")[0].replace("led=25", "mode='touch'")
    )
    code, output = run("pulsegate rig run", evidence / "recorded.session", "--main", "main.py")
    assert (code, "and is now" in output) == (1, True), output


@pytest.fixture
def on_a_port(tmp_path, micropython):
    with board_on_a_port(tmp_path, micropython) as board:
        yield board


def test_a_real_port_skips_what_it_cannot_do(on_a_port):
    files = [SCENARIOS / f"{name}.scenario" for name in ("impostor_cuts_the_power", "brown_out")]
    _, output = run("pulsegate rig run", *files, "--bench", "bench.toml")
    assert "1 passed, 1 skipped" in output
    assert "needs sensor models" in output
    assert f"desk, a board on {on_a_port.port}" in output
    options = ("--board", on_a_port.port, "--require-hardware", "--json")
    code, output = run("pulsegate rig run", *files, *options)
    assert (code, json.loads(output.splitlines()[0])["failures"]) == (1, 2)


def test_a_hung_board_is_recovered(on_a_port, tmp_path):
    hang = "import micropython, os, time\nos.remove('main.py')\nmicropython.kbd_intr(-1)\n"
    (tmp_path / "flash/main.py").write_text(hang + "while True: time.sleep_ms(100)")
    on_a_port.cut_power()
    passes("pytest", "--rig-bench=bench.toml")


def test_a_live_board_is_not_wiped_and_takes_no_injection(on_a_port, tmp_path, store, model):
    install(tmp_path / "flash", model)
    flash = Flash(str(tmp_path / "flash/pulsegate"))
    flash.write("device", record := store.devices.add(test=False).flash_record())
    on_a_port.cut_power()
    code, output = run("pytest", "--rig-bench=bench.toml")
    assert (code, "not a test board" in output) == (1, True), output
    assert (flash.read("device"), on_a_port.receipt["resets"]) == (record, 0)
    with closing(Wire(on_a_port.port)) as wire:
        wire.write(injection.encode({"number": 1, "blocks": []}))
        on_a_port.take_off(2)
        assert injection.MARK not in wire.read()


def test_a_board_is_found_by_its_serial_number_and_locked(monkeypatch, tmp_path):
    plugged = [SimpleNamespace(serial_number=n, device=f"/dev/{n}") for n in ("A", str(tmp_path))]
    monkeypatch.setattr(targets, "comports", lambda: plugged)
    Path("bench.toml").write_text(f'[boards.one]\nserial_number = "{tmp_path}"')
    entries = choose_boards(None, Path("bench.toml"))
    with targets.claim(entries) as claimed:
        assert claimed.target.port() == f"/dev/{tmp_path}"
        with pytest.raises(targets.Unavailable, match="another run"), targets.claim(entries):
            pass


@pytest.mark.usefixtures("emulator")
def test_a_uf2_is_emulated_and_installed_through_its_port():
    save_uf2(Path("pico.uf2"))
    assert "emulated by rp2040js" in passes("pytest", "--rig-board=emulated:pico.uf2")
