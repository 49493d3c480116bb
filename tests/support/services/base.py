"""What the local services share: the server's life, scripted answers, delays and faults."""

import asyncio
import hashlib
import io
import json
import random
import re
import socket
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from types import MappingProxyType
from typing import NamedTuple

import soundfile
from aiohttp import web

KEY = "sk-planted-7f3a9c1e5b2d4f60a8c7"
FAULTS = ("429", "500", "drop", "hang", "trickle", "cut_json", "html")


@dataclass
class Audio:
    data: bytes = field(repr=False)
    seconds: float
    rate: int
    format: str

    @cached_property
    def samples(self):
        return soundfile.read(io.BytesIO(self.data), dtype="float32")[0]


@dataclass
class Asked:
    """A request that the service accepted, in the same shape for every service."""

    model: str
    clips: list[Audio] = field(default_factory=list)
    turns: list[tuple[str, str]] = field(default_factory=list)
    instructions: str | None = None
    language: str | None = None
    keywords: list[str] = field(default_factory=list)
    stream: bool = False
    schema: dict | None = None
    wire: dict = field(default_factory=dict, repr=False)

    @property
    def seconds(self):
        return sum(clip.seconds for clip in self.clips)

    @property
    def prompt(self):
        return self.turns[-1][1] if self.turns else ""

    @property
    def text_tokens(self):
        return 8 + sum(len(text.encode()) for _, text in self.turns) // 3

    @property
    def fingerprint(self):
        """The same for the same audio and words."""
        content = b"".join(clip.data for clip in self.clips) + repr(self.turns).encode()
        return hashlib.sha256(content).hexdigest()[:16]


class Word(NamedTuple):
    text: str
    start: float
    end: float
    speaker: int


@dataclass
class Answer:
    text: str
    finish: str = "stop"  # or cut_short, refusal, blocked
    model: str | None = None  # when another model answers
    usage: bool = True
    logprobs: list | None = None  # in OpenAI's form, for a server that is asked for them
    words: tuple[Word, ...] = ()  # each service lists them in its own way, if it does at all

    @classmethod
    def of(cls, *words):
        """The answer that lists these words, each as (text, start, end, speaker's number)."""
        return cls(" ".join(word[0] for word in words), words=tuple(map(Word._make, words)))

    @property
    def turns(self):
        """Each run of one speaker's words, as one long word, with the words."""
        runs = [list(run) for _, run in groupby(self.words, lambda word: word.speaker)]
        return [
            (run[0]._replace(text=" ".join(word.text for word in run), end=run[-1].end), run)
            for run in runs
        ]

    @property
    def tokens(self):
        """One token a word."""
        return re.findall(r"\S+\s*|\s+", self.text)

    def within(self, max_tokens):
        if max_tokens is None or len(self.tokens) <= max_tokens:
            return self
        return Answer("".join(self.tokens[:max_tokens]), "cut_short", self.model, self.usage)


