"""The MQTT API, on Mosquitto, with puppets for boards."""

import json
import logging
import resource
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import jsonschema
import jwt
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from listener import Listener
from pulsegate import Refused
from pulsegate.bench.crowd import Puppet, RawClient
from pulsegate.bench.gateway import gateway_figures
from pulsegate.config import BatchSettings, Config, HomeAssistantSettings, StoreSettings
from pulsegate.errors import CODES
from pulsegate.gateway import api, asyncapi, logs
from pulsegate.gateway.requests import sign_request
from pulsegate.gateway.service import Gateway
from pulsegate.store import Store
from pulsegate.store.devices import Device
from pulsegate_fw.vectors import to_text
from pulsegate_models.synthetic import synthetic_wearer

NAME = "a/#<b>=1"
NOBODY = "0" * 16
DOCUMENT = asyncapi.document()


@pytest.fixture(scope="module")
def template(model):
    return model.enroll(synthetic_wearer(1, 20))


class Office:
    def __init__(self, stack, store, broker, template):
        self.stack, self.store, self.broker, self.template = stack, store, broker, template
        self.listener = stack.enter_context(Listener(store, broker.address))
        self.call, self.until = self.listener.operator.call, self.listener.until
        self.running = stack.enter_context(ExitStack())
        store.people.add(NAME, template)

    def start(self, store=None, **settings):
        gateway = Gateway(store or self.store, self.broker.address, Config(**settings))
        return self.running.enter_context(gateway)

    def attach(self, first_digit="0"):
        """A new board that NAME may use, its connection, and a function that reports a wearing."""
        device = Device(f"{first_digit}{self.store.devices.count() + 1:015}", True, b"k" * 32)
        self.store.devices.adopt(device, "")
        self.store.people.assign(NAME, device.id)
        topics, vector = self.listener.topics, to_text(self.template.references[0])
        held = {"kind": "opened", "model": self.template.model_id, "person": NAME, "wearing": "1"}
        puppet = Puppet(device, topics, held | {"method": "heartbeat", "embeddings": [vector] * 2})
        client = RawClient(self.broker.port, [topics.downlink(device.id)])
        self.stack.enter_context(closing(client))
        client.send(puppet.knock())
        deadline = time.monotonic() + 20
        while not puppet.is_ready and time.monotonic() < deadline:
            for _, line in client.receive(1):
                client.send(puppet.hear(line))
        self.until("online")
        return device.id, client, lambda: client.send(puppet.report(sent_within_s=10))

    def send(self, token):
        self.listener.mqtt.publish(self.listener.topics.request, token)
        return self.until("response")

    def sign(self, request):
        return sign_request(
            self.store.keys.signing_key("operator"), self.store.gateway_id, request
        )[1]


@pytest.fixture
def office(store, mosquitto, template):
    with ExitStack() as stack:
        yield Office(stack, store, mosquitto, template)


def test_the_published_document_is_the_codes():
    assert json.loads((Path(__file__).parents[2] / "docs/asyncapi.json").read_text()) == DOCUMENT


def test_every_action_works_and_every_message_is_as_documented(office, tmp_path):
    office.start(batch=BatchSettings(data=tmp_path))
    device, _, wear = office.attach()
    wear()
    office.until("test-lease")
    office.store.people.replace(
        NAME, replace(office.template, sittings=office.template.sittings * 2)
    )
    about = {"person": NAME, "device": device}
    requests = [
        api.AddDevice(label="spare"), api.LabelDevice(device=device, label=NAME), api.ListDevices(),
        api.Enroll(person="bo", device=device), api.Cancel(device=device), api.Extend(**about),
        api.Cancel(device=device), api.Confirm(**about), api.Undo(person=NAME),
        api.Unassign(**about),
        api.Assign(**about), api.SetPolicy(policy="lenient", device=device), api.ListPeople(),
        api.GiveConsent(person=NAME), api.Withdraw(person=NAME),
        api.GetHealth(), api.RevokeDevice(device=device), api.Erase(person=NAME),
    ]  # fmt: skip
    files = {"model": "m", "files": ["none.csv"]}
    job = office.call(api.BatchFit(model="m", folder="none")).job
    office.until("job")
    requests[:0] = [
        api.BatchFit(model="m", folder="none"), api.BatchEnroll(person="bo", **files),
        api.BatchIdentify(**files), api.BatchVerify(person="bo", **files),
        api.BatchReproduce(recipe="none"), api.GetJob(job=job), api.CancelJob(job=job),
        api.GetJobResult(job=job), api.ListJobs(),
    ]  # fmt: skip
    results = {request.action: office.call(request) for request in requests}
    assert api.ACTIONS.keys() - results.keys() == {"cloud_token"}  # which test_cloud.py covers
    (listed,) = [one for one in results["list_devices"].devices if one.device == device]
    assert (listed.label, listed.wearer, listed.online, listed.people) == (NAME, NAME, True, [NAME])
    assert results["list_people"].people == [api.Person(person=NAME, devices=[device])]
    assert (results["health"].devices, results["health"].wearers) == (2, 1)
    office.listener.mqtt.publish(office.listener.topics.request, office.sign(requests[-1]))
    while office.until("response").fields["status"] == "ok":
        pass

    for topic, payload in office.listener.heard:
        assert NAME not in topic
        if channel := DOCUMENT["channels"].get(topic.split("/")[2]):
            messages = channel["messages"].values()
            kind = next(iter(messages)).get("contentType")
            if kind == "application/jwt":
                content = jwt.decode(payload, options={"verify_signature": False})
            else:
                content = payload.decode() if kind else json.loads(payload)
            jsonschema.validate(content, {"anyOf": [message["payload"] for message in messages]})
    assert office.store.audit.verify() > 15


