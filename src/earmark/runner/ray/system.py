"""A local system whose calls are made in Ray actors."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from earmark.audio.portable import portable
from earmark.errors import EarmarkError
from earmark.hashing import digest
from earmark.systems.base import (
    CallError,
    Reply,
    Request,
    RetryError,
    StopError,
    System,
    with_clips,
)
from earmark.version import __version__

_READY_SECONDS = 1800.0
"""Seconds to wait while no actor is ready. A new node may have to start, and fetch the model."""
_MOST_DEATHS = 3
"""If an actor dies this often while it opens a system, the system is taken for the cause."""


@dataclass(frozen=True, slots=True, eq=False)
class Worker:
    actor: Any
    depth: int
    """The most calls of one system that it is sent at once."""


class RaySystem(System):
    """Each call goes to the ready actor with the most room.

    Ray places the actors and restarts them. A call that dies with its actor is sent to another
    rather than left to Ray, which would hold it until there is a node for that same actor.
    """

    local = True

    def __init__(self, system: System, workers: Sequence[Worker]) -> None:
        self._system = system
        self._identity = digest(system.identity())
        self._depths = {worker: min(worker.depth, system.concurrency) for worker in workers}
        self.hears, self.reads = system.hears, system.reads
        self.concurrency = sum(self._depths.values())
        self._calls = dict.fromkeys(workers, 0)
        self._opening: dict[Worker, asyncio.Task[None]] = {}
        self._ready: set[Worker] = set()
        self._refusal: EarmarkError | None = None
        self._changed = asyncio.Event()

    def identity(self) -> Mapping[str, Any]:
        return self._system.identity()

    def variant(self, request: Request) -> str | None:
        return self._system.variant(request)

    async def open(self) -> None:
        """Return once one actor is ready. The others join in when they are."""
        for worker in self._depths:
            self._reopen(worker)
        await self._free_worker()

    async def close(self) -> None:
        for task in self._opening.values():
            task.cancel()
        closing = [worker.actor.close.remote(self._identity) for worker in self._ready]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*closing, return_exceptions=True), 2)

    async def reply(self, request: Request) -> Reply:
        import ray

        request = await asyncio.to_thread(with_clips, request, portable)
        worker = await self._free_worker()
        self._calls[worker] += 1
        try:
            call = worker.actor.reply.remote(self._identity, request)
            answer: Reply | EarmarkError | None = await call
        except asyncio.CancelledError:
            ray.cancel(call)
            raise
        except ray.exceptions.RayTaskError as error:
            raise CallError(f"In a Ray worker: {_last_line(error)}") from None
        except ray.exceptions.RayError:
            answer = None
        finally:
            self._calls[worker] -= 1
            self._changed.set()
        if answer is None:
            self._reopen(worker)
            raise RetryError("its Ray worker died")
        if isinstance(answer, EarmarkError):
            raise answer
        return answer

    async def _free_worker(self) -> Worker:
        while True:
            free = [worker for worker in self._ready if self._calls[worker] < self._depths[worker]]
            if free:
                return min(free, key=lambda worker: self._calls[worker] / self._depths[worker])
            # The actors that have not answered may never get a node, so they are not waited for.
            if self._refusal and not self._ready:
                raise self._refusal
            self._changed.clear()
            try:
                await asyncio.wait_for(
                    self._changed.wait(), None if self._ready else _READY_SECONDS
                )
            except TimeoutError:
                raise StopError(f"No Ray worker was ready in {_READY_SECONDS:g} s.") from None

    def _reopen(self, worker: Worker) -> None:
        if worker in self._ready or worker not in self._opening:
            self._ready.discard(worker)
            self._opening[worker] = asyncio.create_task(self._open(worker))

    async def _open(self, worker: Worker) -> None:
        # With retries, Ray holds this call until the actor has a node and has started.
        method = worker.actor.open.options(max_task_retries=_MOST_DEATHS)
        try:
            refusal = await method.remote(self._identity, self._system, __version__)
        except Exception as error:
            refusal = StopError(f"It could not be opened in a Ray worker: {_last_line(error)}")
        if refusal is None:
            self._ready.add(worker)
        else:
            self._refusal = refusal
        self._changed.set()


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]
