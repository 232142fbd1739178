import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from commands import run, run_json
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    signals = {
        "ann": synthetic_wearer(1, 20).ecg,
        "ann-later": synthetic_wearer(1, 20, take=1).ecg,
        "bo": synthetic_wearer(2, 20).ecg,
        "flat": np.zeros(5000),
    }
    for name, ecg in signals.items():
        columns = np.column_stack([np.arange(len(ecg)) / 250, ecg])
        np.savetxt(f"{name}.csv", columns, "%.4f", ",", header="time,ecg", comments="")


def test_enroll_verify_identify_erase():
    assert run("enroll", "ann", "ann.csv")[0] == 0
    assert run("verify", "ann", "ann-later.csv")[0] == 0
    code, result = run_json("verify", "ann", "bo.csv")
    assert (code, result["accepted"]) == (1, False)
    assert run("identify", "bo.csv")[0] == 1

    run("enroll", "bo", "bo.csv")
    code, result = run_json("identify", "ann-later.csv")
    assert (code, result["person"], len(result["candidates"])) == (0, "ann", 2)
    assert run("erase", "ann")[0] == 0
    assert run_json("people") == (0, {"people": ["bo"], "must_enroll_again": {}})


def test_an_enrollment_changes_only_when_asked(store):
    run("enroll", "ann", "ann.csv")
    first = store.people.get("ann")
    code, _, error = run("enroll", "ann", "bo.csv")
    assert (code, "--add or --replace" in error) == (2, True)
    assert run("enroll", "ann", "bo.csv", "flat.csv", "--replace")[0] == 3
    assert "--force" in run("enroll", "ann", "bo.csv", "--add")[2]
    assert run_json("enroll", "ann", "bo.csv", "--add", "--force")[1]["sittings"] == 2
    assert run("undo", "ann")[0] == 0
    assert store.people.get("ann").sittings == first.sittings
    assert run("undo", "ann")[0] == 2
    assert [run("verify", "ann", file)[0] for file in ("ann-later.csv", "bo.csv")] == [0, 1]
    run("enroll", "ann", "bo.csv", "--replace")
    assert run("verify", "ann", "bo.csv")[0] == 0


