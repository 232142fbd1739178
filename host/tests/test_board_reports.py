"""The gateway's link and vetting, against a board that says whatever a test wants."""

import json
from array import array

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pulsegate.gateway.fleet import Fleet
from pulsegate.gateway.link import FastCcm, Link
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame
from pulsegate_fw.signal.summary import looks_to_text
from pulsegate_fw.vectors import HALF_BIAS, to_text
from pulsegate_models.known import Models
from pulsegate_models.synthetic import synthetic_wearer

sharing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


def handshake_for(device, call_line, test=None, nonce=b"8 bytes."):
    call = frames.from_line(call_line)[len(frames.CALL) :]
    test = device.test if test is None else test
    return frames.Handshake(device.key, test, call, bytes.fromhex(device.id), nonce)


class Wire:
    def __init__(self, store):
        self.now, self.sent = 0.0, []
        self.link = Link(store.devices.find, self.sent.append, clock=lambda: self.now)

    def answer(self, device, test=None):
        self.link.call()
        return handshake_for(device, self.sent[-1], test)

    def report(self, device, held_ms=0):
        """Shake hands, and return a valid line from the board."""
        handshake = self.answer(device)
        self.link.receive(frames.to_line(handshake.answer))
        self.link.send({})
        channel = handshake.board_channel()
        orders = json.loads(channel.open(frames.from_line(self.sent[-1])))
        return frames.to_line(channel.seal(json.dumps(orders | {"held_ms": held_ms}).encode()))


@pytest.fixture
def device(store):
    return store.devices.add(test=True)


@pytest.mark.parametrize(
    ("held_s", "arrives_s", "age_s"),
    [(0, 1, 1), (5, 6, 1), (0, 6, None), (5, 11, None), (99, 16, None)],
)
def test_a_delayed_report_is_aged_or_refused(store, device, held_s, arrives_s, age_s):
    wire = Wire(store)
    line = wire.report(device, 1000 * held_s)
    wire.now += arrives_s
    if age_s is None:
        with pytest.raises(BadFrame, match="delayed"):
            wire.link.receive(line)
    else:
        assert wire.link.receive(line).age_s == age_s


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


@sharing_fixtures
@given(
    start=st.sampled_from([b"", frames.ANSWER, frames.SEALED]),
    rest=st.binary(),
    framed=st.booleans(),
)
def test_any_other_line_is_a_bad_frame(store, device, start, rest, framed):
    wire = Wire(store)
    wire.report(device)
    wire.link.call()
    with pytest.raises(BadFrame):
        wire.link.receive(frames.to_line(start + rest) if framed else rest)


class Bench:
    """A fleet, and on one of its ports a board that holds the key."""

    def __init__(self, store, model, device):
        self.store, self.model, self.device, self._wearings = store, model, device, 0
        self.restart_gateway()

    def restart_gateway(self):
        self.sent, self.said = [], []
        self.fleet = Fleet(self.store, Models(), self)
        self.fleet.attach_port("port", self.sent.append)
        self.fleet.receive("port", b"")
        self.shake_hands()

    def shake_hands(self, nonce=b"8 bytes."):
        handshake = handshake_for(self.device, self.sent[-1], nonce=nonce)
        self._channel, revision = handshake.board_channel(FastCcm), ""
        self.fleet.receive("port", frames.to_line(handshake.answer))
        for _ in range(2):
            orders = json.loads(self._channel.open(frames.from_line(self.sent[-1])))
            self._challenge, revision = orders["challenge"], orders.get("revision", "")
            self.take(self.line([], kind="status", revision=revision, lost_samples=0))

    def announce(self, event, person_id):
        self.said.append(event.reason or event.event)

    def vouch(self, *lease):
        self.said.append("lease")

    def line(self, embeddings, **changes):
        self._wearings += 1
        report = {"kind": "opened", "person": "ann", "wearing": f"1-{self._wearings}", "percent": 0}
        report |= {"model": self.model.id, "window": "", "method": "heartbeat", "reason": ""}
        report |= {"challenge": self._challenge, "held_ms": 10_000}
        report |= {"embeddings": [to_text(embedding) for embedding in embeddings]}
        return frames.to_line(
            self._channel.seal(json.dumps(report | changes.pop("raw", {}) | changes).encode())
        )

    def take(self, line):
        self.said.clear()
        self.fleet.receive("port", line)
        return list(self.said)

    def tell(self, embeddings, **changes):
        return self.take(self.line(embeddings, **changes))


LEASED = ["opened", "lease"]


@pytest.fixture(scope="module")
def own(model):
    return model.enroll(synthetic_wearer(1, 10, take=1)).references[0]


@pytest.fixture(scope="module")
def other(model):
    return model.enroll(synthetic_wearer(2, 10, take=1)).references[0]


@pytest.fixture
def bench(store, model, device):
    store.people.add("ann", model.enroll(synthetic_wearer(1, 20)), device.id)
    store.people.add("elsewhere", model.enroll(synthetic_wearer(1, 20)))
    return Bench(store, model, device)


def test_the_gateway_matches_for_itself_before_it_signs(bench, own, other):
    doubled, tell = array("H", [2 * x - HALF_BIAS for x in own[:-1]]) + own[-1:], bench.tell
    assert tell([own, own]) == LEASED
    assert tell([other, other]) == ["opening_mismatch"]
    assert tell([own, other]) == ["holding_mismatch"]
    assert tell([doubled, doubled]) == tell([own, doubled]) == ["bad_vector"]
    assert tell([own[:-1], own[:-1]]) == tell([own, own], method="magic") == ["bad_vector"]
    assert tell([own[:-1] + array("H", [9999]), other]) == ["bad_vector"]
    assert tell([own, own], model="another") == ["other_model"]
    assert tell([own, own], person="elsewhere") == ["unknown_person"]


