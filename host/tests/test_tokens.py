import time

import jwt
import pytest

from pulsegate import BadLease, Refused, verify_lease
from pulsegate.gateway.api import Erase
from pulsegate.gateway.requests import open_request, sign_request
from pulsegate.lease import LeaseSigner


@pytest.fixture
def keys(store):
    return store.keys


def lease(keys, purpose="lease", test=False, age_s=0):
    return LeaseSigner(keys.signing_key(purpose), "g1", test).sign("ann", "d1", "heartbeat", age_s)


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
    key, request = keys.signing_key("operator"), Erase(person="ann")
    transaction, token = sign_request(key, "g1", request)
    opened = open_request(token.encode(), key, "g1")
    assert (opened.transaction, opened.request) == (transaction, request)

    def signed(seconds=60, **changes):
        claims = {"aud": "g1", "jti": "1", "action": "health", "exp": int(time.time()) + seconds}
        return jwt.encode(claims | changes, jwt.Key.load(key, "ES256"))

    for bad, code in [
        ('{"action": "enroll"}', "unauthorized"),
        (sign_request(keys.signing_key("other"), "g1", request)[1], "unauthorized"),
        (sign_request(key, "g2", request)[1], "unauthorized"),
        (signed(-1), "expired"),
        (signed(86400), "bad_request"),
        (signed(jti="\0"), "bad_request"),
        (signed(action="unlock"), "unknown_action"),
        (signed(action="erase"), "bad_request"),
        (signed(person="ann"), "bad_request"),
        ("x" * 5000, "bad_request"),
    ]:
        with pytest.raises(Refused) as refusal:
            open_request(bad.encode(), key, "g1")
        assert refusal.value.code == code
