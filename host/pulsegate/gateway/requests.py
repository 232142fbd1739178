"""Operator requests as tokens: signed, addressed to one gateway, and short-lived."""

import json
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from pydantic import ValidationError

from pulsegate.config import describe
from pulsegate.errors import Refused
from pulsegate.gateway.api import ACTIONS, Message, Request
from pulsegate.signing import ALGORITHM
from pulsegate.store.vault import Vault
from pulsegate_fw.link.crypto import derive

OPERATOR_KEY = "operator"
LONGEST_LIFETIME_S = 600
LONGEST_TRANSACTION = 64

_LIFETIME_S = 60
_LONGEST_BYTES = 4096
_ENVELOPE = ("action", "aud", "exp", "jti", "iat", "nbf")


@dataclass(frozen=True)
class Opened:
    transaction: str
    request: Request[Any]
    expires_at: int


def sign_request(
    key: EllipticCurvePrivateKey, gateway_id: str, request: Request[Any], transaction: str = ""
) -> tuple[str, str]:
    """Returns the transaction id and the token to publish."""
    transaction = transaction or secrets.token_hex(8)
    claims = {"aud": gateway_id, "exp": int(time.time()) + _LIFETIME_S, "jti": transaction}
    claims |= {"action": request.action} | request.model_dump(exclude_defaults=True)
    token = jwt.encode(claims, jwt.Key.load(key, ALGORITHM))
    _check_length(token)
    return transaction, token


def open_request(token: bytes, key: EllipticCurvePrivateKey, gateway_id: str) -> Opened:
    _check_length(token)
    try:
        claims = jwt.decode(
            token.strip(),
            jwt.Key.load(key.public_key(), ALGORITHM),
            audience=gateway_id,
            options={"require": ["exp", "jti", "action"]},
        )
    except jwt.ExpiredSignatureError:
        raise Refused("expired") from None
    except (jwt.InvalidTokenError, RecursionError) as error:
        raise Refused("unauthorized", f"not a request signed for this gateway: {error}") from None
    if int(claims["exp"]) > time.time() + LONGEST_LIFETIME_S:
        raise Refused("bad_request", f"a request must expire within {LONGEST_LIFETIME_S} s")
    if not _is_transaction(claims["jti"]):
        raise Refused("bad_request", f"jti must be 1 to {LONGEST_TRANSACTION} printable characters")
    arguments = {name: value for name, value in claims.items() if name not in _ENVELOPE}
    return Opened(claims["jti"], parse(str(claims["action"]), arguments), int(claims["exp"]))


def parse(action: str, arguments: Mapping[str, Any]) -> Request[Any]:
    if action not in ACTIONS:
        raise Refused("unknown_action", f"there is no action {action!r}, only {', '.join(ACTIONS)}")
    try:
        return ACTIONS[action].model_validate(arguments)
    except ValidationError as error:
        raise Refused("bad_request", describe(error)) from None


def claimed_transaction(token: bytes) -> str | None:
    """Of a token that cannot be trusted, so that its sender can find the refusal."""
    with suppress(jwt.InvalidTokenError, RecursionError):
        if len(token) <= _LONGEST_BYTES:
            claimed = jwt.decode(token.strip(), options={"verify_signature": False}).get("jti")
            return claimed if _is_transaction(claimed) else None
    return None


def response(transaction: str | None, outcome: Message | Refused) -> str:
    if isinstance(outcome, Refused):
        body = {"status": "error", "error": {"code": outcome.code, "message": str(outcome)}}
        return json.dumps({"transaction": transaction} | body)
    return json.dumps({"transaction": transaction, "status": "ok", "data": outcome.model_dump()})


def derived_device_key(operator_key: EllipticCurvePrivateKey, device_id: str) -> bytes:
    """Known to the gateway and its operators, without ever crossing the broker."""
    return _derived(operator_key, bytes.fromhex(device_id), b"device key")


def token_vault(operator_key: EllipticCurvePrivateKey) -> Vault:
    return Vault(_derived(operator_key, b"", b"cloud tokens"))


def result_vault(operator_key: EllipticCurvePrivateKey) -> Vault:
    return Vault(_derived(operator_key, b"", b"job results"))


def _derived(operator_key: EllipticCurvePrivateKey, salt: bytes, purpose: bytes) -> bytes:
    return derive(operator_key.private_numbers().private_value.to_bytes(32), salt, purpose)


def _check_length(token: str | bytes) -> None:
    if len(token) > _LONGEST_BYTES:
        raise Refused("bad_request", f"a request may be at most {_LONGEST_BYTES} bytes")


def _is_transaction(claimed: object) -> bool:
    return (
        isinstance(claimed, str)
        and 0 < len(claimed) <= LONGEST_TRANSACTION
        and claimed.isprintable()
    )
