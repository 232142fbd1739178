import pytest

import pulsegate
from bench import FRIEND, OWNER, PIN, STRANGER, Bench
from pulsegate_fw.auth.events import Denied
from pulsegate_fw.flash import Flash
from pulsegate_models.model import Model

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


def test_an_enrollment_window_closes(bench):
    bench.keypad.enroll(PIN, "bo")
    assert bench.lift(200) == {"not_enrolled bo timed_out": 120}


def test_a_wearing_is_added_only_when_asked_and_can_be_taken_back(bench):
    """The stranger stands for the owner on a day when their heartbeat is refused."""
    before = bench.board.roster.templates["owner"]
    bench.keypad.confirm(PIN)
    bench.wear(STRANGER, 60)
    assert bench.board.roster.templates["owner"] == before

    bench.keypad.extend(PIN)
    assert "extended owner" in bench.wear(STRANGER, 25)
    assert bench.board.session.method == "pin"
    bench.boot()
    assert bench.board.roster.templates["owner"] != before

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
