"""Finds a reply in the store that answers a request, so that it is not paid for again."""

import time
from functools import cache

from earmark.runner.dispatch.keys import KeyedRequest
from earmark.runner.dispatch.lane import Lane
from earmark.runner.store import Store, StoredReply
from earmark.systems.base import System, with_term_order
from earmark.systems.composites.pieces import needs_pieces
from earmark.systems.constraints import as_earlier


class StoredReplies:
    """The replies that are at most `max_age` hours old. A lane counts each one that it is given."""

    def __init__(self, store: Store, max_age: float | None) -> None:
        self.since = 0.0 if max_age is None else time.time() - 3600 * max_age
        self.reordered = False
        """Some reply was found under another order of the key terms."""
        self.add_term_order = cache(store.add_order)
        self._store, self._other_orders = store, cache(store.other_orders)

    def by_key(self, lane: Lane, key: str) -> StoredReply | None:
        found = self._store.reply(key, self.since)
        lane.reused += found is not None
        return found

    def find(self, system: System, lane: Lane, keyed: KeyedRequest) -> StoredReply | None:
        """Also looks under other orders of the key terms, and as earmark 0.1 put the request."""
        request = keyed.request
        # A run's own order comes first, so that the same command gives the same result.
        for order in ((), *(self._other_orders(request.keywords) if request.keywords else ())):
            asked = KeyedRequest(with_term_order(request, order)) if order else keyed
            found = self._store.reply(asked.key(system, lane.identity), self.since)
            if found and not needs_pieces(system, request, found.reply.seconds):
                lane.reused += 1
                self.reordered |= bool(order)
                return found
        if request.earlier:
            key = KeyedRequest(as_earlier(request)).key(system, lane.identity)
            found = self._store.reply(key, self.since)
            if found and request.earlier.readable(found.reply.text):
                lane.reused += 1
                return found
        return None