def test_requests_are_refused_with_a_code(office):
    office.start()
    device, offline = office.attach()[0], office.call(api.AddDevice()).device
    office.call(api.RevokeDevice(device=(revoked := office.call(api.AddDevice()).device)))
    for request, code in [
        (api.Enroll(person=NAME, device=device), "name_taken"),
        (api.Confirm(person="bo", device=device), "unknown_person"),
        (api.Enroll(person="bo", device=offline), "device_offline"),
        (api.Enroll(person="bo", device=NOBODY), "unknown_device"),
        (api.Assign(person=NAME, device=revoked), "revoked"),
        (api.Undo(person=NAME), "nothing_to_undo"),
        (api.SetPolicy(), "bad_request"),
    ]:
        with pytest.raises(Refused) as refusal:
            office.call(request)
        assert refusal.value.code == code
    office.call(api.Enroll(person="bo", device=device))
    with pytest.raises(Refused, match="already enrolling"):
        office.call(api.Enroll(person="cy", device=device))


def test_a_repeated_request_acts_once_even_after_a_restart(office):
    office.start()
    token = office.sign(api.AddDevice())
    first = office.send(token)
    office.running.close()
    office.start()
    assert office.send(token) == first
    assert office.store.devices.count() == 1


def test_lists_come_whole_however_long(office):
    office.start()
    for name in "abcde":
        office.store.people.add(name, office.template)
    assert office.call(api.ListPeople(after="b", limit=2)).next == "d"
    assert len(list(office.listener.operator.people())) == 6


VALUES = (
    st.sampled_from([NAME, NOBODY, "lenient", True, 3, None]) | st.text() | st.lists(st.integers())
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    action=st.sampled_from(list(api.ACTIONS)),
    arguments=st.dictionaries(
        st.sampled_from(["person", "device", "after", "limit", "label"]), VALUES, max_size=2
    ),
    transaction=st.uuids(),
    junk=st.binary(),
)
def test_whatever_is_asked_gets_one_answer(store, mosquitto, action, arguments, transaction, junk):
    if not hasattr(store, "gateway"):
        store.gateway = Gateway(store, mosquitto.address)
    claims = {"aud": store.gateway_id, "exp": int(time.time()) + 60, "jti": str(transaction)}
    key = jwt.Key.load(store.keys.signing_key("operator"), "ES256")
    token = jwt.encode(claims | arguments | {"action": action}, key).encode()
    with patch.object(store.gateway.desk, "_respond") as respond:
        store.gateway.desk.take(token)
        store.gateway.desk.take(junk)
    signed, unsigned = (json.loads(call.args[0]) for call in respond.call_args_list)
    assert signed["transaction"] == str(transaction)
    assert signed["status"] == "ok" or signed["error"]["code"] in CODES
    assert unsigned["error"]["code"] == "unauthorized"


def test_mosquittos_own_clients_are_enough(office, require_program):
    office.start()
    topics, broker = office.listener.topics, ["-h", "127.0.0.1", "-p", str(office.broker.port)]
    command = [sys.executable, "-m", "pulsegate", "gateway", "sign", "erase", f"person={NAME}"]
    token = subprocess.check_output([*command, "--transaction", "mine"])
    subprocess.run(
        [require_program("mosquitto_pub"), *broker, "-t", topics.request, "-s"],
        input=token,
        check=True,
    )
    assert office.until("response").fields == {"transaction": "mine", "status": "ok", "data": {}}
    assert office.store.people.names() == []


