"""The matcher and the verifier, over TLS on loopback."""

import json
import os
import secrets
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from array import array
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import jwt
import pytest
import requests
from click.testing import CliRunner

from pulsegate import BadInput, Model, Refused
from pulsegate.cli import main
from pulsegate.cloud import calls, matching, messages, verifier_keys
from pulsegate.cloud.bfv import PublicSide, dump
from pulsegate.cloud.calls import CloudDown, CloudRefused, Service
from pulsegate.cloud.clinician import read_statistics
from pulsegate.cloud.local import admit_to_both, local_cloud
from pulsegate.cloud.relying import BadToken, RelyingParty
from pulsegate.cloud.state import read_addresses
from pulsegate.demo import Demo, real_cast
from pulsegate.gateway import outbox
from pulsegate.gateway.board import Evidence
from pulsegate.gateway.uplink import Uplink
from pulsegate.loopback import free_port, wait_until_listening
from pulsegate.store import Store
from pulsegate_fw.vectors import HALF_BIAS
from pulsegate_models.known import Models
from pulsegate_models.synthetic import synthetic_wearer


@pytest.fixture(scope="module")
def ann(model):
    return model.enroll(synthetic_wearer(1, 20))


@pytest.fixture(scope="module")
def stranger(model):
    return model.enroll(synthetic_wearer(2, 20)).references[0]


class Hospital:
    def __init__(self, stack, folder, store, ann):
        self.stack, self.folder, self.ann = stack, folder, ann
        self.running = stack.enter_context(ExitStack())
        self.store = store
        self.start()
        self.addresses = read_addresses(self.public)
        self.person_id, self.pseudonym, self.uplink = self.enroll_at(store)
        self.uplink.catch_up()

    def start(self):
        self.public = self.running.enter_context(local_cloud(self.folder, self.store))

    def enroll_at(self, store, pseudonym=None):
        store.people.add("ann", self.ann)
        person_id = store.people.enrolled("ann").id
        consent = store.consents.give(person_id, [store.gateway_id], True, pseudonym)
        return person_id, consent.pseudonym, self.uplink_for(store)

    def uplink_for(self, store):
        return self.stack.enter_context(closing(Uplink(store, self.public, Models())))

    def evidence(self, vector=None, person_id=None, policy="standard", people=1):
        about = ("0" * 16, False, self.ann.model_id, policy, people)
        return Evidence(person_id or self.person_id, *about, vector or self.ann.references[0])

    def token(self, audience="clinic", **evidence):
        return self.uplink.verify(self.evidence(**evidence), audience)

    def service(self, name, store=None):
        store = store or self.store
        caller = (store.gateway_id, store.keys.signing_key("cloud"))
        url = getattr(self.addresses, name)
        return self.stack.enter_context(closing(Service(name, url, self.public / "ca.pem", caller)))

    def rows(self):
        with closing(sqlite3.connect(self.folder / "matcher/state.db")) as database:
            tables = ("people", "templates", "readings")
            return [database.execute(f"SELECT count(*) FROM {one}").fetchone()[0] for one in tables]

    def party(self, *others, audience="clinic"):
        issuers = {one.addresses.verifier: one.public / "ca.pem" for one in (self, *others)}
        return RelyingParty(audience, issuers)


@pytest.fixture
def hospital(tmp_path, store, ann):
    with ExitStack() as stack:
        yield Hospital(stack, tmp_path / "cloud", store, ann)


@contextmanager
def refusal(code):
    with pytest.raises(CloudRefused) as caught:
        yield
    assert caught.value.code == code


def test_the_verdict_is_that_of_the_plain_comparison(hospital, ann, stranger, model):
    verdicts = []
    for share in (0, 2, 3, 4, 5, 8):
        probe = model.recognizer.mean([stranger] * share + ann.references * (8 - share))
        for policy, people in (("standard", 1), ("standard", 5), ("lenient", 1)):
            recognizer = Models().find(model.id, policy).recognizer
            verdicts.append(bool(hospital.token(vector=probe, policy=policy, people=people)))
            assert verdicts[-1] == recognizer.opens(probe, ann.references, people)
        assert hospital.token()
    assert set(verdicts) == {True, False}


