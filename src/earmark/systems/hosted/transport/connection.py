"""HTTP to one service. It imports aiohttp, and so is loaded late."""

import io
import json
import os
import re
import ssl
import sys
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import truststore
from yarl import URL

from earmark.systems.base import CallError, GarbledError, RetryError, StopError
from earmark.systems.hosted.transport.endpoint import Endpoint, credentials
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import Body
from earmark.systems.redaction import redact, spellings
from earmark.version import __version__

# Word timings for a day of speech come to about 30 MB.
LARGEST_REPLY = 64 * 2**20
_LARGEST_ERROR = 2**16
_LARGEST_WRITE = 2**20
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_CONNECT_SECONDS, _CLOSE_SECONDS = 20, 1


class Connection:
    """Makes requests, and turns whatever goes wrong into a `CallError` that holds no secret."""

    def __init__(
        self,
        endpoint: Endpoint,
        headers: Mapping[str, str],
        secrets: Iterable[str],
        diagnose: Callable[[FailedResponse], CallError],
        reports_error: Callable[[Mapping[str, Any]], bool],
    ) -> None:
        self.endpoint = endpoint
        self.succeeded = False
        """Some request has had a 2xx, so the address and the key are right."""
        self._reached = False
        self._diagnose, self._reports_error = diagnose, reports_error
        # aiohttp's `trust_env` would look the proxy up again, in a thread, for every request.
        self._proxy = endpoint.proxy()
        self._secrets, self._passing = tuple(secrets), list[str]()
        if self._proxy:
            if not self._proxy.startswith(("http://", "https://")):
                raise StopError("The proxy in the environment must be an http:// or https:// URL.")
            self._secrets += spellings(credentials(urlsplit(self._proxy)))
        login = {"Authorization": f"Basic {endpoint.login}"} if endpoint.login else {}
        self._headers = {"User-Agent": f"earmark/{__version__}", **login, **headers}
        secure = any(url.startswith("https:") for url in (endpoint.url, self._proxy or ""))
        self._session = aiohttp.ClientSession(
            # The runner limits the calls in flight, and times each as a whole.
            connector=aiohttp.TCPConnector(limit=0, ssl=_tls() if secure else True),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(self._check_handshake,),
        )

    async def close(self) -> None:
        await self._session.close()

    def authorize(self, headers: Mapping[str, str], secrets: Iterable[str]) -> None:
        """Send these headers from now on, and hide these secrets as well as the earlier ones."""
        self._headers = self._headers | dict(headers)
        self._secrets = tuple(dict.fromkeys((*secrets, *self._secrets)))

    @contextmanager
    def hiding(self, *secrets: str) -> Iterator[None]:
        """Keep secrets that serve for one request, such as a signature, out of its errors."""
        self._passing += secrets
        try:
            yield
        finally:
            for secret in secrets:
                self._passing.remove(secret)

    def quote(self, text: str) -> str:
        """A service's words as one short line. Redacted first, so that no half of a key is left."""
        line = " ".join(redact(text, (*self._passing, *self._secrets))[:2000].split())
        line = "".join(filter(str.isprintable, line))
        return line if len(line) <= 400 else f"{line[:400]}…"

    async def json(self, method: str, path: str, body: Body | None = None, **options: Any) -> Any:
        async with self.request(method, path, body, **options) as response:
            return await self.read(response)

    @asynccontextmanager
    async def request(
        self,
        method: str,
        path: str,
        body: Body | None = None,
        *,
        query: Iterable[tuple[str, str]] = (),
        headers: Mapping[str, str] | None = None,
        root: bool = False,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. `path` follows the base URL or, with `root`, just its host."""
        sent = {**self._headers, **(headers or {})}
        data: bytes | io.BytesIO | None = None
        if body:
            sent["Content-Type"] = body.type
            data = body.data if len(body.data) <= _LARGEST_WRITE else io.BytesIO(body.data)
        try:
            async with self._session.request(
                method,
                (self.endpoint.origin if root else self.endpoint.url) + path,
                params=[*self.endpoint.query, *query],
                data=data,
                headers=sent,
                proxy=self._proxy,
                allow_redirects=False,  # A redirect could carry the key and the audio elsewhere.
            ) as response:
                self._reached = True
                if response.status >= 300:
                    raise self._failed(response, await _read(response, _LARGEST_ERROR))
                self.succeeded = True
                yield response
        except (aiohttp.ClientError, OSError) as error:
            # The cause is dropped because its `repr` holds the request's headers.
            raise self._broken(error) from None

    async def upgrade(
        self, path: str, query: Iterable[tuple[str, str]] | str = ()
    ) -> aiohttp.ClientWebSocketResponse:
        """The handshake of a WebSocket. `websocket.connect` wraps what it returns.

        A `query` that is a string is the whole query, and goes byte for byte, as a signed one must.
        """
        url = self.endpoint.url + path
        try:
            return await self._session.ws_connect(
                URL(f"{url}?{query}", encoded=True) if isinstance(query, str) else url,
                params=None if isinstance(query, str) else [*self.endpoint.query, *query],
                headers=self._headers,
                proxy=self._proxy,
                timeout=aiohttp.ClientWSTimeout(ws_close=_CLOSE_SECONDS),
                max_msg_size=LARGEST_REPLY,
                autoping=False,  # It would hide the answer to our own ping.
            )
        except (aiohttp.ClientError, OSError) as error:
            failed = self._broken(error)
        except CallError as error:
            failed = error
        failed.billed = False  # Nothing has been asked yet.
        raise failed

    async def _check_handshake(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Left alone, aiohttp follows a handshake's redirect, and drops the body of a refusal."""
        response = await send(request)
        if aiohttp.hdrs.SEC_WEBSOCKET_KEY in request.headers:
            self._reached = True
            if response.status != 101:
                async with response:
                    raise self._failed(response, await _read(response, _LARGEST_ERROR))
        return response

    def pieces(self, response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        """The body as it arrives."""
        return _pieces(response)

    async def read(self, response: aiohttp.ClientResponse) -> Any:
        return self.parse(response, await self.body(response))

    async def body(self, response: aiohttp.ClientResponse) -> bytes:
        data = await _read(response, LARGEST_REPLY)
        if len(data) > LARGEST_REPLY:
            raise too_large()
        return data

    async def events(self, response: aiohttp.ClientResponse) -> AsyncGenerator[Any, None]:
        """The JSON of each server-sent event, and None for the `[DONE]` that some end with."""
        pending: list[bytes] = []
        async for line in _lines(response):
            if line.startswith(b"data:"):
                pending.append(line[5:].strip())
            elif not line.strip():
                data, pending = b"\n".join(pending), []
                if data == b"[DONE]":
                    yield None
                elif data:
                    yield self.parse(response, data)

    def parse(self, response: aiohttp.ClientResponse, data: bytes) -> Any:
        """A JSON object that tells of no error."""
        value = parse_json(data)
        if not isinstance(value, dict):
            words = self.quote(self._failure(response, data).message)
            # A cut body or a gateway's page is a fault of the network, so it gets every try.
            message = f"{self.endpoint.host} sent no whole JSON object: {words}"
            raise GarbledError(message, RetryError.tries)
        if self._reports_error(value):
            raise self._failed(response, data)
        return value

    def _failed(self, response: aiohttp.ClientResponse, data: bytes) -> CallError:
        error = self._diagnose(failure := self._failure(response, data))
        error.billed |= failure.billed
        return error

    def _failure(self, response: aiohttp.ClientResponse, data: bytes) -> FailedResponse:
        text = data[:_LARGEST_ERROR].decode(errors="replace")
        return FailedResponse(
            response.status, response.headers, parse_json(data), text, response.url.path
        )

    def _broken(self, error: Exception) -> CallError:
        unreachable = (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
            aiohttp.InvalidURL,
        )
        # aiohttp quotes the URL, whose query may be signed, in a spelling of its own.
        cause = self.quote(re.sub(r"\?\S+", "", str(error)) or type(error).__name__)
        if isinstance(error, unreachable) and not self._reached:
            route = " through the proxy" if self._proxy else ""
            if isinstance(error, aiohttp.ClientConnectorCertificateError):
                cause += ". Add its authority to the system's trust store, or set SSL_CERT_FILE."
            return StopError(f"Cannot reach {self.endpoint}{route}: {cause}")
        message = f"The connection to {self.endpoint.host} failed: {cause}"
        return RetryError(message, billed=not isinstance(error, unreachable))


def _tls() -> ssl.SSLContext:
    """Trusts the system's authorities and those of SSL_CERT_FILE. It changes no other context."""
    if sys.platform == "linux" and ssl.get_default_verify_paths().cafile:
        # truststore would read this same file anew for each connection, and so add to latencies.
        return ssl.create_default_context()
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # truststore leaves these variables out on macOS and Windows.
    file, folder = (os.environ.get(name) or None for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    if file or folder:
        with suppress(OSError):  # OpenSSL too passes over a file that it cannot read.
            context.load_verify_locations(file, folder)
    return context


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body, or as much as shows that it is over the limit."""
    data = bytearray()
    while len(data) <= limit and (chunk := await response.content.readany()):
        data += chunk
    return bytes(data)


async def _pieces(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    while chunk := await response.content.readany():
        if (size := size + len(chunk)) > LARGEST_REPLY:
            raise too_large()
        yield chunk


async def _lines(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Lines of any length, where aiohttp's own reader has a small limit."""
    line = bytearray()
    async for chunk in _pieces(response):
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            yield bytes(line + piece)
            line.clear()
        line += rest
    yield bytes(line)
    yield b""


def parse_json(data: bytes) -> Any:
    """Reads past `NaN`, a lone surrogate, a raw line break and a character that is cut in two."""
    try:
        return _DECODER.decode(data.removeprefix(BOM_UTF8).decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def too_large() -> CallError:
    return GarbledError(f"The reply is larger than {LARGEST_REPLY // 2**20} MB.", tries=1)
