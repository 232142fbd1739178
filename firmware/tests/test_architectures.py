"""Every viper kernel, in each board's own machine code. hil_tests covers the RP2040's."""

import ast
import random
from array import array
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import jobs
import machine_code
import pulsegate
from narrow import call_narrow
from pulsegate.bench.native_code import native_functions
from pulsegate.board import image
from pulsegate_models.runtime.viper import Kernel
from pulsegate_models.synthetic import synthetic_wearer
from pulsegate_models.training.tflite_file import write_tflite
from random_models import random_operators

CALLS_PER_KERNEL = 40


def viper_names(source):
    return [
        node.name
        for node in ast.parse(source.read_bytes()).body
        if "micropython.viper" in map(ast.unparse, getattr(node, "decorator_list", []))
    ]


def exercise_every_kernel():
    rng = np.random.default_rng(0)
    for seed in range(12):
        operators = random_operators(seed)
        size = int(np.prod(operators[0].inputs[0].shape))
        jobs.infer(write_tflite(operators, {}).hex(), [rng.integers(-128, 128, size).tolist()])
    wearer = synthetic_wearer(1, 7)
    pulsegate.load_model("fused").enroll(wearer)
    for signal in ("ecg", "ppg"):
        for gain in (-40, 5e6):
            jobs.front_end(
                (wearer.signal(signal) * gain).astype(int).tolist(), signal, [(900, 1 << 24)]
            )
        jobs.front_end((rng.choice([-4e6, 4e6], 1500)).astype(int).tolist(), signal)
    jobs.seal([[rng.bytes(size).hex() for size in (16, 13, 6, 5000)]])
    times = 2**30 - 300_000 + np.cumsum(rng.choice([500, 4000, 9000, 30_000, 90_000], 300))
    jobs.resample([(int(at), int(rng.integers(1 << 24)), rng.random() > 0.02) for at in times], 6)


@pytest.fixture(scope="module")
def calls():
    """By kernel, a sample of the arguments that it really gets."""
    seen, counts, rng, call = defaultdict(list), defaultdict(int), random.Random(0), Kernel.__call__

    def record(kernel, *arguments):
        counts[kernel] += 1
        if (slot := rng.randrange(counts[kernel])) < CALLS_PER_KERNEL:
            if len(seen[kernel]) == CALLS_PER_KERNEL:
                del seen[kernel][slot]
            seen[kernel].append([copied(argument) for argument in arguments])
        return call(kernel, *arguments)

    with patch.object(Kernel, "__call__", record):
        exercise_every_kernel()
    return seen


def copied(argument):
    if isinstance(argument, int):
        return argument
    return array(memoryview(argument).format, bytes(argument))


def test_every_kernel_is_exercised(calls):
    sources = image.SOURCE.rglob("*.py")
    defined = {(source, name) for source in sources for name in viper_names(source)}
    functions = [kernel.function for kernel in calls]
    assert {(Path(one.__code__.co_filename), one.__name__) for one in functions} == defined


@pytest.mark.parametrize("architecture", machine_code.PROCESSORS)
def test_machine_code_equals_the_reference(architecture, calls, tmp_path, require_program):
    processor = machine_code.PROCESSORS[architecture]
    require_program(processor.qemu)
    for kernel, samples in calls.items():
        source = Path(kernel.function.__code__.co_filename)
        compiled = native_functions(image.compiled(source, architecture))
        codes = [function.code for function in compiled if function.is_viper]
        code = dict(zip(viper_names(source), codes, strict=True))[kernel.function.__name__]
        given = [(code, [x if isinstance(x, int) else bytes(x) for x in one]) for one in samples]
        expected = []
        for sample in samples:
            arguments = [copied(argument) for argument in sample]
            result = call_narrow(kernel, *arguments)
            expected.append((result, [bytes(x) for x in arguments if not isinstance(x, int)]))
        assert machine_code.run(processor, given, tmp_path) == expected, kernel.function.__name__


@pytest.mark.parametrize("architecture", ["armv6m", *machine_code.PROCESSORS])
def test_the_whole_firmware_compiles(architecture):
    library = image.library(architecture)
    assert f"{image.LIBRARY}/gate.mpy" in library
    assert any("thumb" in path for path in library) == (architecture == "armv6m")
