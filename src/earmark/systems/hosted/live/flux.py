"""Deepgram's Flux, which decides from the words themselves when a turn has ended."""

from earmark.systems.base import Request
from earmark.systems.hosted.live.deepgram import DeepgramLive
from earmark.systems.hosted.live.session import JsonMessage, Refusal, Session, WordInterval, span_of
from earmark.systems.hosted.transport.failure import ClosedError
from earmark.systems.hosted.transport.wire import need, two_letters
from earmark.systems.live.options import Live, TurnSetting
from earmark.text.language import spoken

_DETECTION_OFF = {"eot_threshold": 1.0, "eot_timeout_ms": 60_000, "eager_eot_threshold": None}
_NO_FAULT = (0, 1000, 1005, 1006)
"""Close codes that name no fault. Flux is reported to close with none at all."""


class _FluxSession(Session):
    _closing = False

    async def begin(self, settings: JsonMessage) -> None:
        await self.expect("type", "Connected")

    async def force(self) -> None:
        await self.socket.send({"type": "ForceEndTurn"})

    async def finish(self) -> None:
        """Its close looks like a lost connection, so first check that all the audio has arrived."""
        await self.settle()
        self._closing = True
        await self.socket.send({"type": "CloseStream"})

    def may_close(self, error: ClosedError) -> bool:
        return self._closing and error.code in _NO_FAULT

    def check(self, message: JsonMessage) -> None:
        if message.get("type") == "Error":
            raise Refusal(message.get("code"), message.get("description"))

    def handle(self, message: JsonMessage) -> None:
        if message.get("type") != "TurnInfo":
            return
        text, span = need(str, message, "transcript"), self._span(message)
        if message.get("event") == "EndOfTurn":
            self.stream.final(text, *span)
            self.stream.end_of_turn()
        else:  # An eager end may be taken back, so it ends nothing.
            self.stream.partial(text, *span)

    def _span(self, message: JsonMessage) -> WordInterval:
        words = span_of(message.get("words") or (), "start", "end")
        window = span_of([message], "audio_window_start", "audio_window_end")
        return window if words.start is None else words


class Flux(DeepgramLive):
    protocol = _FluxSession
    chunk = 0.08
    rates = (8000, 16_000, 24_000, 44_100, 48_000)
    turn_setting = TurnSetting("confidence", 0.5, 1)
    reserved = ("model", "encoding", "sample_rate", "eot_threshold")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.endpoint = self.endpoint.without("/v1")

    def assumes_english(self) -> bool:
        return False  # The model's name says which languages it knows.

    def path(self) -> str:
        return self.versioned("v2", "/listen")

    def query(self, request: Request, live: Live, rate: int) -> JsonMessage:
        hint = two_letters(spoken(request.language)) if "multi" in self.model else None
        query = {
            "model": self.model,
            "encoding": "linear16",
            "sample_rate": rate,
            "language_hint": hint,
            "keyterm": self.terms(request),
            "eot_threshold": live.end_of_turn,
            **self.extra,
        }
        return query | _DETECTION_OFF if live.mode == "forced" else query
