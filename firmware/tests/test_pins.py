import pytest

from bench import FRIEND, OWNER, PIN, STRANGER, Bench
from pulsegate_fw.auth.events import Denied
from pulsegate_fw.auth.keypad import Keypad


def denial(act, *arguments, **named):
    with pytest.raises(Denied) as denied:
        act(*arguments, **named)
    return denied.value.reason


def test_a_pin_opens_a_session_that_the_heartbeat_holds(bench):
    bench.keypad.confirm(PIN)
    assert bench.wear(STRANGER, 30) == {"opened owner pin": 6, "held owner pin": 11}
    assert "ended owner mismatch" in bench.wear(FRIEND, 60)


def test_a_confirmation_is_for_one_wearing_and_does_not_wait_long(bench):
    bench.keypad.confirm(PIN)
    assert bench.lift(40) == {"not_confirmed owner timed_out": 30}
    bench.keypad.confirm(PIN)
    bench.wear(OWNER, 3)
    assert bench.lift() == {"not_confirmed owner contact_lost": 0.5}
    assert bench.wear(STRANGER, 30) == {"no_match": 29.5}


def test_a_pin_gets_a_locked_out_owner_in_and_clears_the_failures(bench):
    bench.fail(5)
    bench.keypad.confirm(PIN)
    assert bench.wear(STRANGER, 6) == {"opened owner pin": 6}
    bench.boot()
    assert bench.wear(OWNER, 6) == {"opened owner": 6}


def test_wrong_pins_lock_out_pins_and_heartbeats_across_reboots(bench):
    for _ in range(5):
        assert denial(bench.keypad.confirm, "0000") == "wrong_pin"
        bench.boot()
    assert denial(bench.keypad.confirm, PIN) == "locked_out"
    assert bench.wear(OWNER, 6) == {"locked_out": 6}
    bench.lift(24)
    assert denial(bench.keypad.erase, "0000", "owner") == "wrong_pin"
    bench.lift(59)
    assert denial(bench.keypad.confirm, PIN) == "locked_out"
    bench.lift(1)
    bench.keypad.confirm(PIN)


def test_one_persons_successes_buy_no_guesses_at_anothers_pin(bench):
    bench.keypad.enroll(PIN, "bo")
    bench.enroll(FRIEND)
    bench.keypad.set_pin("1357", person="bo")
    for _ in range(5):
        assert denial(bench.keypad.confirm, "1357", "owner") == "wrong_pin"
        bench.keypad.confirm("1357", "bo")
    assert denial(bench.keypad.confirm, PIN) == "locked_out"


def test_every_change_needs_the_right_pin(bench):
    keypad = bench.keypad
    assert denial(keypad.enroll, "0000", "bo") == "wrong_pin"
    assert denial(keypad.extend, "0000") == "wrong_pin"
    assert denial(keypad.undo, "0000") == "wrong_pin"
    assert denial(keypad.set_pin, "1111", "0000") == "wrong_pin"
    assert denial(keypad.confirm, PIN, "nobody") == "unknown_person"
    bench.wear(OWNER, 6)
    assert denial(keypad.set_pin, "1111") == "pin_needed"
    keypad.set_pin("1111", PIN)
    assert denial(keypad.confirm, PIN) == "wrong_pin"


def test_a_first_pin_is_set_only_by_its_person(model, tmp_path):
    bench = Bench(model, tmp_path)
    bench.enroll(OWNER)
    bench.lift(60)
    assert denial(bench.keypad.set_pin, PIN) == "not_signed_in"
    assert denial(bench.keypad.confirm, PIN) == "no_pin"
    bench.wear(OWNER, 6)
    with pytest.raises(ValueError, match="4 to 64 characters"):
        bench.keypad.set_pin("123")
    bench.keypad.set_pin(PIN)
    assert all(f'"{PIN}"' not in path.read_text() for path in tmp_path.glob("*.json"))


def test_an_operators_confirmation_lets_a_forgotten_pin_be_replaced(bench):
    bench.board.confirm("owner", "operator")
    bench.wear(OWNER, 6)
    bench.keypad.set_pin("1111")
    assert denial(bench.keypad.confirm, PIN) == "wrong_pin"


def test_a_gateways_board_takes_pins_but_changes_nobody(bench):
    keypad = Keypad(bench.board, bench.flash, stand_alone=False)
    assert denial(keypad.enroll, PIN, "bo") == denial(keypad.extend, PIN) == "ask_the_gateway"
    assert denial(keypad.erase, PIN, "owner") == denial(keypad.undo, PIN) == "ask_the_gateway"
    keypad.confirm(PIN)
    assert bench.wear(OWNER, 6) == {"opened owner pin": 6}


def test_confirm_mode_never_opens_on_a_heartbeat_and_charges_nothing(model, tmp_path):
    bench = Bench(model, tmp_path, "confirm").with_owner()
    assert bench.wear(OWNER, 300) == {}
    assert bench.flash.read("lockout").get("failures", 0) == 0
    bench.keypad.confirm(PIN)
    expected = {"opened owner pin": 6, "held owner pin": 11, "learnt owner": 16}
    assert bench.wear(OWNER, 30) == expected


def test_in_touch_mode_a_pin_stands_in_for_the_touch(model, tmp_path):
    bench = Bench(model, tmp_path, "touch").with_owner()
    bench.keypad.confirm(PIN)
    assert bench.board.session.person == "owner"
    assert bench.lift(20) == {"ended owner timed_out": 15}
