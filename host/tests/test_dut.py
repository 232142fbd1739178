"""The fixture for any firmware, and its checks against a recording's truth."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from manual import ROOT, examples
from pulsegate import BadInput
from pulsegate.board import image
from pulsegate.rig.faults import ClockDrift, LeadOff
from pulsegate.rig.provision import NotATestBoard
from pulsegate.rig.simulated import lay_out
from pulsegate.rig.targets import Unavailable
from pulsegate.rig.truth import AnnotatedRecording, read_annotated
from pulsegate_models.synthetic import synthetic_wearer
from rig_runs import board_on_a_port, claimed_dut, passes, run, save_uf2

EXAMPLE = ROOT / "hil_tests/heart_rate_monitor"
MONITOR = (EXAMPLE / "main.py").read_text()

pytestmark = pytest.mark.usefixtures("micropython")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def simulated():
    with claimed_dut("simulated") as dut:
        yield dut


def flash(dut, program, **options):
    Path("program.py").write_text(program)
    dut.flash("program.py", **options)


def broken(sound, unsound):
    assert sound in MONITOR
    return MONITOR.replace(sound, unsound)


def test_the_manuals_example_passes_over_serial():
    Path("monitor.py").write_text(MONITOR)
    Path("test_monitor.py").write_text(examples("rig.md", "python")[0])
    assert "with signal over serial" in passes("pytest", "--rig-serial")


@pytest.mark.usefixtures("emulator")
def test_the_example_passes_on_the_emulated_board_as_the_manuals_ci_runs_it():
    shutil.copytree(EXAMPLE, "tests")
    output = passes(*shlex.split(examples("rig.md", "sh")[0].splitlines()[-1]))
    assert ("2 passed" in output, "emulated by rp2040js" in output) == (True, True)


@pytest.mark.parametrize(("board", "tests"), [("simulated", "test"), ("emulated", "flashes")])
def test_the_example_fails_with_a_broken_detector(request, board, tests):
    if board == "emulated":
        request.getfixturevalue("emulator")
    shutil.copytree(EXAMPLE, "tests")
    Path("tests/main.py").write_text(broken("steepest * 6 // 10", "steepest // 20"))
    code, output = run("pytest", "tests", "-k", tests, f"--rig-board={board}")
    assert (code, "matched no beat" in output, "passed" in output) == (1, True, False), output
    assert all("< beat" in one.read_text() for one in Path("rig-results").glob("*/transcript.txt"))
    assert list(Path("rig-results").glob("*/plot.png"))


@pytest.mark.parametrize(
    ("sound", "unsound", "complaint"),
    [
        ("> 250", "> 1200", r"of \d+ beats, [3-5] were not reported .* and 0 reports"),
        ('print("beat")', 'time.sleep_ms(200); print("beat")', r"usually came 0\.(1[6-9]|20) s"),
        ("4 * 60_000", "5 * 60_000", "the board said .* bpm, and the truth is"),
        ('print("bpm"', 'print("rate"', "no line matched"),
        ("import time", "import tiem", "ImportError"),
    ],
)
def test_each_check_names_what_is_wrong(simulated, sound, unsound, complaint):
    flash(simulated, broken(sound, unsound))
    wearing = simulated.wear(synthetic_wearer(1, 10))
    with pytest.raises(AssertionError, match=complaint):  # noqa: PT012
        wearing.check_beats("beat", latency_s=0.15)
        wearing.check_heart_rate(r"bpm (\d+)")


def test_the_truth_is_the_annotators_where_a_record_has_one(simulated, data):
    record = read_annotated(data("mitdb") / "mitdb/100").between(60, 80)
    flash(simulated, MONITOR)
    wearing = simulated.wear(record)
    score = wearing.check_beats("beat", missed=0, extra=0)
    assert (score.found, abs(score.latencies_s).max() < 0.04) == (20, True)
    assert wearing.check_heart_rate(r"bpm (\d+)")
    with pytest.raises(AssertionError, match="were not reported"):
        simulated.wear(AnnotatedRecording.of(record, record.beats_s + 0.4)).check_beats("beat")


def test_the_truth_follows_the_faults(simulated):
    flash(simulated, MONITOR)
    recording = synthetic_wearer(1, 30)
    whole = simulated.wear(recording, ClockDrift(0.05)).check_beats("beat", missed=0, extra=0)
    parted = simulated.wear(recording, LeadOff(8)).check_beats("beat", missed=0.1)
    assert parted.found < whole.found - 6


def test_a_check_with_nothing_to_check_is_an_error(simulated):
    flash(simulated, MONITOR)
    with pytest.raises(BadInput, match="no beat to check"):
        simulated.wear(synthetic_wearer(1, 3)).check_beats("beat")


def test_expect_goes_in_order_and_times_out_by_the_boards_clock(simulated):
    flash(
        simulated, "import time\nprint('one', 'two')\nprint(7, end='')\ntime.sleep_ms(8)\nprint(2)"
    )
    assert simulated.expect(["two", re.compile("ONE", re.IGNORECASE)])[0] == b"one"
    assert simulated.expect(r"\d+")[0] == b"72"
    with pytest.raises(AssertionError, match=r"(?s)expected 'two' within 2 s.*one two"):
        simulated.expect("two", timeout=2)
    assert simulated.seconds == pytest.approx(2.02)
    simulated.reset()
    with pytest.raises(AssertionError, match="expected no 'two'"):
        simulated.expect_no("two")


def test_a_folder_is_flashed_whole_and_what_cannot_be_is_named(simulated):
    files = {"boot.py": b"print('booted')", "lib/part.py": b"name = 'whole'"}
    lay_out(Path("firmware"), files)
    with pytest.raises(BadInput, match=r"has no main\.py"):
        simulated.flash("firmware")
    Path("firmware/main.py").write_text("import part\nprint(part.name)")
    simulated.flash("firmware")
    simulated.expect(r"booted\s+whole")
    Path("a.uf2").touch()
    with pytest.raises(Unavailable, match="an image needs an emulated board"):
        simulated.flash("a.uf2")


def test_a_gate_is_tested_after_other_firmware_and_before_it():
    tests = examples("rig.md", "python")[0].replace("test_the_monitor", "test_{}")
    gate = "def test_b(board):\n    board.take_off()\n    assert board.people == []\n"
    Path("monitor.py").write_text(MONITOR)
    Path("test_it.py").write_text(
        tests.format("a") + gate + tests.format("c") + gate.replace("_b", "_d")
    )
    assert "4 passed" in passes("pytest")


@pytest.mark.usefixtures("emulator")
def test_an_image_is_flashed_to_the_emulated_board():
    save_uf2(Path("pico.uf2"))
    with claimed_dut("emulated") as dut:
        dut.flash("pico.uf2")
        dut.write("6 * 7\r")
        dut.expect("42", timeout=3)


def test_firmware_can_answer_the_manuals_protocol_itself():
    request, answer = examples("rig.md", "text")[0].splitlines()
    with claimed_dut("simulated", by_serial=True) as dut:
        flash(dut, MONITOR)
        dut.write(request)
        dut.wait(0.1)
        assert f"< {answer}" in dut.transcript
        flash(dut, "import sys\nprint(sys.stdin.readline())", stand_in=False)
        dut.write("mine")
        dut.expect("mine", timeout=1)


def test_a_real_port_is_flashed_and_reset_with_the_users_program_kept(tmp_path, micropython):
    lay_out(tmp_path / "flash", {"main.py": b"print('precious')"})
    lay_out(Path("first"), {"main.py": b"print('first')", "boot.py": b"print('stale')"})
    Path("new image.bin").write_bytes(b"image")
    with board_on_a_port(tmp_path, micropython) as board, board.wearing(None, speed=4):
        with Path("bench.toml").open("a") as bench:
            bench.write('\nflash = "cp {image} flashed"')
        with claimed_dut(board.port) as dut:
            dut.flash("first")
            assert dut.expect(r"\w+\s+\w+")[0].split() == [b"stale", b"first"]
            dut.reset()
            dut.expect("first", timeout=5)
        with claimed_dut("desk", bench=Path("bench.toml")) as dut:
            flash(dut, MONITOR)
            dut.expect("ready")
            dut.wear(synthetic_wearer(1, 2))
            dut.expect("beat")
            dut.flash("new image.bin")
            with pytest.raises(Unavailable, match="access to its pins"):
                dut.press(4)
    assert Path("flashed").read_bytes() == b"image"
    assert [one.read_text() for one in Path("flash").glob("*.saved*")] == ["print('precious')"]
    assert not Path("flash/boot.py").exists()


def test_a_board_in_use_is_not_flashed(tmp_path, micropython, store):
    record = store.devices.add(test=False).flash_record()
    lay_out(tmp_path / "flash", image.records(device=record) | {"main.py": b"print('in use')"})
    with (
        board_on_a_port(tmp_path, micropython) as board,
        claimed_dut(board.port) as dut,
        pytest.raises(NotATestBoard),
    ):
        flash(dut, MONITOR)
    assert Path("flash/main.py").read_text() == "print('in use')"
