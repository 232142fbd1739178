"""The firmware's speed and heap on an emulated RP2040."""

import tempfile
from array import array
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.bench.emulated_bench import emulated_bench
from pulsegate.bench.native_code import native_bytes
from pulsegate.board import image
from pulsegate.gateway.board import Board
from pulsegate.gateway.link import Link
from pulsegate.rig import tflite_micro
from pulsegate.rig.emulated import ARCHITECTURE, CYCLES_PER_US
from pulsegate.rig.simulated import installation
from pulsegate.rig.virtual import worn
from pulsegate.store import Store
from pulsegate_fw.inference.engine import Engine
from pulsegate_fw.inference.errors import UnsupportedModel
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_models.errors import BadInput
from pulsegate_models.known import Models
from pulsegate_models.model import Model
from pulsegate_models.recordings import Recording

WEARING_S = 60

_RENEWALS = 10
_ENROLLING_S = 20
_INFERENCES = 3

_TIME_INFERENCE = """\
import json, micropython, time
from pulsegate_fw.inference.engine import Engine
def measure(portable):
    engine, runs = Engine(open("model.tflite", "rb"), portable), []
    with open("inputs", "rb") as inputs:
        while inputs.readinto(engine.input):
            micropython.heap_lock()
            started = time.ticks_us()
            engine.invoke()
            took = time.ticks_diff(time.ticks_us(), started)
            micropython.heap_unlock()
            runs.append((took, list(engine.output)))
    return runs
try:
    result = [measure(False), measure(True)]
except MemoryError:
    result = None
print("bench", json.dumps(result))
"""

# As the shipped main.py, but for the notes. Weighing the heap takes time, and so waits for the end.
_WATCH_WEARING = f"""\
import gc, json, time
from pulsegate_fw.settings import configured_gate
def note(event):
    notes.append([event.kind, time.ticks_diff(time.ticks_us(), gate.sampler.end_us)])
notes, held = [], 0
gate = configured_gate(on_event=note, watchdog=True)
notes.append(["booted", 0])
while True:
    gate.poll()
    while notes:
        held += notes[0][0] == "held"
        lost = sum(sensor.lost for sensor in gate.sampler.sensors)
        heap = gc.collect() or gc.mem_alloc() if held == {_RENEWALS} else 0
        print("bench", json.dumps(notes.pop(0) + [heap, lost]))
    time.sleep_ms(gate.sampler.idle_ms())
"""


def inference_figures(file: bytes) -> dict[str, Any]:
    """Cycles for random inputs, with the heap locked. Any model that the engine takes will do."""
    try:
        on_host = Engine(BytesIO(file))
    except UnsupportedModel as error:
        raise BadInput(str(error)) from error
    shape = (_INFERENCES, len(on_host.input))
    inputs = np.random.default_rng(0).integers(-128, 128, shape, np.int8)
    files = {"model.tflite": file, "inputs": inputs.tobytes(), "main.py": _TIME_INFERENCE.encode()}
    with emulated_bench(image.library(ARCHITECTURE) | files) as bench:
        result = bench.await_note()
    if result is None:
        raise BadInput("the model does not fit the board's heap")
    reference, expected = _reference_outputs(file, on_host, inputs)
    thumb, viper = (round(CYCLES_PER_US * np.mean([us for us, _ in runs])) for runs in result)
    return {
        "cycles_per_inference": thumb,
        "viper_cycles_per_inference": viper,
        "bit_exact": all([output for _, output in runs] == expected for runs in result),
        "reference": reference,
    }


def wearing_figures(model: Model, recording: Recording) -> dict[str, Any]:
    """An enrolled wearer opens and holds a session, with a gateway on the serial link."""
    words = worn(recording.between(0, WEARING_S))
    if len(words) < WEARING_S * RATE_HZ:
        raise BadInput(f"the recording must last {WEARING_S} s")
    with tempfile.TemporaryDirectory() as home:
        store = Store(Path(home))
        device = store.devices.add(test=True)
        store.people.add("wearer", model.enroll(recording.between(0, _ENROLLING_S)), device.id)
        audience = _Audience()
        gateway = Board(device, store, Models(model), audience)
        with emulated_bench(installation(model, ARCHITECTURE, device, _WATCH_WEARING)) as bench:
            bench.await_note()
            notes, counts = bench.wear(
                words, Link(store.devices.find, bench.wire.write, clock=bench.clock), gateway
            )
    held = [note for note in notes if note[0] == "held"]
    if len(held) < _RENEWALS or not audience.leases:
        raise BadInput("the emulated board did not hold this wearer's session")
    return {
        "cpu_fraction": (counts[-1][1] - counts[0][1]) / (counts[-1][0] - counts[0][0]),
        "latency_ms": max(late for _, late, *_ in held) / 1000,
        "opening_latency_ms": next(late for kind, late, *_ in notes if kind == "opened") / 1000,
        "heap_bytes": max(heap for _, _, heap, _ in notes),
        "lost_samples": notes[-1][3],
        "renewals": len(held),
    }


def esp32_native_bytes() -> int:
    return sum(map(native_bytes, image.library("xtensawin").values()))


class _Audience:
    leases = 0

    def announce(self, *_: object) -> None:
        pass

    measure = announce

    def vouch(self, *_: object) -> None:
        self.leases += 1


def _reference_outputs(file: bytes, on_host: Engine, inputs: Any) -> tuple[str, list[list[int]]]:
    outputs = []
    try:
        load = tflite_micro.interpreter_class().from_bytes
    except BadInput:
        for values in inputs:
            on_host.input[:] = array("b", values.tobytes())
            on_host.invoke()
            outputs.append(list(on_host.output))
        return "our engine on the host, since tflite-micro is not installed", outputs
    for values in inputs:
        outputs.append(list(array("b", tflite_micro.invoke(load(file), values.tobytes()))))
    return "tflite-micro", outputs
