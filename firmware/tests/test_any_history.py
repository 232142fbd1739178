"""The session rules hold whatever happens, in whatever order."""

import tempfile
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from bench import OWNER, PIN, STRANGER, Bench
from pulsegate_fw.auth.events import Denied

STEPS = st.tuples(
    st.sampled_from(["owner", "stranger", "noise", "lift", "boot", "wrong pin", "pin"]),
    st.sampled_from([1, 7, 20, 50]),
)


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=10))
def test_any_history(model, history):
    with tempfile.TemporaryDirectory() as folder:
        bench, vouched_for, failures = Bench(model, folder).with_owner(), False, 0
        since_owner_s = float("inf")
        for step, seconds in history:
            bench.events = []
            if step in ("owner", "stranger"):
                bench.wear(OWNER if step == "owner" else STRANGER, seconds)
            elif step in ("noise", "lift"):
                (bench.shake if step == "noise" else bench.lift)(seconds)
            elif step == "boot":
                bench.boot()
            else:
                seconds = 0
                with suppress(Denied):
                    bench.keypad.confirm(PIN if step == "pin" else "wrong")
            since_owner_s = 0 if step == "owner" else since_owner_s + seconds
            vouched_for = step == "pin" or (vouched_for and step != "boot")
            opened = any(event.startswith("opened") for event, _ in bench.events)

            if step in ("lift", "boot") or (since_owner_s > 50 and not vouched_for):
                assert bench.board.wearer is None
            before, failures = failures, bench.flash.read("lockout").get("failures", 0)
            assert failures >= before or opened or step == "pin"
