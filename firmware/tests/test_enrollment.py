import numpy as np
import pytest

import pulsegate
from bench import FRIEND, OWNER, PIN, STRANGER, Bench
from pulsegate_fw.auth.events import Denied
from pulsegate_fw.auth.observer import ENROLLING
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal.summary import looks_to_text
from pulsegate_models.front_end import looks
from pulsegate_models.model import Model
from pulsegate_models.recordings import Recording
from pulsegate_models.synthetic import synthetic_wearer

ENROLLED = "enrolled owner add_another_day"


@pytest.fixture
def blank(model, tmp_path):
    return Bench(model, tmp_path)


def records(folder):
    """But for the counts of failures, which appear when the owner's PIN is first checked."""
    return {path.name for path in folder.iterdir()} - {"lockout.json", "guesses-1.json"}


def looks_kept(bench, sitting=1):
    return len(bench.flash.read(f"sitting-{sitting}").get("looks", []))


def test_the_wearer_is_guided_through_two_postures(blank):
    assert blank.wear(OWNER, 46) == {
        "collected owner 16%": 6,
        "collected owner 33%": 9.5,
        "collected owner 50%": 14.5,
        "change_posture owner 66%": 19.5,
        "collected owner 83%": 34.5,
        ENROLLED: 39.5,
        "opened owner": 45.5,
    }
    assert looks_kept(blank) == 6


def test_the_second_posture_may_be_declined(blank):
    blank.wear(OWNER, 20)
    assert blank.lift() == {ENROLLED: 0.5}
    assert looks_kept(blank) == 4


def test_whoever_takes_over_for_the_second_posture_is_left_out(blank):
    blank.wear(OWNER, 20)
    seen = blank.wear(STRANGER, 60)
    assert seen.keys() == {"no_signal owner unsteady", ENROLLED, "no_match"}
    assert looks_kept(blank) == 4


def test_enrollment_starts_over_when_contact_breaks(blank):
    blank.wear(STRANGER, 15)
    blank.lift()
    assert blank.wear(OWNER, 20)["change_posture owner 66%"] == 19.5


def test_looks_that_disagree_are_not_enrolled_together(blank):
    blank.wear(STRANGER, 10)
    seen = blank.wear(OWNER, 75)
    assert seen.keys() >= {"no_signal owner unsteady", ENROLLED, "opened owner"}
    blank.lift()
    assert blank.wear(STRANGER, 30) == {"no_match": 29.5}


def test_poor_signal_enrolls_nobody(blank):
    assert blank.shake(120) == {"no_signal owner noise": 6}


@pytest.mark.parametrize("kind", ["ecg", "ppg"])
def test_a_blank_board_refuses_a_drowning_wave_and_still_awaits_its_owner(tmp_path, drowned, kind):
    blank = Bench(pulsegate.load_model(kind), tmp_path)
    seen = blank.play(drowned[kind]) | blank.lift()
    assert any(event.endswith("owner interference") for event in seen)
    assert not blank.board.roster.ids
    assert ENROLLED in blank.enroll(OWNER)


def test_an_enrollment_window_closes(bench):
    bench.keypad.enroll(PIN, "bo")
    assert bench.lift(200) == {"not_enrolled bo timed_out": 120}


def test_a_confirmed_wearing_is_learnt_and_can_be_taken_back(bench, later_day):
    assert bench.play(later_day(31, take=1)) == {"no_match": 29.5}
    bench.keypad.confirm(PIN)
    assert bench.play(later_day(31, take=2)).keys() >= {"opened owner pin", "learnt owner"}
    bench.boot()
    for day in (later_day(7, take=3), synthetic_wearer(OWNER, 7, take=3)):
        assert bench.play(day) == {"opened owner": 6}
        bench.lift()
    bench.keypad.undo(PIN)
    assert bench.play(later_day(31, take=1)) == {"no_match": 29.5}


def test_a_heartbeat_alone_changes_no_enrollment(bench):
    before = bench.flash.read("people")
    assert bench.wear(OWNER, 120).keys() == {"opened owner", "held owner"}
    assert bench.flash.read("people") == before


def test_nothing_is_learnt_from_whoever_takes_over_a_confirmed_session(bench, later_day):
    bench.keypad.confirm(PIN)
    bench.wear(STRANGER, 6)
    bench.lift()
    assert "learnt owner" not in bench.play(later_day(40, take=1))


def test_the_oldest_added_day_makes_room_and_the_first_stays(bench):
    for _ in range(10):
        bench.keypad.confirm(PIN)
        assert "learnt owner" in bench.wear(OWNER, 20)
        bench.lift()
    kept = bench.flash.read("people")["people"]["owner"]["sittings"]
    assert kept == ["1", *map(str, range(5, 12))]
    assert looks_kept(bench, sitting=4) == 0


def test_one_heart_cannot_have_two_names(bench):
    bench.keypad.enroll(PIN, "bo")
    assert "not_enrolled bo already_enrolled owner" in bench.enroll(OWNER)
    bench.keypad.enroll(PIN, "bo")
    bench.enroll(FRIEND)
    bench.keypad.extend(PIN, force=True)
    assert "not_enrolled owner already_enrolled bo" in bench.enroll(FRIEND)


