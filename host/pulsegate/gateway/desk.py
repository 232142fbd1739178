"""Takes operators' requests from the broker, and answers each. A repeat acts only once."""

import heapq
import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from itertools import count
from typing import Any

from pulsegate.errors import Refused
from pulsegate.gateway import requests
from pulsegate.gateway.api import Message, Request
from pulsegate.gateway.limits import Bucket
from pulsegate.gateway.requests import OPERATOR_KEY, Opened
from pulsegate.store import Store
from pulsegate_models.errors import BadInput

REQUESTS_PER_S = 200

_LONGEST_QUEUE = 1000
_COURTESY_S = 1  # for which a request is left to a gateway that is better placed

log = logging.getLogger(__name__)


class Desk:
    """`turn` takes the gateway's lock, and afterwards passes any change on to the boards.

    `look_up` answers a request that changes nothing, and takes the lock as it needs.
    """

    def __init__(
        self,
        store: Store,
        perform: Callable[[Request[Any]], Message],
        look_up: Callable[[Request[Any]], Message],
        turn: Callable[[], AbstractContextManager[object]],
        is_best_placed: Callable[[Request[Any] | None], bool],
        respond: Callable[[str], None],
    ) -> None:
        self.outcomes = Counter[str]()
        self._store = store
        self._perform = perform
        self._look_up = look_up
        self._turn = turn
        self._is_best_placed = is_best_placed
        self._respond = respond
        self._key = store.keys.signing_key(OPERATOR_KEY)
        self._admissions = Bucket(REQUESTS_PER_S, _LONGEST_QUEUE)
        self._refusals = Bucket(REQUESTS_PER_S, _LONGEST_QUEUE)
        self._tokens: queue.Queue[bytes] = queue.Queue(_LONGEST_QUEUE)
        self._deferred: list[tuple[float, int, Opened]] = []
        self._arrivals = count()

    def submit(self, token: bytes) -> None:
        """Returns at once."""
        with suppress(queue.Full):
            if self._admissions.allows():
                self._tokens.put_nowait(token[: 2**13])
                return
        if self._refusals.allows():
            self._refuse(token, Refused("rate_limited"))

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with suppress(queue.Empty):
                    self.take(self._tokens.get(timeout=0.05))
                while self._deferred and self._deferred[0][0] <= time.monotonic():
                    self._answer(heapq.heappop(self._deferred)[2], repeat=False)
            except Exception:
                log.exception("cannot handle a request")

    def take(self, token: bytes) -> None:
        try:
            opened = requests.open_request(token, self._key, self._store.gateway_id)
        except Refused as refusal:
            self._refuse(token, refusal)
            return
        if self._is_best_placed(opened.request):
            self._answer(opened, repeat=True)
        else:
            due = time.monotonic() + _COURTESY_S
            heapq.heappush(self._deferred, (due, next(self._arrivals), opened))

    def _answer(self, opened: Opened, repeat: bool) -> None:
        transaction = opened.transaction
        try:
            if opened.request.changes:
                answer = self._change(opened, repeat)
            else:
                answer = requests.response(transaction, self._look_up(opened.request))
        except Refused as refusal:
            answer = requests.response(transaction, refusal)
        except OSError as error:
            log.error("cannot write to the store", extra={"problem": str(error)})
            self.outcomes["storage_failed"] += 1
            answer = requests.response(transaction, Refused("storage_failed"))
        if answer:
            self._respond(answer)

    def _change(self, opened: Opened, repeat: bool) -> str:
        """A change and its response are stored together, so no crash can come between them."""
        responses = self._store.responses
        with self._turn(), self._store.database.writing("operator") as connection:
            if stored := responses.find(opened.transaction):
                return stored if repeat else ""
            answer = requests.response(opened.transaction, self._attempt(opened, connection))
            responses.keep(opened.transaction, answer, opened.expires_at)
        return answer

    def _attempt(self, opened: Opened, connection: Any) -> Message | Refused:
        try:
            with connection.begin_nested():
                outcome: Message | Refused = self._perform(opened.request)
        except BadInput as error:
            outcome = error if isinstance(error, Refused) else Refused("bad_request", str(error))
        code = outcome.code if isinstance(outcome, Refused) else "ok"
        self.outcomes[code] += 1
        log.info("request", extra={"action": opened.request.action, "outcome": code})
        return outcome

    def _refuse(self, token: bytes, refusal: Refused) -> None:
        self.outcomes[refusal.code] += 1
        if self._is_best_placed(None):
            self._respond(requests.response(requests.claimed_transaction(token), refusal))
