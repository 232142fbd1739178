"""Operator requests: signed, addressed to one gateway, and short-lived."""

import json
import secrets
import time
from dataclasses import dataclass
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

OPERATOR_KEY = "operator"
_ALGORITHM = "ES256"
_LIFETIME_S = 60
_LONGEST_LIFETIME_S = 600
_LONGEST_BYTES = 4096


class Refused(Exception):
    """A request failed. `code` is stable; the message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Request:
    transaction: str
    action: str
    arguments: dict[str, Any]
    expires_at: int

    def text(self, name: str) -> str:
        value = self.arguments.get(name)
        if not isinstance(value, str):
            raise Refused("bad_request", f"{self.action} needs {name}, as text")
        return value


def sign_request(
    key: EllipticCurvePrivateKey, gateway_id: str, action: str, **arguments: str
) -> tuple[str, str]:
    """Returns the transaction id and the token to publish."""
    transaction = secrets.token_hex(8)
    claims = {"aud": gateway_id, "exp": int(time.time()) + _LIFETIME_S, "jti": transaction}
    return transaction, jwt.encode(
        arguments | claims | {"action": action}, jwt.Key.load(key, _ALGORITHM)
    )


def open_request(token: bytes, public_key: str, gateway_id: str) -> Request:
    if len(token) > _LONGEST_BYTES:
        raise Refused("bad_request", f"a request may be at most {_LONGEST_BYTES} bytes")
    try:
        claims = jwt.decode(
            token.strip(),
            jwt.Key.load(public_key, _ALGORITHM),
            audience=gateway_id,
            options={"require": ["exp", "jti", "action"]},
        )
    except jwt.ExpiredSignatureError:
        raise Refused("expired", "the request has expired") from None
    except jwt.InvalidTokenError as error:
        raise Refused("unauthorized", f"not a request signed for this gateway: {error}") from None
    if int(claims["exp"]) > time.time() + _LONGEST_LIFETIME_S:
        raise Refused("bad_request", f"a request must expire within {_LONGEST_LIFETIME_S} s")
    return Request(claims["jti"], str(claims["action"]), claims, int(claims["exp"]))


def response(transaction: str | None, outcome: dict[str, Any] | Refused) -> str:
    if isinstance(outcome, Refused):
        body = {"status": "error", "error": {"code": outcome.code, "message": str(outcome)}}
        return json.dumps({"transaction": transaction} | body)
    return json.dumps({"transaction": transaction, "status": "ok", "data": outcome})
