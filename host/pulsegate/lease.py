"""Leases: a gateway's signed word that a person is wearing a device, good for a few seconds."""

import time
from dataclasses import dataclass
from functools import lru_cache

import jwt
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

from pulsegate.signing import ALGORITHM
from pulsegate_models.errors import BadInput

LEASE_SECONDS = 15
_LONGEST_BYTES = 2048
_AUDIENCES = {False: "pulsegate-lease", True: "pulsegate-test-lease"}


class BadLease(Exception):
    """The lease is forged, expired, or from a test board that was not asked for."""


@dataclass(frozen=True)
class Lease:
    person: str
    device: str
    gateway: str
    method: str  # of opening the session: "heartbeat", "pin" or "operator"
    test: bool
    expires_at: int  # seconds since 1970


def key_purpose(test: bool) -> str:
    """Test boards' leases have a signing key of their own."""
    return "test-lease" if test else "lease"


class LeaseSigner:
    def __init__(self, key: EllipticCurvePrivateKey, gateway: str, test: bool) -> None:
        self._key = jwt.Key.load(key, ALGORITHM)
        self._claims = {"iss": gateway, "aud": _AUDIENCES[test]}

    def sign(self, person: str, device: str, method: str, age_s: float) -> str:
        """`age_s`, the most that the evidence can have aged on its way, shortens the lease."""
        expires_at = int(time.time() - age_s) + LEASE_SECONDS
        claims = {"sub": person, "exp": expires_at, "device": device, "method": method}
        return jwt.encode(self._claims | claims, self._key)


def verify_lease(token: str | bytes, public_key: str, *, test: bool = False) -> Lease:
    """The lease that `token` holds, if it is genuine and live. Raises BadLease otherwise.

    `public_key` is the PEM text of the gateway's keys/lease.pub. For test boards, pass
    keys/test-lease.pub and `test=True`.
    """
    key = _loaded(public_key)
    try:
        if len(token) > _LONGEST_BYTES:
            raise BadLease("it is too long to be a lease")
        claims = jwt.decode(
            token,
            key,
            audience=_AUDIENCES[test],
            options={"require": ["iss", "sub", "exp", "device", "method"]},
        )
    except (jwt.InvalidTokenError, RecursionError) as error:
        raise BadLease(str(error)) from error
    return Lease(
        claims["sub"], claims["device"], claims["iss"], claims["method"], test, claims["exp"]
    )


@lru_cache(maxsize=16)
def _loaded(public_key: str) -> jwt.Key:
    try:
        return jwt.Key.load(public_key.lstrip("\ufeff"), ALGORITHM)
    except (jwt.InvalidKeyError, ValueError):
        raise BadInput("the key is not the PEM text of a gateway's lease.pub") from None
