"""The shipped main.py, a gateway and Mosquitto: from the sensor to a signed lease."""

import base64
import os
import queue
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from pulsegate import load_model, verify_lease
from pulsegate.gateway.client import Operator
from pulsegate.gateway.link import Link
from pulsegate.gateway.mqtt import Connection
from pulsegate.gateway.ports import Port
from pulsegate.gateway.requests import Refused, sign_request
from pulsegate.gateway.service import Gateway
from pulsegate.store.devices import Device
from pulsegate_fw.flash import Flash
from pulsegate_fw.link.frames import from_line
from pulsegate_models.synthetic import synthetic_wearer

NAME = "a/#<b>=1 Zoë 🫀"


class Site:
    def __init__(self, stack, store, model, broker, boot):
        self.store, self._model, self.broker = store, model, broker
        self.device = store.devices.add(test=True)
        self.board = boot(model, device=self.device)
        self.operator = stack.enter_context(closing(Operator(store, broker.url)))
        self.running = stack.enter_context(ExitStack())
        self.heard = []
        self.start_gateway()

    def start_gateway(self):
        gateway = Gateway(self.store, self._model, self.broker.url, [self.board.port])
        self.running.enter_context(gateway)
        self.until("online")

    def until(self, wanted):
        """The next event of that kind, or the next lease or response."""
        for delivery in self.operator.deliveries(20):
            self.heard.append(delivery)
            if wanted in (delivery.json().get("event"), delivery.topic.split("/")[2]):
                return delivery
        return pytest.fail(f"no {wanted} after {self.heard[-5:]}")

    def enroll(self, name, wearer):
        self.operator.request("enroll", person=name, device=self.device.id)
        self.until("enrolling")
        self.board.wear(synthetic_wearer(wearer, 21))
        self.board.take_off()
        self.until("enrolled")

    def lease_for(self, wearer):
        self.board.wear(synthetic_wearer(wearer, 6.5, take=1))
        key = self.store.keys.public_key("test-lease")
        return verify_lease(self.until("test-lease").payload, key, test=True)


@pytest.fixture
def site(store, model, mosquitto, boot):
    with ExitStack() as stack:
        yield Site(stack, store, model, mosquitto, boot)


def test_each_person_gets_their_own_lease_and_a_stranger_none(site):
    site.enroll(NAME, wearer=1)
    site.enroll("bo", wearer=3)
    for wearer, name in ((1, NAME), (3, "bo")):
        lease = site.lease_for(wearer)
        assert (lease.person, lease.device) == (name, site.device.id)
        site.board.take_off()
        assert site.until("ended").json()["reason"] == "contact_lost"

    site.heard.clear()
    site.board.wear(synthetic_wearer(2, 31))
    site.until("no_match")
    assert len(site.heard) == 1


def test_no_lease_or_event_is_retained(site):
    site.enroll("ann", wearer=1)
    site.lease_for(1)
    heard = queue.SimpleQueue()
    with closing(Connection(site.broker.url, ["#"], heard.put)) as latecomer:
        latecomer.publish("end", "")
        topics = list(iter(lambda: heard.get(timeout=10).topic, "end"))
    assert topics == [site.operator.topics.status]


def test_a_board_with_a_gateway_enrolls_nobody_unasked(site):
    site.board.wear(synthetic_wearer(2, 60))
    site.enroll("ann", wearer=1)
    assert site.store.people.names() == ["ann"]
    assert site.lease_for(1).person == "ann"


