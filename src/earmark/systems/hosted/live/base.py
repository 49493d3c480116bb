"""What streaming services share: the address, the price, and what a failure means."""

import asyncio
import gc
import math
import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, get_args

from earmark.errors import InputError
from earmark.systems.base import (
    CallError,
    GarbledError,
    Reply,
    Request,
    RetryError,
    StopError,
    Usage,
)
from earmark.systems.hosted.base import Hosted
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.live.session import PATIENCE, JsonMessage, Refusal, Session
from earmark.systems.hosted.prices import Price, list_price
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import ClosedError, FailedResponse
from earmark.systems.hosted.transport.wire import pairs
from earmark.systems.live.options import Live, Mode
from earmark.systems.live.stream import Stream

Meaning = Literal["stop", "throttle", "retry", "invalid", "fail"]
"""`fail` is for one clip. `invalid` is `stop` until the system has answered, and then `fail`."""

_USUAL_TAIL = 2.5
"""The seconds for which a stream usually goes on after the speech."""
_TELEPHONE, _WIDE = 8000, 16_000
_UNHEARD = 1.0
"""An error within this many seconds of audio refuses the whole stream, so nothing is billed."""
_PROTOCOL_FAULTS = ("1003", "1007", "1009")


@dataclass(eq=False, repr=False, kw_only=True)
class Streaming(Hosted):
    """A provider's live service. Under `--live` it takes the place of the one for whole clips.

    It has that one's variables and `default_base`, and settings, prices and keys of its own.
    """

    live_modes = get_args(Mode)
    live_only = True
    protocol: ClassVar[type[Session]]
    chunk: ClassVar[float] = 0.02
    """The seconds of audio in a message."""
    rates: ClassVar[tuple[int, ...]] = (8000, 16_000, 22_050, 24_000, 44_100, 48_000)
    hosts: ClassVar[Mapping[str, str]] = {}
    """For a pattern of the maker's hosts for whole clips, the streaming host of that region."""
    meanings: ClassVar[Mapping[Meaning, str]] = {}
    """Patterns for an error's or a close's code, then a space and its words. The first one wins."""
    pause: ClassVar[float | None] = None
    """The seconds that the maker asks for before another try."""
    bills_connection: ClassVar[bool] = False
    """It bills for the time connected, and not for the audio."""

    sample_rate: int | None = None
    """By default 8 kHz audio goes as it is, and any other at 16 kHz."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sample_rate not in (None, *self.rates):
            raise InputError(f"`sample_rate` must be one of {', '.join(map(str, self.rates))}.")
        self._makers_own = False
        for pattern, host in self.hosts.items():
            if found := re.fullmatch(pattern, self.endpoint.host):
                self.endpoint, self._makers_own = self.endpoint.at(found.expand(host)), True

    @abstractmethod
    def path(self) -> str:
        """The socket's path under the base URL."""

    @abstractmethod
    def term_rules(self) -> TermRules: ...

    def query(self, request: Request, live: Live, rate: int) -> JsonMessage:
        """The settings that go in the address."""
        return {}

    def opening(self, request: Request, live: Live, rate: int) -> JsonMessage:
        """The settings that go in a first message."""
        return {}

    def terms(self, request: Request) -> list[str]:
        return self.term_rules().fit(request.keywords)

    def settings(self) -> Mapping[str, Any]:
        return {"chunk": self.chunk}

    def needs_key(self) -> bool:
        return self._makers_own or super().needs_key()

    def listed(self) -> Price | None:
        return list_price(f"{self.provider}-live", self.model)

    def metered(self, request: Request, seconds: float) -> Usage:
        boosted = self.extra.get(self.term_rules().field) or self.terms(request)
        return Usage(seconds, term_seconds=seconds if boosted else 0.0)

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        """The tail after the clip is sent, and so is billed."""
        seconds = sum(clip.seconds() for clip in request.clips)
        if live := request.live:
            longest = seconds + live.tail(seconds) + 2 * self.chunk
            usual = max(seconds, live.speech_end + _USUAL_TAIL)
            seconds = math.ceil(longest + 0.1) if most else min(usual, longest)
        if self.bills_connection:
            seconds = seconds + 2 * PATIENCE if most else math.ceil(seconds)
        return self.metered(request, seconds)

    async def open(self) -> None:
        await super().open()
        # A full garbage collection would otherwise stop every stream for a tenth of a second.
        gc.freeze()

    async def close(self) -> None:
        gc.unfreeze()
        await super().close()

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        raise CallError(f"{self.provider}:{self.model} only takes live audio. Add --live.")

    async def reply(self, request: Request) -> Reply:
        from earmark.systems.hosted.transport.websocket import connect

        if (live := request.live) is None or len(request.clips) != 1:
            return await self.call(request, [])
        rate = self._rate(request.clips[0].load().rate)
        stream = await Stream.prepare(request, rate, self.chunk, exact_force=True)
        query, clock = pairs(self.query(request, live, rate)), asyncio.get_running_loop().time
        async with connect(self.http, self.path(), query) as socket:
            session, opened = self.protocol(socket, stream, request), clock()
            try:
                await session.run(self.opening(request, live, rate))
            except (Refusal, ClosedError) as error:
                raise self._explained(error, stream.sent) from None
            except (AttributeError, LookupError, TypeError) as error:
                raise GarbledError(f"The service's reply cannot be read: {error!r}") from None
            connected = clock() - opened
        self.http.succeeded = True
        seconds = session.usage.seconds or (connected if self.bills_connection else stream.sent)
        metered = self.metered(request, seconds)
        usage = replace(session.usage, seconds=metered.seconds, term_seconds=metered.term_seconds)
        # The cost of an hour goes by the seconds that were billed. A phone call has no added tail.
        return replace(stream.reply(session.model, usage, session.messages()), seconds=seconds)

    def _rate(self, own: int) -> int:
        usual = _TELEPHONE if own <= _TELEPHONE else _WIDE
        return self.sample_rate or (usual if usual in self.rates else self.rates[0])

    def _explained(self, error: Refusal | ClosedError, sent: float) -> CallError:
        if isinstance(error, ClosedError):
            code, words, message = str(error.code), error.reason, str(error)
        else:
            code, words = self.http.quote(error.code), self.http.quote(error.words).rstrip(".")
            message = f"{self.endpoint.host} reported {code or 'an error'}: {words}."
        if re.search("sample.?rate", words, re.IGNORECASE):
            message += " To send another rate, set `sample_rate` in earmark.toml."
        failed: CallError
        match self._meaning(code, words):
            case "retry":
                asks = isinstance(error, Refusal) or bool(error.reason)
                return RetryError(message, self.pause if asks else None, billed=True)
            case "throttle":
                failed = RetryError(message, self.pause, throttled=True)
            case "stop":
                about_key = re.search("auth|api.?key", f"{code} {words}", re.IGNORECASE)
                failed = StopError(f"{message} {self.key_source()}" if about_key else message)
            # One clip's language may be refused though the settings are right.
            case "invalid" if not self.http.succeeded and "language" not in words.lower():
                failed = StopError(message)
            case _:
                failed = CallError(message)
        failed.billed = sent >= _UNHEARD
        return failed

    def _meaning(self, code: str, words: str) -> Meaning:
        failure = FailedResponse(0, {}, None, f"{code} {words}")
        if self.hopeless(failure):
            return "stop"
        found = (meaning for meaning, pattern in self.meanings.items() if failure.says(pattern))
        return next(found, "invalid" if code in _PROTOCOL_FAULTS else "retry")


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(1000 * seconds)
