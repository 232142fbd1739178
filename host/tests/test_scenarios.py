"""Scenario files: their words, their recordings, and what the report says of a run."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from commands import run as run_here
from manual import examples
from pulsegate import BadInput
from pulsegate.cli.board import simulate
from pulsegate.rig.evidence import Session
from pulsegate.rig.scenario import load_scenario
from pulsegate.rig.simulated import SimulatedBoard
from pulsegate_fw.signal import quality
from pulsegate_models import synthetic
from rig_runs import passes, run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for take, (day, seconds) in enumerate({"monday": 20, "friday": 35}.items()):
        ecg = synthetic.synthetic_wearer(1, seconds, take, rate_hz=360).ecg
        other = synthetic.synthetic_wearer(5 + take, seconds, rate_hz=360).ecg
        np.savetxt(f"{day}.csv", np.column_stack([other, ecg]), "%.4f", ",")


def load(text):
    Path("a.scenario").write_bytes(f"\ufeff# A comment\r\n{text}\r\n".encode())
    return load_scenario(Path("a.scenario"))


ANN = "wearer ann monday.csv friday.csv rate=360 column=1\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("waer owner 5", "the steps are .*Did you mean wear"),
        ("wear owner", "missing a required argument: 'seconds'"),
        ("wear owner long", "seconds cannot be 'long'"),
        ("wear onwer 5", "who is onwer"),
        ("confirm onwer", "who is onwer"),
        ("wear owner 5 wind", "the faults are"),
        ("wear owner 5 hum=loud", "give hum=SIZE,HERTZ"),
        ("wear owner 5 hum=1,50,3", "hum cannot be"),
        ("wear owner 5 lead_off=-1", "lead_off cannot be -1"),
        ("wear owner 5 hum=1,0", "hum cannot be 1,0"),
        ("wear owner 5 clock_drift=-1", "clock_drift cannot be -1"),
        ("wear owner 5 dya=2", "the options of wear are day=, start="),
        ("wear owner 5 day=2", "owner is synthetic"),
        ("expect openned", "no such event"),
        ("expect_no mismatch", "no such event"),
        ("expect ended mismach", "no such reason .*Did you mean mismatch"),
        ("board gateway\nhear_no leases", "no such event as leases.*Did you mean lease"),
        ("board gateway\nhear onlin", "no such event"),
        ("hear_no lease", "needs a gateway"),
        ("take_off 2 3", "too many"),
        ("line drop=2", "perhaps a chance"),
        ("board ad8233", "Did you mean ad8232"),
        ("board max30102 pulse", "not both"),
        ("take_off\nboard pulse", "before every step"),
        ("wearer ann 4 rate=250", "one seed"),
        ("wearer ann sunday.csv", "sunday.csv: No such file"),
        ("wearer ann monday.csv column=1", "give rate=HZ"),
        ("wearer ann monday.csv rate=360 column=1 rate=250", "twice"),
        ("board pulse\n" + ANN.strip(), "holds ecg, and the board reads ppg"),
        (ANN + "wear ann 21", "monday.csv lasts 20 s, and this needs 21"),
        (ANN + "enroll ann day=2 start=16", "friday.csv lasts 35 s, and this needs 35.5"),
        (ANN + "wear ann 56 day=1,2", "monday.csv with friday.csv lasts 55 s"),
        (ANN + "wear ann 5 day=3", "no day 3"),
        (ANN + "wear ann 5 day=0", "day cannot be '0'"),
    ],
)
def test_a_mistake_names_its_line_before_anything_runs(text, message):
    *before, line = text.splitlines()
    with pytest.raises(BadInput, match=f"a.scenario:{len(before) + 2}: {line}: .*{message}"):
        load(text)


def test_the_words_of_the_firmware_and_the_gateway_are_known():
    reasons = quality.ADVICE.keys() - {"no_blinks"}  # which the host adds, for EOG
    lines = [f"expect no_signal {reason}" for reason in reasons]
    lines += ["expect not_enrolled timed_out", "expect locked_out", "hear_no refused"]
    assert len(load("\n".join(["board gateway", *lines])).steps) == len(lines)


@pytest.mark.rig(gateway=True)
def test_a_misspelt_word_fails_in_python_too(micropython, board):
    for check, word in ((board.expect_no, "openned"), (board.site.expect_no, "leases")):
        with pytest.raises(BadInput, match="no such event"):
            check(word)


def test_the_manuals_scenario_plays_the_chosen_column_of_each_day(micropython):
    """The other column holds another person on each day, who would be refused. The first day is
    only as long as a record of ECG-ID."""
    Path("days.scenario").write_text(examples("rig.md", "scenario")[1])
    passes("pulsegate rig run", "days.scenario")


@pytest.mark.rig(start=False)
def test_a_session_of_the_first_format_is_replayed_and_compared(micropython, board):
    actions = [
        ["start", [["ad8232"], False], {}],
        ["play", [[[0x8000, 0x8000]] * 125], {}],
        ["settle", [], {}],
        ["cut_power", [], {}],
    ]
    events = [{"at_s": 0.5, "kind": "opened", "person": "ann", "reason": "", "method": "pin"}]
    session = {"format": 1, "seed": 0, "abilities": ["power control", "sensor models"]}
    text = json.dumps(session | {"actions": actions, "events": events})
    Path("old.session").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(AssertionError, match=r"event 1 was 0\.5 s: opened ann, and is now"):
        Session(Path("old.session")).replay(board)
    assert [name for name, _, _ in board.actions] == [name for name, _, _ in actions]


def test_each_simulated_board_can_have_its_own_wearer(micropython, monkeypatch):
    worn, wearing = [], SimulatedBoard.wearing
    monkeypatch.setattr(simulate, "catch_stop_signals", lambda: int)
    monkeypatch.setattr(simulate, "_SYNTHETIC_S", 5)
    monkeypatch.setattr(
        SimulatedBoard, "wearing", lambda *given: worn.append(given[1].ecg) or wearing(*given)
    )
    assert "synthetic wearer 7" in run_here("board", "simulate", "--wearer", 7)[1]
    assert np.array_equal(worn[0], synthetic.synthetic_wearer(7, 5).ecg)
    assert "not both" in run_here("board", "simulate", "monday.csv", "--wearer", 7)[2]


def test_the_report_of_a_run_that_is_stopped_claims_no_pass():
    tests = "def test_first(): raise KeyboardInterrupt\ndef test_second(): pass"
    Path("test_it.py").write_text(tests)
    run("pytest", "test_it.py", "--rig-report=report.html")
    page = Path("report.html").read_text()
    assert all(words in page for words in ("Stopped before the end", "1 unfinished", "1 not run"))
    assert "1 passed" not in page


def test_the_report_explains_a_test_that_fails_before_it_begins(micropython):
    tests = """
