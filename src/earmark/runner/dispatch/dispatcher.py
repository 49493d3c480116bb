"""Answers a request: from the store if it can, by joining a call in flight, or by a new call."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Self

from earmark.runner.dispatch.claims import Claims
from earmark.runner.dispatch.composition import compose
from earmark.runner.dispatch.dry_run import placeholder_reply
from earmark.runner.dispatch.in_flight import InFlight
from earmark.runner.dispatch.keys import KeyedRequest, as_sent, with_end_of_turn
from earmark.runner.dispatch.lane import Lane
from earmark.runner.dispatch.lane_pool import LanePool
from earmark.runner.dispatch.limits import Budget
from earmark.runner.dispatch.memory import Lease, Memory
from earmark.runner.dispatch.reuse import StoredReplies
from earmark.runner.record import Exchange
from earmark.runner.settings import Settings
from earmark.runner.storable import priced, storable
from earmark.runner.store import Store, StoredReply
from earmark.systems import cores
from earmark.systems.base import AnySystem, Composite, Request, System
from earmark.systems.composites.pieces import InPieces, needs_pieces
from earmark.systems.live.behind_vad import BehindVad
from earmark.systems.live.support import streams
from earmark.systems.redaction import KnownKeys


class Dispatcher:
    """Every call of a run goes through here, so that none is made twice."""

    def __init__(self, store: Store, settings: Settings) -> None:
        own = None if settings.budget is None else Budget(settings.budget)
        self.budget = settings.shared_budget or own
        self.store, self.keys = store, KnownKeys()
        self._pool = LanePool(settings, self.budget, self.keys)
        self.lanes, self.lane = self._pool.lanes, self._pool.lane
        self._settings = settings
        self._stored = StoredReplies(store, settings.max_age)
        self._in_flight = InFlight(settings.dry_run)
        self._claims = Claims(store.folder)
        # More would only take the interpreter's lock from the event loop, and delay its calls.
        self._threads = ThreadPoolExecutor(max(1, cores.available() // 2), "earmark-audio")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()
        self._claims.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    @property
    def reordered(self) -> bool:
        """Whether some reply was found under another order of the key terms."""
        return self._stored.reordered

    def memory(self) -> Memory:
        return Memory(self._threads)

    def recall(self, system: AnySystem, keyed: KeyedRequest) -> Exchange | None:
        """The stored reply of a plain system, if one can be found without reading the audio."""
        if not isinstance(system, System) or not system.stored:
            return None
        if keyed.request.live and not streams(system):
            return None
        lane = self.lane(system)
        system.check_request(keyed.request)
        found = self._stored.find(system, lane, keyed)
        return found and _exchange(lane, system, keyed.request, found)

    async def call(self, system: AnySystem, request: Request, lease: Lease) -> Exchange:
        """The system's reply. Raises `CallError` or `UnreadableAudioError`."""
        call_part = partial(self.call, lease=lease)
        if request.live and not streams(system):
            await lease.take(request.clips)
            return await compose(BehindVad(system), with_end_of_turn(system, request), call_part)
        if isinstance(system, Composite):
            return await compose(system, request, call_part)
        if not system.stored:
            reply = storable(await system.reply(request), system.secrets())
            return Exchange(type(system).__name__, "part", reply)
        lane, keyed = self.lane(system), KeyedRequest(request)
        if stored := self.recall(system, keyed):
            return stored
        longest = system.longest_for(request)
        if longest and needs_pieces(system, request, await lease.seconds(request.clips)):
            await lease.take(request.clips)
            return await compose(InPieces(system, longest), request, call_part)
        key = keyed.key(system, lane.identity)
        if not (found := self._stored.by_key(lane, key)):
            if not self._settings.dry_run:
                lane.check()
                # Memory comes first. Others may wait for this call while they hold theirs, so
                # whoever makes a call must never wait for memory.
                await lease.take(request.clips)
            make = partial(self._make, lane, key, as_sent(system, request), lease)
            found = await self._in_flight.join_or_make(lane, key, make)
        return _exchange(lane, system, request, found)

    async def _make(self, lane: Lane, key: str, request: Request, lease: Lease) -> StoredReply:
        """Make a new call and store its reply, unless another run has just done so."""
        lease.called = True
        if self._settings.dry_run:
            return StoredReply(0, await placeholder_reply(lane, key, request, lease))
        async with self._claims.hold(key):
            if stored := self._stored.by_key(lane, key):
                return stored
            lane.check()
            on_cluster = self._settings.ray is not None and lane.system.local
            # Decoding comes first, so that a rerun which lacks only broken files loads no model.
            seconds = await (lease.seconds if on_cluster else lease.decode)(request.clips)
            if request.keywords:
                self._stored.add_term_order(request.keywords)
            job = self.store.job(key, self._stored.since) if lane.system.has_jobs else None
            reply = await lane.call(replace(request, job=job) if job else request, seconds)
            number = self.store.add_reply(key, lane.label, reply)
            if job:
                lane.system.delete_job(job)
                job.clear()
            return StoredReply(number, reply)


def _exchange(lane: Lane, system: System, request: Request, found: StoredReply) -> Exchange:
    reply = priced(system, found.reply)
    lane.health.answered(request, found.number, reply)
    return Exchange(lane.label, "part", reply, found.number)
