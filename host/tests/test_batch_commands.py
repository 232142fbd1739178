"""`pulsegate batch`, here and through a gateway."""

import json
import re
import shutil
import subprocess
import sys
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from commands import run, run_json
from conftest import library
from listener import Listener
from pulsegate import BadInput, Refused
from pulsegate.batch import Batch
from pulsegate.config import StoreSettings
from pulsegate.gateway import api
from pulsegate.gateway.job_results import fetched, sealed_part
from pulsegate.gateway.service import Gateway
from pulsegate.store import Store
from pulsegate.store.backup import back_up, restore
from pulsegate.store.vault import Vault
from pulsegate_models.batch.recipes.embedding import Embedding
from pulsegate_models.progress import listener
from pulsegate_models.synthetic import synthetic_blinker, synthetic_wearer

PEOPLE = {"ann": 1, "bo": 2, "<b>$cy$": 3}


def save(path, wearer, take):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, synthetic_wearer(wearer, 12, take).ecg, "%.4f", header="sample rate: 250")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path / "data")
    for name, wearer in PEOPLE.items():
        for take in (0, 1):
            save(f"staff/{name}/{take}.csv", wearer, take)
    save("new/ann.csv", 1, 5)
    save("new/stranger.csv", 7, 0)
    return tmp_path / "data"


def people_in(result):
    return [one.get("person") for one in result["results"]]


def test_fit_identify_verify_and_enroll():
    Path("staff/bo/torn.edf").write_text("0 not really")
    code, output, _ = run("batch", "fit", "office", "staff")
    assert code == 0
    assert re.search(r"skipped staff.bo.torn\.edf: not a readable EDF", output)
    assert run("batch", "fit", "office", "staff")[2].endswith("give --replace\n")

    code, result = run_json("batch", "identify", "office", "new")
    assert (code, people_in(result)) == (1, ["ann", None])
    assert "stranger.csv: unknown" in run("batch", "identify", "office", "new")[1]
    assert run("batch", "verify", "office", "ann", "new/ann.csv")[0] == 0
    assert run("batch", "verify", "office", "bo", "new/ann.csv")[0] == 1
    assert run("batch", "verify", "office", "dee", "new/ann.csv")[0] == 2
    code, result = run_json("batch", "identify", "office", "nowhere.csv", "new/ann.csv")
    assert (code, people_in(result)) == (2, [None, "ann"])

    save("dee.csv", 7, 1)
    assert run("batch", "enroll", "office", "dee", "dee.csv")[0] == 0
    assert people_in(run_json("batch", "identify", "office", "new")[1]) == ["ann", "dee"]
    assert run("batch", "models")[1] == "office  ecg, 4 people\n"
    assert run("batch", "remove", "office")[0] == 0
    assert run_json("batch", "identify", "office", "new")[1]["code"] == "unknown_model"


def test_an_interrupted_fit_resumes(store, monkeypatch):
    features, calls = Embedding.features, []

    def counted(self, recording):
        calls.append(recording)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return features(self, recording)

    monkeypatch.setattr(Embedding, "features", counted)
    assert [run("batch", "fit", "office", "staff")[0] for _ in range(2)] == [130, 0]
    assert len(calls) == 6 + 1


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_erasure_ends_a_model_and_no_backup_revives_it(database, home, tmp_path, request):
    url = request.getfixturevalue("postgresql")() if database == "postgresql" else None
    with closing(Store(home, StoreSettings(url=url))) as store:
        batch = Batch(store)
        batch.fit("office", "staff")
        shutil.rmtree("staff/bo")
        batch.fit("without bo", "staff")
        stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
        assert b"NUMPY" not in stored
        assert b"$cy$" not in stored
        back_up(store, tmp_path / "backup")

        store.people.erase("bo")
        assert len(list(store.fitted.cache.iterdir())) == 2
        with pytest.raises(Refused, match="was erased"):
            batch.load("office")
        store.fitted.subject("bo")  # someone new, of the same name
        store.keys.rotate()
        for name in ("office", "without bo"):
            store.fitted.remove(name)
        assert restore(store, tmp_path / "backup")["fitted_models"] == 1
        assert people_in(batch.identify("without bo", "new")) == ["ann", None]


def test_erasing_someone_during_a_fit_keeps_them_out_of_the_store(store):
    def erase_late(stage, done, total):
        if (stage, done) == ("rehearsals", 0):
            store.people.erase("bo")

    token = listener.set(erase_late)
    with pytest.raises(Refused, match="erased while"):
        Batch(store).fit("office", "staff")
    listener.reset(token)
    assert store.fitted.all() == []


def test_a_job_reads_nothing_outside_its_folder(store, folder, tmp_path):
    save(tmp_path / "outside/secret.csv", 7, 0)
    (tmp_path / "outside/rec.dat").write_bytes(bytes(6000))
    Path("staff/ann/link.csv").symlink_to(tmp_path / "outside/secret.csv")
    Path("staff/eve").symlink_to(tmp_path / "outside")
    Path("staff/bo/rec.hea").write_text("rec 1 250 3000\nrec.dat 16 200 12 0 0 0 0 ECG\n")
    Path("staff/bo/rec.dat").symlink_to(tmp_path / "outside/rec.dat")
    batch = Batch(store, within=folder)
    result = batch.fit("office", "staff")
    assert {Path(one["file"]).name for one in result["skipped"]} == {"link.csv", "eve", "rec.hea"}
    assert all("outside the gateway's" in one["problem"] for one in result["skipped"])
    assert "secret" not in json.dumps([result, batch.identify("office", "../outside")])
    with pytest.raises(BadInput, match="outside"):
        batch.fit("other", "..")


