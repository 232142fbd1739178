"""For whatever is unlocked: knows when a person's lease starts, and when it lapses."""

import queue
import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from pulsegate.gateway.mqtt import BrokerAddress, Connection
from pulsegate.lease import LEASE_SECONDS, BadLease, Lease, key_purpose, verify_lease
from pulsegate.store.names import checked_name

_MOST_UNREAD = 10_000


@dataclass(frozen=True)
class Change:
    started: bool  # or else lapsed
    lease: Lease


def watch(
    person: str,
    public_key: str,
    broker: BrokerAddress,
    *,
    prefix: str = "pulsegate",
    devices: Collection[str] = (),
    methods: Collection[str] = (),
    test: bool = False,
) -> Iterator[Change]:
    """Yields for ever. A lease lapses on this computer's clock, whatever the broker does."""
    person = checked_name(person)
    with suppress(BadLease):
        verify_lease("", public_key)  # a bad key fails now, and not at the first lease
    tokens: queue.Queue[bytes] = queue.Queue(_MOST_UNREAD)

    def keep(topic: str, token: bytes) -> None:
        with suppress(queue.Full):
            tokens.put_nowait(token)

    topics = [f"{prefix}/+/{key_purpose(test)}/{device}" for device in devices or ["+"]]
    with closing(Connection(broker).open(topics, keep, patient=True)):
        held, lapses_at = None, 0.0
        while True:
            if held and time.monotonic() >= lapses_at:
                yield Change(False, held)
                held = None
            try:
                token = tokens.get(timeout=max(lapses_at - time.monotonic(), 0) if held else 1)
                lease = verify_lease(token, public_key, test=test)
            except (queue.Empty, BadLease):
                continue
            is_wanted = lease.device in (devices or [lease.device]) and lease.method in (
                methods or [lease.method]
            )
            if lease.person == person and is_wanted:
                left_s = min(lease.expires_at - time.time(), LEASE_SECONDS)
                lapses_at = max(lapses_at, time.monotonic() + left_s)
                was_held, held = held, lease
                if not was_held:
                    yield Change(True, lease)
