"""Each feature through each interface that has it, on inputs that are new at every run."""

import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import requests

from pulsegate.batch import Batch
from pulsegate.bench import staging
from pulsegate.bench.stopwatch import median_ms, run_command
from pulsegate.board.remote import Remote
from pulsegate.board.wire import Wire
from pulsegate.config import BatchSettings, Config, WebSettings
from pulsegate.gateway import api
from pulsegate.gateway.client import Operator
from pulsegate.gateway.mqtt import BrokerAddress
from pulsegate.gateway.requests import OPERATOR_KEY
from pulsegate.gateway.service import Gateway
from pulsegate.gateway.topics import Topics
from pulsegate.rig.simulated import SimulatedBoard, find_micropython, install
from pulsegate.store import Store
from pulsegate.web.server import serving
from pulsegate_fw.link.orders import DESCRIBE
from pulsegate_models.inspection import inspect_signal
from pulsegate_models.model import load_model
from pulsegate_models.recordings import read
from pulsegate_models.runtime.viper import expect_work
from pulsegate_models.synthetic import synthetic_wearer

Calls = Iterator[tuple[str, Callable[[], object]]]  # by feature

_PERSON = "wearer 0"
_PAGES = {"devices": "/", "people": "/people", "audit log": "/audit"}
_LONGEST_WEARING_S = 600


@dataclass(frozen=True)
class _Size:
    seconds: int
    enrolled: int  # people, and devices
    fitted: int

    def __str__(self) -> str:
        return (
            f"{self.seconds:,} s of ECG, {self.enrolled:,} people and devices, "
            f"{self.fitted} people in a batch model"
        )


class _Site(ExitStack):
    """A home with people in it, files to read, and a gateway with its page."""

    def __init__(self, size: _Size) -> None:
        super().__init__()
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.store = self.enter_context(closing(Store(self.home)))
        staging.populate(self.store, Topics(self.store.gateway_id), size.enrolled, size.enrolled)
        wearer = secrets.randbelow(10**6)
        recording = synthetic_wearer(wearer, size.seconds, rate_hz=360)
        self.file = staging.save_csv(self.home / "data/probe.csv", recording)
        self.folder = staging.save_people(self.home / "data/people", size.fitted, 20, wearer)

    def serve(self) -> None:
        port = self.enter_context(staging.mosquitto(self.home))
        broker = BrokerAddress.of(f"mqtt://127.0.0.1:{port}")
        config = Config(web=WebSettings(port=0), batch=BatchSettings(data=self.file.parent))
        gateway = self.enter_context(Gateway(self.store, broker, config))
        key = self.store.keys.signing_key(OPERATOR_KEY)
        self.operator = self.enter_context(Operator(broker, gateway.topics, key))
        self.url = self.enter_context(serving(gateway))
        self.store.accounts.set("bench", "viewer", password := secrets.token_hex(16))
        self.http = self.enter_context(requests.Session())
        self.http.trust_env = False
        self.http.post(f"{self.url}/sign-in", {"name": "bench", "password": password})


def interface_figures(quick: bool = False) -> dict[str, Any]:
    small, large = _Size(20, 5, 3), _Size(60, 20, 4) if quick else _Size(3600, 2000, 100)
    interfaces = {"Python": _python, "command line": _commands, "serial": _serial}
    served = {"MQTT": _mqtt, "HTTP": _http, "HTTPS": _cloud, "web page": _page}
    not_timed = []
    expect_work()  # as a program that lasts has done
    if not (find_spec("playwright") and shutil.which("chromium")):
        not_timed.append("the web page, which needs `playwright` and `chromium`")
        del served["web page"]
    if not find_spec("tenseal"):
        not_timed.append("the cloud, which needs the extra `cloud`")
        del served["HTTPS"]
    times: dict[tuple[str, str], list[float]] = {}
    for size in (small, large):
        with _Site(size) as site:
            for interface, calls in (interfaces | served).items():
                if interface == next(iter(served)):
                    site.serve()
                for feature, call in calls(site):
                    times.setdefault((interface, feature), []).append(
                        median_ms(call, 1 if quick else 3)
                    )
    keys = ("interface", "feature", "small_ms", "large_ms")
    rows = [dict(zip(keys, (*names, *both), strict=True)) for names, both in times.items()]
    return {"small": str(small), "large": str(large), "timings": rows, "not_timed": not_timed}


def _python(site: _Site) -> Calls:
    recording, model, batch = read(site.file), load_model("ecg"), Batch(site.store)
    templates = site.store.people.all()
    yield "read", partial(read, site.file)
    yield "inspect", partial(inspect_signal, recording, "ecg")
    yield "enroll", partial(model.enroll, recording)
    yield "verify", partial(model.verify, templates[_PERSON], recording)
    yield "identify", partial(model.identify, templates, recording)
    yield "batch fit, from the cache", partial(batch.fit, "bench", site.folder, replace=True)
    yield "batch identify", partial(batch.load("bench").identify, recording)


def _commands(site: _Site) -> Calls:
    command = partial(partial, run_command, site.home)
    yield "--help", command("--help")
    yield "inspect", command("inspect", site.file)
    yield "enroll", command("enroll", "wearer 1", site.file, "--replace")
    yield "verify", command("verify", _PERSON, site.file)
    yield "identify", command("identify", site.file)
    yield "batch fit, from the cache", command("batch", "fit", "bench", site.folder, "--replace")
    yield "batch identify", command("batch", "identify", "bench", site.file)


def _serial(site: _Site) -> Calls:
    """A simulated board, so this is the cost of the rig and the link, and not of a real part."""
    device, flash = site.store.devices.add(test=True), site.home / "flash"
    install(flash, load_model("ecg"), device=device)
    wearing = read(site.file).between(0, _LONGEST_WEARING_S)
    with SimulatedBoard(flash, find_micropython()) as board, closing(Wire(board.port)) as wire:
        yield "describe", partial(Remote(wire, site.store.devices.find).ask, DESCRIBE)
        yield "wear, up to 10 minutes", partial(board.wear, wearing)


def _mqtt(site: _Site) -> Calls:
    operator = site.operator

    def job() -> object:
        queued = operator.call(api.BatchIdentify(model="bench", files=[site.file.name]))
        return [*operator.follow_job(queued.job), operator.job_result(queued.job)]

    device = next(operator.devices()).device
    yield "health", partial(operator.call, api.GetHealth())
    yield "label a device", partial(operator.call, api.LabelDevice(device=device, label="bench"))
    yield "list all people", lambda: list(operator.people())
    yield "list all devices", lambda: list(operator.devices())
    yield "batch identify", job


def _http(site: _Site) -> Calls:
    def fetch(path: str) -> None:
        response = site.http.get(site.url + path, allow_redirects=False)
        assert response.status_code == 200, f"{path}: {response.status_code}"

    for name, path in (_PAGES | {"audit log as CSV": "/audit.csv", "metrics": "/metrics"}).items():
        yield name, partial(fetch, path)


def _cloud(site: _Site) -> Calls:
    from pulsegate.bench.cloud import cloud_calls

    with cloud_calls(site.store, _PERSON) as calls:
        yield from calls.items()


def _page(site: _Site) -> Calls:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with closing(browser):
            page = browser.new_page(base_url=site.url)
            for name, value in site.http.cookies.get_dict().items():
                page.context.add_cookies([{"name": name, "value": value or "", "url": site.url}])
            for name, path in _PAGES.items():
                yield name, partial(page.goto, path)