import pytest
@pytest.fixture
def booted(dut):
    dut.flash("program.py")
    dut.expect("ready", timeout=0.1)
def test_first(booted): pass
@pytest.mark.rig(gatway=True)
def test_second(board): pass
"""
    Path("test_it.py").write_text(tests)
    Path("program.py").write_text("print('steady')")
    run("pytest", "test_it.py", "--rig-report=report.html")
    page = Path("report.html").read_text()
    assert all(words in page for words in ("2 failed", "&lt; steady", "Did you mean gateway?"))


def test_the_report_shows_a_typo_on_a_phones_first_screen(require_program):
    Path("typo.scenario").write_text("board gateway\nhear_no leases")
    code, output = run("pulsegate rig run", "typo.scenario", "--json")
    assert (code, json.loads(output.splitlines()[0])["finished"]) == (2, False)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 700})
        page.goto(Path("rig-results/report.html").resolve().as_uri())
        reason = page.locator(".reason")
        assert page.inner_text("h1") == "A file could not be loaded"
        assert "typo.scenario:2: hear_no leases: there is no such event" in reason.inner_text()
        assert reason.evaluate("box => box.scrollWidth <= box.clientWidth")
        assert reason.evaluate("box => box.getBoundingClientRect().bottom") < 700
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_advice_about_a_file_ends_with_the_scenarios_own_option():
    Path("bare.txt").write_text("512\n530\n" * 500)
    with pytest.raises(BadInput, match=r"give rate=HZ$"):
        load("wearer owner bare.txt")