def test_floods_are_refused_and_starve_nobody(office):
    gateway = office.start()
    (_, _, babble), (quiet, _, wear) = office.attach(), office.attach()
    for _ in range(900):
        babble()
    wear()
    while quiet not in office.until("test-lease").topic:
        pass
    deadline = time.monotonic() + 20  # the lease may have overtaken the end of the flood
    while gateway.fleet.frames["too_frequent"] <= 700:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    for _ in range(3000):
        gateway.desk.submit(b"x" * 10_000)
    assert gateway.desk.outcomes["rate_limited"] > 500
    assert office.call(api.GetHealth(), timeout_s=20).online == 2


def test_a_full_disk_and_a_broker_restart_lose_nothing_and_pass(office, home):
    (home / "gateway.toml").write_text(
        f'[broker]\nurl = "{office.broker.url}"\n[web]\nenabled = false'
    )
    command = [sys.executable, "-m", "pulsegate", "gateway"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as gateway:
        try:
            gateway.stdout.readline()
            device, _, wear = office.attach()
            office.call(api.LabelDevice(device=device, label="before"))
            limits = resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
            token = office.sign(api.LabelDevice(device=device, label="after"))
            office.until("response")
            assert office.send(token).fields["error"]["code"] == "storage_failed"
            wear()
            office.until("test-lease")
            assert office.store.devices.standing(device).label == "before"

            resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, limits)
            assert office.send(token).fields["status"] == "ok"
            office.broker.stop()
            office.broker.start()
            assert office.call(api.ListDevices(), timeout_s=20).devices[0].label == "after"
        finally:
            gateway.terminate()
            log = [json.loads(line) for line in gateway.communicate()[1].splitlines()]
    assert gateway.returncode == 0
    assert {"opened", "cannot write to the store"} <= {line["message"] for line in log}
    assert "opened" in [entry["action"] for entry in office.store.audit.read()]


def test_two_gateways_share_postgresql_and_divide_the_devices(
    home, postgresql, mosquitto, template
):
    settings = StoreSettings(url=postgresql())
    with ExitStack() as stack:
        stores = [stack.enter_context(closing(Store(home, settings))) for _ in range(2)]
        office = Office(stack, stores[0], mosquitto, template)
        first, second = (office.start(one, share=f"{n}/2") for n, one in enumerate(stores, 1))
        even, (odd, _, wear) = office.attach("a")[0], office.attach("b")
        assert [list(first.fleet.boards), list(second.fleet.boards)] == [[even], [odd]]
        office.call(api.Confirm(person=NAME, device=odd))
        office.call(api.AddDevice())
        time.sleep(1.5)
        assert (stores[1].devices.count(), bool(second.fleet.boards[odd].window)) == (3, True)
        office.call(api.Erase(person=NAME))
        time.sleep(0.5)
        wear()
        assert office.until("refused").fields["reason"] == "unknown_person"
        assert stores[1].audit.verify() > 5


def test_home_assistant_gets_a_presence_that_expires_and_forgets_the_erased(office):
    office.start(home_assistant=HomeAssistantSettings(enabled=True))
    office.attach()[2]()
    entity = f"pulsegate_{office.store.gateway_id}"
    config, presence = office.until(entity), office.until("presence")
    assert (config.fields["name"], config.fields["off_delay"]) == (f"{NAME} (test board)", 15)
    assert presence == (config.fields["state_topic"], b"ON")
    office.call(api.Erase(person=NAME))
    assert (config.topic, b"") in [office.until(entity), office.until(entity)]


@pytest.mark.parametrize("as_json", [True, False])
def test_a_log_record_is_one_line(as_json):
    record = logging.makeLogRecord({"msg": "a\nb", "levelname": "INFO", "problem": "\x1b[2J\nc"})
    line = logs.Formatter(as_json).format(record)
    assert line.isprintable()
    assert json.dumps("\x1b[2J\nc") in line


def test_the_benchmark_measures_a_real_gateway(require_program):
    require_program("mosquitto")
    figures = gateway_figures(device_count=100, people_count=200, seconds=5)
    assert figures["ratio_to_echo"] > 0
    assert (figures["database_writes"], figures["leases_per_report"] > 0.5) == (0, True)
