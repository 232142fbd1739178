"""`pulsegate board`, on boards that start blank."""

import json
import os
import time
from contextlib import ExitStack, closing

import pytest
from click.testing import CliRunner

import pulsegate
from pulsegate.board import image
from pulsegate.board.repl import Repl, maintenance
from pulsegate.board.signal import tracing
from pulsegate.board.wire import Wire
from pulsegate.cli import main
from pulsegate.rig.simulated import SimulatedBoard
from pulsegate_models.synthetic import synthetic_wearer


class Desk:
    def __init__(self, stack, flash, micropython, preset):
        self.flash = flash
        self.board = stack.enter_context(SimulatedBoard(flash, micropython, preset))
        self._wearing = stack.enter_context(ExitStack())
        self.hand_to(1)

    def hand_to(self, wearer):
        self._wearing.close()
        self.board.take_off()
        self._wearing.enter_context(
            self.board.wearing(wearer and synthetic_wearer(wearer, 300), 20)
        )

    def run(self, command, *more):
        arguments = ["board", *command.split(), *map(str, more), "--port", self.board.port]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def succeed(self, command, *more):
        result = self.run(command, *more, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def refusal(self, command, *more):
        result = self.run(command, *more)
        assert result.exit_code == 2, result.output
        return result.stderr


@pytest.fixture
def desk(request, tmp_path, micropython):
    with ExitStack() as stack:
        yield Desk(stack, tmp_path / "flash", micropython, getattr(request, "param", "pico"))


@pytest.fixture
def ready(desk):
    desk.succeed("setup --sensor ad8232")
    return desk


@pytest.mark.parametrize(
    ("desk", "options"),
    [
        ("pico", "--sensor ad8232"),
        ("esp32", "--sensor max30102"),
        ("pico-w", "--sensor pulse --mode confirm"),
        ("esp32", "--sensor ad8232 --sensor max30102"),
    ],
    indirect=["desk"],
)
def test_setup_runs_to_an_unlock(desk, options):
    result = desk.run(f"setup {options}")
    assert result.exit_code == 0, result.output
    assert "Unlocked: owner" in result.output
    assert ("battery" in result.output) == ("ad8232" in options)
    assert ("--mode confirm" in result.output) == (options == "--sensor max30102")
    time.sleep(0.1)
    assert desk.board.output_is_high
    assert list(desk.flash.rglob("*.py")) == [desk.flash / "main.py"]  # the rest is compiled


def test_people_come_and_go(ready):
    ready.succeed("extend")
    ready.succeed("undo")
    assert "nothing has been added" in ready.refusal("undo")
    ready.hand_to(3)
    ready.succeed("enroll", "Zoë 🫀")
    assert "already enrolled" in ready.refusal("enroll owner")
    ready.hand_to(2)
    ready.succeed("confirm owner")
    ready.succeed("pin --pin 2468")
    assert "4 to 64" in ready.refusal("pin --pin 1")
    assert ready.succeed("status")["people"] == ["Zoë 🫀", "owner"]
    assert "goes last" in ready.refusal("erase owner")
    assert ready.succeed("erase", "Zoë 🫀")["people"] == ["owner"]


def test_a_recording_verifies_as_its_wearer(ready, tmp_path, model):
    assert ready.succeed("record", tmp_path / "me.csv", "--seconds", 12)["seconds"] == 12
    assert "exists" in ready.refusal("record", tmp_path / "me.csv")
    template = model.enroll(synthetic_wearer(1, 20, take=5))
    assert model.verify(template, pulsegate.read(tmp_path / "me.csv")).accepted
    shown = ready.run("trace --seconds 8").output
    assert shown.index("battery") < shown.index("█") < shown.index(" bpm")


def test_a_trace_stops_although_a_byte_is_lost(boot, model, monkeypatch):
    board = boot(model, main="pass")
    with (
        board.wearing(synthetic_wearer(1, 10), 20),
        closing(Wire(board.port)) as wire,
        maintenance(wire, {}.get) as repl,
    ):
        with tracing(repl) as stream:
            next(stream)
            write, losses = wire.transport.serial.write, [1]
            lossy = lambda data: write(data[losses.pop() if losses else 0 :])  # noqa: E731
            monkeypatch.setattr(wire.transport.serial, "write", lossy)
        assert (repl.value("6 * 7"), losses) == (42, [])


def test_running_firmware_yields_only_to_its_key(ready, monkeypatch, tmp_path):
    monkeypatch.setenv("PULSEGATE_HOME", str(tmp_path / "another computer"))
    resets = ready.board.receipt["resets"]
    for command in ("status", "update", "wipe --yes"):
        assert "another computer holds this board's key" in ready.refusal(command)
    assert (ready.board.receipt["resets"], ready.board.output_is_high) == (resets, True)

    ready.board.change(grounded=[22], reset=True)
    ready.board.change(grounded=[])
    assert ready.succeed("setup --sensor ad8232")["wearer"] == "owner"


def test_a_board_that_resets_as_its_port_opens(ready, monkeypatch):
    open_port = Wire._open
    monkeypatch.setattr(Wire, "_open", lambda w: [open_port(w), ready.board.change(reset=True)][0])
    assert ready.succeed("status")["people"] == ["owner"]
    assert ready.succeed("update --policy lenient")["changed_files"] == 1


def test_the_users_program_is_never_lost(desk, tmp_path):
    (desk.flash / "main.py").write_text("import time\nwhile True: time.sleep_ms(10)")
    desk.board.change(reset=True)
    desk.succeed("setup --sensor ad8232")
    assert "while True" in (desk.flash / "main.py.saved").read_text()

    mine = tmp_path / "mine.py"
    mine.write_text("from pulsegate_fw.settings import configured_gate\nconfigured_gate().run()")
    desk.succeed("update --main", mine)
    (desk.flash / image.LIBRARY / "outdated.mpy").touch()
    assert desk.succeed("update")["changed_files"] == 1
    assert desk.succeed("update")["changed_files"] == 0
    assert (desk.flash / "main.py").read_text() == mine.read_text()
    assert desk.succeed("status")["people"] == ["owner"]


@pytest.mark.parametrize(
    ("cut_at", "policy"), [("'finisher', 'wb'", "standard"), ("os.rename('finisher'", "lenient")]
)
def test_an_update_survives_a_power_cut(ready, monkeypatch, cut_at, policy):
    run = Repl.run

    def run_until_the_cut(repl, script, *more):
        if cut_at in script:
            run(repl, script.splitlines()[0])
            raise OSError("unplugged")
        run(repl, script, *more)

    with monkeypatch.context() as patch:
        patch.setattr(Repl, "run", run_until_the_cut)
        assert "lost the board" in ready.refusal("update --policy lenient")
    ready.board.cut_power()
    assert ready.succeed("status")["people"] == ["owner"]
    assert policy in (ready.flash / "pulsegate/board.json").read_text()
    assert (ready.flash / "main.py").read_bytes() == image.shipped_main()["main.py"]


def test_a_board_that_cannot_start_says_why_and_can_be_put_right(desk):
    assert "no MAX30102 answers" in desk.refusal("setup --sensor max30102 --pin sda=0 --pin scl=1")
    assert "no MAX30102 answers" in desk.refusal("status")
    assert desk.succeed("setup --sensor max30102")["wearer"] == "owner"


def test_the_wiring_check_names_what_is_wrong(ready):
    ready.hand_to(None)
    result = ready.run("check")
    assert (result.exit_code, "LO+" in result.stderr) == (3, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sensor ad8232 --pin ecg=5", "use one of 26, 27, 28"),
        ("--sensor ad8232 --pin lo_plus=15", "both on pin 15"),
        ("--sensor ad8232 --pin sda=4", "no pin called sda"),
        ("--sensor ad8232 --pin ecg=x", "a GPIO's number"),
        ("--sensor pulse --sensor max30102", "not both"),
        ("--sensor pulse --model ecg", "unlike the board's sensors"),
    ],
)
def test_bad_settings_change_nothing(desk, options, message):
    assert message in desk.refusal(f"setup {options}")
    assert os.listdir(desk.flash) == []