def test_the_cloud_follows_a_learnt_day_and_its_undoing(hospital, model, later_day):
    people, probe = hospital.store.people, next(model.embeddings(later_day(7, take=1)))

    def is_accepted():
        hospital.uplink.notice(hospital.person_id)
        hospital.uplink.catch_up()
        return bool(hospital.token(vector=probe))

    assert not is_accepted()
    people.learn("ann", model.sitting(later_day(15)), model)
    assert is_accepted()
    assert hospital.token()
    people.undo("ann")
    assert not is_accepted()


def test_an_oversized_probe_fails_and_failures_lock_out_across_restarts(hospital, ann, stranger):
    doubled = array("H", [2 * value - HALF_BIAS for value in ann.references[0][:-1]] + [0])
    assert [hospital.token(vector=one) for one in [doubled] + [stranger] * 4] == [None] * 5
    hospital.running.close()
    hospital.start()
    with pytest.raises(Refused, match="locked_out"):
        hospital.token()


def test_wrong_keys_replays_and_forgeries_are_refused(hospital, ann, tmp_path):
    matcher, verifier = hospital.service("matcher"), hospital.service("verifier")
    right = PublicSide(matching.scheme(), verifier.call("GET", "/keys", messages.Keys).public())
    wrong = PublicSide(matching.scheme(), matching.scheme().new_keys()[1])
    values = [value - HALF_BIAS for value in ann.references[0][:-1]]

    def probe(keys=right, content=None, **changes):
        about = {"device": "0" * 16, "test": False, "model": ann.model_id, "policy": "standard"}
        about |= {"nonce": secrets.token_hex(16), "pseudonym": hospital.pseudonym, "people": 1}
        attempt = messages.Attempt(**about | {"key_id": right.key_id, "audience": "a"} | changes)
        return messages.Probe(
            attempt=attempt, probe=content or dump(matching.encrypt_probe(keys, values))
        )

    def match(sent):
        return matcher.call("POST", "/matches", messages.Match, sent)

    def judge(result):
        return verifier.call("POST", "/verdicts", messages.Verdict, result)

    good = match(sent := probe())
    with refusal("unauthorized"):
        judge(messages.Match(receipt=good.receipt, result=match(probe()).result))
    assert judge(good).accepted
    assert not judge(match(probe(wrong))).accepted
    for code, attempt in [
        ("replayed", lambda: judge(good)),
        ("replayed", lambda: match(sent)),
        ("wrong_key", lambda: match(probe(wrong, key_id=wrong.key_id))),
        ("bad_ciphertext", lambda: match(probe(content=b"x" * 999))),
        ("too_large", lambda: match(probe(content=bytes(3_200_000)))),
    ]:
        with refusal(code):
            attempt()

    outsider = hospital.stack.enter_context(closing(Store(tmp_path / "outsider")))
    with refusal("unauthorized"):
        hospital.service("matcher", outsider).call("POST", "/matches", messages.Match, probe())
    key, digest = (
        hospital.store.keys.signing_key("cloud"),
        calls.request_digest("GET", "/key-id", b""),
    )
    token = calls.sign(key, "verifier", iss=hospital.store.gateway_id, request=digest)
    with requests.Session() as session:
        session.trust_env, session.verify = False, str(hospital.public / "ca.pem")
        session.headers["Authorization"] = f"Bearer {token}"
        paths = ("/keys", "/key-id", "/key-id", "/openapi.json")
        statuses = [session.get(hospital.addresses.verifier + path).status_code for path in paths]
    assert statuses == [401, 200, 409, 200]


def test_the_matcher_holds_no_secret_key_and_no_name(hospital, ann):
    held = b"".join(
        path.read_bytes() for path in (hospital.folder / "matcher").rglob("*") if path.is_file()
    )
    for path in (hospital.folder / "verifier/homomorphic.key", hospital.folder / "clinician.key"):
        text, secret = (
            path.read_text(),
            verifier_keys.KeyPair.model_validate_json(path.read_bytes()).secret,
        )
        assert secret[1000:1040] not in held
        assert json.loads(text)["secret"][1000:1040].encode() not in held
    assert all(part not in held for part in (bytes(ann.references[0]), hospital.person_id.encode()))


