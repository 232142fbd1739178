"""The whole system on one machine: a simulated board, a gateway, a broker and an operator."""

import json
import queue
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pulsegate.board.remote import Remote
from pulsegate.board.wire import Wire
from pulsegate.config import Config
from pulsegate.gateway.api import Confirm, Enroll, GiveConsent
from pulsegate.gateway.client import Operator
from pulsegate.gateway.mqtt import BrokerAddress, Connection
from pulsegate.gateway.own_broker import own_broker
from pulsegate.gateway.requests import OPERATOR_KEY
from pulsegate.gateway.service import Gateway
from pulsegate.gateway.topics import Topics
from pulsegate.lease import key_purpose, verify_lease
from pulsegate.rig.simulated import SimulatedBoard, find_micropython, install
from pulsegate.store import Store
from pulsegate_fw.auth import events
from pulsegate_fw.link.orders import DESCRIBE
from pulsegate_models.datasets.catalog import folder
from pulsegate_models.known import Models
from pulsegate_models.model import load_model
from pulsegate_models.recordings import Recording, read
from pulsegate_models.synthetic import synthetic_wearer

AUDIENCE = "clinic"

_PERSON = "owner"
_STEP_TIMEOUT_S = 10
_SETTLE_S = 0.3


@dataclass(frozen=True)
class Cast:
    description: str
    enrollment: Recording
    later: Recording
    stranger: Recording


@dataclass(frozen=True)
class Step:
    action: str
    heard: list[dict[str, Any]]  # over MQTT
    as_expected: bool


def synthetic_cast() -> Cast:
    return Cast(
        "synthetic wearers, not people; pass --data DIR for real recordings",
        synthetic_wearer(wearer=1, seconds=21),
        synthetic_wearer(wearer=1, seconds=20, take=1),
        synthetic_wearer(wearer=2, seconds=20),
    )


def real_cast(data: Path) -> Cast:
    records = ("Person_01/rec_1", "Person_01/rec_2", "Person_02/rec_1")
    return Cast(
        f"real ECG from ecg-id: {', '.join(records)}",
        *(read(folder(data, "ecg-id") / f"{record}.hea", column=0) for record in records),
    )


class Demo:
    """Keeps its state in a temporary folder, and leaves nothing behind."""

    def __init__(self, model: str, microlite: bool = False, cloud: bool = False) -> None:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            store = stack.enter_context(closing(Store(scratch / "gateway")))
            self._device = store.devices.add(test=True)
            self._lease_key = store.keys.public_key(key_purpose(test=True))
            install(scratch / "flash", load_model(model), device=self._device)
            board = SimulatedBoard(scratch / "flash", find_micropython(), microlite=microlite)
            self.board = stack.enter_context(board)
            with closing(Wire(board.port)) as wire:
                self.engine: str = Remote(wire, store.devices.find).ask(DESCRIBE)["engine"]
            broker = BrokerAddress.of(stack.enter_context(own_broker(scratch / "broker.url")))
            self._topics = topics = Topics(store.gateway_id)
            self._heard: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
            about_it = [topics.event(self._device.id), topics.lease(self._device.id, test=True)]
            stack.enter_context(
                closing(Connection(broker).open(about_it, lambda *got: self._heard.put(got)))
            )
            key = store.keys.signing_key(OPERATOR_KEY)
            self._operator = stack.enter_context(Operator(broker, topics, key))
            config = Config(ports=[board.port], models=[model])
            if cloud:
                from pulsegate.cloud.local import local_cloud

                known = Models(load_model(model))
                config.cloud = stack.enter_context(local_cloud(scratch / "cloud", store, known))
            self.cloud = config.cloud
            self.tokens: list[str] = []
            stack.enter_context(Gateway(store, broker, config))
            self.close = stack.pop_all().close

    def run(self, cast: Cast, on_step: Callable[[Step], None]) -> bool:
        """Returns whether every step had the expected outcome. Stops at the first that does not."""
        board = self.board

        def request_enrollment() -> None:
            self._operator.call(Enroll(person=_PERSON, device=self._device.id))

        def take_off() -> None:
            board.take_off(2)

        def visit(recording: Recording) -> None:
            board.wear(recording)
            take_off()

        plan: list[tuple[str, Callable[[], None], str]] = [
            ("The board is plugged in", lambda: None, "online"),
            ("An operator asks for an enrollment", request_enrollment, events.ENROLLING),
            ("The owner wears the board", lambda: visit(cast.enrollment), events.ENROLLED),
            ("The owner wears it again", lambda: board.wear(cast.later), "lease"),
            ("The owner takes it off", take_off, events.ENDED),
            ("A stranger tries it", lambda: visit(cast.stranger), events.NO_MATCH),
        ]
        if self.cloud:
            plan.insert(4, ("The owner consents, and signs in to a clinic", self._sign_in, "token"))
            plan += [
                ("An operator mistakes them for the owner", partial(self._confirm, cast), "lease"),
                ("The stranger tries to sign in to the clinic", self._sign_in, "no_token"),
            ]
        for action, act, expected in plan:
            act()
            heard = self._listen(expected)
            step = Step(action, heard, any(message["event"] == expected for message in heard))
            on_step(step)
            if not step.as_expected:
                return False
        return True

    def _confirm(self, cast: Cast) -> None:
        self._operator.call(Confirm(person=_PERSON, device=self._device.id))
        for event in self._operator.events(_STEP_TIMEOUT_S):
            if event.event == events.CONFIRMING:
                break
        self.board.wear(cast.stranger)

    def _sign_in(self) -> None:
        """As a service would, it checks the token against the verifier's published keys."""
        from pulsegate.cloud.relying import TEST_PREFIX, RelyingParty
        from pulsegate.cloud.state import AUTHORITY, read_addresses

        assert self.cloud
        self._operator.call(GiveConsent(person=_PERSON))
        outcome = {"event": "no_token", "reason": "(the encrypted match failed)"}
        if token := self._operator.cloud_token(_PERSON, AUDIENCE):
            self.tokens.append(token)
            issuers = {read_addresses(self.cloud).verifier: self.cloud / AUTHORITY}
            identity = RelyingParty(TEST_PREFIX + AUDIENCE, issuers).verify(token)
            outcome = {
                "event": "token",
                "reason": f"for pseudonym {identity.subject} (signature verified)",
            }
        self._heard.put((self._topics.response, json.dumps(outcome).encode()))

    def _listen(self, expected: str) -> list[dict[str, Any]]:
        heard = []
        for message in self._messages(_STEP_TIMEOUT_S):
            heard.append(message)
            if message["event"] == expected:
                break
        return heard + list(self._messages(_SETTLE_S))

    def _messages(self, within_s: float) -> Iterator[dict[str, Any]]:
        with suppress(queue.Empty):
            while True:
                topic, payload = self._heard.get(timeout=within_s)
                if topic != self._topics.lease(self._device.id, test=True):
                    yield {"topic": topic} | json.loads(payload)
                else:
                    lease = verify_lease(payload, self._lease_key, test=True)
                    yield {"topic": topic, "event": "lease"} | vars(lease)
