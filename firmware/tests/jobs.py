"""Work that tests have each executor do. As a script, it runs one job from JSON on stdin."""

import json
import sys
from array import array
from binascii import hexlify, unhexlify
from io import BytesIO

from pulsegate_fw.inference.engine import Engine
from pulsegate_fw.inference.errors import UnsupportedModel
from pulsegate_fw.link import crypto
from pulsegate_fw.sensors.sensor import Sensor
from pulsegate_fw.signal import front_end_for
from pulsegate_fw.signal.filters import BLOCK
from pulsegate_fw.signal.quality import UnusableSignal


def infer(model, inputs):
    try:
        engine = Engine(BytesIO(unhexlify(model)))
    except UnsupportedModel as error:
        return str(error)
    outputs = []
    for values in inputs:
        engine.input[:] = array("b", values)
        engine.invoke()
        outputs.append(list(engine.output))
    return outputs


def front_end(counts, signal="ecg", marks=()):
    counts = [count & 0xFFFFFF for count in counts]
    for at, mark in marks:
        counts[at] |= mark
    front, beats = front_end_for(signal), []
    for start in range(0, len(counts), BLOCK):
        beats += front.feed(array("i", counts[start : start + BLOCK]))
    try:
        return [beats, list(front.summary(30000))]
    except UnusableSignal as error:
        return [beats, error.reason]


def has_rival(counts):
    front = front_end_for("ecg")
    for start in range(0, len(counts), BLOCK):
        front.feed(array("i", [count & 0xFFFFFF for count in counts[start : start + BLOCK]]))
    front.summary(30000)
    return front.has_rival()


def resample(samples, blocks, step=0):
    """From the first sample's time on: each block's contact, the count of lost samples, itself."""
    start = samples[0][0]
    sensor = Sensor(250 if samples[9][0] - start < 80_000 else 100, step)
    sensor.queue[0] = (start - 1) % 2**30
    for at, sample, touched in samples:
        sensor.push(at % 2**30, sample, touched)
    results = []
    for i in range(blocks):
        block = list(sensor.read((start + 500_000 * i) % 2**30))
        results.append((sensor.contact, sensor.lost, block))
    return results


def seal(cases):
    results = []
    for case in cases:
        key, nonce, header, message = (unhexlify(part) for part in case)
        sealed = crypto.Ccm(key).encrypt(nonce, message, header)
        opened = crypto.Ccm(key).decrypt(nonce, sealed, header)
        derived = crypto.derive(key, nonce, message)
        results.append([hexlify(part).decode() for part in (sealed, opened, derived)])
    return results


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.stdin.read()))))
