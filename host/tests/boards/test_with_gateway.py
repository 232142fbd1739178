"""The shipped main.py, a gateway and Mosquitto: from the sensor to a signed lease."""

import base64
import os
import queue
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest

from pulsegate import Refused, load_model
from pulsegate.gateway import api
from pulsegate.gateway.link import Link
from pulsegate.gateway.mqtt import Connection
from pulsegate.gateway.ports import Port
from pulsegate.store.devices import Device
from pulsegate_fw.flash import Flash
from pulsegate_fw.link.frames import from_line
from pulsegate_models.synthetic import synthetic_wearer

NAME = "a/#<b>=1 Zoë 🫀"


def test_each_person_gets_their_own_lease_and_a_stranger_none(site):
    site.enroll(NAME, wearer=1)
    site.enroll("bo", wearer=3)
    for wearer, name in ((1, NAME), (3, "bo")):
        lease = site.lease_for(wearer)
        assert (lease.person, lease.device) == (name, site.device.id)
        site.board.take_off()
        assert site.until("ended").fields["reason"] == "contact_lost"

    site.heard.clear()
    site.board.wear(synthetic_wearer(2, 31))
    site.until("no_match")
    assert len(site.heard) == 1


def test_no_lease_or_event_is_retained(site):
    site.enroll("ann", wearer=1)
    site.lease_for(1)
    heard = queue.SimpleQueue()
    latecomer = Connection(site.broker.address).open(["#"], lambda topic, _: heard.put(topic))
    with closing(latecomer):
        latecomer.publish("end", "")
        assert list(iter(lambda: heard.get(timeout=10), "end")) == [site.gateway.topics.status()]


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
    secrets += [bytes(template.references[0]), site.device.key]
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
    assert site.heard[0].what == "held"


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
    assert site.until("ended").fields["reason"] == "enrollment_changed"
    assert Flash(str(tmp_path / "flash/pulsegate")).read("people")["people"] == {}


def test_a_refused_owner_who_is_confirmed_gets_in_alone_next_time(site, later_day):
    site.enroll("ann", wearer=1)
    site.board.wear(later_day(31, take=1))
    site.until("no_match")
    site.operator.call(api.Confirm(person="ann", device=site.device.id))
    site.until("confirming")
    site.board.wear(later_day(20, take=2))
    site.until("learnt")
    assert "learn" in [entry["action"] for entry in site.store.audit.read()]
    site.board.take_off()
    site.board.wear(later_day(7, take=3))
    assert site.until("opened").fields["method"] == "heartbeat"


def test_one_heart_is_neither_enrolled_nor_assigned_under_a_second_name(site, model):
    site.enroll("ann", wearer=1)
    site.operator.call(api.Enroll(person="bo", device=site.device.id))
    site.until("enrolling")
    site.board.wear(synthetic_wearer(1, 21, take=1))
    site.board.take_off()
    refusal = site.until("not_enrolled").fields
    assert (refusal["reason"], refusal["matches"]) == ("already_enrolled", "ann")
    site.store.people.add("bo", model.enroll(synthetic_wearer(1, 20, take=2)))
    with pytest.raises(Refused, match="as ann"):
        site.operator.call(api.Assign(person="bo", device=site.device.id))


@pytest.mark.parametrize("site", ["fused"], indirect=True)
def test_the_most_people_with_the_most_days_reach_a_board(site):
    fused = load_model("fused")
    site.running.close()
    for wearer in range(1, 6):
        days = [fused.sitting(synthetic_wearer(wearer, 7))] * 8
        name = f"{wearer}{'🫀' * 60 * (wearer == 5)}"  # the longest frame that there can be
        site.store.people.add(name, fused.template(days), site.device.id)
    with site.board.wearing(None, speed=4):  # a board reads its port only while its clock runs
        site.start_gateway()
    site.board.wear(synthetic_wearer(5, 12, take=1))
    assert site.until("opened").fields["person"].startswith("5")