def test_consent_names_the_gateways_and_nothing_is_overwritten(hospital, tmp_path):
    other = hospital.stack.enter_context(closing(Store(tmp_path / "other")))
    admit_to_both(hospital.folder, other)
    person_id, _, uplink = hospital.enroll_at(other, hospital.pseudonym)
    with pytest.raises(Refused, match="no_consent"):
        uplink.verify(hospital.evidence(person_id=person_id), "clinic")

    gateways = [hospital.store.gateway_id, other.gateway_id]
    hospital.store.consents.give(hospital.person_id, gateways, True, None)
    hospital.uplink.notice(hospital.person_id)
    hospital.uplink.catch_up()
    there = hospital.party().verify(uplink.verify(hospital.evidence(person_id=person_id), "clinic"))
    assert (there.gateway, there.subject) == (
        other.gateway_id,
        hospital.party().verify(hospital.token()).subject,
    )

    key_id = hospital.service("verifier").call("GET", "/key-id", messages.KeyId).key_id
    empty = messages.Enrollment(
        version="0" * 8, replaces=[], key_id=key_id, gateways=[], templates={}
    )
    path = f"/people/{hospital.pseudonym}"
    for store in (hospital.store, other):
        with refusal("exists"):
            hospital.service("matcher", store).call("PUT", path, messages.Done, empty)
    with refusal("no_consent"):
        hospital.service("matcher", other).call("DELETE", path, messages.Done)


def test_tokens_are_pairwise_and_outlast_a_rotation_at_any_trusted_hospital(
    hospital, tmp_path, ann
):
    elsewhere = Hospital(
        hospital.stack,
        tmp_path / "2",
        hospital.stack.enter_context(closing(Store(tmp_path / "g"))),
        ann,
    )
    before, for_pharmacy = hospital.token(), hospital.token("pharmacy")
    verifier_keys.rotate_signing_key(hospital.folder / "verifier")
    after, party = hospital.token(), hospital.party(elsewhere)
    assert jwt.get_unverified_header(before) != jwt.get_unverified_header(after)
    subjects = [party.verify(token).subject for token in (before, after, elsewhere.token())]
    subjects += [
        hospital.party(audience="pharmacy").verify(for_pharmacy).subject,
        hospital.pseudonym,
    ]
    assert subjects[0] == subjects[1]
    assert len(set(subjects)) == 4
    for token in (for_pharmacy, elsewhere.token(), after[:-4] + "AAAA", ""):
        with pytest.raises(BadToken):
            hospital.party().verify(token)


def test_a_new_key_or_model_is_uploaded_for(hospital, model, ann):
    verifier_keys.replace_homomorphic_key(hospital.folder / "verifier")
    assert hospital.token()
    changed = Model([model.files["ecg"] + bytes(4)])
    with closing(Uplink(hospital.store, hospital.public, Models(changed))) as restarted:
        restarted.catch_up()
    assert hospital.rows()[1] == 2


def test_readings_wait_for_the_cloud_and_a_clinician_reads_their_statistics(hospital, monkeypatch):
    hospital.running.close()
    for rate, verified in [(60, True), (70, True), (80, True), (130, False)]:
        hospital.uplink.outbox.add(hospital.person_id, hospital.pseudonym, False, rate, verified)
    hospital.uplink.close()
    uplink = hospital.uplink_for(hospital.store)
    with pytest.raises(CloudDown):
        uplink.catch_up()
    monkeypatch.setattr(outbox, "MOST_WAITING", 2)
    uplink.outbox.add(hospital.person_id, hospital.pseudonym, False, 99, True)
    uplink.outbox.save(everything=True)
    assert uplink.outbox.refused == 1
    hospital.start()
    uplink.catch_up()

    key, token = hospital.folder / "clinician.key", hospital.token("health")
    command = ["cloud", "heart-rates", str(hospital.public), "--key", str(key), "--json"]
    assert json.loads(CliRunner().invoke(main, command, input=token).stdout) == {
        "verified": {"count": 3, "mean": 70, "variance": pytest.approx(200 / 3)},
        "unverified": {"count": 1, "mean": 130, "variance": 0},
    }
    assert read_statistics(hospital.public, key, token, 0, 1)["verified"].count == 0
    with refusal("unauthorized"):
        read_statistics(hospital.public, key, hospital.token("clinic"), 0, 2**33)
    with pytest.raises(BadInput, match="not this cloud's health key"):
        read_statistics(hospital.public, hospital.folder / "verifier/homomorphic.key", token, 0, 1)


