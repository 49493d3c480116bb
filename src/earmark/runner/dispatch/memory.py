"""Decodes audio for the calls that need it, and bounds how much of it is held at once."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import TypeVar

from earmark.audio.clip import Cached, Clip
from earmark.errors import UnreadableAudioError
from earmark.runner.dispatch.limits import Allowance

T = TypeVar("T")
E = TypeVar("E", bound=BaseException)

DECODED_SECONDS = 7200.0
"""The most audio held in memory: 460 MB at 16 kHz. One longer clip is still let through."""


class Memory:
    """Room for decoded audio, and threads to decode it that no system can tie up."""

    def __init__(self, threads: Executor) -> None:
        self.room = Allowance(DECODED_SECONDS)
        self._threads = threads

    async def aside(self, work: Callable[[], T]) -> T:
        """Do the work off the event loop."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)


class Lease:
    """One sample's share of memory, held from when a call first needs its audio."""

    __slots__ = ("_amount", "_copies", "_lengths", "_lock", "called", "memory")

    def __init__(self, memory: Memory, copies: int = 1) -> None:
        self.called = False
        self.memory = memory
        self._copies = copies
        self._lock = asyncio.Lock()
        self._amount: float | None = None
        self._lengths: dict[tuple[Clip, ...], float] = {}

    async def take(self, clips: Sequence[Clip]) -> None:
        """Wait for room for the clips."""
        if not clips or self._amount is not None:
            return
        async with self._lock:
            if self._amount is None:
                amount = await self.seconds(clips) * self._copies
                await self.memory.room.take(amount)
                self._amount = amount

    async def seconds(self, clips: Sequence[Clip]) -> float:
        """The length of the clips, without decoding them."""
        if (key := tuple(clips)) not in self._lengths:
            self._lengths[key] = await self.memory.aside(lambda: sum(c.seconds() for c in clips))
        return self._lengths[key]

    async def decode(self, clips: Sequence[Clip]) -> float:
        """Decode the clips, and give their length. Only the first caller does the work."""
        if not clips:
            return 0.0  # Without the lock, which another call may hold while it waits for room.
        async with self._lock:
            if all(isinstance(clip, Cached) and clip.loaded for clip in clips):
                return sum(clip.seconds() for clip in clips)
            return await self.memory.aside(lambda: sum(clip.load().seconds for clip in clips))

    def end(self) -> None:
        if self._amount is not None:
            self.memory.room.give_back(self._amount)


def fits(clips: Sequence[Clip], copies: int) -> bool:
    """Whether `copies` versions of the clips fit in memory at once."""
    try:
        return copies * sum(clip.seconds() for clip in clips) <= DECODED_SECONDS
    except UnreadableAudioError:
        return True


def without_traceback(error: E) -> E:
    """The error without tracebacks or causes, whose frames would keep decoded audio alive."""
    chain: list[BaseException | None] = [error]
    while chain:
        if (link := chain.pop()) is not None:
            chain += link.__cause__, link.__context__
            link.__traceback__ = link.__cause__ = link.__context__ = None
    return error
