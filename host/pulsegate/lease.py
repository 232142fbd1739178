"""Leases: a gateway's signed word that a person is wearing a device, good for a few seconds."""

import time
from dataclasses import dataclass

import jwt
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

LEASE_SECONDS = 15
_ALGORITHM = "ES256"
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


def sign_lease(
    key: EllipticCurvePrivateKey,
    *,
    person: str,
    device: str,
    gateway: str,
    method: str,
    test: bool,
    age_s: float,
) -> str:
    """`age_s`, the most that the evidence can have aged on its way, shortens the lease."""
    claims = {
        "iss": gateway,
        "sub": person,
        "aud": _AUDIENCES[test],
        "exp": int(time.time() - age_s) + LEASE_SECONDS,
        "device": device,
        "method": method,
    }
    return jwt.encode(claims, jwt.Key.load(key, _ALGORITHM))


def verify_lease(token: str | bytes, public_key: str, *, test: bool = False) -> Lease:
    """The lease that `token` holds, if it is genuine and live. Raises BadLease otherwise.

    `public_key` is the PEM text of the gateway's keys/lease.pub. For test boards, pass
    keys/test-lease.pub and `test=True`.
    """
    try:
        claims = jwt.decode(
            token,
            jwt.Key.load(public_key, _ALGORITHM),
            audience=_AUDIENCES[test],
            options={"require": ["iss", "sub", "exp", "device", "method"]},
        )
    except jwt.InvalidTokenError as error:
        raise BadLease(str(error)) from error
    return Lease(
        claims["sub"], claims["device"], claims["iss"], claims["method"], test, claims["exp"]
    )
