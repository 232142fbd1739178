"""The verifier's keys. Each kind is one file, replaced whole, and read again when it changes."""

import json
import secrets
from functools import lru_cache
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from jwt.algorithms import ECAlgorithm

from pulsegate.cloud import matching
from pulsegate.cloud.bfv import Scheme, SecretSide
from pulsegate.cloud.messages import Body, Keys
from pulsegate.private_files import replace_private
from pulsegate.signing import ALGORITHM, new_signing_key

HOMOMORPHIC, _SIGNING = "homomorphic.key", "signing.keys"


class KeyPair(Body):
    secret: bytes
    public: Keys

    @classmethod
    def new(cls, scheme: Scheme) -> "KeyPair":
        secret, public = scheme.new_keys()
        return cls(secret=secret, public=Keys(**vars(public)))


def replace_homomorphic_key(folder: Path) -> None:
    """Gateways notice, and upload their templates again."""
    replace_private(folder / HOMOMORPHIC, KeyPair.new(matching.scheme()).model_dump_json().encode())


def homomorphic_key(folder: Path) -> tuple[str, Keys, SecretSide]:
    status = (folder / HOMOMORPHIC).stat()
    return _loaded(folder / HOMOMORPHIC, status.st_ino, status.st_mtime_ns)


def rotate_signing_key(folder: Path) -> None:
    """The last one stays published, for the tokens that it has signed."""
    kept = list(_signing_pems(folder).items())[-1:] if (folder / _SIGNING).exists() else []
    pems = dict(kept) | {secrets.token_hex(8): new_signing_key().decode()}
    replace_private(folder / _SIGNING, json.dumps(pems).encode())


def signing_keys(folder: Path) -> dict[str, EllipticCurvePrivateKey]:
    """By id, the newest last."""
    keys: dict[str, Any] = {
        key_id: load_pem_private_key(pem.encode(), None)
        for key_id, pem in _signing_pems(folder).items()
    }
    return keys


def key_set(folder: Path) -> dict[str, Any]:
    described = (
        ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
        | {"kid": key_id, "alg": ALGORITHM, "use": "sig"}
        for key_id, key in signing_keys(folder).items()
    )
    return {"keys": list(described)}


def _signing_pems(folder: Path) -> dict[str, str]:
    return json.loads((folder / _SIGNING).read_bytes())


@lru_cache(maxsize=2)
def _loaded(path: Path, *version: int) -> tuple[str, Keys, SecretSide]:
    pair = KeyPair.model_validate_json(path.read_bytes())
    return pair.public.public().id, pair.public, SecretSide(matching.scheme(), pair.secret)
