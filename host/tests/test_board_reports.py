"""The gateway's link and vetting, against a board that says whatever a test wants."""

import json
from array import array

import pytest

from pulsegate.gateway.board import Board
from pulsegate.gateway.link import Link, Message
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_fw.signal.summary import looks_to_text
from pulsegate_fw.vectors import HALF_BIAS, to_text
from pulsegate_models.synthetic import synthetic_wearer


class Wire:
    def __init__(self, store):
        self.now, self.sent = 0.0, []
        self.link = Link(store.devices, self.sent.append, lambda: self.now)

    def answer(self, device, test=None):
        self.link.call()
        call = frames.from_line(self.sent[-1])[len(frames.CALL) :]
        test = device.test if test is None else test
        return frames.Handshake(device.key, test, call, bytes.fromhex(device.id), b"8 bytes.")

    def report(self, device):
        """Shake hands, and return a valid line from the board."""
        handshake = self.answer(device)
        self.link.receive(frames.to_line(handshake.answer))
        self.link.send({})
        channel = handshake.board_channel()
        orders = json.loads(channel.open(frames.from_line(self.sent[-1])))
        return frames.to_line(channel.seal(json.dumps(orders).encode()))


@pytest.fixture
def device(store):
    return store.devices.add(test=True)


def test_a_report_is_taken_once(store, device):
    wire = Wire(store)
    line = wire.report(device)
    assert wire.link.receive(line).device == device
    with pytest.raises(BadFrame):
        wire.link.receive(line)


def test_a_delayed_report_is_refused(store, device):
    wire = Wire(store)
    line = wire.report(device)
    wire.now += 6
    with pytest.raises(BadFrame, match="delayed"):
        wire.link.receive(line)


def test_an_answer_to_an_earlier_call_is_refused(store, device):
    wire = Wire(store)
    earlier = wire.answer(device)
    wire.link.call()
    with pytest.raises(BadFrame):
        wire.link.receive(frames.to_line(earlier.answer))


def test_a_board_cannot_change_its_test_status(store, device):
    wire = Wire(store)
    with pytest.raises(BadFrame):
        wire.link.receive(frames.to_line(wire.answer(device, test=False).answer))


def test_one_boards_frames_never_pass_for_the_next_on_the_port(store, device):
    wire = Wire(store)
    line = wire.report(device)
    wire.report(store.devices.add(test=False))
    with pytest.raises(BadFrame):
        wire.link.receive(line)


@pytest.fixture
def tell(store, model, device):
    """Gives a report to the gateway, and returns what it publishes."""
    store.people.add("ann", model.enroll(synthetic_wearer(1, 20)), device.id)
    store.people.add("elsewhere", model.enroll(synthetic_wearer(1, 20)))
    published = []
    board = Board(device, store, model, lambda *message: published.append(message))

    def tell(embeddings, **changes):
        report = {"kind": "held", "person": "ann", "wearing": "1-1", "model": model.id}
        report |= {"window": "", "method": "heartbeat", "reason": ""}
        report |= {"embeddings": [to_text(embedding) for embedding in embeddings]} | changes
        published.clear()
        board.receive(Message(device, report, age_s=0))
        return [
            json.loads(payload).get("reason", "held") if "/event/" in topic else topic.split("/")[2]
            for topic, payload in published
        ]

    return tell


def test_the_gateway_matches_for_itself_before_it_signs(tell, model):
    own, other = (model.enroll(synthetic_wearer(n, 10, take=1)).vector for n in (1, 2))
    doubled = array("H", [2 * x - HALF_BIAS for x in own])
    assert tell([own, own]) == ["held", "test-lease"]
    assert tell([other, other]) == ["opening_mismatch"]
    assert tell([own, other]) == ["holding_mismatch"]
    assert tell([doubled, doubled]) == ["bad_vector"]
    assert tell([own[:-1], own[:-1]]) == ["bad_vector"]
    assert tell([own, own], model="another") == ["other_model"]
    assert tell([own, own], person="elsewhere") == ["unknown_person"]


def test_a_confirmed_session_is_still_held_by_the_heartbeat(tell, model):
    own, other = (model.enroll(synthetic_wearer(n, 10, take=1)).vector for n in (1, 2))
    assert tell([other, other], method="pin") == ["held", "test-lease"]
    assert tell([other, own], method="pin") == ["holding_mismatch"]
    assert tell([], method="pin") == tell([], kind="opened") == ["bad_vector"]


def test_a_board_cannot_claim_an_operators_word(tell, model):
    other = model.enroll(synthetic_wearer(2, 10)).vector
    assert tell([other, other], method="operator") == ["no_window"]


def test_nobody_is_enrolled_or_extended_outside_a_window(tell, model, store):
    before = store.people.all()
    looks = looks_to_text(model.sitting(synthetic_wearer(2, 20)))
    assert tell([], looks=looks, kind="enrolled", person="bo") == ["no_window"]
    assert tell([], looks=looks, kind="extended") == ["no_window"]
    assert store.people.all() == before
