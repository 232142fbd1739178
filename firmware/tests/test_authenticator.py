import numpy as np
import pytest

from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.session import Session
from pulsegate_fw.flash import Flash
from pulsegate_fw.vectors import to_text
from pulsegate_models.adc import digitize
from pulsegate_models.front_end import blocks
from pulsegate_models.recordings import Recording
from pulsegate_models.synthetic import synthetic_ecg

OWNER, STRANGER = 1, 2


class Bench:
    """An authenticator whose events are logged with the time since the last `take`."""

    def __init__(self, model, folder):
        self.model, self.flash = model, Flash(str(folder))
        self.boot()

    def boot(self):
        self.board = Authenticator(self.model.recognizer, self.flash, self._log)
        self.events, self._seconds = [], 0

    def wear(self, wearer, seconds):
        return self.feed(blocks(digitize(synthetic_ecg(wearer, seconds, take=1))))

    def shake(self, seconds):
        noise = np.random.default_rng(0).normal(size=250 * seconds)
        return self.feed(blocks(digitize(Recording(250, ecg=noise))))

    def lift(self, seconds=0.5):
        return self.feed([None] * int(2 * seconds))

    def feed(self, samples):
        """Returns what happened meanwhile, with the time of each event's first occurrence."""
        self.events, self._seconds = [], 0
        for block in samples:
            self._seconds += 0.5
            self.board.feed(block)
        return dict(reversed(self.events))

    def fail(self, times):
        for _ in range(times):
            self.wear(STRANGER, 6)
            assert self.lift() == {"no_match": 0.5}

    def _log(self, event):
        self.events.append((repr(event), self._seconds))


@pytest.fixture
def bench(model, tmp_path):
    bench = Bench(model, tmp_path)
    bench.board.roster.enroll_first("ann", model.enroll(synthetic_ecg(OWNER, 20)).beats)
    return bench


def test_the_owner_opens_holds_and_loses_contact(bench):
    assert bench.wear(OWNER, 60) == {"opened ann": 6, "held ann": 11}
    assert bench.lift(5) == {"ended ann contact_lost": 0.5}


def test_a_flat_line_counts_as_lost_contact(bench):
    bench.wear(OWNER, 11)
    assert bench.feed(blocks(np.zeros(500, np.int32))) == {"ended ann contact_lost": 1.5}


def test_a_stranger_fails_within_thirty_seconds(bench):
    assert bench.wear(STRANGER, 31) == {"no_match": 29.5}


def test_a_change_of_wearer_stops_renewals_and_ends_the_session(bench):
    bench.wear(OWNER, 11)
    seen = bench.wear(STRANGER, 45)
    assert all(at <= 10 for event, at in bench.events if event == "held ann")
    assert seen["suspended ann"] <= 25
    assert "ended ann mismatch" in seen


def test_noise_suspends_and_the_owner_resumes(bench):
    bench.wear(OWNER, 11)
    assert "suspended ann" in bench.shake(30)
    assert bench.board.session.suspended
    assert "held ann" in bench.wear(OWNER, 15)
    assert not bench.board.session.suspended


def test_a_minute_without_a_matching_look_ends_the_session(bench):
    bench.wear(OWNER, 11)
    assert 60 <= bench.shake(75)["ended ann timed_out"] <= 70


def test_no_session_outlasts_twelve_hours():
    session, hours = Session("ann", None, now_ms=0), 3_600_000
    session.record_look(True, 12 * hours - 1)
    assert session.reason_to_end(12 * hours - 1) is None
    assert session.reason_to_end(12 * hours) == "too_old"


def test_five_failures_lock_even_the_owner_out_for_a_while(bench):
    bench.fail(5)
    seen = bench.wear(OWNER, 40)
    assert seen["locked_out"] == 6
    assert 30 <= seen["opened ann"] < 40


def test_the_delay_doubles_and_starts_again_at_boot(bench):
    bench.fail(5)
    bench.lift(30)
    bench.fail(1)
    bench.lift(50)
    bench.boot()
    assert 60 <= bench.wear(OWNER, 70)["opened ann"] < 70


def test_the_delay_stops_growing_at_an_hour(bench):
    bench.flash.write("lockout", {"failures": 500})
    bench.boot()
    bench.lift(3590)
    assert bench.wear(OWNER, 15) == {"locked_out": 6, "opened ann": 14.5}


def test_cutting_power_after_one_look_is_still_a_failure(bench):
    for _ in range(5):
        assert bench.wear(STRANGER, 6) == {}
        bench.boot()
    assert bench.wear(OWNER, 6) == {"locked_out": 6}


def test_an_accept_clears_the_failures(bench):
    bench.fail(4)
    bench.wear(OWNER, 6)
    bench.lift()
    bench.fail(4)
    assert bench.wear(OWNER, 6) == {"opened ann": 6}


def test_unusable_signal_says_why_and_costs_no_attempt(bench):
    assert bench.shake(200) == {"no_signal noise": 6}
    bench.lift()
    assert bench.wear(OWNER, 6) == {"opened ann": 6}


def test_enrollment_starts_over_when_contact_breaks(model, tmp_path):
    bench = Bench(model, tmp_path)
    bench.board.start_enrollment("bo")
    assert bench.wear(STRANGER, 15) == bench.lift() == {}
    assert bench.wear(OWNER, 20) == {"enrolled bo": 19.5}


def test_an_enrollment_window_closes(bench):
    bench.board.start_enrollment("bo", within_ms=10_000)
    assert bench.wear(STRANGER, 15) == {"not_enrolled bo timed_out": 10}


def test_nobody_is_enrolled_over_the_first_wearer(bench, model):
    with pytest.raises(ValueError, match="already enrolled"):
        bench.board.roster.enroll_first("bo", model.enroll(synthetic_ecg(STRANGER, 20)).beats)


def test_a_session_survives_another_enrollment_but_not_its_own_erasure(bench, model):
    ann = to_text(bench.board.roster.templates["ann"])
    bo = to_text(model.enroll(synthetic_ecg(STRANGER, 20)).vector)
    bench.wear(OWNER, 6)
    bench.board.assign({"ann": ann, "bo": bo}, "2")
    assert bench.board.session.person == "ann"
    bench.board.assign({"bo": bo}, "3")
    assert bench.events[-1][0] == "ended ann enrollment_changed"


@pytest.mark.parametrize("record", ["people", "lockout"])
def test_a_damaged_record_is_not_taken_for_a_blank_board(bench, tmp_path, record):
    (tmp_path / f"{record}.json").write_text('{"format": 1, "rec')
    with pytest.raises(ValueError, match="is damaged"):
        bench.boot()