def test_a_day_that_is_nothing_like_the_person_is_added_only_by_force(bench):
    before = bench.board.roster.templates["owner"]
    bench.keypad.confirm(PIN)
    bench.wear(STRANGER, 60)
    assert bench.board.roster.templates["owner"] == before

    bench.keypad.extend(PIN)
    assert "not_enrolled owner unlike_enrollment" in bench.wear(STRANGER, 25)
    bench.keypad.extend(PIN, force=True)
    assert "extended owner" in bench.wear(STRANGER, 25)
    assert bench.board.session.method == "pin"
    bench.boot()
    assert bench.board.roster.templates["owner"] != before
    assert bench.wear(OWNER, 6) == {"opened owner": 6}

    bench.keypad.undo(PIN)
    assert bench.board.roster.templates["owner"] == before
    assert looks_kept(bench, sitting=2) == 0
    with pytest.raises(Denied, match="nothing_to_undo"):
        bench.keypad.undo(PIN)


def test_an_extension_takes_nothing_from_whoever_takes_over(bench):
    bench.wear(OWNER, 6)
    bench.keypad.extend(PIN)
    assert "not_enrolled owner mismatch" in bench.wear(STRANGER, 60)
    assert looks_kept(bench, sitting=2) == 0


def test_a_board_holds_five_people_and_overwrites_nobody(bench):
    for wearer in range(3, 7):
        bench.keypad.enroll(PIN, f"wearer {wearer}")
        bench.enroll(wearer)
    assert bench.wear(FRIEND, 6) == {"opened wearer 3": 6}
    for name, reason in (("wearer 3", "name_taken"), ("another", "device_full")):
        with pytest.raises(Denied, match=reason):
            bench.keypad.enroll(PIN, name)


def test_erasing_leaves_nothing_of_a_person(bench, tmp_path):
    before = records(tmp_path)
    bench.keypad.enroll(PIN, "bo")
    bench.enroll(FRIEND)
    bench.keypad.set_pin("1357", person="bo")
    bench.keypad.confirm("1357", "bo")
    bench.wear(FRIEND, 6)
    with pytest.raises(Denied, match="others_enrolled"):
        bench.keypad.erase(PIN, "owner")
    bench.keypad.erase(PIN, "bo")
    assert bench.board.session is None
    assert records(tmp_path) == before

    bench.keypad.erase(PIN, "owner")
    assert ENROLLED in bench.enroll(STRANGER)
    with pytest.raises(Denied, match="no_pin"):
        bench.keypad.confirm(PIN)


def test_a_new_model_needs_no_new_enrollment(bench, model):
    spoiled = bench.flash.read("people")
    spoiled["people"]["owner"]["template"] = "AAA="
    bench.flash.write("people", spoiled)
    bench.model = Model([model.files["ecg"] + b"another id"])
    bench.boot()
    assert bench.wear(OWNER, 6) == {"opened owner": 6}
    assert bench.flash.read("people")["model"] == bench.model.id != model.id


def test_a_stored_enrollment_of_a_machine_admits_nobody_and_says_why(bench, model):
    spikes = Recording(250, ecg=np.random.default_rng(0).normal(np.arange(5000) % 250 < 5, 0.01))
    sitting = list(looks(spikes, ("ecg",), ENROLLING))
    bench.flash.write("sitting-1", {"looks": looks_to_text(sitting)})
    bench.model = Model([model.files["ecg"] + b"another id"])
    bench.boot()
    assert bench.board.roster.problems == {"owner": "interference"}
    assert bench.play(spikes) == {"no_signal interference": 6}
    bench.lift()
    bench.keypad.extend(PIN)
    assert "extended owner" in bench.enroll(OWNER)
    assert bench.wear(OWNER, 6) == {"opened owner": 6}


def test_an_added_sensor_leaves_the_owner_a_way_in_and_the_board_not_blank(bench, model):
    bench.model = pulsegate.load_model("fused")
    bench.boot()
    assert bench.wear(STRANGER, 45) == {}
    bench.lift()
    bench.keypad.extend(PIN)
    assert "extended owner" in bench.enroll(OWNER)
    for either in (bench.model, model):
        bench.model = either
        bench.boot()
        assert bench.wear(OWNER, 6) == {"opened owner": 6}


def test_a_power_cut_during_an_extension_leaves_the_old_enrollment(bench, monkeypatch, tmp_path):
    before = records(tmp_path)
    bench.keypad.extend(PIN)
    write = Flash.write
    with monkeypatch.context() as patched:
        patched.setattr(Flash, "write", lambda *a: 1 / 0 if a[1] == "people" else write(*a))
        with pytest.raises(ZeroDivisionError):
            bench.enroll(OWNER)
    bench.boot()
    assert bench.wear(OWNER, 6) == {"opened owner": 6}
    assert records(tmp_path) == before