@pytest.mark.parametrize("how", ["withdrawal", "erasure"])
def test_an_erasure_outlasts_an_outage_and_cancels_uploads(hospital, home, how):
    hospital.running.close()
    hospital.uplink.outbox.add(hospital.person_id, hospital.pseudonym, False, 60, True)
    hospital.uplink.close()
    if how == "erasure":
        hospital.store.people.erase("ann")
    else:
        hospital.store.consents.withdraw(hospital.person_id)
    with pytest.raises(CloudDown):
        hospital.uplink_for(hospital.store).catch_up()
    assert list(home.glob("outbox/*/*")) == []
    assert hospital.rows() == [1, 1, 0]
    hospital.start()
    hospital.uplink_for(hospital.store).catch_up()
    assert (hospital.rows(), hospital.store.consents.people()) == ([0, 0, 0], set())


@contextmanager
def apache(program, verifier, authority):
    """Yields the URL of a page for the audience `test:clinic`."""
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        shutil.copyfile(authority, folder / "ca.pem")
        (folder / "chart.txt").write_text("the chart")
        modules = ("mpm_event", "authn_core", "authz_core", "authz_user", "auth_openidc")
        lines = [
            f"LoadModule {one}_module /usr/lib/apache2/modules/mod_{one}.so" for one in modules
        ]
        lines += ["User nobody", "Group nogroup"] * (os.geteuid() == 0)
        (folder / "httpd.conf").write_text(
            "\n".join(lines)
            + f"""
ServerName localhost
Listen 127.0.0.1:{port}
PidFile {folder}/pid
ErrorLog {folder}/log
DocumentRoot {folder}
OIDCCryptoPassphrase unused
OIDCCABundlePath {folder}/ca.pem
OIDCOAuthVerifyJwksUri {verifier}/jwks.json
<Location />
    AuthType oauth20
    Require claim aud:test:clinic
</Location>
"""
        )
        for path in (folder, *folder.iterdir()):
            path.chmod(0o755)
        command = [program, "-d", folder, "-f", folder / "httpd.conf", "-DFOREGROUND"]
        with subprocess.Popen(command, start_new_session=True, env={}) as server:
            try:
                wait_until_listening(server, port)
                yield f"http://127.0.0.1:{port}/chart.txt"
            finally:
                server.terminate()


@pytest.mark.usefixtures("micropython")
def test_a_real_ecg_opens_a_page_behind_apache(data, require_program):
    with closing(Demo("ecg", cloud=True)) as demo, requests.Session() as session:
        assert demo.run(real_cast(data("ecg-id")), lambda step: None)
        (token,) = demo.tokens  # and none for the stranger
        claims = jwt.decode(token, options={"verify_signature": False})
        key_id, key = verifier_keys.signing_keys(demo.cloud.parent / "verifier").popitem()

        def signed(**changes):
            return jwt.encode(claims | changes, jwt.Key.load(key, "ES256"), headers={"kid": key_id})

        session.trust_env = False
        with apache(require_program("apache2"), claims["iss"], demo.cloud / "ca.pem") as url:

            def fetch(bearer):
                return session.get(url, headers={"Authorization": f"Bearer {bearer}"})

            assert fetch(token).text == fetch(signed()).text == "the chart"
            for bad in (
                signed(exp=int(time.time()) - 5),
                signed(aud="pharmacy"),
                token[:-4] + "AAAA",
                "",
            ):
                assert fetch(bad).status_code in (401, 403)


def test_the_commands_set_up_and_run_a_pair(store, tmp_path):
    folder, places = (
        tmp_path / "cloud",
        [f"--{name}=127.0.0.1:{free_port()}" for name in ("matcher", "verifier")],
    )
    assert CliRunner().invoke(main, ["cloud", "setup", str(folder), *places]).exit_code == 0
    for name in ("matcher", "verifier"):
        command = [sys.executable, "-m", "pulsegate", "cloud", name, folder / name]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
            assert service.stdout.readline().startswith("Serving https://")
            service.terminate()
        assert service.returncode == 0