@dataclass
class Raw(Exception):  # noqa: N818
    """A whole HTTP response. Handlers raise it to refuse; tests give it as a fault or an answer."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)

    def response(self):
        body = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        headers = {"Content-Type": "application/json", **self.headers}
        return web.Response(status=self.status, body=body, headers=headers)


def at_random(share, kinds=FAULTS, seed=0):
    """An endless script of faults, in which `share` of the requests fail."""
    rng = random.Random(seed)
    while True:
        yield rng.choice(kinds) if rng.random() < share else None


class Service:
    """A server on loopback, in a thread, for the length of a `with` block.

    answer       a text, an `Answer` or a `Raw`, or a function from `Asked` to one
    key          the key that it wants, or None for a server that wants none
    models       the models that it serves
    delay, per_second, per_token
                 seconds before the first token: fixed, and for each second of audio; then
                 seconds for each word of the answer
    max_in_flight, max_per_second
                 a rate limit, met with the service's own refusal and `retry_after`
    faults       one entry for each request, in order: None, a `Raw`, or one of `FAULTS`,
                 "wrong_shape", "no_credit", "broken_stream" and "lost_reply" (the work is done,
                 then the line drops)
    mangle       a function that changes the bytes of each answer, or of each event of a stream
    tls          an `ssl.SSLContext`, to serve HTTPS with

    It counts `requests` (all), `asked` (those that the model worked on, and a bill would list),
    `injected` (faults by name), `throttled` and `peak` (the most in flight).
    """

    provider: str
    models: tuple[str, ...]
    key_variable: str
    base_variable: str
    prefix = ""
    settings = MappingProxyType({})
    """What a system needs in earmark.toml to be tested against it."""

    def __init__(
        self,
        answer="hello world",
        *,
        key=KEY,
        models=None,
        delay=0.0,
        per_second=0.0,
        per_token=0.0,
        max_in_flight=None,
        max_per_second=None,
        retry_after=0.05,
        faults=(),
        remember=True,
        mangle=None,
        tls=None,
    ):
        self.answer, self.key, self.models = answer, key, tuple(models or self.models)
        self.delay, self.per_second, self.per_token = delay, per_second, per_token
        self.max_in_flight, self.max_per_second = max_in_flight, max_per_second
        self.retry_after, self.faults, self.remember = retry_after, faults, remember
        self.mangle, self.tls = mangle or bytes, tls
        self.asked, self.headers, self.injected = [], [], Counter()
        self.requests = self.throttled = self.in_flight = self.peak = self.billed = 0
        self._recent, self._breaking = deque(), []

    @property
    def faults(self):
        return self._faults

    @faults.setter
    def faults(self, script):
        self._faults = iter(script)

    @staticmethod
    def configured(server, **settings):
        """All the settings of a system for `server`, which is the class if nothing is served."""
        return {**server.settings, **settings}

    @property
    def spec(self):
        return f"{self.provider}:{self.models[0]}"

    @property
    def env(self):
        return {self.base_variable: self.url} | ({self.key_variable: self.key} if self.key else {})

    def point(self, monkeypatch):
        """Send this maker's calls here."""
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)
        return self

    def __enter__(self):
        self._socket, self._sites = socket.create_server(("127.0.0.1", 0)), []
        self.host = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url, self._routes = self.host + self.prefix, self.routes()
        started = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(started)], daemon=True
        )
        self._thread.start()
        assert started.wait(30), "the server did not start"
        return self

    def __exit__(self, *_):
        self.leave_thread()
        for each in (self._socket, *self._sites):
            each.close()

    def leave_thread(self):
        """Stop serving, but keep the address, at which `start` serves again."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._done.set)
            self._thread.join()

    async def start(self):
        """Serve on the running loop."""
        app = web.Application(middlewares=[self._gate], client_max_size=2**28)
        app.add_routes(self._routes)
        runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await runner.setup()
        self._sites.append(site := self._socket.dup())
        await web.SockSite(runner, site, backlog=1024, ssl_context=self.tls).start()
        return runner

    # Each service defines these.

    def routes(self):
        raise NotImplementedError

    def presented_key(self, request):
        raise NotImplementedError

    def error(self, status, message):
        raise NotImplementedError

    def wrong_key(self, key):
        return self.error(401, f"Invalid API key: {key}")

    def rate_limited(self):
        return self.error(429, "Too many requests")

    def no_credit(self):
        raise NotImplementedError

    # What their handlers use.

    def hear(self, data, formats=("WAV", "FLAC", "MP3", "OGG"), shortest=0.0):
        try:
            info = soundfile.info(io.BytesIO(data))
        except soundfile.LibsndfileError:
            raise self.error(400, "The audio is corrupt or unsupported") from None
        if info.format not in formats:
            raise self.error(400, f"{info.format} audio is not supported")
        if info.duration < shortest:
            raise self.error(400, "Audio duration is too short")
        return Audio(data, info.duration, info.samplerate, info.format)

    def expect(self, fields, required, optional):
        for name in required:
            if name not in fields:
                raise self.error(400, f"Missing required parameter: {name}")
        for name in fields:
            if name not in (*required, *optional):
                raise self.error(400, f"Unknown parameter: {name}")

    def decide(self, asked):
        """Bill the request, and find its answer."""
        answer = self.answer(asked) if callable(self.answer) else self.answer
        if isinstance(answer, Raw):
            raise answer
        self.billed += 1
        if self.remember:
            self.asked.append(asked)
        return Answer(answer) if isinstance(answer, str) else answer

    async def think(self, asked, max_tokens=None):
        answer = self.decide(asked).within(max_tokens)
        await asyncio.sleep(self.wait(asked, answer))
        return answer

    def wait(self, asked, answer):
        writing = 0 if asked.stream else self.per_token * len(answer.tokens)
        return self.delay + self.per_second * asked.seconds + writing

    async def stream(self, request, opening, pieces, closing):
        """Send events: `opening` at once, one of `pieces` for each token, then `closing`."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write("".join(opening).encode())
        now = asyncio.get_running_loop().time
        start = now()
        for count, piece in enumerate(pieces, 1):
            await response.write(self.mangle(piece.encode()))
            if self.breaks(request):
                return response
            await asyncio.sleep(start + count * self.per_token - now())
        await response.write("".join(closing).encode())
        return response

    def breaks(self, request):
        return any(other is request for other in self._breaking)

    async def _serve(self, started):
        runner = await self.start()
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        started.set()
        await self._done.wait()
        await runner.cleanup()

    @web.middleware
    async def _gate(self, request, handler):
        if request.path == "/counts":
            names = ("requests", "billed", "throttled", "peak")
            return web.json_response({name: getattr(self, name) for name in names})
        self.requests += 1
        if self.remember:
            self.headers.append(request.headers)
        try:
            self._admit(request)
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
            try:
                fault = next(self.faults, None)
                if fault:
                    return await self._fail(fault, request, handler)
                response = await handler(request)
                if getattr(response, "body", None):
                    response.body = self.mangle(response.body)
                return response
            finally:
                self.in_flight -= 1
        except Raw as refusal:
            return refusal.response()

    def _admit(self, request):
        if self.key and self.presented_key(request) != self.key:
            raise self.wrong_key(self.presented_key(request))
        now = time.monotonic()
        while self._recent and self._recent[0] < now - 1:
            self._recent.popleft()
        if self.in_flight == self.max_in_flight or len(self._recent) == self.max_per_second:
            self.throttled += 1
            raise self._slow_down()
        self._recent.append(now)

    def _slow_down(self):
        refusal = self.rate_limited()
        if self.retry_after is not None:
            refusal.headers["Retry-After"] = str(self.retry_after)
        return refusal

    async def _fail(self, fault, request, handler):
        if isinstance(fault, Raw):
            return fault.response()
        self.injected[fault] += 1
        if fault == "broken_stream":
            self._breaking.append(request)
            return await handler(request)
        await (handler(request) if fault == "lost_reply" else request.read())
        if fault in ("drop", "lost_reply"):
            request.transport.abort()
            return web.Response()
        if fault == "hang":
            await asyncio.Event().wait()
        if fault == "trickle":
            response = web.StreamResponse(headers={"Content-Type": "application/json"})
            await response.prepare(request)
            while True:
                await response.write(b" ")
                await asyncio.sleep(0.05)
        page = b"<html><head><title>Gateway</title></head><body>Please try again</body></html>"
        raise {
            "429": self._slow_down(),
            "500": self.error(500, "The server had an error"),
            "no_credit": self.no_credit(),
            "cut_json": Raw(200, b'{"text": "hello wor'),
            "html": Raw(200, page, {"Content-Type": "text/html"}),
            "wrong_shape": Raw(200, {"ok": True}),
        }[fault]


async def read_form(request, audio="file"):
    """A multipart form: the file's name and bytes, and each other field's list of values."""
    name, data, fields = None, None, {}
    async for part in await request.multipart():
        if part.name == audio:
            name, data = part.filename, b""
            while chunk := await part.read_chunk(2**20):
                data += chunk
        else:
            fields.setdefault(part.name, []).append(await part.text())
    return name, data, fields


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"
