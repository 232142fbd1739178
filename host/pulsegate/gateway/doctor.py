"""Finds what keeps a gateway from working."""

import os
import queue
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTProtocolVersion

from pulsegate.config import Config
from pulsegate.gateway.broker import running_broker
from pulsegate.gateway.mqtt import BrokerAddress
from pulsegate.gateway.topics import Topics
from pulsegate.store import Store
from pulsegate_models.errors import BadInput

_WAIT_S = 5
_ECHO_S = 1
_NOBODY = "0" * 16  # a device id for probes


@dataclass(frozen=True)
class Finding:
    subject: str
    problem: str = ""


def examine(store: Store, config: Config) -> Iterator[Finding]:
    yield _finding("the store can be written", lambda: _write(store))
    yield _finding("the audit log is whole", store.audit.verify)
    shared = os.name == "posix" and stat.S_IMODE(store.keys.folder.stat().st_mode) & 0o077
    yield Finding("the keys are private", f"run: chmod 700 {store.keys.folder}" if shared else "")
    for port in config.ports:
        usable = os.name != "posix" or os.access(port, os.R_OK | os.W_OK)
        advice = "join the group that owns it" if Path(port).exists() else "it is not plugged in"
        yield Finding(f"{port} can be opened", "" if usable else advice)
    try:
        yield from _examine_broker(running_broker(config.broker), store, config)
    except (BadInput, OSError) as error:
        yield Finding("the broker lets the gateway in", str(error))


def _examine_broker(broker: BrokerAddress, store: Store, config: Config) -> Iterator[Finding]:
    """Only MQTT 5 says that a write was denied. No version says so of a read, hence the echo."""
    topics = Topics(store.gateway_id, config.broker.prefix)
    version = MQTTProtocolVersion.MQTTv5 if config.broker.url else MQTTProtocolVersion.MQTTv311
    with _connected(broker, version) as (client, heard):
        yield Finding("the broker lets the gateway in")
        written = [topics.response, topics.event(_NOBODY), topics.downlink(_NOBODY)]
        written += [topics.lease(_NOBODY, test) for test in (False, True)]
        if config.home_assistant.enabled:
            own = f"binary_sensor/pulsegate_{store.gateway_id}/probe/config"
            written += [topics.presence("probe"), f"{config.home_assistant.prefix}/{own}"]
        for topic in (*written, f"{topics.status()}/probe"):
            client.publish(topic, b"", qos=1)
            yield Finding(f"may write {topic}", _denial(heard["publish"]))
        for topic in (topics.request, topics.uplink(_NOBODY)):
            yield Finding(f"may read {topic}", _read_problem(client, heard, topic))


def _read_problem(client: Client, heard: dict[str, queue.SimpleQueue[Any]], topic: str) -> str:
    client.subscribe(topic, 1)
    if problem := _denial(heard["subscribe"]):
        return problem
    probe = secrets.token_hex(8).encode()
    client.publish(topic, probe, qos=1)
    if _denial(heard["publish"]):
        return "cannot tell, since writing a probe to it is denied"
    with suppress(queue.Empty):
        while heard["message"].get(timeout=_ECHO_S) != probe:
            pass
        return ""
    return "denied: the broker does not pass it on"


@contextmanager
def _connected(
    broker: BrokerAddress, version: MQTTProtocolVersion
) -> Iterator[tuple[Client, dict[str, queue.SimpleQueue[Any]]]]:
    client, kinds = broker.client(version), ("connect", "publish", "subscribe", "message")
    heard: dict[str, queue.SimpleQueue[Any]] = {kind: queue.SimpleQueue() for kind in kinds}
    client.on_connect = lambda _, __, ___, outcome, ____: heard["connect"].put(outcome)
    client.on_publish = lambda _, __, ___, outcome, ____: heard["publish"].put(outcome)
    client.on_subscribe = lambda _, __, ___, outcomes, ____: heard["subscribe"].put(outcomes[0])
    client.on_message = lambda _, __, message: heard["message"].put(message.payload)
    try:
        client.connect(broker.host, broker.port)
    except OSError as error:
        raise BadInput(f"cannot reach {broker}: {error}") from error
    client.loop_start()
    try:
        if problem := _denial(heard["connect"]):
            raise BadInput(f"{broker}: {problem}")
        yield client, heard
    finally:
        client.disconnect()
        client.loop_stop()


def _denial(outcomes: queue.SimpleQueue[Any]) -> str:
    try:
        outcome = outcomes.get(timeout=_WAIT_S)
    except queue.Empty:
        return "no answer"
    return f"denied: {outcome}" if outcome.is_failure else ""


def _write(store: Store) -> None:
    store.keys.write_note("probe", "probe")
    store.keys.remove_note("probe")
    store.responses.keep("probe", secrets.token_hex(8), 0)


def _finding(subject: str, check: Any) -> Finding:
    try:
        check()
    except (BadInput, OSError) as error:
        return Finding(subject, str(error))
    return Finding(subject)
