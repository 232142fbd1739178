import time

import jwt
import pytest

from pulsegate import BadLease, verify_lease
from pulsegate.gateway.requests import Refused, open_request, sign_request
from pulsegate.lease import sign_lease


@pytest.fixture
def keys(store):
    return store.keys


def lease(keys, purpose="lease", test=False, age_s=0):
    key = keys.signing_key(purpose)
    return sign_lease(
        key, person="ann", device="d1", gateway="g1", method="heartbeat", test=test, age_s=age_s
    )


def test_a_lease_states_who_where_and_how_for_at_most_15_s(keys):
    held = verify_lease(lease(keys), keys.public_key("lease"))
    assert (held.person, held.device, held.method, held.test) == ("ann", "d1", "heartbeat", False)
    assert 10 < held.expires_at - time.time() <= 15


def test_bad_leases_raise(keys):
    unsigned = jwt.encode(
        jwt.decode(lease(keys), options={"verify_signature": False}), None, "none"
    )
    for token in (lease(keys, age_s=15), lease(keys, "other"), unsigned, "", b"\xff"):
        with pytest.raises(BadLease):
            verify_lease(token, keys.public_key("lease"))


def test_a_test_lease_needs_its_own_key_and_to_be_asked_for(keys):
    token = lease(keys, "test-lease", test=True)
    for purpose, test in (("lease", False), ("lease", True), ("test-lease", False)):
        with pytest.raises(BadLease):
            verify_lease(token, keys.public_key(purpose), test=test)
    assert verify_lease(token, keys.public_key("test-lease"), test=True).test


def test_requests_are_signed_addressed_and_short_lived(keys):
    key, public = keys.signing_key("operator"), keys.public_key("operator")
    transaction, token = sign_request(key, "g1", "enroll", person="ann")
    request = open_request(token.encode(), public, "g1")
    assert (request.transaction, request.text("person")) == (transaction, "ann")

    def expiring(seconds):
        claims = {"aud": "g1", "jti": "1", "action": "enroll", "exp": int(time.time()) + seconds}
        return jwt.encode(claims, key, "ES256")

    for bad, code in [
        ('{"action": "enroll"}', "unauthorized"),
        (sign_request(keys.signing_key("other"), "g1", "enroll")[1], "unauthorized"),
        (sign_request(key, "g2", "enroll")[1], "unauthorized"),
        (expiring(-1), "expired"),
        (expiring(86400), "bad_request"),
        ("x" * 5000, "bad_request"),
    ]:
        with pytest.raises(Refused) as refusal:
            open_request(bad.encode(), public, "g1")
        assert refusal.value.code == code
