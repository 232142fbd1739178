from contextlib import ExitStack

import pytest

from listener import Listener
from pulsegate import load_model, verify_lease
from pulsegate.config import Config
from pulsegate.gateway.api import Enroll
from pulsegate.gateway.service import Gateway
from pulsegate.rig.simulated import SimulatedBoard, install
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture
def boot(tmp_path, model, micropython):
    """Installs the firmware on a simulated board, and starts it."""
    with ExitStack() as stack:

        def boot(model=model, device=None, main=None, preset="pico", sensors=None, **facts):
            flash = tmp_path / "flash"
            install(flash, model, device=device, main=main, preset=preset, sensors=sensors)
            return stack.enter_context(SimulatedBoard(flash, micropython, preset, **facts))

        yield boot


class Site:
    """The shipped main.py on a serial port, a gateway, Mosquitto and an operator."""

    def __init__(self, stack, store, model, broker, boot):
        self.store, self.broker = store, broker
        self.device = store.devices.add(test=True)
        self.board = boot(model, device=self.device)
        listener = stack.enter_context(Listener(store, broker.address))
        self.operator, self.until, self.heard = listener.operator, listener.until, listener.heard
        self.running = stack.enter_context(ExitStack())
        self.start_gateway()

    def start_gateway(self, port=None, wait=True, cloud=None):
        config = Config(ports=[port or self.board.port], cloud=cloud)
        self.gateway = self.running.enter_context(Gateway(self.store, self.broker.address, config))
        if wait:
            self.until("online")

    def enroll(self, name, wearer):
        self.operator.call(Enroll(person=name, device=self.device.id))
        self.until("enrolling")
        self.board.wear(synthetic_wearer(wearer, 21))
        self.board.take_off()
        self.until("enrolled")

    def lease_for(self, wearer):
        self.board.wear(synthetic_wearer(wearer, 6.5, take=1))
        key = self.store.keys.public_key("test-lease")
        return verify_lease(self.until("test-lease").payload, key, test=True)


@pytest.fixture
def site(request, store, mosquitto, boot):
    with ExitStack() as stack:
        yield Site(stack, store, load_model(getattr(request, "param", "ecg")), mosquitto, boot)
