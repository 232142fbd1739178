from contextlib import suppress
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jobs
import pulsegate
from narrow import call_narrow
from pulsegate_fw.inference.engine import Engine
from pulsegate_fw.inference.errors import UnsupportedModel
from pulsegate_models.training.tflite_file import write_tflite
from random_models import random_operators


def assert_equal_to_reference(execute, tflite_micro, file, seed, random_inputs):
    reference = tflite_micro.Interpreter.from_bytes(file)
    shape = reference.get_input_details(0)["shape"]
    rng = np.random.default_rng(seed)
    inputs = [rng.integers(-128, 128, shape) for _ in range(random_inputs)]
    inputs.append(rng.choice([-128, 127], shape))
    expected = []
    for values in inputs:
        reference.reset()
        reference.set_input(values.astype(np.int8), 0)
        reference.invoke()
        expected.append(reference.get_output(0).ravel().tolist())
    assert execute(jobs.infer, file.hex(), [x.ravel().tolist() for x in inputs]) == expected


@settings(max_examples=150)
@given(seed=st.integers(0, 2**32), depth=st.integers(1, 7))
def test_random_models_equal_tflite_micro(execute, tflite_micro, seed, depth):
    # Cutting the chain short shows an error that a later layer would round away.
    file = write_tflite(random_operators(seed)[:depth], {})
    assert_equal_to_reference(execute, tflite_micro, file, seed, random_inputs=3)


@pytest.mark.parametrize("signal", ["ecg", "ppg"])
def test_shipped_models_equal_tflite_micro(execute, tflite_micro, signal):
    file = pulsegate.load_model(signal).files[signal]
    assert_equal_to_reference(execute, tflite_micro, file, seed=0, random_inputs=2)


LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"


def change(index=None, **fields):
    def apply(operator):
        tensor = operator.output if index is None else operator.inputs[index]
        vars(tensor).update(fields)

    return apply


def option(**options):
    return lambda operator: operator.options.update(options)


def per_channel(operator):
    weights = operator.inputs[1]
    weights.scales = list(weights.scales) * weights.shape[0]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("CONV_2D", lambda op: setattr(op, "name", "DEPTHWISE_CONV_2D"), "DEPTHWISE_CONV_2D: this"),
        ("RESHAPE", lambda op: setattr(op, "name", "SOFTMAX"), "SOFTMAX: this operator"),
        ("CONV_2D", option(DilationWFactor=2), "CONV_2D: dilation"),
        ("CONV_2D", option(FusedActivationFunction=3), "RELU6"),
        ("CONV_2D", change(0, dtype="float32"), "'input' is FLOAT32, not INT8"),
        ("CONV_2D", change(0, shape=(1, 2, 10, 1)), "not (1, 1, time, channels)"),
        ("CONV_2D", change(1, zero_point=3), "'conv0.weights' has a zero point"),
        ("CONV_2D", change(dtype="int16"), "'conv0' is INT16"),
        ("CONV_2D", change(scales=[1e-12]), "could overflow"),
        ("CONV_2D", change(scales=[0.0]), "not a positive number"),
        ("CONV_2D", lambda op: op.inputs[1].data.fill(-128), "holds -128"),
        ("FULLY_CONNECTED", change(1, data=None), "is not a constant"),
        ("FULLY_CONNECTED", change(shape=(1, 999)), "'dense' should hold"),
        (LSTM, per_channel, "per-channel scales"),
        (LSTM, change(19, scales=[0.0003]), "not a power of two"),
        (LSTM, change(18, scales=[0.5]), "not quantised like the hidden state"),
        (LSTM, option(CellClip=10.0), "cell clipping"),
        (LSTM, option(TimeMajor=True), "time-major"),
        (LSTM, lambda op: op.inputs.__setitem__(9, op.inputs[1]), "peephole"),
        (LSTM, lambda op: op.inputs.__setitem__(1, None), "input 1 is missing"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(execute, name, damage, message):
    operators = random_operators(3)
    damage(next(operator for operator in operators if operator.name == name))
    assert message in execute(jobs.infer, write_tflite(operators, {}).hex(), [])


def test_other_files_are_refused(execute, model):
    assert execute(jobs.infer, b"time,ecg\n".hex(), []) == "this is not a .tflite file"
    assert "cut short" in execute(jobs.infer, model.files["ecg"][:20000].hex(), [])


def test_a_damaged_file_is_refused_or_stays_inside_its_buffers(monkeypatch):
    monkeypatch.setattr("pulsegate_models.runtime.viper.Kernel.__call__", call_narrow)
    file = write_tflite(random_operators(3), {})
    rng = np.random.default_rng(0)
    ran = 0
    for _ in range(300):
        damaged = bytearray(file)
        damaged[rng.integers(len(file))] = rng.integers(256)
        with suppress(UnsupportedModel):
            Engine(BytesIO(damaged)).invoke()
            ran += 1
    assert 0 < ran < 300
