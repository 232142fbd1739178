from contextlib import ExitStack

import pytest

from pulsegate.rig.simulated import SimulatedBoard, install


@pytest.fixture
def boot(tmp_path, model, micropython):
    """Installs the firmware on a simulated board, and starts it."""
    with ExitStack() as stack:

        def boot(model=model, device=None, main=None, preset="pico", sensors=None, **facts):
            flash = tmp_path / "flash"
            install(flash, model, device=device, main=main, preset=preset, sensors=sensors)
            return stack.enter_context(SimulatedBoard(flash, micropython, preset, **facts))

        yield boot
