"""A prototype that uses the firmware as a library, with no gateway."""

import re
from pathlib import Path

import pytest
import serial

import pulsegate
from pulsegate.rig.simulated import BoardStopped
from pulsegate_models.synthetic import synthetic_ecg

MANUAL = (Path(__file__).parents[1] / "docs/board.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def prototype(boot):
    """The manual's example, and a function that returns what it has printed since last time."""
    board = boot(main=EXAMPLE)
    with serial.Serial(board.port, timeout=0.05) as port:
        yield board, lambda: port.read(100_000).decode().splitlines()


def test_the_first_wearer_is_enrolled_and_remembered(prototype):
    board, printed = prototype
    board.wear(synthetic_ecg(1, 20))
    assert printed()[-1] == "enrolled owner"

    board.cut_power()
    board.wear(synthetic_ecg(2, 20))
    board.take_off()
    board.wear(synthetic_ecg(1, 12, take=1))
    board.take_off()
    assert printed() == ["no_match", "opened owner", "held owner", "ended owner contact_lost"]


def test_an_hour_fits_the_heap(prototype):
    board, printed = prototype
    board.wear(synthetic_ecg(1, 20))
    printed()
    lines = []
    for minutes in range(6):
        board.wear(synthetic_ecg(1, 600, take=minutes))
        lines += printed()
    assert set(lines) == {"opened owner", "held owner"}
    assert len(lines) > 700


def test_the_board_decides_as_the_host_does(prototype, model, data):
    board, printed = prototype

    def record(person, number):
        return pulsegate.read(data("ecg-id") / f"ecg-id/Person_{person:02}/rec_{number}")

    template = model.enroll(record(1, 1))
    board.wear(record(1, 1))
    probes = [record(1, n) for n in range(2, 21)] + [record(n, 1) for n in range(2, 8)]
    on_board = []
    for probe in probes:
        board.take_off(600)  # outlasts any lockout
        printed()
        board.wear(probe)
        on_board.append("opened owner" in printed())
    assert on_board == [model.verify(template, probe).accepted for probe in probes]
    assert set(on_board) == {True, False}


def test_a_silent_sensor_ends_the_session(boot):
    stall = "    if gate.wearer:\n        sensor.read = lambda: None\n"
    board = boot(main=EXAMPLE + stall)
    with serial.Serial(board.port, timeout=0.05) as port:
        board.wear(synthetic_ecg(1, 28))
        assert port.read(1000).split(b"\n")[-3:-1] == [b"opened owner", b"ended owner contact_lost"]


def test_a_crash_shows_its_traceback(boot):
    with pytest.raises(BoardStopped, match="ZeroDivisionError"):
        boot(main="1 / 0")
