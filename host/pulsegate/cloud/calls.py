"""Signed calls. A token names its caller and its service, covers the request, and works once."""

import secrets
import time
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import jwt
import requests
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from pydantic import ValidationError

from pulsegate.cloud.messages import Body
from pulsegate.signing import ALGORITHM
from pulsegate_models.errors import BadInput

CALL_S = 60
MATCHER, VERIFIER = "matcher", "verifier"
CLOUD_KEY = "cloud"  # the purpose of the key with which a gateway signs its calls

_Reply = TypeVar("_Reply", bound=Body)
_TIMEOUTS_S = (2, 120)


class CloudRefused(BadInput):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code, self.status = code, status


class CloudDown(OSError):
    pass


def request_digest(method: str, path: str, body: bytes) -> str:
    return sha256(f"{method} {path}\n".encode() + body).hexdigest()


def sign(key: EllipticCurvePrivateKey, audience: str, **claims: Any) -> str:
    claims |= {"aud": audience, "exp": int(time.time()) + CALL_S, "jti": secrets.token_hex(16)}
    return jwt.encode(claims, jwt.Key.load(key, ALGORITHM))


def verify(token: str, public_key: str, audience: str) -> dict[str, Any]:
    try:
        key = jwt.Key.load(public_key, ALGORITHM)
        claims = jwt.decode(token, key, audience=audience, options={"require": ["exp", "jti"]})
    except jwt.PyJWTError as error:
        raise CloudRefused("unauthorized", f"the signature is not good: {error}", 401) from None
    if int(claims["exp"]) > time.time() + 5 * CALL_S:
        raise CloudRefused("unauthorized", "the signature lasts too long", 401)
    return claims


class Service:
    """A client of the matcher or the verifier, over TLS, trusting only `authority`."""

    def __init__(
        self,
        name: str,
        url: str,
        authority: Path,
        caller: tuple[str, EllipticCurvePrivateKey] | None,
    ) -> None:
        self._name, self._url, self._caller = name, url, caller
        self._session = requests.Session()
        self._session.trust_env, self._session.verify = False, str(authority)

    def call(
        self, method: str, path: str, reply: type[_Reply], body: Body | None = None, token: str = ""
    ) -> _Reply:
        content = body.model_dump_json().encode() if body else b""
        if self._caller:
            name, key = self._caller
            token = sign(key, self._name, iss=name, request=request_digest(method, path, content))
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        timeout = _TIMEOUTS_S if not self._caller else (_TIMEOUTS_S[0], 5)
        try:
            answer = self._session.request(
                method, self._url + path, data=content, headers=headers, timeout=timeout
            )
            if answer.ok:
                return reply.model_validate_json(answer.content)
            if answer.status_code >= 500:
                raise CloudDown(f"the {self._name} failed with status {answer.status_code}")
            refusal = answer.json()
            raise CloudRefused(refusal["code"], refusal["message"], answer.status_code)
        except (requests.RequestException, ValidationError, KeyError) as error:
            raise CloudDown(f"the {self._name} at {self._url} is out of reach: {error}") from error

    def close(self) -> None:
        self._session.close()
