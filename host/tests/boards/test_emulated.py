"""MicroPython's real Pico image in rp2040js: the firmware's own machine code, and 32-bit viper."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import serial
from click.testing import CliRunner

import jobs
import pulsegate
from pulsegate.bench.emulated_bench import emulated_bench
from pulsegate.board import image
from pulsegate.board.wire import Wire
from pulsegate.cli import main
from pulsegate.rig.emulated import ARCHITECTURE, EmulatedBoard, flash_image
from pulsegate.rig.simulated import installation
from pulsegate_fw.auth.roster import MOST_SITTINGS, Roster
from pulsegate_fw.flash import Flash
from pulsegate_models.adc import digitize
from pulsegate_models.synthetic import synthetic_wearer
from pulsegate_models.training.tflite_file import write_tflite
from random_models import random_operators

pytestmark = pytest.mark.usefixtures("emulator")

CONFIRMING = """
from pulsegate_fw.settings import configured_gate
from pulsegate_fw.auth.keypad import Sealed
gate = configured_gate(on_event=print)
gate.keypad.confirm(Sealed())
gate.run()
"""
RUN_JOBS = """
import gc, json, jobs
for number in range({count}):
    gc.collect()
    name, arguments = json.load(open(f"job{{number}}"))
    print("bench", json.dumps(getattr(jobs, name)(*arguments)))
    arguments = None
"""


def test_real_recordings_go_through_the_adc_to_verdicts(model, data, tmp_path):
    def record(person, number):
        return pulsegate.read(data("ecg-id") / f"ecg-id/Person_{person:02}/rec_{number}", column=0)

    flash = tmp_path / "flash.bin"
    flash.write_bytes(flash_image(installation(model, ARCHITECTURE)))
    with EmulatedBoard(flash) as board, closing(Wire(board.port)):
        board.take_off(5)
        board.wear(record(1, 1))
        board.wear(record(1, 3).between(0, 6))
        board.take_off()
        board.cut_power()
        board.take_off(5)
        board.wear(record(2, 1).between(0, 11))
        assert not board.output_is_high
        board.take_off()
        board.wear(record(1, 2).between(0, 11))
        assert board.output_is_high
        board.take_off()
        assert (board.output_is_high, board.receipt["resets"]) == (False, 0)


def test_the_fullest_board_has_the_heap_to_learn_a_day(tmp_path):
    fused, flash = pulsegate.load_model("fused"), tmp_path / "flash.bin"
    roster = Roster(Flash(str(tmp_path)), fused.recognizer)
    for wearer, name in enumerate(["owner", *"bcde"], 1):
        sitting = fused.sitting(synthetic_wearer(wearer, 30))
        for _ in range(MOST_SITTINGS):
            roster.add_sitting(name, sitting)
    records = {image.record_path(path.stem): path.read_bytes() for path in tmp_path.iterdir()}
    flash.write_bytes(flash_image(installation(fused, ARCHITECTURE, main=CONFIRMING) | records))
    with EmulatedBoard(flash) as board, serial.Serial(board.port, timeout=0.2) as port:
        board.take_off(6)
        board.wear(synthetic_wearer(1, 19, take=1))
        board.take_off(3)
        assert "learnt owner" in (printed := port.read(9999).decode()), printed


def test_the_assembly_kernels_equal_the_viper_ones(data):
    rng, work = np.random.default_rng(0), []
    for seed in range(21):
        operators = random_operators(seed)[: 1 + seed % 7]
        size = int(np.prod(operators[0].inputs[0].shape))
        inputs = [rng.integers(-128, 128, size).tolist(), rng.choice([-128, 127], size).tolist()]
        work.append(("infer", [write_tflite(operators, {}).hex(), inputs]))
    real = pulsegate.read(data("mitdb") / "mitdb/119", column=0)
    work.append(("front_end", [digitize(real, "ecg")[:2000].tolist()]))
    for signal in ("ecg", "ppg"):
        work.append(("front_end", [rng.choice([-4_000_000, 4_000_000], 1250).tolist(), signal]))
    work.append(("seal", [[[rng.bytes(size).hex() for size in (16, 13, 6, 700)]]]))

    files = {f"job{i}": json.dumps(job).encode() for i, job in enumerate(work)}
    files["jobs.py"] = Path(jobs.__file__).read_bytes()
    files["main.py"] = RUN_JOBS.format(count=len(work)).encode()
    with emulated_bench(image.library(ARCHITECTURE) | files) as bench:
        for name, arguments in work:
            assert bench.await_note() == getattr(jobs, name)(*arguments)


def test_sampling_allocates_nothing():
    main = """
import micropython, time
from pulsegate_fw.sensors.analog import AD8232
def sample(sensor):
    start = time.ticks_us()
    sensor.power(True)
    micropython.heap_lock()
    time.sleep_ms(600)
    sensor.read(start)
    micropython.heap_unlock()
    print("bench", int(sensor.has_reached(time.ticks_add(start, 590_000))))
sample(AD8232(26, 14, 15))
"""
    with emulated_bench(image.library(ARCHITECTURE) | {"main.py": main.encode()}) as bench:
        assert bench.await_note() == 1


def test_the_benchmark_measures_a_whole_wearing():
    result = CliRunner().invoke(main, ["bench", "board", "--model", "ecg", "--json"])
    figures = json.loads(result.stdout)
    assert figures["bit_exact"]
    assert figures["renewals"] >= 10
    assert 0 < figures["cycles_per_inference"] < figures["viper_cycles_per_inference"]
    assert 0 < figures["cpu_fraction"] < 1
    assert 0 < figures["heap_bytes"] < 228_000