def save(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack(list(columns.values()))
    header = f"sample rate: 250\n{','.join(columns)}"
    np.savetxt(path, table, "%.4f", ",", header=header, comments="")


def test_a_long_file_is_read_only_until_it_has_usable_signal():
    save("late.csv", ecg=np.append(np.zeros(300 * 250), synthetic_wearer(1, 20, take=1).ecg))
    save("long.csv", ecg=np.tile(synthetic_wearer(1, 20, take=1).ecg, 90))
    with open("long.csv", "a") as file:
        file.write("1,2,3\n" * 100_000)
    assert run("enroll", "ann", "late.csv")[0] == 0
    assert [run(*use, "long.csv")[0] for use in (["verify", "ann"], ["inspect"])] == [0, 2]


def test_the_enrollment_picks_the_model():
    first, later = (synthetic_wearer(1, 20, take) for take in (0, 1))
    save("both.csv", **first.signals)
    save("both-later.csv", **later.signals)
    save("pulse.csv", pleth=later.ppg)
    assert run_json("enroll", "ann", "both.csv")[1]["signals"] == ["ecg", "ppg"]
    assert run("verify", "ann", "both-later.csv")[0] == 0
    for command in (["verify", "ann"], ["identify"]):
        assert run_json(*command, "ann-later.csv")[1]["reason"] == "missing_signal"
    assert run("verify", "ann", "pulse.csv", "--model", "ppg")[0] == 0

    run("enroll", "bo", "bo.csv")
    assert "choose a --model" in run("identify", "both-later.csv")[2]
    assert run_json("identify", "both-later.csv", "--model", "fused")[1]["person"] == "ann"
    assert "has no ppg" in run("verify", "bo", "pulse.csv", "--model", "ppg")[2]


def test_evaluate_on_ones_own_folder(tmp_path):
    for wearer in range(1, 5):
        for day in (2, 10):
            save(f"own/p{wearer}/day{day}.csv", ppg=synthetic_wearer(wearer, 10 + 2 * day, day).ppg)
    save("own/p1/day11/dead.csv", ppg=np.zeros(2500))
    save("own/lone/only.csv", ppg=synthetic_wearer(5, 40).ppg)
    Path("own/p1/.DS_Store").write_bytes(b"\0")
    code, result = run_json("evaluate", "own", "--plot", "det.png")
    assert (code, result["people"], result["probes"]) == (0, 5, 15)
    assert result["failures_to_acquire"] == 1
    assert result["rank_1"] == 14 / 15
    assert result["eer_of_acquired"] < result["eer"]
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")
    assert "correlation baseline" in run("evaluate", "own")[1]


def test_inspect(tmp_path):
    code, result = run_json("inspect", "ann.csv", "--plot", "ann.png")
    ecg = result["signals"]["ecg"]
    assert (code, result["rate_hz"], result["seconds"], ecg["usable"]) == (0, 250, 20, True)
    assert len(ecg["beats_s"]) == pytest.approx(ecg["heart_rate_bpm"] / 3, abs=1)
    assert (tmp_path / "ann.png").read_bytes().startswith(b"\x89PNG")


def test_a_pulse_that_was_taken_for_ecg_names_the_option():
    np.savetxt("wave.csv", synthetic_wearer(1, 20).ppg, header="sample rate: 250")
    assert "--signal" in run("inspect", "wave.csv")[1]
    assert "--signal" in run("enroll", "ann", "wave.csv")[2]
    assert run("enroll", "ann", "wave.csv", "--signal", "ppg")[0] == 0


def test_unusable_signal_exits_with_3_and_the_reason():
    run("enroll", "ann", "ann.csv")
    for command in (["enroll", "bo"], ["verify", "ann"], ["identify"], ["inspect"]):
        code, output, error = run(*command, "flat.csv")
        assert code == 3
        assert "no usable signal: the signal is flat" in output + error
    assert run_json("verify", "ann", "flat.csv")[1]["reason"] == "flat"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect absent.csv", "absent.csv: No such file"),
        ("inspect .", "it is a folder"),
        ("inspect ann.csv --column x", "no column 'x'"),
        ("inspect ann.csv --rate -5", "sample rate"),
        ("inspect ann.csv --plot absent/plot.png", "No such file"),
        ("verify nobody ann.csv", "nobody named nobody"),
        ("identify ann.csv", "nobody is enrolled"),
        ("evaluate other", "there is no protocol other"),
        ("evaluate .", "a folder of recordings for each"),
        ("evaluate mitdb-beats --bits 9", "do not apply"),
        ("evaluate ecg-id-same-day --data .", "pulsegate data get ecg-id"),
        ("demo --data .", "pulsegate data get ecg-id"),
        ("data get other", "there is no data set other"),
        ("data get heartprint --data .", "figshare"),
        ("gateway enroll ann 0123456789abcdef", "start `pulsegate gateway` first"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(arguments, message):
    code, result = run_json(*arguments.split())
    assert (code, message in result["error"]) == (2, True), result


def test_evaluate_reports_rates_as_fractions(data):
    code, result = run_json("evaluate", "ecg-id-same-day", "--data", data("ecg-id"))
    assert (code, result["probes"]) == (0, 89)
    assert 0 <= result["eer"] < 0.05 < result["rank_1"] <= 1


def test_help_loads_nothing_heavy():
    code = "import sys, pulsegate.cli; print({'numpy', 'sqlalchemy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


DEMO = ["online", "enrolling", "collected", "opened", "ended", "no_match"]


def test_the_demo_on_real_people(data, micropython):
    code, result = run_json("demo", "--data", data("ecg-id"))
    assert (code, [step["heard"][0]["event"] for step in result["steps"]]) == (0, DEMO)
    assert "real ECG" in result["signal"]
    assert "in MicroPython" in result["board"]


@pytest.mark.parametrize("kind", ["ppg", "fused"])
def test_the_demo_with_other_sensors(kind, micropython):
    assert run("demo", "--model", kind)[0] == 0


def test_the_demo_with_no_data_and_no_micropython_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    code, output, _ = run("demo")
    assert code == 0
    assert "synthetic wearers" in output
    assert "CPython" in output
    assert "lease owner (signature verified" in output
