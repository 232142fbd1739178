"""The verifier: holds the secret key, sees only scores, and signs who someone is."""

import hmac
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import jwt
from fastapi import FastAPI

from pulsegate.cloud import calls, matching, messages, verifier_keys
from pulsegate.cloud.calls import MATCHER, VERIFIER, CloudRefused
from pulsegate.cloud.messages import HEALTH_AUDIENCE, Attempt, Verdict
from pulsegate.cloud.relying import DISCOVERY, TEST_PREFIX
from pulsegate.cloud.serving import caller_of, new_app, serving
from pulsegate.cloud.state import State
from pulsegate.signing import ALGORITHM
from pulsegate_fw.auth.lockout import delay_ms
from pulsegate_fw.auth.network import FULL_TOLERANCE
from pulsegate_fw.auth.recognizer import Recognizer, distance_of
from pulsegate_fw.vectors import PERFECT_MATCH
from pulsegate_models.known import Models
from pulsegate_models.model import NORM_TOLERANCE

PAIRWISE_KEY = "pairwise.key"
TOKEN_S = 120

_HIGHEST_SCORE = PERFECT_MATCH + NORM_TOLERANCE
_TABLES = (
    "CREATE TABLE IF NOT EXISTS failures (pseudonym TEXT PRIMARY KEY, count INTEGER, at REAL);"
)


class Verifier:
    def __init__(self, folder: Path, models: Models) -> None:
        self.folder = folder
        self.state = State(folder, _TABLES)
        self.issuer = self.state.addresses.verifier
        self._models = models
        self._pairwise_key = (folder / PAIRWISE_KEY).read_bytes()

    def judge(self, gateway: str, match: messages.Match) -> Verdict:
        receipt = calls.verify(match.receipt, self.state.key_of(MATCHER), VERIFIER)
        if (receipt.get("gateway"), receipt.get("result")) != (
            gateway,
            sha256(match.result).hexdigest(),
        ):
            raise CloudRefused("unauthorized", "the receipt is for another gateway or result", 401)
        attempt = Attempt.model_validate(receipt["attempt"])
        self.state.spend(attempt.nonce)
        key_id, _, secret = verifier_keys.homomorphic_key(self.folder)
        if attempt.key_id != key_id:
            raise CloudRefused("wrong_key", "that is not the verifier's key", 409)
        if (model := self._models.find(attempt.model, attempt.policy)) is None:
            raise CloudRefused("other_model", "the verifier lacks that model; give it --model", 409)
        result = secret.scheme.load(match.result)
        self._charge(attempt.pseudonym)
        # Under another key the noise has no room left, and the score would be random.
        is_sound = secret.noise_room_bits(result) > 0
        if not (is_sound and _opens(model.recognizer, matching.scores_of(secret, result), attempt)):
            return Verdict(accepted=False)
        with self.state.transaction() as database:
            database.execute("DELETE FROM failures WHERE pseudonym = ?", (attempt.pseudonym,))
        return Verdict(accepted=True, token=self._token(gateway, attempt))

    def close(self) -> None:
        self.state.close()

    def _charge(self, pseudonym: str) -> None:
        """Before the score is read, so that attempts made all at once each count."""
        with self.state.transaction() as database:
            query = "SELECT count, at FROM failures WHERE pseudonym = ?"
            count, at = database.execute(query, (pseudonym,)).fetchone() or (0, 0)
            if time.time() < at + delay_ms(count) / 1000:
                raise CloudRefused("locked_out", "too many attempts have failed; wait", 429)
            database.execute(
                "REPLACE INTO failures VALUES (?, ?, ?)", (pseudonym, count + 1, time.time())
            )

    def _token(self, gateway: str, attempt: Attempt) -> str:
        """A test board's is for an audience that no real service has."""
        audience, subject = TEST_PREFIX * attempt.test + attempt.audience, attempt.pseudonym
        if attempt.audience != HEALTH_AUDIENCE:
            subject = hmac.digest(
                self._pairwise_key, f"{subject} {audience}".encode(), "sha256"
            ).hex()[:32]
        now, (key_id, key) = int(time.time()), verifier_keys.signing_keys(self.folder).popitem()
        claims = {
            "iss": self.issuer,
            "sub": subject,
            "aud": audience,
            "iat": now,
            "exp": now + TOKEN_S,
        }
        claims |= {"jti": secrets.token_hex(16), "gateway": gateway}
        return jwt.encode(claims, jwt.Key.load(key, ALGORITHM), headers={"kid": key_id})


def _opens(recognizer: Recognizer, scores: list[tuple[int, int]], attempt: Attempt) -> bool:
    """A board's rule, for scores that unit vectors and a true template could have given."""
    if not scores or any(s > _HIGHEST_SCORE or not 0 < t <= FULL_TOLERANCE for s, t in scores):
        return False
    nearest = min(distance_of(score, tolerance) for score, tolerance in scores)
    return bool(nearest < recognizer.opening_threshold(attempt.people, len(scores)))


def build_app(verifier: Verifier) -> FastAPI:
    app = new_app(VERIFIER, "Holds the secret key, sees only scores, and signs who someone is.")
    signed = caller_of(VERIFIER, verifier.state)

    @app.get("/key-id", dependencies=[signed])
    def key_id() -> messages.KeyId:
        return messages.KeyId(key_id=verifier_keys.homomorphic_key(verifier.folder)[0])

    @app.get("/keys", dependencies=[signed])
    def keys() -> messages.Keys:
        return verifier_keys.homomorphic_key(verifier.folder)[1]

    @app.post("/verdicts")
    def judge(match: messages.Match, gateway: str = signed) -> Verdict:
        return verifier.judge(gateway, match)

    @app.get(DISCOVERY)
    def discovery() -> dict[str, Any]:
        return {
            "issuer": verifier.issuer,
            "jwks_uri": f"{verifier.issuer}/jwks.json",
            "subject_types_supported": ["pairwise"],
            "id_token_signing_alg_values_supported": [ALGORITHM],
            "claims_supported": ["iss", "sub", "aud", "iat", "exp", "jti", "gateway"],
        }

    @app.get("/jwks.json")
    def key_set() -> dict[str, Any]:
        return verifier_keys.key_set(verifier.folder)

    return app


@contextmanager
def running_verifier(folder: Path, models: Models, bind: str | None = None) -> Iterator[Verifier]:
    with (
        closing(Verifier(folder, models)) as verifier,
        serving(build_app(verifier), verifier.state, verifier.issuer, bind),
    ):
        yield verifier
