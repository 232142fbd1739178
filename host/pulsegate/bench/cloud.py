"""One encrypted match beside TenSEAL's own, and a whole verification over loopback."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pulsegate.bench.stopwatch import median_ms
from pulsegate.cloud import matching
from pulsegate.cloud.bfv import DEGREE, PublicSide, SecretSide
from pulsegate.cloud.local import local_cloud
from pulsegate.gateway.board import Evidence
from pulsegate.gateway.uplink import Uplink
from pulsegate.store import Store
from pulsegate_models.errors import BadInput
from pulsegate_models.known import Models
from pulsegate_models.model import load_model
from pulsegate_models.synthetic import synthetic_wearer

_DIMENSIONS = 64
_RUNS = 12
_timed_ms = partial(median_ms, runs=_RUNS)
_BATCHING_PRIME = 4_079_617  # TenSEAL needs one, and this holds the same scores


def cloud_figures() -> dict[str, Any]:
    import tenseal

    first, second = np.random.default_rng(0).integers(-127, 128, (2, _DIMENSIONS)).tolist()
    secret_key, public = matching.scheme().new_keys()
    keys, secret = PublicSide(matching.scheme(), public), SecretSide(matching.scheme(), secret_key)
    template = matching.encrypt_template(keys, [(first, 1)])
    probe = matching.encrypt_probe(keys, second)
    blinds: list[Any] = []
    blind_ms = _timed_ms(lambda: blinds.append(matching.new_blind(keys)))
    results: list[Any] = []
    match_ms = _timed_ms(
        lambda: results.append(matching.match(keys, template, probe, blinds.pop()))
    )

    context = tenseal.context(tenseal.SCHEME_TYPE.BFV, DEGREE, _BATCHING_PRIME)
    context.generate_galois_keys()
    theirs = [tenseal.bfv_vector(context, values) for values in (first, second)]
    dot_ms = _timed_ms(lambda: theirs[0].dot(theirs[1]))
    scores = {matching.scores_of(secret, one)[0][0] for one in results} | {
        theirs[0].dot(theirs[1]).decrypt()[0]
    }
    unblinded_room = secret.noise_room_bits(keys.multiply(template, probe))
    return {
        "match_ms": match_ms,
        "dot_ms": dot_ms,
        "speedup_over_dot": dot_ms / match_ms,
        "blind_ms": blind_ms,
        "flooding_bits": unblinded_room - secret.noise_room_bits(results[0]),
        "exact": scores == {int(np.dot(first, second))},
        "verification_ms": _verification_ms(),
    }


def _verification_ms() -> float:
    """With blinds to hand."""
    with tempfile.TemporaryDirectory() as home, closing(Store(Path(home))) as store:
        store.people.add("wearer", load_model("ecg").enroll(synthetic_wearer(1, 10)))
        with cloud_calls(store, "wearer") as calls:
            return _timed_ms(calls["cloud verification"], pause_s=0.4)


@contextmanager
def cloud_calls(store: Store, name: str) -> Iterator[dict[str, Callable[[], None]]]:
    """What a gateway asks of both services, which run in this process, for an enrolled person."""
    model, person = load_model("ecg"), store.people.enrolled(name)
    evidence = Evidence(
        person.id, "0" * 16, True, model.id, "standard", 1, person.template.references[0]
    )

    def consent() -> None:
        store.consents.withdraw(person.id)
        store.consents.give(person.id, [store.gateway_id], False, None)
        uplink.notice(person.id)
        uplink.catch_up()

    def verify() -> None:
        if not uplink.verify(evidence, "bench"):
            raise BadInput("the cloud refused the template itself")

    with (
        local_cloud(store.folder / "cloud", store) as public,
        closing(Uplink(store, public, Models())) as uplink,
    ):
        consent()
        yield {"cloud erasure and upload": consent, "cloud verification": verify}
