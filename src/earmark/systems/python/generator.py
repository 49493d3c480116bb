"""A user's generator as a live system: it takes `chunks`, and yields `(kind, text)`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any

from earmark.systems.base import CallError
from earmark.systems.live.events import END_OF_TURN, FINAL, PARTIAL
from earmark.systems.live.stream import Chunk, Stream
from earmark.systems.python.threads import in_daemon

_KINDS = (PARTIAL, FINAL, END_OF_TURN)


async def play_to_async(stream: Stream, start: Callable[[AsyncIterator[Chunk]], Any]) -> None:
    """The clock starts when the generator asks for its first chunk, after its own set-up."""
    waiting: asyncio.Queue[Chunk | None] = asyncio.Queue()
    ready = asyncio.Event()

    async def chunks() -> AsyncIterator[Chunk]:
        ready.set()
        while chunk := await waiting.get():
            yield chunk

    player = asyncio.create_task(_play(stream, ready, waiting.put_nowait))
    try:
        async for result in start(chunks()):
            _note(stream, *_checked(result))
        _check_heard(player)
    finally:
        player.cancel()


async def play_to_plain(stream: Stream, start: Callable[[Iterator[Chunk]], Iterable[Any]]) -> None:
    """The same for a plain generator, which runs in a thread. A slow one falls behind the audio."""
    waiting: SimpleQueue[Chunk | None] = SimpleQueue()
    ready, loop = asyncio.Event(), asyncio.get_running_loop()

    def chunks() -> Iterator[Chunk]:
        loop.call_soon_threadsafe(ready.set)
        yield from iter(waiting.get, None)

    def work() -> None:
        for result in start(chunks()):
            loop.call_soon_threadsafe(_note, stream, *_checked(result))

    player = asyncio.create_task(_play(stream, ready, waiting.put))
    try:
        await in_daemon(work)
        _check_heard(player)
    finally:
        player.cancel()
        waiting.put(None)


async def _play(stream: Stream, ready: asyncio.Event, put: Callable[[Chunk | None], None]) -> None:
    await ready.wait()
    async for chunk in stream:
        put(chunk)
    put(None)


def _check_heard(player: asyncio.Task[None]) -> None:
    if not player.done():
        raise CallError("it returned before the audio had ended. Read `chunks` to their end.")


def _checked(result: object) -> tuple[str, str, float | None]:
    """A third item is the second of the audio at which the text starts."""
    match result:
        case (str(kind), str(text)) if kind in _KINDS:
            return kind, text, None
        case (str(kind), str(text), int(start) | float(start)) if kind in _KINDS:
            return kind, text, start
    kinds = ", ".join(map(repr, _KINDS))
    raise CallError(f"it yielded {result!r:.60}. Yield (KIND, text), where KIND is one of {kinds}.")


def _note(stream: Stream, kind: str, text: str, start: float | None) -> None:
    if kind == PARTIAL:
        stream.partial(text, start)
    else:
        stream.final(text, start)
    if kind == END_OF_TURN:
        stream.end_of_turn()
