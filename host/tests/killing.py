"""Forks 200 workers that enroll, extend, erase and rotate, and kills each at a random moment."""

import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

import pulsegate
from pulsegate.store import Store
from pulsegate_models.synthetic import synthetic_wearer

HOME = Path(sys.argv[1])
TEMPLATE = pulsegate.load_model().enroll(synthetic_wearer(1, 10))
OTHER = pulsegate.load_model().enroll(synthetic_wearer(2, 10))


def work(round_number, say):
    store = Store(HOME)
    for number in count():
        name = f"{round_number}-{number}"
        steps = [
            ("add", lambda name=name: store.people.add(name, TEMPLATE)),
            ("replace", lambda name=name: store.people.replace(name, OTHER)),
            ("erase", lambda name=name: store.people.erase(name)),
            ("rotate", store.keys.rotate),
        ]
        for step, act in [steps[:1], steps[:2], steps[:3], steps[3:]][round_number % 4]:
            say(f"begun {step} {name}")
            act()
            say(f"done {step} {name}")


rng, expected, interrupted = random.Random(0), {}, Counter()
Store(HOME).close()
for round_number in range(200):
    reader, writer = os.pipe()
    if not (worker := os.fork()):
        work(round_number, lambda line, fd=writer: os.write(fd, f"{line}\n".encode()))
    os.close(writer)
    with open(reader) as pipe:
        lines = [pipe.readline()]
        time.sleep(rng.uniform(0, 0.06))
        os.kill(worker, signal.SIGKILL)
        assert os.waitpid(worker, 0)[1] == signal.SIGKILL
        lines += pipe.readlines()
    for progress, step, name in map(str.split, lines):
        if step != "rotate":
            outcome = {"add": TEMPLATE, "replace": OTHER, "erase": None}[step]
            expected[name] = [outcome] + expected.get(name, [None]) * (progress == "begun")
    interrupted[step] += 1
    with closing(Store(HOME)) as store:
        found = store.people.all()
        assert found.keys() <= expected.keys()
        assert all(found.get(name) in outcomes for name, outcomes in expected.items())
        store.audit.verify()
        for name in store.people.names()[12:]:  # or rotations would take up all the time
            store.people.erase(name)
            expected[name] = [None]
assert min(interrupted[step] for step in ("add", "rotate")) >= 10, interrupted