def test_a_confirmed_session_is_still_held_by_the_heartbeat(bench, own, other):
    assert bench.tell([other, other], method="pin") == LEASED
    assert bench.tell([other, own], method="pin") == ["holding_mismatch"]
    assert bench.tell([], method="pin", kind="held") == bench.tell([]) == ["bad_vector"]
    assert bench.tell([other, other], method="operator") == ["no_window"]


def test_a_recent_look_cannot_carry_a_session_to_a_stranger(bench, own, other):
    assert bench.tell([own, other, other]) == ["holding_mismatch"]


def test_a_day_is_learnt_once_from_a_confirmed_session_that_resembles_them(bench, model, later_day):
    def offer(recording, method, wearing):
        sitting = model.sitting(recording)
        opening = model.recognizer.embed(sitting[0])
        bench.tell([opening, opening], method=method, wearing=wearing)
        return bench.tell([], kind="learnt", looks=looks_to_text(sitting), wearing=wearing)

    assert offer(synthetic_wearer(1, 15, take=1), "heartbeat", "a") == ["unconfirmed"]
    assert offer(synthetic_wearer(2, 15), "pin", "b") == ["unlike_enrollment"]
    assert offer(later_day(15), "pin", "c") == []
    assert offer(later_day(15), "pin", "c") == ["unconfirmed"]
    assert len(bench.store.people.get("ann").sittings) == 2


def test_a_new_policy_judges_a_session_once_and_counts_no_failure(bench, model, store):
    lenient, template = Models().find(model.id, "lenient"), store.people.get("ann").references
    drifted = (synthetic_wearer(1, 7, drift=drift / 50) for drift in range(50))
    looks = (next(model.embeddings(recording)) for recording in drifted)
    borderline = next(one for one in looks if not model.recognizer.opens(one, template, 1))
    assert lenient.recognizer.opens(borderline, template, 1)
    for policy, outcome in (("lenient", LEASED), *[("standard", ["opening_mismatch"])] * 6):
        store.devices.set_policy(None, policy)
        bench.fleet.follow_store()
        assert bench.tell([borderline] * 2, wearing="w") == outcome
    assert store.devices.failures(bench.device.id)[0] == 0


def test_a_renewal_is_signed_at_most_every_5_s(bench, own):
    assert bench.tell([own, own], wearing="w") == LEASED
    assert bench.tell([own, own], wearing="w", kind="held") == []


def test_the_gateways_own_lockout_outlasts_a_restart(bench, own, other):
    for _ in range(5):
        assert bench.tell([other, other]) == ["opening_mismatch"]
    bench.restart_gateway()
    assert bench.tell([own, own]) == ["locked_out"]
    bench.store.devices.set_failures(bench.device.id, 5, at=0)
    bench.restart_gateway()
    assert bench.tell([own, own]) == LEASED
    assert bench.store.devices.failures(bench.device.id)[0] == 0


def test_foul_frames_are_refused_after_either_restarts_and_count_against_nobody(bench, own, other):
    elsewhere = Bench(bench.store, bench.model, bench.store.devices.add(test=True))
    replayed = bench.line([own, own])
    assert bench.take(replayed) == LEASED
    mismatch = bench.line([other, other])
    foul = [replayed, mismatch[:40] + mismatch[44:], bench.sent[-1], elsewhere.line([other, other])]
    foul += [bench.line([other, other], held_ms=0, challenge=-6000), b"PG:" + b"A" * 10**6]

    def board_restarts():
        bench.fleet._routes["port"].link.call()
        bench.shake_hands(b"rebooted")

    for restart in (int, board_restarts, bench.restart_gateway):
        restart()
        for line in foul * 6:
            assert bench.take(line) == []
        foul.append(mismatch)
    assert bench.store.devices.failures(bench.device.id)[0] == 0
    assert bench.tell([own, own]) == LEASED


def test_nobody_is_enrolled_or_extended_outside_a_window(bench, model, store):
    before = store.people.all()
    looks = looks_to_text(model.sitting(synthetic_wearer(2, 20)))
    assert bench.tell([], looks=looks, kind="enrolled", person="bo") == ["no_window"]
    assert bench.tell([], looks=looks, kind="extended") == ["no_window"]
    assert store.people.all() == before


@pytest.mark.parametrize("change", ["erase", "revoke", "unassign"])
def test_renewals_stop_at_once(bench, own, store, device, change):
    assert bench.tell([own, own]) == LEASED
    {
        "erase": lambda: store.people.erase("ann"),
        "revoke": lambda: store.devices.revoke(device.id),
        "unassign": lambda: store.people.unassign("ann", device.id),
    }[change]()
    bench.fleet.follow_store()
    assert bench.tell([own, own]) == ["revoked" if change == "revoke" else "unknown_person"]


FIELDS = (
    "kind",
    "person",
    "wearing",
    "window",
    "reason",
    "percent",
    "embeddings",
    "looks",
    "blocks",
)
KINDS = ("opened", "held", "enrolled", "learnt", "trace", "ended", "collected", "status", "fault")


@sharing_fixtures
@given(kind=st.sampled_from(KINDS), raw=st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=3))
def test_no_report_of_a_stranger_raises_or_earns_a_lease(bench, other, kind, raw):
    assert "lease" not in bench.tell([other, other], raw={"kind": kind} | raw)
