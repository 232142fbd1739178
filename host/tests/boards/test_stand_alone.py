"""A prototype that uses the firmware as a library, with no gateway."""

from collections import Counter

import numpy as np
import pytest
import serial

import pulsegate
from manual import examples
from pulsegate.rig.virtual import BoardStopped, worn
from pulsegate_models.datasets import ppg
from pulsegate_models.synthetic import synthetic_wearer

EXAMPLE = examples("firmware.md", "python")[0]
IMPORT = "from pulsegate_fw.sensors.analog import AnalogSensor\n"
SETTLING_S = 0.5  # the first block of a wearing is not used


@pytest.fixture
def prototype(boot):
    """The manual's example, and a function that returns what it has printed since last time."""
    board = boot(main=EXAMPLE)
    with serial.Serial(board.port, timeout=0.05) as port:
        yield board, lambda: port.read(100_000).decode().splitlines()


def test_the_first_wearer_is_enrolled_and_remembered(prototype):
    board, printed = prototype
    board.wear(synthetic_wearer(1, 40))
    assert printed()[-1] == "enrolled owner add_another_day"

    board.cut_power()
    board.wear(synthetic_wearer(2, 20))
    board.take_off()
    board.wear(synthetic_wearer(1, 12, take=1))
    board.take_off()
    assert printed() == ["no_match", "opened owner", "held owner", "ended owner contact_lost"]


def test_a_day_loses_no_sample_and_no_heap_and_crosses_the_ticks_wrap(boot):
    hourly = """
    if gate.wearer and time.ticks_diff(time.ticks_ms(), due) >= 0:
        due = time.ticks_add(due, 3_600_000)
        gc.collect()
        print("hourly", gc.mem_alloc(), sensor.lost)
"""
    start = "import gc, time\ndue = time.ticks_add(time.ticks_ms(), 600_000)\n"
    board = boot(main=start + EXAMPLE + hourly, uptime_ms=2**30 - 5 * 3_600_000)
    wearing, lines = worn(synthetic_wearer(1, 600)), []
    with serial.Serial(board.port, timeout=0) as port:
        for _ in range(24 * 6 + 1):
            board.feed(wearing)
            lines.append(port.read(100_000))
        port.timeout = 1  # the last line may still be on its way through the terminal
        lines.append(port.read(100_000))
    lines = b"".join(lines).decode().splitlines()
    heaps, lost = np.array([line.split()[1:] for line in lines if "hourly" in line], int).T
    assert len(heaps) >= 24
    assert not lost.any()
    assert heaps[12:].max() <= heaps[:12].max() + 512
    events = Counter(line for line in lines[lines.index("opened owner") :] if "hourly" not in line)
    assert events.pop("held owner") > 17_000
    assert events == {"opened owner": 3, "ended owner too_old": 2}


def test_the_board_decides_as_the_host_does(prototype, model, data):
    board, printed = prototype

    def record(person, number):
        return pulsegate.read(data("ecg-id") / f"ecg-id/Person_{person:02}/rec_{number}")

    template = model.enroll(record(1, 1).between(SETTLING_S, 20))
    board.wear(record(1, 1))
    probes = [record(1, n) for n in range(2, 21)] + [record(n, 1) for n in range(2, 8)]
    on_board = []
    for probe in probes:
        board.take_off(600)  # outlasts any lockout
        board.wear(probe.between(0, 1.5))  # wakes the sensor
        board.take_off()
        printed()
        board.wear(probe)
        on_board.append("opened owner" in printed())
    on_host = [model.verify(template, probe.between(SETTLING_S, 20)) for probe in probes]
    assert on_board == [decision.accepted for decision in on_host]
    assert set(on_board) == {True, False}


def test_a_silent_sensor_ends_the_session(boot):
    stall = "    if gate.wearer:\n        sensor.power(False)\n"
    board = boot(main=EXAMPLE + stall)
    with serial.Serial(board.port, timeout=0.05) as port:
        board.wear(synthetic_wearer(1, 49))
        assert port.read(1000).split(b"\n")[-3:-1] == [b"opened owner", b"ended owner contact_lost"]


@pytest.mark.parametrize("kind", ["ppg", "fused"])
def test_a_pulse_sensor_decides_as_the_host_does(boot, data, kind):
    model = pulsegate.load_model(kind)
    sensors = f"{'sensor' if kind == 'fused' else None}, AnalogSensor(27)"
    board = boot(model, main=IMPORT + EXAMPLE.replace("Gate(sensor,", f"Gate({sensors},"))
    owner, *others = [r for r in ppg.bidmc(data("bidmc")) if r.person in ("15", "27", "51")]
    probes = [record.between(at, at + 30).load() for record in (owner, *others) for at in (90, 400)]
    template = model.enroll(owner.between(0, 20).load().between(SETTLING_S, 20))
    board.wear(owner.between(0, 20).load())
    with serial.Serial(board.port, timeout=0.05) as port:
        on_board = []
        for probe in probes:
            board.take_off(2)
            port.read(100_000)
            board.wear(probe)
            on_board.append(b"opened owner" in port.read(100_000))
    on_host = [model.verify(template, probe.between(SETTLING_S, 30)) for probe in probes]
    assert on_board == [decision.accepted for decision in on_host]
    assert set(on_board) == {True, False}


def test_the_keypad_on_a_board(boot):
    script = """
    if gate.people == ["owner"] and not gate.wearer and not globals().get("asked"):
        asked = True
        gate.keypad.set_pin("2468")
        try:
            gate.keypad.confirm("0000")
        except Exception as denial:
            print(denial.reason)
        gate.keypad.confirm("2468")
    if gate.wearer and not globals().get("extending"):
        extending = True
        gate.keypad.extend("2468", force=True)
"""
    board = boot(main=EXAMPLE + script)
    with serial.Serial(board.port, timeout=0.05) as port:
        board.wear(synthetic_wearer(1, 21))
        board.take_off()
        board.wear(synthetic_wearer(2, 40))
        printed = port.read(100_000).decode().splitlines()
    assert {"wrong_pin", "opened owner pin", "extended owner"} <= set(printed)


def test_a_crash_shows_its_traceback(boot):
    with pytest.raises(BoardStopped, match="ZeroDivisionError"):
        boot(main="1 / 0")
