"""What the live stand-ins share: the server's life, the delay of its results, and faults."""

import asyncio
import json
import socket
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from tests.support.services.base import KEY
from tests.support.streaming.ears import ToneEars

DROPS = ("drop at once", "drop", "close", "garble", "drop at the end", "mute at the end")
"""Faults of the line. "drop", "close" and "garble" strike after the first words."""


class Refused(Exception):  # noqa: N818
    """`kind` is "key", "credit", "busy", "invalid" or "crash"."""

    def __init__(self, kind, words="refused"):
        self.kind, self.words = kind, words


@dataclass
class Asked:
    """A stream that the service accepted, in the same shape for every service."""

    model: str
    rate: int
    silence: float | None
    """The quiet that ends a turn. None if only the client ends one."""
    language: str | None = None
    keywords: list[str] = field(default_factory=list)
    wire: dict = field(default_factory=dict)
    seconds: float = 0.0
    forced_at: list[float] = field(default_factory=list)


class StreamService:
    """One connection's protocol is a `Line`. This is the server, which keeps its port for life.

    delay    seconds from the audio that decides a result to its sending
    faults   one entry for each connection: None, one of `DROPS`, or a kind of `Refused`
    ears     makes the recogniser, from the rate and the silence that ends a turn
    most     the most streams at once
    edit     a function from each message to the list of those that are sent in its place

    It counts `requests` (connections), and lists what was `asked` and every message `sent`.
    """

    spec: str
    key_variable: str
    base_variable: str
    path: str
    line: type
    prefix = ""
    modes = ("native", "forced")
    refuses_handshake = False
    """It refuses with an HTTP status where it can, and not within the socket."""
    connected = False
    """It bills for the time connected."""
    setting = 0.4
    """The `end_of_turn` with which 0.4 s of silence ends a turn."""
    patient = 1.2
    """One that sits out a pause of 0.9 s."""

    def __init__(self, delay=0.0, faults=(), ears=ToneEars, most=None, edit=None, remember=True):
        self.delay, self.faults, self.ears, self.most = delay, iter(faults), ears, most
        self.edit, self.remember = edit or (lambda message: [message]), remember
        self.requests = self.open = self.peak = 0
        self.asked, self.sent = [], []
        self.socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.host = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.url = f"http://{self.host}{self.prefix}"

    @property
    def env(self):
        return {self.base_variable: self.url, self.key_variable: KEY}

    def point(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    def presented_key(self, request):
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    async def start(self):
        """Serve on the running loop, for as long as that lasts."""
        handler = web.Server(self._handle, access_log=None)
        loop = asyncio.get_running_loop()
        server = await loop.create_server(handler, sock=self.socket.dup(), backlog=1024)
        self._serving = loop.create_task(server.serve_forever())

    async def _handle(self, request):
        if request.path != self.path:
            return web.json_response({"message": "Not found"}, status=404)
        self.requests += 1
        fault, key = next(self.faults, None), self.presented_key(request)
        fault = "key" if key != KEY else "busy" if self.open == self.most else fault
        refusal = Refused(fault, f"refused the key {key}") if fault not in (None, *DROPS) else None
        statuses = {"key": 401, "credit": 402, "busy": 429, "invalid": 404}
        if self.refuses_handshake and fault in statuses:
            return web.json_response({"err_msg": refusal.words}, status=statuses[fault])
        line = self.line(self, request, fault)
        self.open += 1
        self.peak = max(self.peak, self.open)
        try:
            return await line.run(refusal)
        finally:
            self.open -= 1


class Line:
    """A subclass has `connected`, `control`, `tell` and `error`, and calls `accept`."""

    shortest, longest = 0, 10**9
    """The seconds of audio that a chunk may hold."""

    def __init__(self, service, request, fault):
        self.service, self.request, self.fault = service, request, fault
        self.socket = web.WebSocketResponse(autoping=False, timeout=0.1)
        self.clock, self.outbox = asyncio.get_running_loop().time, asyncio.Queue()
        self.asked, self.turn, self.mute = None, [], False
        """`turn` has the settled words of the open turn."""

    def connected(self, query):
        """The socket is open."""

    def control(self, message):
        """A text frame has come. It is None if the frame is empty."""
        raise NotImplementedError

    def tell(self, heard):
        """Send the recogniser's news."""
        raise NotImplementedError

    def error(self, refusal):
        """The message that tells of it, if any, and the close code, if any."""
        raise NotImplementedError

    def accept(self, *fields, **named):
        self.asked, self.began = Asked(*fields, **named), self.clock()
        self.ears = self.service.ears(self.asked.rate, self.asked.silence)
        if self.service.remember:
            self.service.asked.append(self.asked)

    def expect(self, fields, required, optional):
        if wrong := (set(required) - set(fields)) | (set(fields) - {*required, *optional}):
            raise Refused("invalid", f"missing or unknown: {sorted(wrong)}")

    def within(self, value, low, high):
        if not low <= float(value) <= high:
            raise Refused("invalid", f"{value} is not from {low} to {high}")
        return float(value)

    def say(self, message, wait=True):
        for each in self.service.edit(message):
            self.outbox.put_nowait((self.clock() + self.service.delay * wait, each))

    def hang_up(self, code=1000):
        self.outbox.put_nowait((0, code))

    def audio(self, pcm):
        if self.asked is None or not pcm or len(pcm) % 2:
            raise Refused("invalid", "audio must be whole samples, and follow the settings")
        self.asked.seconds += self.within(
            len(pcm) / 2 / self.asked.rate, self.shortest, self.longest
        )
        for heard in self.ears.feed(pcm):
            self._news(heard)

    def force(self):
        self.asked.forced_at.append(round(self.asked.seconds, 4))
        self._news(self.ears.end("forced"))

    def flush(self):
        """The client has asked for the end."""
        self._last_moment()
        self._news(self.ears.end("closed"))

    async def run(self, refusal):
        await self.socket.prepare(self.request)
        sender = asyncio.create_task(self._send())
        try:
            if self.fault == "drop at once":
                self.request.transport.abort()
            elif refusal and refusal.kind != "crash":
                raise refusal
            else:
                self.connected(self.request.query)
                await self._receive()
        except Refused as refused:
            message, code = self.error(refused)
            if message:
                self.say(message, wait=False)
            if code:
                self.hang_up(code)
            async for _ in self.socket:
                pass
        finally:
            sender.cancel()
        return self.socket

    async def _receive(self):
        async for frame in self.socket:
            if frame.type is WSMsgType.BINARY:
                self.audio(frame.data)
            elif frame.type is WSMsgType.TEXT:
                self.control(json.loads(frame.data) if frame.data else None)
            elif frame.type is WSMsgType.PING:
                self._last_moment()
                if not self.mute:
                    await self.socket.pong(frame.data)

    async def _send(self):
        while True:
            due, message = await self.outbox.get()
            await asyncio.sleep(due - self.clock())
            if self.mute:
                continue
            if message == 1006:
                self.request.transport.close()
            elif isinstance(message, int):
                await asyncio.shield(self.socket.close(code=message))
            elif message == "ping":
                await self.socket.ping(b"there?")
            else:
                await self.socket.send_str(
                    message if isinstance(message, str) else json.dumps(message)
                )
                if self.service.remember:
                    self.service.sent.append(message)

    def _news(self, heard):
        if heard is None:
            return
        self.turn += heard.settled
        self.tell(heard)
        if heard.end:
            self.turn = []
        match self.fault:
            case "drop" | "close":
                self.hang_up(1006 if self.fault == "drop" else 1000)
            case "garble":
                self.say('{"type": "Res')
            case "crash":
                raise Refused("crash", "internal error")

    def _last_moment(self):
        self.mute = self.fault in ("drop at the end", "mute at the end")
        if self.fault == "drop at the end" and self.request.transport:
            self.request.transport.abort()


def text_of(words):
    return " ".join(word.text for word in words)
