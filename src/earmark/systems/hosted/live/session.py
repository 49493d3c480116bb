"""One stream on one WebSocket: audio goes out while the service's messages come in."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from earmark.systems.base import Request, RetryError, Usage
from earmark.systems.hosted.transport.failure import ClosedError
from earmark.systems.hosted.transport.wire import find
from earmark.systems.live.stream import Stream

if TYPE_CHECKING:
    from earmark.systems.hosted.transport.websocket import Socket

JsonMessage = Mapping[str, Any]

PATIENCE = 10.0
"""The seconds that a service has to get ready, and to confirm the end of a stream."""
FINAL_WAIT = 5.0
"""The seconds that a requested final is waited for, once the audio has ended."""


class Refusal(Exception):  # noqa: N818 (it is read, and never shown as it is)
    """The service's own error message. `Streaming.meanings` says what its code means."""

    def __init__(self, code: object, words: object) -> None:
        self.code, self.words = str(code or ""), str(words or "no reason")


class WordInterval(NamedTuple):
    """Where some words lie in the audio, in seconds."""

    start: float | None = None
    end: float | None = None


def span_of(words: Iterable[Any], start: str, end: str, per_second: int = 1) -> WordInterval:
    """From the first of these words to the last. `start` and `end` name their fields."""

    def times(name: str) -> list[float]:
        values = (find(object, word, name) for word in listed)
        return [value / per_second for value in values if isinstance(value, int | float)]

    listed = list(words)
    return WordInterval(min(times(start), default=None), max(times(end), default=None))


class Session(ABC):
    """A service's protocol. A subclass says what to send, and what each message means."""

    def __init__(self, socket: "Socket", stream: Stream, request: Request) -> None:
        assert request.live is not None
        self.socket, self.stream, self.live = socket, stream, request.live
        self.model: str | None = None
        self.usage = Usage()
        """What the service says that it bills. Without seconds, they are those of the audio."""
        self.finishing = False
        """All the audio has been sent."""
        self.ended = False
        """The service has confirmed the end. `handle` sets it."""
        self._handled = asyncio.Event()
        # Unparsed, or the garbage collector would stop every stream to look through them.
        self._log: list[tuple[float, bytes]] = []

    def messages(self) -> list[dict[str, Any]]:
        """Each message, with the stream's time when it arrived."""
        return [{"time": time, "message": self.socket.parse(data)} for time, data in self._log]

    async def begin(self, settings: JsonMessage) -> None:  # noqa: B027
        """Send any settings that are not in the address, and wait until the service is ready."""

    async def send(self, pcm: bytes) -> None:
        await self.socket.send_bytes(pcm)

    @abstractmethod
    async def force(self) -> None:
        """Tell the service that the turn is over."""

    @abstractmethod
    async def finish(self) -> None:
        """Ask for the last words, and for the end to be confirmed."""

    @abstractmethod
    def check(self, message: JsonMessage) -> None:
        """Raise a `Refusal` if the message is an error."""

    @abstractmethod
    def handle(self, message: JsonMessage) -> None:
        """Tell the stream what the message says. One of an unknown type is passed over."""

    def may_close(self, error: ClosedError) -> bool:
        """Whether this close is the service's way of confirming the end."""
        return False

    def awaits_final(self) -> bool:
        """Whether a final has been asked for, and has not come."""
        return False

    async def expect(self, field: str, kind: str) -> JsonMessage:
        """While setting up: the first message of this kind."""
        while (message := await self._next()).get(field) != kind:
            pass
        return message

    async def settle(self) -> None:
        """For a protocol with no closing message: wait for any final, and check the connection.

        If the connection works and no final comes, that is scored against the service.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(FINAL_WAIT):
                while self.awaits_final():
                    await self._next_handled()
        await self.socket.ping()

    async def run(self, settings: JsonMessage) -> None:
        """Play the whole stream. The clock starts once the service is ready."""
        await _within(self.begin(settings), "The service did not get ready")
        tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._play())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if not self.ended:
            next(task for task in tasks if task in done).result()

    async def _play(self) -> None:
        async for chunk in self.stream:
            await self.send(chunk.pcm)
            if chunk.force:
                await self.force()
        self.finishing = True
        await _within(self._end(), "The service did not confirm the end of the stream")

    async def _end(self) -> None:
        await self.finish()
        while not self.ended:
            await self._next_handled()

    async def _listen(self) -> None:
        try:
            while not self.ended:
                self.handle(await self._next())
                self._handled.set()
                if self.ended and not self.finishing:
                    self.ended = False
                    raise ClosedError("The service ended the stream before the audio had ended.")
        except ClosedError as error:
            if not self.may_close(error):
                raise
            self.ended = True

    async def _next(self) -> JsonMessage:
        data = await self.socket.receive_part()
        self._log.append((round(self.stream.now, 4), data))
        message = self.socket.parse(data)
        try:
            self.check(message)
        except Refusal as refusal:
            refusal.code = refusal.code or await self._close_code()
            raise
        return message

    async def _close_code(self) -> str:
        """For an error with no code of its own, that of the close which follows it, if one does."""
        try:
            async with asyncio.timeout(1):
                while True:
                    await self.socket.receive_bytes()
        except ClosedError as error:
            return str(error.code)
        except TimeoutError:
            return ""

    async def _next_handled(self) -> None:
        self._handled.clear()
        await self._handled.wait()


async def _within(work: Awaitable[None], failure: str) -> None:
    try:
        async with asyncio.timeout(PATIENCE):
            await work
    except TimeoutError:
        raise RetryError(f"{failure} within {PATIENCE:g} s.", billed=True) from None
