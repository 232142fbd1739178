"""Reading a person's heart-rate statistics, with the health key and that person's token."""

from contextlib import closing
from pathlib import Path

from pulsegate.cloud import messages, statistics
from pulsegate.cloud.bfv import SecretSide
from pulsegate.cloud.calls import MATCHER, Service
from pulsegate.cloud.state import AUTHORITY, read_addresses
from pulsegate.cloud.statistics import Summary
from pulsegate.cloud.verifier_keys import KeyPair
from pulsegate_models.errors import BadInput


def read_statistics(
    cloud: Path, key: Path, token: str, since: int, until: int
) -> dict[str, Summary]:
    """For `verified` and `unverified` readings. `cloud` is the set-up's public folder."""
    try:
        pair = KeyPair.model_validate_json(key.read_bytes())
    except ValueError:
        raise BadInput(f"{key} is not a clinician's key") from None
    with closing(
        Service(MATCHER, read_addresses(cloud).matcher, cloud / AUTHORITY, None)
    ) as matcher:
        path = f"/statistics?since={since}&until={until}"
        sums = matcher.call("GET", path, messages.Statistics, token=token.strip())
    if sums.key_id != pair.public.public().id:
        raise BadInput(f"{key} is not this cloud's health key")
    secret = SecretSide(scheme := statistics.scheme(), pair.secret)
    return {
        name: statistics.summarise(
            secret, one.count, scheme.load(one.total), scheme.load(one.squares)
        )
        for name, one in (("verified", sums.verified), ("unverified", sums.unverified))
    }
