"""The running gateway. Its threads take turns under one lock."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, Self

from pulsegate.config import BUCKETS, Config
from pulsegate.errors import Refused
from pulsegate.gateway import api
from pulsegate.gateway.announcer import Announcer
from pulsegate.gateway.board import Evidence
from pulsegate.gateway.desk import Desk
from pulsegate.gateway.fleet import Fleet
from pulsegate.gateway.handlers import Handlers
from pulsegate.gateway.home_assistant import HomeAssistant
from pulsegate.gateway.jobs import JobRunner
from pulsegate.gateway.mqtt import BrokerAddress, Connection
from pulsegate.gateway.ports import Port
from pulsegate.gateway.requests import OPERATOR_KEY, token_vault
from pulsegate.gateway.topics import Topics
from pulsegate.store import Store
from pulsegate_models.errors import BadInput
from pulsegate_models.known import Models
from pulsegate_models.model import load_model

_TICK_S = 0.1
_AUDIT_EVERY_S = 0.5
_CLOUD_EVERY_S = 1
_COMPLAINT_EVERY_S = 10

log = logging.getLogger(__name__)


class Gateway:
    """Serves from `with` to the end of its block."""

    def __init__(self, store: Store, broker: BrokerAddress, config: Config | None = None) -> None:
        self.store = store
        self.config = config = config or Config()
        self.topics = Topics(store.gateway_id, config.broker.prefix)
        self.lock = threading.RLock()
        self.mqtt = Connection(broker, self.topics.status(config.share))
        self._home_assistant = None
        if config.home_assistant.enabled:
            self._home_assistant = HomeAssistant(
                config.home_assistant.prefix, self.topics, self.mqtt
            )
            self.mqtt.on_reconnect = self._home_assistant.describe_again
        self.announcer = Announcer(store, self.topics, self.mqtt, self._home_assistant)
        models = Models(*map(load_model, config.models))
        self.fleet = Fleet(store, models, self.announcer)
        self.uplink = None
        if config.cloud:
            from pulsegate.gateway.uplink import Uplink

            self.uplink = Uplink(store, config.cloud, models)
            self.announcer.on_reading = self.uplink.outbox.add
        self.jobs = JobRunner(store, config, self._announce_job)
        self.handlers = Handlers(store, self.fleet, self.jobs, config.buckets, self.health)
        respond = partial(self.mqtt.publish, self.topics.response)
        self.desk = Desk(
            store, self.handlers.perform, self._look_up, self._turn, self._is_best_placed, respond
        )
        self._ports: dict[str, Port] = {}
        # By job: the last, and when it was logged.
        self._problems: dict[str, tuple[str, float]] = {}
        self._started_at = time.monotonic()

    def __enter__(self) -> Self:
        topics = [self.topics.request, *map(self.topics.uplinks, self.config.buckets)]
        topics += [self._home_assistant.birth_topic] if self._home_assistant else []
        stop = threading.Event()
        with ExitStack() as stack:
            stack.callback(self._survive, "the audit log", self._finish_audit_log)
            if self.uplink:
                stack.callback(self._survive, "the cloud", self.uplink.close)
            stack.enter_context(closing(self.mqtt.open(topics, self._on_message, patient=True)))
            with self.lock:
                for path in dict.fromkeys(self.config.ports):
                    self._ports[path] = Port(path, partial(self._receive, path))
                    self.fleet.attach_port(path, self._ports[path].write_line)
                    stack.enter_context(closing(self._ports[path]))
            loops = (self._tend, self._keep_audit_log, self._serve_cloud, self._run_jobs)
            for loop in (self.desk.serve, *loops):
                thread = threading.Thread(target=loop, args=(stop,), daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(self.jobs.wake)
            stack.callback(stop.set)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def attach(self, name: str, write_line: Callable[[bytes], None]) -> Callable[[bytes], None]:
        """For a board whose port the caller holds. Returns what to call with each line from it."""
        with self.lock:
            self.fleet.attach_port(name, write_line)
        return partial(self._receive, name)

    def perform(self, request: api.Request[api.Result], actor: str) -> api.Result:
        """For a caller in this process, who has checked that the actor may."""
        try:
            with self._turn(), self.store.database.writing(actor):
                result: Any = self.handlers.perform(request)
        except OSError as error:
            raise Refused("storage_failed") from error
        return result

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self.lock:
            yield
            self._survive("the store", self._follow_store)

    def _on_message(self, topic: str, payload: bytes) -> None:
        if topic.endswith("/up"):
            self._receive(topic, payload)
        elif topic == self.topics.request:
            self.desk.submit(payload)
        elif self._home_assistant:
            self._home_assistant.describe_again()

    def _receive(self, route: str, line: bytes) -> None:
        try:
            with self.lock:
                if self.fleet.knows(route) or self._attach(route):
                    self.fleet.receive(route, line)
        except Refused:
            pass  # a device that has a key, but no row
        except Exception as error:
            self._complain("a board's report", error)

    def _attach(self, topic: str) -> bool:
        device = self.store.devices.find(topic.split("/")[-2])
        if device is None or topic != self.topics.uplink(device.id):
            self.fleet.frames["unknown_device"] += 1
            return False
        write = partial(self.mqtt.publish, self.topics.downlink(device.id), perishable=True)
        self.fleet.attach_topic(topic, device, write)
        return True

    def _tend(self, stop: threading.Event) -> None:
        while not stop.wait(_TICK_S):
            with self.lock:
                self._survive("the store", self._follow_store)
                self._survive("the boards", self.fleet.tend)

    def _follow_store(self) -> None:
        for change in self.fleet.follow_store():
            if change.action == "erase" and self._home_assistant:
                self._home_assistant.forget(change.person_id)
            if change.person_id and self.uplink:
                self.uplink.notice(change.person_id)

    def _serve_cloud(self, stop: threading.Event) -> None:
        while self.uplink and not stop.wait(_CLOUD_EVERY_S):
            self._survive("the cloud", self.uplink.catch_up)

    def _run_jobs(self, stop: threading.Event) -> None:
        """Of several gateways, the first does."""
        while BUCKETS[0] in self.config.buckets and not stop.wait(_TICK_S):
            self._survive("batch jobs", partial(self.jobs.run_next, stop))

    def _announce_job(self, state: api.JobState) -> None:
        self.mqtt.publish(self.topics.job(state.job), state.model_dump_json(), perishable=True)

    def _look_up(self, request: api.Request[Any]) -> api.Message:
        if not isinstance(request, api.GetToken):
            with self.lock:
                return self.handlers.perform(request)
        if self.uplink is None:
            raise Refused("no_cloud")
        if (evidence := self._evidence_for(request.person)) is None:
            raise Refused("not_wearing")
        token = self.uplink.verify(evidence, request.audience)  # without the lock, as it takes long
        self.announcer.note_verification(evidence, token is not None)
        vault = token_vault(self.store.keys.signing_key(OPERATOR_KEY))
        sealed = token and vault.seal(token.encode(), request.model_dump_json()).hex()
        return api.SealedToken(accepted=token is not None, sealed=sealed)

    def _evidence_for(self, name: str) -> Evidence | None:
        with self.lock:
            worn = (one for one in self.fleet.boards.values() if name in one.roster.ids)
            return next(filter(None, (board.evidence_for(name) for board in worn)), None)

    def _keep_audit_log(self, stop: threading.Event) -> None:
        while not stop.wait(_AUDIT_EVERY_S):
            self._survive("the audit log", self.announcer.write_audit_log)

    def _finish_audit_log(self) -> None:
        while self.announcer.has_unwritten:
            self.announcer.write_audit_log()

    def _is_best_placed(self, request: api.Request[Any] | None) -> bool:
        """Of several gateways: the one that has the device, or else the first."""
        if self.config.buckets == BUCKETS:
            return True
        if isinstance(request, api.OpenWindow | api.Cancel):
            return self.fleet.has_online(request.device)
        if isinstance(request, api.GetToken):
            return self._evidence_for(request.person) is not None
        return BUCKETS[0] in self.config.buckets

    def _survive(self, job: str, work: Callable[[], object]) -> None:
        """One failure, such as a full disk, must not stop anyone's leases."""
        try:
            work()
            self._problems.pop(job, None)
        except Exception as error:
            self._complain(job, error)

    def _complain(self, job: str, error: Exception) -> None:
        _, logged_at = self._problems.get(job, ("", -float("inf")))
        if time.monotonic() > logged_at + _COMPLAINT_EVERY_S:
            self._problems[job] = (str(error), time.monotonic())
            is_a_bug = not isinstance(error, OSError | BadInput)
            log.error("failed", extra={"job": job, "problem": str(error)}, exc_info=is_a_bug)

    def health(self) -> api.Health:
        boards, recently = self.fleet.boards.values(), time.monotonic() - 3 * _COMPLAINT_EVERY_S
        ports = {path: port.is_open for path, port in self._ports.items()}
        problems = [
            f"{job}: {text}" for job, (text, at) in list(self._problems.items()) if at > recently
        ]
        problems += [f"{path} is not open" for path, is_open in ports.items() if not is_open]
        if self.uplink and self.uplink.outbox.refused:
            problems.append(f"{self.uplink.outbox.refused} batches of heart rates found no room")
        problems += [] if self.mqtt.is_connected else ["the broker is out of reach"]
        return api.Health(
            gateway=self.store.gateway_id,
            version=version("pulsegate"),
            share=self.config.share,
            uptime_s=int(time.monotonic() - self._started_at),
            policy=self.store.devices.default_policy(),
            people=self.store.people.count(),
            devices=self.store.devices.count(),
            online=sum(board.online for board in boards),
            wearers=sum(board.activity.wearer is not None for board in boards),
            ports=ports,
            problems=problems,
        )
