"""Deepgram's live endpoint for Nova and the models before it."""

from typing import ClassVar

from earmark.systems.base import Request, Usage
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.live.base import Meaning, Streaming, milliseconds
from earmark.systems.hosted.live.session import JsonMessage, Refusal, Session, span_of
from earmark.systems.hosted.prices import list_price
from earmark.systems.hosted.transport.wire import find, need
from earmark.systems.hosted.vendors.deepgram import Deepgram, language_code
from earmark.systems.live.options import Live, TurnSetting

_SHORTEST_GAP = 1000
"""The least `utterance_end_ms` that Deepgram takes."""


class _DeepgramSession(Session):
    _in_turn = False

    async def force(self) -> None:
        await self.socket.send({"type": "Finalize"})

    async def finish(self) -> None:
        await self.socket.send({"type": "CloseStream"})

    def check(self, message: JsonMessage) -> None:
        if message.get("type") == "Error":
            code = message.get("code") or message.get("variant")
            raise Refusal(code, message.get("description") or message.get("message"))

    def handle(self, message: JsonMessage) -> None:
        match message.get("type"):
            case "Results":
                self._results(message)
            # Noise can keep `speech_final` from ever coming, so Deepgram advises taking either.
            case "UtteranceEnd" if self._in_turn:
                self._end_turn()
            case "Metadata" if self.finishing:  # Some servers also send one first.
                self.ended = True

    def _results(self, message: JsonMessage) -> None:
        best = need(dict, message, "channel", "alternatives", 0)
        text, span = need(str, best, "transcript"), span_of(best.get("words") or (), "start", "end")
        self.model = find(str, message, "metadata", "model_info", "arch") or self.model
        if not message.get("is_final"):
            self.stream.partial(text, *span)
            return
        worded = any(map(str.isalnum, text))
        self.stream.final(text, *span, space=worded)
        self._in_turn |= worded
        if message.get("from_finalize") or (message.get("speech_final") and self._in_turn):
            self._end_turn()

    def _end_turn(self) -> None:
        self._in_turn = False
        self.stream.end_of_turn()


class DeepgramLive(Streaming, Deepgram):
    protocol: ClassVar[type[Session]] = _DeepgramSession
    turn_setting = TurnSetting("seconds of silence", 0.01, 5)
    reserved: ClassVar[tuple[str, ...]] = (
        "model", "callback", "encoding", "sample_rate", "channels", "endpointing"
    )  # fmt: skip
    meanings: ClassVar[dict[Meaning, str]] = {
        "throttle": "too.many.requests",
        "invalid": "^(1008|4400|SchemaError|UNPARSABLE|INVALID)|DATA-0",
    }

    def assumes_english(self) -> bool:
        return "language" not in self.extra

    def term_rules(self) -> TermRules:
        return Deepgram.term_rules(self)

    def path(self) -> str:
        return self.versioned("v1", "/listen")

    def query(self, request: Request, live: Live, rate: int) -> JsonMessage:
        silence = milliseconds(live.end_of_turn)
        query = {
            "model": self.model,
            "encoding": "linear16",
            "sample_rate": rate,
            "channels": 1,
            "language": self._language(request),
            self.term_rules().field: self.terms(request),
            "interim_results": True,
            "endpointing": silence,
            "utterance_end_ms": max(silence or 0, _SHORTEST_GAP),
            **self.extra,
        }
        off = {"endpointing": False, "utterance_end_ms": None}
        return query | off if live.mode == "forced" else query

    def metered(self, request: Request, seconds: float) -> Usage:
        """At list prices, a stream in several languages counts as a longer one."""
        usage = super().metered(request, seconds)
        several = list_price("deepgram-live", f"{self.model}-multilingual")
        if several and self._language(request) == "multi" and self.price in (None, "list"):
            more = (several.of(Usage(1)) or 0.0) / (self.cost(Usage(1)) or 1.0)
            return Usage(seconds * more, term_seconds=usage.term_seconds)
        return usage

    def _language(self, request: Request) -> str | None:
        return self.extra.get("language") or (request.language and language_code(request.language))
