"""An operator's typed client for a gateway, over MQTT."""

import json
import queue
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from pydantic import ValidationError

from pulsegate.config import Config, load_config
from pulsegate.errors import CODES, Refused
from pulsegate.gateway import api
from pulsegate.gateway.activity import CONFIRMED
from pulsegate.gateway.broker import running_broker
from pulsegate.gateway.job_results import fetched
from pulsegate.gateway.mqtt import BrokerAddress, Connection
from pulsegate.gateway.requests import (
    OPERATOR_KEY,
    derived_device_key,
    parse,
    result_vault,
    sign_request,
    token_vault,
)
from pulsegate.gateway.topics import Topics
from pulsegate.home import home
from pulsegate.signing import read_signing_key
from pulsegate.store.devices import Device
from pulsegate.store.jobs import UNFINISHED
from pulsegate.store.keystore import GATEWAY_ID, keys_folder
from pulsegate_fw.auth import events
from pulsegate_models.errors import BadInput

SUCCESSES = (events.ENROLLED, events.EXTENDED, CONFIRMED)

_FAILURES = (events.NOT_ENROLLED, events.NOT_CONFIRMED)
_RETRY_S = 2
_CLOUD_TIMEOUT_S = 20
_JOB_POLL_S = 0.2
_RESTART_S = 50  # within a request's lifetime
_MOST_UNREAD = 10_000


def operator_identity(config: Config) -> tuple[Topics, EllipticCurvePrivateKey]:
    """From two files, which are all that an operator's own computer needs of the gateway's."""
    folder = keys_folder(home(), config.store)
    for name in (GATEWAY_ID, f"{OPERATOR_KEY}.key"):
        if not (folder / name).exists():
            raise BadInput(f"start `pulsegate gateway` first, or copy its {name} into {folder}")
    topics = Topics((folder / GATEWAY_ID).read_text().strip(), config.broker.prefix)
    return topics, read_signing_key(folder / f"{OPERATOR_KEY}.key")


class Operator:
    """For one thread at a time."""

    def __init__(self, broker: BrokerAddress, topics: Topics, key: EllipticCurvePrivateKey) -> None:
        self._topics = topics
        self._key = key
        self._responses: queue.Queue[bytes] = queue.Queue(_MOST_UNREAD)
        self._events: queue.Queue[bytes] = queue.Queue(_MOST_UNREAD)
        self._mqtt = Connection(broker).open([topics.response, topics.event("+")], self._on_message)

    @classmethod
    def connect(cls, config: Config | None = None) -> Self:
        """As gateway.toml and the keys in PULSEGATE_HOME say."""
        config = config or load_config()
        identity = operator_identity(config)
        return cls(running_broker(config.broker), *identity)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._mqtt.close()

    def call(self, request: api.Request[api.Result], timeout_s: float = 8) -> api.Result:
        """Raises Refused with the gateway's code. It is resent until answered, and acts once."""
        transaction, token = sign_request(self._key, self._topics.gateway_id, request)
        deadline = time.monotonic() + timeout_s
        while (left_s := deadline - time.monotonic()) > 0:
            self._mqtt.publish(self._topics.request, token, perishable=True)
            for payload in _drain(self._responses, min(_RETRY_S, left_s)):
                if result := _outcome(payload, transaction, request):
                    return result
        raise Refused("no_response", "the gateway did not respond; is it running?")

    def add_device(self, test: bool = False, label: str | None = None) -> Device:
        """With its key."""
        added = self.call(api.AddDevice(test=test, label=label))
        return Device(added.device, test, derived_device_key(self._key, added.device))

    def cloud_token(self, person: str, audience: str) -> str | None:
        """None if the cloud does not take the wearer for that person."""
        request = parse("cloud_token", {"person": person, "audience": audience})
        if sealed := self.call(request, _CLOUD_TIMEOUT_S).sealed:
            return (
                token_vault(self._key)
                .open(bytes.fromhex(sealed), request.model_dump_json())
                .decode()
            )
        return None

    def devices(self) -> Iterator[api.DeviceState]:
        return (device for page in self._pages(api.ListDevices) for device in page.devices)

    def people(self) -> Iterator[api.Person]:
        return (person for page in self._pages(api.ListPeople) for person in page.people)

    def follow(self, request: api.OpenWindow) -> Iterator[api.Event]:
        """Open a window, and yield its events. The last is one of SUCCESSES, or says why not."""
        self._events = queue.Queue(_MOST_UNREAD)
        window = self.call(request)
        for event in self.events(window.window_s + 10):
            if (event.device, event.person) == (window.device, window.person):
                yield event
                if event.event in SUCCESSES + _FAILURES:
                    return
        raise Refused("no_response", "the gateway stopped reporting")

    def follow_job(self, job_id: str) -> Iterator[api.JobState]:
        """Each new state of a job, until it has finished. It waits out a restart of the gateway."""
        request, last = parse("job_status", {"job": job_id}), None
        while last is None or last.state in UNFINISHED:
            time.sleep(_JOB_POLL_S if last else 0)
            state = self.call(request, _RESTART_S) if last else self.call(request)
            if state != last:
                yield (last := state)

    def job_result(self, job_id: str) -> dict[str, Any]:
        """Raises Refused if the job failed, was cancelled or has not finished."""
        result = fetched(job_id, self.call, result_vault(self._key))
        if "error" in result:
            raise Refused(result["code"], result["error"])
        return result

    def events(self, within_s: float) -> Iterator[api.Event]:
        """Each event not yet seen, as it arrives, until the time is up."""
        for payload in _drain(self._events, within_s):
            with suppress(ValidationError):  # anyone on the broker may have sent it
                yield api.Event.model_validate_json(payload)

    def _pages(self, listing: type[api.ListDevices | api.ListPeople]) -> Iterator[Any]:
        after: str | None = ""
        while after is not None:
            request: api.Request[Any] = listing(after=after, limit=500)
            yield (page := self.call(request))
            after = page.next

    def _on_message(self, topic: str, payload: bytes) -> None:
        is_response = topic == self._topics.response
        with suppress(queue.Full):
            (self._responses if is_response else self._events).put_nowait(payload)


def _outcome(payload: bytes, transaction: str, request: api.Request[Any]) -> Any:
    """The result, or None if this is no final answer to that transaction."""
    try:
        answer = json.loads(payload)
        if answer["transaction"] != transaction:
            return None
        if answer["status"] == "ok":
            return request.result.model_validate(answer["data"])
        code, message = answer["error"]["code"], str(answer["error"]["message"])
        if code == "rate_limited" or code not in CODES:
            return None
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    raise Refused(code, message)


def _drain(source: queue.Queue[bytes], within_s: float) -> Iterator[bytes]:
    deadline = time.monotonic() + within_s
    while (left_s := deadline - time.monotonic()) > 0:
        try:
            yield source.get(timeout=left_s)
        except queue.Empty:
            return
