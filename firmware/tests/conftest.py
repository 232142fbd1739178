import json
import subprocess
from pathlib import Path
from unittest.mock import patch

import pytest

import jobs
from bench import Bench
from narrow import call_narrow
from pulsegate_models.runtime.viper import Kernel


@pytest.fixture(scope="session", params=["micropython", "32-bit", "numba"])
def execute(request):
    """Runs a function of jobs.py: as real viper code, under a board's limits, or compiled."""
    if request.param == "micropython":
        micropython = request.getfixturevalue("micropython")

        def run(job, *arguments):
            done = subprocess.run(
                [micropython, "-X", "heapsize=16M", jobs.__file__, job.__name__],
                input=json.dumps(arguments),
                env={"MICROPYPATH": str(Path(__file__).parents[1])},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout + done.stderr
            return json.loads(done.stdout)

        return run

    change = ("__call__", call_narrow) if request.param == "32-bit" else ("interpreter_budget_s", 0)

    def run(job, *arguments):
        with patch.object(Kernel, *change):
            return job(*arguments)

    return run


@pytest.fixture
def bench(model, tmp_path):
    """A stand-alone ECG board whose owner is enrolled, with a PIN."""
    return Bench(model, tmp_path).with_owner()
