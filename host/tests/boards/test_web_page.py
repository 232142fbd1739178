"""The gateway's page in Chromium, with a simulated board behind it."""

import os
import re
from contextlib import ExitStack

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from pulsegate import certificates
from pulsegate.config import WebSettings
from pulsegate.store.devices import Device
from pulsegate.web import app, server
from pulsegate_models.synthetic import synthetic_wearer

NAME = "a/#<b>=1"
PASSWORD = "a long password"


@pytest.fixture
def url(site):
    site.store.accounts.set("ada", "admin", PASSWORD)
    site.store.accounts.set("vi", "viewer", PASSWORD)
    site.gateway.config.web = WebSettings(port=0)
    with server.serving(site.gateway) as url:
        yield url


@pytest.fixture
def page(url, require_program):
    with sync_playwright() as playwright, ExitStack() as stack:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        stack.callback(browser.close)
        page, faults = browser.new_page(viewport={"width": 375, "height": 740}, base_url=url), []
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        expect.set_options(timeout=30_000)
        yield page
        assert faults == []


def look(page, name):
    """It must fit a phone. With PULSEGATE_SCREENSHOTS set to a folder, pictures are kept there."""
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("main b b").count() == 0
    if folder := os.environ.get("PULSEGATE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def signed_in(url, name):
    session = requests.Session()
    session.trust_env = False
    page = session.post(f"{url}/sign-in", {"name": name, "password": PASSWORD}).text
    return session, re.search(r'name="token" value="(.*?)"', page)[1]


def test_an_admin_enrolls_someone_sees_a_refusal_and_erases_them(site, page):
    site.store.devices.adopt(Device("0" * 16, False, bytes(32)), "Spare")
    page.goto("/")
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    look(page, "sign-in")
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name=site.device.id).click()
    page.get_by_label("A new person's name").fill(NAME)
    page.get_by_role("button", name="Enroll").click()
    with site.board.wearing(synthetic_wearer(1, 120), speed=4):
        expect(page.get_by_role("status")).to_contain_text("Good signal")
        expect(page.locator("polyline")).to_be_visible()
        look(page, "enrolling")
        expect(page.locator("#state")).to_contain_text(f"Worn by {NAME}")
        expect(page.locator("polyline")).to_have_count(0)
        page.get_by_role("link", name="Watch the signal").click()
        expect(page.locator("polyline")).to_be_visible()

    page.get_by_role("link", name="Devices").click()
    site.board.take_off()
    site.board.wear(synthetic_wearer(2, 31))
    expect(page.locator(".cards li").first).to_contain_text("matches nobody")
    look(page, "devices")
    page.get_by_role("link", name="People").click()
    expect(page.locator(".rows")).to_contain_text(NAME)
    page.get_by_role("button", name="Undo last day").click()
    expect(page.locator("p.notice:visible")).to_contain_text("nothing has been added")
    look(page, "people")
    page.get_by_role("button", name="Erase").click()
    page.get_by_role("link", name="Audit").click()
    expect(page.locator(".rows li", has_text="erase (erased)")).to_contain_text("web:ada")
    look(page, "audit")
    assert site.store.people.names() == []


def test_who_may_do_what(site, url):
    site.enroll(NAME, wearer=1)
    stranger = requests.Session()
    stranger.trust_env = False
    for path in ("/", "/people", "/audit", "/audit.csv", f"/devices/{site.device.id}"):
        assert stranger.get(url + path).url == f"{url}/sign-in"

    erase = {"action": "erase", "person": NAME}
    (viewer, token), (admin, _) = signed_in(url, "vi"), signed_in(url, "ada")
    assert viewer.post(f"{url}/act", erase | {"token": token}).status_code == 403
    assert admin.post(f"{url}/act", erase | {"token": token}).status_code == 403
    assert admin.post(f"{url}/act", {"person": "x" * 10_000}).status_code == 413
    assert site.store.people.names() == [NAME]
    assert f'"{NAME}"' in viewer.get(f"{url}/audit.csv").text
    assert "Erase" not in viewer.get(f"{url}/people").text
    viewer.get(f"{url}/devices/{site.device.id}?watch")
    assert not site.gateway.fleet.boards[site.device.id].orders().get("trace")

    site.store.accounts.remove("vi")
    assert viewer.get(url).url == f"{url}/sign-in"
    guesses = [stranger.post(f"{url}/sign-in", {"name": "ada", "password": "?"}) for _ in range(14)]
    assert 429 in [guess.status_code for guess in guesses]
    metrics = stranger.get(f"{url}/metrics").text
    assert "pulsegate_devices_online 1.0" in metrics
    assert NAME not in metrics


def test_off_loopback_it_is_https_and_metrics_need_a_password(site, url, monkeypatch):
    for module in (server, app):  # as if 127.0.0.1 were on the LAN
        monkeypatch.setattr(module, "is_loopback", lambda host: False)
    assert not certificates.is_loopback("0.0.0.0")
    with server.serving(site.gateway) as secure, requests.Session() as session:
        session.trust_env, session.verify = False, str(site.store.keys.folder / "web.pem")
        assert secure.startswith("https://")
        assert session.get(f"{secure}/metrics", auth=("vi", "wrong")).status_code == 401
        assert session.get(f"{secure}/metrics", auth=("vi", PASSWORD)).status_code == 200
        session.post(f"{secure}/sign-in", {"name": "ada", "password": PASSWORD})
        assert [cookie.secure for cookie in session.cookies] == [True]
