"""What runs inside a Ray actor: every local system of a run, on that actor's cores."""

import asyncio
from dataclasses import replace

from earmark.audio.clip import Cached
from earmark.errors import EarmarkError
from earmark.hashing import digest
from earmark.systems.base import CallError, Reply, Request, StopError, System, describe, with_clips
from earmark.systems.redaction import KnownKeys
from earmark.version import __version__

ALLOCATOR = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
}
"""The command line's memory settings, as glibc reads them at the start of a process."""


class Actor:
    """Errors are returned, not raised, so that they reach the driver as themselves."""

    def __init__(self) -> None:
        self._systems: dict[str, System] = {}
        self._keys = KnownKeys()
        """A worker may hold keys that the driver does not know."""

    async def open(self, identity: str, system: System, version: str) -> EarmarkError | None:
        if version != __version__:
            return StopError(f"A Ray worker has earmark {__version__}, and this is {version}.")
        if identity in self._systems:
            return None
        try:
            if digest(await asyncio.to_thread(system.identity)) != identity:
                return StopError(
                    "A Ray worker has a different copy of this model, or none. "
                    "A model in a folder must be at the same path on every machine."
                )
            await system.open()
        except Exception as error:
            return StopError(self._keys.redact(describe(error)))
        self._systems[identity] = system
        return None

    async def reply(self, identity: str, request: Request) -> Reply | EarmarkError | None:
        """None if the system is not open here, as after a restart."""
        if identity not in self._systems:
            return None
        loop = asyncio.get_running_loop()
        try:
            request, seconds = await asyncio.to_thread(_decoded, request)
            started = loop.time()
            reply = await self._systems[identity].reply(request)
            latency = loop.time() - started if reply.latency is None else reply.latency
            return replace(reply, seconds=seconds, latency=latency)
        except EarmarkError as error:
            error.args = (self._keys.redact(str(error)),)
            return error
        except Exception as error:
            return CallError(self._keys.redact(describe(error)))

    async def close(self, identity: str) -> None:
        if system := self._systems.pop(identity, None):
            await system.close()


def _decoded(request: Request) -> tuple[Request, float]:
    request = with_clips(request, Cached)
    return request, sum(clip.load().seconds for clip in request.clips)