def test_an_old_micropython_is_refused():
    with pytest.raises(pulsegate.BadInput, match=r"1\.22\.2, and the firmware needs 1\.23"):
        image.architecture_of("1.22.2", 0x1206)
    assert [image.architecture_of("", mpy) for mpy in (0x1306, 0x2B06)] == ["armv6m", "xtensawin"]


@pytest.mark.parametrize("desk", ["pico-w"], indirect=True)
def test_joining_over_wifi_waits_for_the_broker(ready, mosquitto):
    ready.board.change(wifi=["home", "right"])
    joining = f"join --wifi home --broker {mosquitto.url} --wifi-key"
    assert "cannot join home" in ready.refusal(joining, "wrong")
    assert ready.succeed(joining, "right")["people"] == []  # the owner came with the first try
    assert ready.succeed("status")["network"] == "connected"


def test_joining_brings_the_people_and_a_wipe_forgets_the_key(ready, store, model):
    store.people.add("owner", model.enroll(synthetic_wearer(2, 20)))
    assert "--rename owner=NAME" in ready.refusal("join")
    assert "no Wi-Fi" in ready.refusal("join --wifi net --wifi-key k --broker mqtt://127.0.0.1")
    device = ready.succeed("join --rename owner=ann")["device"]
    ann = store.people.on_device(device)["ann"].template
    assert model.verify(ann, synthetic_wearer(1, 10, take=2)).accepted
    assert "belongs to a gateway" in ready.refusal("erase owner")

    ready.succeed("wipe --yes")
    assert [path for path in ready.flash.rglob("*") if path.is_file()] == []
    assert (store.devices.find(device), "ann" in store.people) == (None, True)
