"""Answers a request: from the store if it can, by joining a call in flight, or by a new call."""

import asyncio
import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from functools import cache
from typing import TYPE_CHECKING, Self

from earmark.errors import EarmarkError
from earmark.runner.dispatch.claims import Claims
from earmark.runner.dispatch.keys import KeyedRequest, as_sent, with_end_of_turn
from earmark.runner.dispatch.lane import Lane
from earmark.runner.dispatch.limits import Budget
from earmark.runner.dispatch.memory import Lease, Memory
from earmark.runner.record import Exchange
from earmark.runner.settings import Settings
from earmark.runner.storable import priced, storable
from earmark.runner.store import Store
from earmark.systems import cores
from earmark.systems.base import (
    AnySystem,
    Composite,
    Reply,
    Request,
    System,
    Usage,
    with_term_order,
)
from earmark.systems.composites.pieces import InPieces
from earmark.systems.constraints import as_earlier
from earmark.systems.live.behind_vad import BehindVad
from earmark.systems.live.support import streams
from earmark.systems.redaction import KnownKeys

if TYPE_CHECKING:
    from earmark.runner.ray.cluster import Cluster

Stored = tuple[int, Reply]
"""A reply, and its number in the store."""


class Dispatcher:
    """Every call of a run goes through here, so that none is made twice."""

    def __init__(self, store: Store, settings: Settings) -> None:
        own = None if settings.budget is None else Budget(settings.budget)
        self.budget = settings.shared_budget or own
        self.lanes: list[Lane] = []
        self.store, self.keys = store, KnownKeys()
        self.reordered = False
        """Some reply was found under another order of the key terms."""
        self._other_orders, self._add_order = cache(store.other_orders), cache(store.add_order)
        self._settings = settings
        self._since = 0.0 if settings.max_age is None else time.time() - 3600 * settings.max_age
        self._claims = Claims(store.folder)
        # More would only take the interpreter's lock from the event loop, and delay its calls.
        self._threads = ThreadPoolExecutor(max(1, cores.available() // 2), "earmark-audio")
        self._lanes: dict[int, tuple[System, Lane]] = {}
        self._pending: dict[str, tuple[Lane, asyncio.Future[Stored | EarmarkError]]] = {}
        self._cluster: Cluster | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(lane.close() for lane in self.lanes), return_exceptions=True)
        self._claims.close()
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._cluster is not None:
            self._cluster.close()

    def memory(self) -> Memory:
        return Memory(self._threads)

    def lane(self, system: System) -> Lane:
        if id(system) not in self._lanes:
            new = Lane(system, self._settings, self.budget, self._place, self.keys)
            twins = (
                lane
                for lane in self.lanes
                if lane.identity == new.identity and lane.system.secrets() == system.secrets()
            )
            if (lane := next(twins, new)) is new:
                self.lanes.append(new)
            self._lanes[id(system)] = system, lane
        return self._lanes[id(system)][1]

    def recall(self, system: AnySystem, question: KeyedRequest) -> Exchange | None:
        """The stored reply of a plain system, if there is one that needs no look at the audio."""
        if not isinstance(system, System) or not system.stored:
            return None
        if question.request.live and not streams(system):
            return None
        request, lane = question.request, self.lane(system)
        system.check_request(request)
        # A run's own order comes first, so that the same command gives the same result.
        for order in ((), *(self._other_orders(request.keywords) if request.keywords else ())):
            asked = KeyedRequest(with_term_order(request, order)) if order else question
            found = self.store.reply(asked.key(system, lane.identity), self._since)
            if found and not _too_long(system, request, found[1].seconds):
                lane.reused += 1
                self.reordered |= bool(order)
                return _exchange(lane, system, request, found)
        if request.earlier:
            key = KeyedRequest(as_earlier(request)).key(system, lane.identity)
            found = self.store.reply(key, self._since)
            if found and request.earlier.readable(found[1].text):
                lane.reused += 1
                return _exchange(lane, system, request, found)
        return None

    async def call(self, system: AnySystem, request: Request, lease: Lease) -> Exchange:
        """The system's reply. Raises `CallError` or `UnreadableAudioError`."""
        if request.live and not streams(system):
            await lease.take(request.clips)
            return await self._compose(BehindVad(system), with_end_of_turn(system, request), lease)
        if isinstance(system, Composite):
            return await self._compose(system, request, lease)
        if not system.stored:
            reply = storable(await system.reply(request), system.secrets())
            return Exchange(type(system).__name__, "part", reply)
        lane, question = self.lane(system), KeyedRequest(request)
        if stored := self.recall(system, question):
            return stored
        longest = system.longest_for(request)
        if longest and _too_long(system, request, await lease.seconds(request.clips)):
            await lease.take(request.clips)
            return await self._compose(InPieces(system, longest), request, lease)
        key = question.key(system, lane.identity)
        if not (found := self._stored(lane, key)):
            if not self._settings.dry_run:
                lane.check()
                # Memory comes first. Others may wait for this call while they hold theirs, so
                # whoever makes a call must never wait for memory.
                await lease.take(request.clips)
            sent = as_sent(system, request)
            found = await self._join(lane, key) or await self._own(lane, key, sent, lease)
        return _exchange(lane, system, request, found)

    def _stored(self, lane: Lane, key: str) -> Stored | None:
        found = self.store.reply(key, self._since)
        lane.reused += found is not None
        return found

    async def _join(self, lane: Lane, key: str) -> Stored | None:
        """The reply of a call in flight, if there is one."""
        while key in self._pending:
            owner, pending = self._pending[key]
            shared = await asyncio.shield(pending)
            if isinstance(shared, tuple):
                lane.reused += 1
                return shared
            # The same model under another API key may yet succeed.
            if owner is lane or self._settings.dry_run:
                raise type(shared)(str(shared))
        return None

    async def _own(self, lane: Lane, key: str, request: Request, lease: Lease) -> Stored:
        lease.called = True
        pending: asyncio.Future[Stored | EarmarkError] = asyncio.get_running_loop().create_future()
        self._pending[key] = lane, pending
        try:
            make = self._pretend if self._settings.dry_run else self._make
            reply = await make(lane, key, request, lease)
        except EarmarkError as error:
            pending.set_result(error)
            raise
        else:
            pending.set_result(reply)
            return reply
        finally:
            pending.cancel()
            # A dry run stores nothing, so it remembers its calls here.
            if not self._settings.dry_run:
                del self._pending[key]

    async def _make(self, lane: Lane, key: str, request: Request, lease: Lease) -> Stored:
        async with self._claims.hold(key):
            if stored := self._stored(lane, key):
                return stored
            lane.check()
            on_cluster = self._settings.ray is not None and lane.system.local
            # Before opening, so that a rerun whose only misses are broken files loads no model.
            seconds = await (lease.seconds if on_cluster else lease.decode)(request.clips)
            if request.keywords:
                self._add_order(request.keywords)
            job = self.store.job(key, self._since) if lane.system.has_jobs else None
            reply = await lane.call(replace(request, job=job) if job else request, seconds)
            number = self.store.add_reply(key, lane.label, reply)
            if job:
                lane.system.delete_job(job)
                job.clear()
            return number, reply

    async def _pretend(self, lane: Lane, key: str, request: Request, lease: Lease) -> Stored:
        seconds = await lease.seconds(request.clips)
        usage = await lease.memory.aside(lambda: lane.system.estimate(request))
        cost = lane.system.cost(usage)
        lane.made += 1
        lane.cost = None if cost is None or lane.cost is None else lane.cost + cost
        # As long as a transcript, and unique, so that a cascade's second half is priced too.
        words = round(2.5 * seconds) or usage.output_tokens
        return 0, Reply(key + " word" * words, usage=usage, latency=0.0, cost=cost)

    async def _compose(self, system: Composite, request: Request, lease: Lease) -> Exchange:
        """The composite's reply, with the usage, time and cost of the calls that made it."""
        asked: list[Exchange] = []

        async def call(part: AnySystem, question: Request) -> Reply:
            asked.append(exchange := await self.call(part, question, lease))
            return exchange.reply

        last = await system.compose(request, call)
        # The calls may have ended in any order, and a stored reply is paid for once.
        by_id = {part.id or 0: part for exchange in asked for part in exchange.calls}
        parts = tuple(by_id[number] for number in sorted(by_id))
        seconds = max([last.seconds, *(exchange.reply.seconds for exchange in asked)])
        whole = _summed(replace(last, seconds=seconds), [part.reply for part in parts])
        if request.live:
            whole = replace(whole, latency=None)
        return Exchange(type(system).__name__, "part", whole, parts=parts)

    async def _place(self, system: System) -> System:
        if self._settings.ray is None or not system.local:
            return system
        if self._cluster is None:
            from earmark.runner.ray import cluster

            self._cluster = cluster.connect(self._settings.ray)
        return await self._cluster.spread(system)


def _exchange(lane: Lane, system: System, request: Request, found: Stored) -> Exchange:
    reply = priced(system, found[1])
    lane.health.answered(request, found[0], reply)
    return Exchange(lane.label, "part", reply, found[0])


def _too_long(system: System, request: Request, seconds: float) -> bool:
    """Whether it must be transcribed in pieces, whose own lengths may be off by rounding."""
    whole = request.transcription and not request.live
    return whole and seconds > (system.longest_for(request) or math.inf) + 1e-6


def _summed(last: Reply, calls: Sequence[Reply]) -> Reply:
    if not calls:
        return last
    costs = [call.cost for call in calls if call.cost is not None]
    latency = sum(call.latency or 0.0 for call in calls)
    waited = latency - (last.latency or 0.0)
    timed = all(call.latency is not None for call in calls)
    return replace(
        last,
        usage=Usage(*map(sum, zip(*(astuple(call.usage) for call in calls), strict=True))),
        latency=latency if timed else None,
        first_token=None if last.first_token is None else waited + last.first_token,
        first_sound=waited + last.first_sound if timed and last.first_sound is not None else None,
        cost=sum(costs) if len(costs) == len(calls) else None,
    )