def test_the_report_on_edf_of_several_channels():
    library("sklearn")
    edfio = library("edfio")
    for name, person in PEOPLE.items():
        for take in (0, 1):
            eyes = synthetic_blinker(person, 20, take).eog
            back = np.random.default_rng(take).normal(size=len(eyes))
            signals = [edfio.EdfSignal(x, 125, label=n) for n, x in (("Fp1", eyes), ("Oz", back))]
            Path(f"eyes/{name}").mkdir(parents=True, exist_ok=True)
            edfio.Edf(signals).write(f"eyes/{name}/{take}.edf")
    code, result = run_json("batch", "fit", "eyes", "eyes", "--report", "page.html")
    assert (code, result["recipe"]) == (0, "blink-template")
    page = Path("page.html").read_text()
    for part in ("Confusion", "ROC and DET", "t-SNE", "stages", "TAR and FAR", "ITR", "channels"):
        assert part in page
    assert "<b>" not in page
    assert "&lt;b&gt;$cy$" in page


def test_reproduce_prints_three_figures_and_the_departures(data):
    library("torch")
    options = ["--data", data("bidmc"), "--people", 3, "--seconds", 50, "--report", "page.html"]
    code, output, _ = run("batch", "reproduce", "fusion-bilstm", *options)
    assert code == 0
    assert re.search(r"accuracy +100.0% +[\d.]+% +[\d.]+%\n +refusing everyone +66.7%", output)
    assert "intensive care" in output
    assert Path("page.html").read_text().count("<img") == 5


def test_a_long_result_comes_in_parts_that_cannot_be_mixed():
    result, vault = {"report": np.random.default_rng(0).bytes(300_000).hex()}, Vault(bytes(32))
    packed = zlib.compress(json.dumps(result).encode())
    assert fetched("0" * 16, lambda part: sealed_part(packed, part, vault), vault) == result
    first = sealed_part(packed, api.GetJobResult(job="0" * 16), vault)
    assert len(first.model_dump_json()) < 262_144  # the packet limit of `gateway mosquitto`
    with pytest.raises(BadInput, match="does not decrypt"):
        fetched("0" * 16, lambda _: first, vault)


@pytest.fixture
def office(store, mosquitto, folder, monkeypatch):
    monkeypatch.setenv("PULSEGATE_BROKER", mosquitto.url)
    monkeypatch.setenv("PULSEGATE_DATA", str(folder))
    with Listener(store, mosquitto.address) as listening:
        yield listening


def test_jobs_over_mqtt(office, store, mosquitto, tmp_path, monkeypatch):
    Path("staff/ann/empty.csv").touch()
    monkeypatch.chdir(tmp_path)
    operator = office.operator
    with Gateway(store, mosquitto.address):
        for path in ("..", str(tmp_path / "home")):
            with pytest.raises(Refused, match="outside"):
                operator.call(api.BatchFit(model="office", folder=path))
        first = operator.call(api.BatchFit(model="office", folder="staff")).job
        second = run("batch", "fit", "other", "staff", "--detach")[1].strip()
        with pytest.raises(Refused, match="not finished"):
            operator.job_result(second)
        assert run_json("batch", "cancel", second)[1]["state"] == "cancelled"

        code, result = run_json("batch", "follow", first)
        assert (code, [one["file"] for one in result["skipped"]]) == (0, ["staff/ann/empty.csv"])
        assert office.until("job").fields["state"] == "running"
        code, result = run_json("batch", "identify", "office", "new", "--gateway")
        assert (code, people_in(result)) == (1, ["ann", None])
        assert run("batch", "follow", second)[::2] == (2, "the job was cancelled\n")
        failed = run_json("batch", "identify", "other", "new", "--gateway")[1]
        assert failed["code"] == "unknown_model"

        operator.call(api.Erase(person="ann"))
        assert [one.model for one in operator.call(api.ListJobs()).jobs] == ["other", "other"]
        assert [one.valid for one in store.fitted.all()] == [False]
    office.until("status")
    assert not any(b"score" in heard.payload for heard in office.heard)


def start_gateway(home):
    (home / "gateway.toml").write_text("[web]\nenabled = false\n")
    command = [sys.executable, "-m", "pulsegate", "gateway"]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    assert any(line.startswith("Serving") for line in process.stdout)
    return process


def worker_of(gateway):
    deadline = time.monotonic() + 20
    while True:
        for child in gateway.children():
            with suppress(psutil.Error):
                if "pulsegate.batch.worker" in child.cmdline():  # and no longer a mere fork
                    return child
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_job_outlives_a_killed_gateway_and_a_cancel_stops_its_worker(office, home, store):
    operator, gateway = office.operator, start_gateway(home)
    try:
        job = operator.call(api.BatchFit(model="office", folder="staff")).job
        office.until("job")
        worker = worker_of(gateway)
        gateway.kill()
        gateway.wait()
        while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
        assert store.jobs.get(job).state == "running"

        gateway = start_gateway(home)
        worker_of(gateway).terminate()  # as when a service is stopped
        assert list(operator.follow_job(job))[-1].state == "done"
        assert operator.job_result(job)["people"] == sorted(PEOPLE)

        for ending, state in (("cancel", "cancelled"), ("crash", "failed")):
            while gateway.children():
                time.sleep(0.05)
            job = operator.call(api.BatchFit(model=ending, folder="staff")).job
            (worker := worker_of(gateway)).suspend()
            operator.call(api.CancelJob(job=job)) if ending == "cancel" else worker.kill()
            worker.wait(20)
            assert list(operator.follow_job(job))[-1].state == state
        assert [one.model for one in store.fitted.all()] == ["office"]
    finally:
        gateway.kill()
        gateway.wait()
