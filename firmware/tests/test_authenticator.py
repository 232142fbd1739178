from array import array

import numpy as np
import pytest

import pulsegate
from bench import OWNER, STRANGER, Bench
from pulsegate_fw.auth.roster import template_to_texts
from pulsegate_fw.auth.session import Session
from pulsegate_models.recordings import Recording
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture(params=["ecg", "ppg", "fused"])
def any_bench(request, tmp_path):
    return Bench(pulsegate.load_model(request.param), tmp_path).with_owner()


def test_the_owner_opens_holds_and_loses_contact(any_bench):
    assert any_bench.wear(OWNER, 60) == {"opened owner": 6, "held owner": 11}
    assert any_bench.lift(5) == {"ended owner contact_lost": 0.5}


def test_a_flat_line_counts_as_lost_contact(any_bench):
    any_bench.wear(OWNER, 11)
    assert any_bench.play(Recording(250, ecg=np.zeros(500), ppg=np.zeros(500))) == {
        "ended owner contact_lost": 1.5
    }


def test_a_stranger_fails_within_thirty_seconds(any_bench):
    assert any_bench.wear(STRANGER, 31) == {"no_match": 29.5}


def test_one_wearing_is_one_attempt_that_goes_on_while_the_heart_settles(bench, later_day):
    assert bench.play(later_day(120, take=1)) == {"no_match": 29.5}
    assert bench.flash.read("lockout")["failures"] == 1
    assert "opened owner" in bench.wear(OWNER, 40)


def test_an_attempt_stops_looking_after_three_minutes(bench):
    assert bench.wear(STRANGER, 180) == {"no_match": 29.5}
    assert bench.wear(OWNER, 60) == {}
    assert bench.flash.read("lockout")["failures"] == 1
    bench.lift()
    assert bench.wear(OWNER, 6) == {"opened owner": 6}


def test_a_heartbeat_that_drifts_slowly_is_held_further_than_one_that_jumps(bench):
    def held_at(*drifts):
        bench.lift()
        for drift in (0, *drifts):
            seen = bench.play(synthetic_wearer(OWNER, 30, take=1, drift=drift))
        return "suspended owner" not in seen and bench.board.wearer == "owner"

    steps = np.arange(0.05, 1.5, 0.05)
    jump = next(number for number, drift in enumerate(steps) if not held_at(drift))
    assert held_at(*steps[: jump + 1])


def test_a_change_of_wearer_stops_renewals_and_ends_the_session(any_bench):
    any_bench.wear(OWNER, 11)
    seen = any_bench.wear(STRANGER, 60)
    assert all(at <= 10 for event, at in any_bench.events if event == "held owner")
    assert seen["suspended owner"] <= 25
    assert "ended owner mismatch" in seen


def test_noise_suspends_and_the_owner_resumes(any_bench):
    any_bench.wear(OWNER, 11)
    assert "suspended owner" in any_bench.shake(30)
    assert any_bench.board.session.suspended
    assert "held owner" in any_bench.wear(OWNER, 15)
    assert not any_bench.board.session.suspended


def test_a_minute_without_a_matching_look_ends_the_session(bench):
    bench.wear(OWNER, 11)
    assert 60 <= bench.shake(75)["ended owner timed_out"] <= 70


def test_no_session_outlasts_twelve_hours():
    session, hours = Session("ann", "heartbeat", None, now_ms=0), 3_600_000
    session.record_look(array("H", [1]), 12 * hours - 1)
    assert session.reason_to_end(12 * hours - 1) is None
    assert session.reason_to_end(12 * hours) == "too_old"


def test_five_failures_lock_even_the_owner_out_for_a_while(bench):
    bench.fail(5)
    seen = bench.wear(OWNER, 40)
    assert seen["locked_out"] == 6
    assert 30 <= seen["opened owner"] < 40


def test_the_delay_doubles_and_starts_again_at_boot(bench):
    bench.fail(5)
    bench.lift(30)
    bench.fail(1)
    bench.lift(50)
    bench.boot()
    assert 60 <= bench.wear(OWNER, 70)["opened owner"] < 70


