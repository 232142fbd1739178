"""For a service that trusts one or more hospitals' verifiers."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jwt
import requests

from pulsegate.signing import ALGORITHM

DISCOVERY = "/.well-known/openid-configuration"
TEST_PREFIX = "test:"  # of the audience, in a test board's token

_KEYS_LAST_S = 300
_ASK_AGAIN_S = 1  # at the soonest, for a key that is not known


class BadToken(Exception):
    """It is forged, expired, for another audience, or from a verifier that is not trusted."""


@dataclass(frozen=True)
class Identity:
    """A subject means something only together with its issuer."""

    issuer: str
    subject: str
    gateway: str
    expires_at: int


class RelyingParty:
    """`issuers` maps each verifier's URL to its authority's file, or None for the system's."""

    def __init__(self, audience: str, issuers: Mapping[str, Path | None]) -> None:
        self._audience = audience
        self._issuers = dict(issuers)
        self._keys: dict[str, tuple[float, dict[str, jwt.PyJWK]]] = {}

    def verify(self, token: str) -> Identity:
        try:
            issuer = str(jwt.decode(token, options={"verify_signature": False}).get("iss"))
            if issuer not in self._issuers:
                raise BadToken("its issuer is not trusted")
            key = self._key(issuer, str(jwt.get_unverified_header(token).get("kid")))
            required = ["exp", "sub", "gateway"]
            claims = jwt.decode(
                token, key, [ALGORITHM], audience=self._audience, options={"require": required}
            )
        except (jwt.PyJWTError, requests.RequestException, KeyError, RecursionError) as error:
            raise BadToken(str(error)) from error
        return Identity(issuer, claims["sub"], claims["gateway"], claims["exp"])

    def _key(self, issuer: str, key_id: str) -> jwt.PyJWK:
        fetched_at, keys = self._keys.get(issuer, (-float("inf"), {}))
        if time.monotonic() - fetched_at > (_KEYS_LAST_S if key_id in keys else _ASK_AGAIN_S):
            with requests.Session() as session:
                session.trust_env, session.verify = False, str(self._issuers[issuer] or "") or True
                location = session.get(issuer + DISCOVERY, timeout=5).json()["jwks_uri"]
                published = jwt.PyJWKSet.from_dict(session.get(location, timeout=5).json())
            keys = {str(key.key_id): key for key in published.keys}
            self._keys[issuer] = (time.monotonic(), keys)
        if key_id not in keys:
            raise BadToken("its key is not published")
        return keys[key_id]
