"""A matcher and a verifier in this process, on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pulsegate.cloud.calls import CLOUD_KEY, MATCHER, VERIFIER
from pulsegate.cloud.matcher import running_matcher
from pulsegate.cloud.setup import PUBLIC, set_up
from pulsegate.cloud.state import admit
from pulsegate.cloud.verifier import running_verifier
from pulsegate.loopback import free_port
from pulsegate.store import Store
from pulsegate_models.known import Models


def admit_to_both(folder: Path, store: Store) -> None:
    for service in (MATCHER, VERIFIER):
        admit(folder / service, store.gateway_id, store.keys.public_key(CLOUD_KEY))


@contextmanager
def local_cloud(folder: Path, store: Store, models: Models | None = None) -> Iterator[Path]:
    """Sets it up if need be, admits that store's gateway, and yields the public folder."""
    if not folder.exists():
        set_up(folder, f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}")
    admit_to_both(folder, store)
    with running_verifier(folder / VERIFIER, models or Models()), running_matcher(folder / MATCHER):
        yield folder / PUBLIC