def test_nothing_biometric_is_in_clear_on_the_wire_or_on_disk(site, home, monkeypatch):
    lines, secrets = [], []
    write_line, receive = Port.write_line, Link.receive

    def tap_receive(link, line):
        lines.append(line)
        message = receive(link, line)
        fields = message.fields if message else {}
        beats = [look["ecg"] for look in fields.get("looks", [])]
        secrets.extend(map(base64.b64decode, fields.get("embeddings", []) + beats))
        return message

    site.running.close()
    monkeypatch.setattr(
        Port, "write_line", lambda p, line: [lines.append(line), write_line(p, line)]
    )
    monkeypatch.setattr(Link, "receive", tap_receive)
    site.start_gateway()
    site.enroll("ann", wearer=1)
    site.lease_for(1)

    template = site.store.people.get("ann")
    assert all(bytes(look["ecg"]) in secrets for look in template.sittings[0])
    secrets += [bytes(template.vector), site.device.key]
    seen = b"".join(
        [*lines, *map(from_line, lines)]
        + [delivery.payload for delivery in site.heard]
        + [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    )
    for secret in secrets:
        for part in (secret[start : start + 18] for start in range(3)):
            assert all(
                form not in seen for form in (part, base64.b64encode(part), part.hex().encode())
            )


def test_a_gateway_restart_costs_no_session(site):
    site.enroll("ann", wearer=1)
    site.lease_for(1)
    site.running.close()
    site.board.wear(synthetic_wearer(1, 600, take=2))  # far more reports than the port can hold
    site.start_gateway()
    site.heard.clear()
    assert site.lease_for(1).person == "ann"
    assert site.heard[0].json()["event"] == "held"


def test_a_rebooted_board_comes_back_with_its_people(site):
    site.enroll("ann", wearer=1)
    site.board.cut_power()
    site.until("offline")
    site.until("online")
    assert site.lease_for(1).person == "ann"


def test_leases_resume_after_a_broker_restart(site):
    site.enroll("ann", wearer=1)
    site.broker.stop()
    site.broker.start()
    while site.until("status").payload != b"online":
        pass
    assert site.lease_for(1).person == "ann"


def test_erasing_a_person_ends_their_session_and_clears_the_board(site, tmp_path):
    site.enroll("ann", wearer=1)
    site.lease_for(1)
    site.store.people.erase("ann")
    assert site.until("ended").json()["reason"] == "enrollment_changed"
    assert Flash(str(tmp_path / "flash/pulsegate")).read("people")["people"] == {}


def test_an_operator_lets_a_refused_owner_in_and_can_add_that_wearing(site, model):
    """Wearer 2 stands for Ann on a day when her heartbeat is refused."""
    site.enroll("ann", wearer=1)
    first, about_ann = site.store.people.get("ann"), {"person": "ann", "device": site.device.id}
    site.operator.request("confirm", **about_ann)
    site.until("confirming")
    assert site.lease_for(2).method == "operator"

    site.running.close()
    site.start_gateway()
    assert site.lease_for(2).method == "operator"
    assert site.store.people.get("ann") == first

    site.operator.request("extend", **about_ann)
    site.until("enrolling")
    site.board.wear(synthetic_wearer(2, 25, take=2))
    site.until("extended")
    assert site.operator.request("undo", person="ann")["sittings"] == 1
    assert model.vector(site.store.people.get("ann")) == first.vector

    site.board.take_off()
    site.until("ended")
    site.board.wear(synthetic_wearer(2, 31))
    site.until("no_match")


def test_a_board_with_both_sensors(store, mosquitto, boot):
    with ExitStack() as stack:
        site = Site(stack, store, load_model("fused"), mosquitto, boot)
        site.operator.request("enroll", person="ann", device=site.device.id)
        site.until("enrolling")
        site.board.wear(synthetic_wearer(1, 40))
        site.until("enrolled")
        site.board.take_off()
        assert site.lease_for(1).method == "heartbeat"
    assert store.people.get("ann").kind == "fused"


def test_line_noise_does_no_harm(site):
    site.enroll("ann", wearer=1)
    port = os.open(site.board.port, os.O_WRONLY | os.O_NOCTTY)
    os.write(port, b"\x03\x04\xff\xfe\nPG:!!\nPG:AUM=\nPG:AVMAAAAJ\nPG:" + b"A" * 9000 + b"\n")
    os.close(port)
    assert site.lease_for(1).person == "ann"


def test_requests_are_refused_with_a_code(site):
    site.enroll("ann", wearer=1)
    device = site.device.id
    site.operator.request("enroll", person="bo", device=device)
    for action, arguments, code in [
        ("enroll", {"person": "cy", "device": device}, "busy"),
        ("enroll", {"person": "cy", "device": "00"}, "device_offline"),
        ("enroll", {"person": "", "device": device}, "bad_request"),
        ("enroll", {"device": device}, "bad_request"),
        ("undo", {"person": "ann"}, "bad_request"),
        ("unlock", {}, "unknown_action"),
    ]:
        with pytest.raises(Refused) as refusal:
            site.operator.request(action, **arguments)
        assert refusal.value.code == code


def test_a_repeated_request_acts_once_even_after_a_restart(site):
    key, topics = site.store.keys.signing_key("operator"), site.operator.topics
    _, token = sign_request(key, topics.gateway_id, "enroll", person="ann", device=site.device.id)
    site.operator.connection.publish(topics.request, token)
    first = site.until("response").payload
    site.running.close()
    site.start_gateway()
    site.operator.connection.publish(topics.request, token)
    assert site.until("response").payload == first
    site.enroll("bo", wearer=1)  # would be refused as busy, had the window opened again


def test_the_commands_run_a_gateway_on_its_own_broker(boot, store, home, tmp_path):
    def command(*arguments):
        program = [sys.executable, "-m", "pulsegate", "gateway", *arguments]
        return subprocess.Popen(program, stdout=subprocess.PIPE, text=True)

    command("add-device", str(tmp_path), "--test").communicate()
    assert (tmp_path / "device.json").stat().st_mode & 0o077 == 0
    record = Flash(str(tmp_path)).read("device")
    board = boot(device=Device(record["id"], record["test"], bytes.fromhex(record["key"])))
    with command("--port", board.port) as gateway:
        try:
            assert "Started a broker" in gateway.stdout.readline()
            assert "Serving" in gateway.stdout.readline()
            with command("enroll", "ann", record["id"]) as enroll:
                assert enroll.stdout.readline().startswith("enrolling")
                board.wear(synthetic_wearer(1, 40))
                assert "stand up" in enroll.stdout.read()
        finally:
            gateway.terminate()
    assert (enroll.returncode, gateway.returncode, store.people.names()) == (0, 0, ["ann"])
