from contextlib import ExitStack

import pytest

from pulsegate.rig.simulated import SimulatedBoard, install


@pytest.fixture
def boot(tmp_path, model, micropython):
    """Starts a blank simulated board. Arguments are those of `install`."""
    with ExitStack() as stack:

        def boot(model=model, **what):
            install(tmp_path / "flash", model, **what)
            return stack.enter_context(SimulatedBoard(tmp_path / "flash", micropython))

        yield boot