def test_the_delay_stops_growing_at_an_hour(bench):
    bench.flash.write("lockout", {"failures": 500})
    bench.boot()
    bench.lift(3590)
    assert bench.wear(OWNER, 15) == {"locked_out": 6, "opened owner": 14.5}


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
    assert bench.wear(OWNER, 6) == {"opened owner": 6}


def test_unusable_signal_says_why_and_costs_no_attempt(bench):
    assert bench.shake(200) == {"no_signal noise": 6}
    bench.lift()
    assert bench.wear(OWNER, 6) == {"opened owner": 6}


def test_a_session_survives_another_enrollment_but_not_its_own_erasure(bench, model):
    def assign(**people):
        entries = {
            name: {
                "id": person_id,
                "template": template_to_texts(model.enroll(synthetic_wearer(n, 20)).references),
            }
            for name, (person_id, n) in people.items()
        }
        bench.board.roster.assign(entries, "revision")
        bench.board.review()
        return bench.board.session

    for successor in ({}, {"ann": ("c", OWNER)}, {"ann": ("a", STRANGER)}):
        assign(ann=("a", OWNER))
        bench.wear(OWNER, 6)
        assert assign(ann=("a", OWNER), bo=("b", STRANGER)).person == "ann"
        assert assign(**successor) is None
        assert bench.events[-1][0] == "ended ann enrollment_changed"


def test_a_stricter_policy_ends_a_session_that_it_would_not_have_opened(tmp_path):
    bench = Bench(pulsegate.load_model("ecg", "lenient"), tmp_path).with_owner()
    template = bench.board.roster.templates["owner"]
    strict = pulsegate.load_model("ecg").recognizer
    for drift in np.arange(0.1, 1, 0.02):
        bench.lift()
        bench.play(synthetic_wearer(OWNER, 6, take=1, drift=drift))
        if not strict.opens(bench.board.session.opening, template, 1):
            break
    people = {"owner": {"id": "1", "template": template_to_texts(template)}}
    for policy, wearer in (("lenient", "owner"), ("standard", None)):
        bench.board.roster.assign(people, policy, policy)
        bench.board.review()
        assert bench.board.wearer == wearer


def test_a_touch_unlocks_for_a_fixed_time(model, tmp_path):
    bench = Bench(model, tmp_path, "touch").with_owner()
    assert bench.wear(OWNER, 6) == {"opened owner": 6}
    assert bench.lift(20) == {"ended owner timed_out": 15}
    bench.wear(OWNER, 6)
    assert bench.wear(STRANGER, 20) == {"ended owner timed_out": 15}


def test_two_sensors_on_two_people_open_nothing_and_hold_nothing(tmp_path):
    bench = Bench(pulsegate.load_model("fused"), tmp_path).with_owner()
    own, foreign = (synthetic_wearer(n, 70, take=1) for n in (OWNER, STRANGER))
    mixed = Recording(250, ecg=own.ecg, ppg=foreign.ppg)
    assert bench.play(mixed) == {"no_signal two_hearts": 6}
    bench.lift()
    bench.wear(OWNER, 6)
    assert bench.play(mixed).keys() >= {"suspended owner", "ended owner timed_out"}


@pytest.mark.parametrize("lost", ["ecg", "ppg"])
def test_losing_one_sensor_ends_a_session_and_opens_none(tmp_path, lost):
    bench = Bench(pulsegate.load_model("fused"), tmp_path).with_owner()
    bench.wear(OWNER, 6)
    signals = synthetic_wearer(OWNER, 60, take=1).signals | {lost: np.zeros(60 * 250)}
    assert bench.play(Recording(250, **signals)) == {"ended owner contact_lost": 1.5}


@pytest.mark.parametrize("record", ["people", "lockout"])
def test_a_damaged_record_is_not_taken_for_a_blank_board(bench, tmp_path, record):
    (tmp_path / f"{record}.json").write_text('{"format": 1, "rec')
    with pytest.raises(ValueError, match="is damaged"):
        bench.boot()