def test_an_operator_lets_anyone_in_and_can_force_that_wearing_on_them(site, model):
    site.enroll("ann", wearer=1)
    first, about_ann = site.store.people.get("ann"), {"person": "ann", "device": site.device.id}
    site.operator.call(api.Confirm(**about_ann))
    site.until("confirming")
    assert site.lease_for(2).method == "operator"

    site.running.close()
    site.start_gateway()
    assert site.lease_for(2).method == "operator"
    assert site.store.people.get("ann") == first

    site.operator.call(api.Extend(force=True, **about_ann))
    site.until("enrolling")
    site.board.wear(synthetic_wearer(2, 25, take=2))
    site.until("extended")
    assert site.operator.call(api.Undo(person="ann")).sittings == 1
    assert model.references(site.store.people.get("ann")) == first.references

    site.board.take_off()
    site.until("ended")
    site.running.close()
    site.start_gateway()  # which calls a board online only once it has the present roster
    site.board.wear(synthetic_wearer(2, 31))
    site.until("no_match")


@pytest.mark.parametrize("site", ["fused"], indirect=True)
def test_a_board_with_both_sensors(site, store):
    site.operator.call(api.Enroll(person="ann", device=site.device.id))
    site.until("enrolling")
    site.board.wear(synthetic_wearer(1, 41))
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


def test_a_revoked_board_is_emptied_when_it_returns_and_another_takes_its_place(site, tmp_path):
    site.enroll("ann", wearer=1)
    site.lease_for(1)
    site.running.close()
    site.store.devices.revoke(site.device.id)
    site.heard.clear()
    site.start_gateway()
    site.board.wear(synthetic_wearer(1, 20, take=2))
    assert not site.board.output_is_high
    assert "test-lease" not in [one.what for one in site.heard]

    spare = site.operator.add_device(test=True)
    site.operator.call(api.Assign(person="ann", device=spare.id))
    Flash(str(tmp_path / "flash/pulsegate")).write("device", spare.flash_record())
    site.board.cut_power()
    site.until("online")
    assert site.lease_for(1).device == spare.id


def test_the_policy_reaches_the_board(site, tmp_path):
    site.operator.call(api.SetPolicy(policy="lenient"))
    site.enroll("ann", wearer=1)
    assert Flash(str(tmp_path / "flash/pulsegate")).read("people")["policy"] == "lenient"


def test_a_port_is_picked_up_whenever_it_is_plugged_in(site, tmp_path):
    site.running.close()
    path = tmp_path / "ttyACM0"
    site.start_gateway(str(path), wait=False)
    assert site.operator.call(api.GetHealth()).problems == [f"{path} is not open"]
    path.symlink_to(site.board.port)
    site.until("online")


def test_the_commands_run_a_gateway_on_its_own_broker(boot, store, home, tmp_path):
    def command(*arguments):
        program = [sys.executable, "-m", "pulsegate", *map(str, arguments)]
        return subprocess.Popen(program, stdout=subprocess.PIPE, text=True)

    port, opened = tmp_path / "port", tmp_path / "opened"
    (home / "gateway.toml").write_text(f'ports = ["{port}"]\n[web]\nport = 0')
    with ExitStack() as stack:
        gateway = stack.enter_context(command("gateway"))
        stack.callback(gateway.terminate)
        assert any("Serving" in line for line in gateway.stdout)
        command("gateway", "add-device", tmp_path, "--test").communicate()
        assert (tmp_path / "device.json").stat().st_mode & 0o077 == 0
        record = Flash(str(tmp_path)).read("device")
        board = boot(device=Device(record["id"], record["test"], bytes.fromhex(record["key"])))
        port.symlink_to(board.port)
        while "online" not in command("gateway", "devices").communicate()[0]:
            assert gateway.poll() is None

        on_start = f'printf %s "$PULSEGATE_PERSON" > {opened}'
        watch = command(
            "watch", NAME, "--test", "--on-start", on_start, "--on-lapse", f"rm {opened}"
        )
        stack.enter_context(watch)
        stack.callback(watch.terminate)
        with command("gateway", "enroll", NAME, record["id"]) as enroll:
            assert enroll.stdout.readline().startswith("enrolling")
            board.wear(synthetic_wearer(1, 42))
            assert "stand up" in enroll.stdout.read()
        with board.wearing(synthetic_wearer(1, 60), speed=5):
            assert watch.stdout.readline().startswith("started")
            gateway.kill()
            killed_at = time.monotonic()
            time.sleep(1)
            assert opened.read_text() == NAME
            assert watch.stdout.readline().startswith("lapsed")
            assert time.monotonic() - killed_at <= 15.5
    assert (enroll.returncode, watch.returncode, store.people.names()) == (0, 0, [NAME])
