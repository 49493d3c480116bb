"""Lets requests with the same key share one call."""

import asyncio
from collections.abc import Awaitable, Callable

from earmark.errors import EarmarkError
from earmark.runner.dispatch.lane import Lane
from earmark.runner.store import StoredReply


class InFlight:
    """The calls under way, by key. A dry run stores nothing, so its finished calls stay here."""

    def __init__(self, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._calls: dict[str, tuple[Lane, asyncio.Future[StoredReply | EarmarkError]]] = {}

    async def join_or_make(
        self, lane: Lane, key: str, make: Callable[[], Awaitable[StoredReply]]
    ) -> StoredReply:
        """The reply of the call that has this key, or else of a new one from `make`."""
        while key in self._calls:
            owner, pending = self._calls[key]
            shared = await asyncio.shield(pending)
            if isinstance(shared, StoredReply):
                lane.reused += 1
                return shared
            # The same model under another API key may yet succeed.
            if owner is lane or self._dry_run:
                raise type(shared)(str(shared))
        pending = asyncio.get_running_loop().create_future()
        self._calls[key] = lane, pending
        try:
            reply = await make()
        except EarmarkError as error:
            pending.set_result(error)
            raise
        else:
            pending.set_result(reply)
            return reply
        finally:
            pending.cancel()
            if not self._dry_run:
                del self._calls[key]
