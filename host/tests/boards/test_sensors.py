"""The drivers, against models of their parts."""

import pytest
import serial

import pulsegate
from pulsegate.rig.virtual import BoardStopped, worn
from pulsegate_models.synthetic import synthetic_wearer

# The shipped settings, with a pause of the test's choosing between polls.
MAIN = """
from time import sleep_ms
from pulsegate_fw.settings import configured_gate
def show(event):
    print(event, "|", sum(sensor.lost for sensor in gate.sampler.sensors))
gate = configured_gate(on_event=show)
while True:
    gate.poll()
    sleep_ms({pause})
"""


@pytest.fixture
def wearable(boot):
    """A board whose owner is signed in, and a function for what it has reported since."""

    def start(kind, sensors, pause="gate.sampler.idle_ms()", **facts):
        main = MAIN.format(pause=pause)
        board = boot(pulsegate.load_model(kind), main=main, sensors=sensors, **facts)
        port = serial.Serial(board.port, timeout=0.05)
        ports.append(port)

        def reported():
            lines = [line.split(" | ") for line in port.read(100_000).decode().splitlines()]
            return [event for event, _ in lines], int(lines[-1][1]) if lines else None

        board.feed(WEARING[: 60 * 250])
        assert "opened owner" in reported()[0]
        return board, reported

    ports = []
    yield start
    for port in ports:
        port.close()


WEARING = worn(synthetic_wearer(1, 660))
AFTERWARDS = WEARING[60 * 250 :]


@pytest.mark.parametrize("clock_error", [-0.03, 0.0004, 0.03])
def test_ecg_and_ppg_stay_aligned_although_their_clocks_differ(wearable, clock_error):
    board, reported = wearable("fused", ["ad8232", "max30102"], clock_error=clock_error)
    board.feed(AFTERWARDS)
    assert reported() == (["held owner"] * 120, 0)


def test_a_fifo_overflow_is_counted_and_costs_no_session(wearable):
    now_and_then = "600 if __import__('time').ticks_ms() % 7000 < 100 else 100"
    board, reported = wearable("ppg", ["max30102"], pause=now_and_then)
    board.feed(AFTERWARDS[: 70 * 250])
    events, lost = reported()
    assert set(events) == {"held owner"}
    assert lost == pytest.approx(18 * 0.28 * 250, rel=0.15)


def test_the_max30102_comes_back_from_a_brown_out(wearable):
    board, reported = wearable("ppg", ["max30102"])
    board.change(brown_out=True)
    board.feed(AFTERWARDS[: 20 * 250])
    events, lost = reported()
    assert events == ["held owner"] * 4
    assert 0 < lost < 100


def test_a_loose_i2c_wire_ends_the_session_until_it_is_back(wearable):
    board, reported = wearable("ppg", ["max30102"])
    board.change(i2c_fails=True)
    board.feed(AFTERWARDS[: 2 * 250])
    assert reported()[0][-1] == "ended owner contact_lost"
    board.change(i2c_fails=False)
    board.feed(AFTERWARDS[: 20 * 250])
    assert "opened owner" in reported()[0]


@pytest.mark.parametrize(("kind", "sensor"), [("ecg", "ad8232"), ("ppg", "max30102")])
def test_an_unworn_sensor_sleeps_and_wakes_for_its_wearer(wearable, kind, sensor):
    board, reported = wearable(kind, [sensor])
    assert board.output_is_high
    board.take_off(1)
    assert reported()[0][-1] == "ended owner contact_lost"
    assert not board.output_is_high
    board.take_off(10)
    awake = []
    for _ in range(100):
        board.take_off(0.1)
        awake.append(board.receipt["max30102_is_on"] or 13 in board.receipt["high"])
    assert 0.1 < sum(awake) / len(awake) < 0.35
    board.feed(AFTERWARDS[: 12 * 250])
    assert reported() in [(["opened owner"], 0), (["opened owner", "held owner"], 0)]


def test_after_a_long_absence_stale_signal_renews_nothing(wearable):
    absent_once = "3000 if 70_000 <= __import__('time').ticks_ms() < 72_000 else 100"
    board, reported = wearable("ecg", ["ad8232"], pause=absent_once)
    board.feed(AFTERWARDS[: 14 * 250])
    assert reported()[0][-1] == "ended owner contact_lost"


@pytest.mark.parametrize(
    ("preset", "sensor", "advice"),
    [
        ("pico", "AnalogSensor(5)", "pin 5 has no ADC; wire the sensor's output to GPIO 26, 27"),
        ("esp32", "AnalogSensor(4)", "pin 4 is on ADC2, which fails with Wi-Fi on"),
        ("pico", "AD8232(26, 99)", "cannot use pin 99 for LO+"),
        ("pico", "MAX30102(I2C(0, sda=Pin(0), scl=Pin(1)))", "no MAX30102 answers"),
        ("pico", "MAX30102(I2C(0, sda=Pin(4), scl=Pin(5)), 3200)", "use 50, 100 or 200"),
    ],
)
def test_a_mistake_says_what_to_change(boot, preset, sensor, advice):
    imports = """
from machine import I2C, Pin
from pulsegate_fw.sensors.analog import AD8232, AnalogSensor
from pulsegate_fw.sensors.max30102 import MAX30102
"""
    with pytest.raises(BoardStopped) as stopped:
        boot(main=imports + sensor, preset=preset)
    assert advice in str(stopped.value)


def test_the_watchdog_resets_a_stuck_program_and_drops_the_output(boot):
    stuck = "    while gate.wearer:\n        sleep_ms(100)\n"
    board = boot(main=MAIN.format(pause=100).replace("=show", "=show, watchdog=True") + stuck)
    board.feed(WEARING[: 48 * 250])
    assert (board.output_is_high, board.receipt["resets"]) == (True, 0)
    board.take_off(9)
    assert (board.output_is_high, board.receipt["resets"]) == (False, 1)
