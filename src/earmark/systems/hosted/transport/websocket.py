"""Messages over a WebSocket. Like `connection`, it imports aiohttp, and so is loaded late."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
import orjson

from earmark.systems.base import GarbledError, RetryError
from earmark.systems.hosted.transport.connection import (
    LARGEST_REPLY,
    Connection,
    parse_json,
    too_large,
)
from earmark.systems.hosted.transport.failure import ClosedError


class Socket:
    """An open WebSocket. `received` holds every message that has been read."""

    def __init__(self, http: Connection, line: aiohttp.ClientWebSocketResponse) -> None:
        self.received: list[dict[str, Any]] = []
        self._http, self._line, self._size = http, line, 0
        self._pong = asyncio.Event()

    async def send(self, message: Mapping[str, Any]) -> None:
        """If the service has hung up, the next `receive` says so, and gives its reason."""
        await self.send_text(orjson.dumps(message))

    async def send_text(self, data: bytes) -> None:
        """As `send`, for UTF-8 that need not be JSON."""
        await self._send(data, aiohttp.WSMsgType.TEXT)

    async def send_bytes(self, data: bytes) -> None:
        """As `send`, for a binary frame."""
        await self._send(data, aiohttp.WSMsgType.BINARY)

    async def ping(self) -> None:
        """Wait until the service has had all that was sent. Another task must be receiving."""
        self._pong.clear()
        await self._send(b"", aiohttp.WSMsgType.PING)
        await self._pong.wait()

    async def receive(self) -> dict[str, Any]:
        """The next JSON object, from a text or a binary frame. Raises `ClosedError` at the end."""
        self.received.append(message := self.parse(await self.receive_part()))
        return message

    async def receive_part(self) -> bytes:
        """The next frame, for a caller that keeps it as part of a reply, whose size is limited."""
        data = await self.receive_bytes()
        self._size += len(data)
        if self._size > LARGEST_REPLY:
            raise too_large()
        return data

    def parse(self, data: bytes) -> dict[str, Any]:
        if not isinstance(message := parse_json(data), dict):
            words, host = self._http.quote(data.decode(errors="replace")), self._http.endpoint.host
            raise GarbledError(f"{host} sent no whole JSON object: {words}", RetryError.tries)
        return message

    async def receive_bytes(self) -> bytes:
        """The next frame as it came. It is not kept, so it does not count as part of a reply."""
        frame, host = await self._line.receive(), self._http.endpoint.host
        while frame.type in (aiohttp.WSMsgType.PING, aiohttp.WSMsgType.PONG):
            if frame.type is aiohttp.WSMsgType.PING:
                await self._send(bytes(frame.data), aiohttp.WSMsgType.PONG)
            else:
                self._pong.set()
            frame = await self._line.receive()
        if frame.type is aiohttp.WSMsgType.CLOSE:
            reason = self._http.quote(frame.extra or "")
            words = f"{host} closed the socket with code {frame.data}: {reason or 'no reason'}"
            raise ClosedError(f"{words.rstrip('.')}.", frame.data, reason)
        if frame.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            raise ClosedError(f"The socket to {host} broke off.")
        data: bytes = frame.data.encode() if isinstance(frame.data, str) else frame.data
        return data

    async def _send(self, data: bytes, kind: aiohttp.WSMsgType) -> None:
        with suppress(ConnectionError, aiohttp.ClientConnectionError):
            await self._line.send_frame(data, kind)


@asynccontextmanager
async def connect(
    http: Connection, path: str, query: Iterable[tuple[str, str]] | str = ()
) -> AsyncIterator[Socket]:
    """A socket at `path` under the base URL, with the key, proxy and TLS of the other calls."""
    async with await http.upgrade(path, query) as line:
        yield Socket(http, line)
