"""Makes a matcher and a verifier, each in a folder that can then be moved to its own machine."""

import os
import re
from pathlib import Path

from pulsegate.certificates import new_authority, new_server
from pulsegate.cloud import matcher, statistics, verifier, verifier_keys
from pulsegate.cloud.calls import MATCHER, VERIFIER
from pulsegate.cloud.state import ADDRESSES, AUTHORITY, TLS, Addresses
from pulsegate.private_files import create_private
from pulsegate.signing import new_signing_key, public_pem, read_signing_key
from pulsegate_models.errors import BadInput

PUBLIC, CLINICIAN_KEY = "public", "clinician.key"


def set_up(folder: Path, matcher_address: str, verifier_address: str) -> None:
    """Addresses are HOST:PORT. The authority's key is used once, and not kept."""
    places = {MATCHER: matcher_address, VERIFIER: verifier_address}
    if not all(re.fullmatch(r"[A-Za-z0-9.-]+:[1-9]\d{0,4}", place) for place in places.values()):
        raise BadInput("an address is HOST:PORT")
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty; choose another folder")
    authority, health = new_authority(), verifier_keys.KeyPair.new(statistics.scheme())
    urls = {name: f"https://{place}" for name, place in places.items()}
    addresses = Addresses(**urls, health_key_id=health.public.public().id)
    for name in (MATCHER, VERIFIER, PUBLIC):
        create_private(folder / name / ADDRESSES, addresses.model_dump_json(indent=1).encode())
        create_private(folder / name / AUTHORITY, authority.certificate_pem)
    for name, place in places.items():
        server = new_server([place.partition(":")[0]], authority)
        create_private(folder / name / TLS, server.certificate_pem + server.key_pem)
    create_private(folder / CLINICIAN_KEY, health.model_dump_json().encode())
    create_private(folder / MATCHER / matcher.HEALTH_KEYS, health.public.model_dump_json().encode())
    create_private(signing := folder / MATCHER / matcher.SIGNING_KEY, new_signing_key())
    create_private(
        folder / VERIFIER / "callers" / f"{MATCHER}.pub", public_pem(read_signing_key(signing))
    )
    create_private(folder / VERIFIER / verifier.PAIRWISE_KEY, os.urandom(32))
    verifier_keys.replace_homomorphic_key(folder / VERIFIER)
    verifier_keys.rotate_signing_key(folder / VERIFIER)
