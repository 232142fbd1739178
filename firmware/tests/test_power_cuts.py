import json
import subprocess
from pathlib import Path

from pulsegate_fw.signal.summary import looks_to_text
from pulsegate_models.model import SHIPPED
from pulsegate_models.synthetic import synthetic_wearer


def test_a_cut_at_any_write_leaves_the_old_state_or_the_new(micropython, model):
    days = [looks_to_text(model.sitting(synthetic_wearer(n, 10))) for n in (1, 2, 3)]
    here = Path(__file__).parent
    done = subprocess.run(
        [micropython, "-X", "heapsize=16M", here / "power_cuts.py", SHIPPED / "ecg.tflite"],
        input=json.dumps(days),
        env={"MICROPYPATH": str(here.parent)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    changes = json.loads(done.stdout)
    assert sum(len(left) for _, _, left in changes) > 100
    for before, after, left in changes:
        assert before != after
        assert left
        for state in left:
            assert state in (before, after)
            assert state["wearer"] is None
            assert state["failures"] >= before["failures"]
