"""Soniox's real-time service, whose replies are pieces of words."""

from typing import Any, ClassVar

from earmark.systems.base import Request
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.live.base import Meaning, Streaming, milliseconds
from earmark.systems.hosted.live.session import JsonMessage, Refusal, Session, span_of
from earmark.systems.hosted.transport.wire import merged, need
from earmark.systems.hosted.vendors.soniox import TERMS, Soniox, model_and_hints
from earmark.systems.live.options import Live, TurnSetting

_MARKS = ("<end>", "<fin>")


class _SonioxSession(Session):
    _new_turn = True

    async def begin(self, settings: JsonMessage) -> None:
        await self.socket.send(settings)  # Soniox does not answer it.

    async def force(self) -> None:
        await self.socket.send({"type": "finalize"})

    async def finish(self) -> None:
        await self.socket.send_text(b"")

    def check(self, message: JsonMessage) -> None:
        if message.get("error_code") or message.get("error_message"):
            raise Refusal(message.get("error_code"), message.get("error_message"))

    def handle(self, message: JsonMessage) -> None:
        if "tokens" in message:
            self._tokens(need(list, message, "tokens"))
        self.ended = bool(message.get("finished"))

    def _tokens(self, tokens: list[Any]) -> None:
        settled: list[Any] = []
        unsettled: list[Any] = []
        for token in tokens:
            if need(str, token, "text") not in _MARKS:
                (settled if token.get("is_final") else unsettled).append(token)
            elif token.get("is_final"):
                self._final(settled)
                self.stream.end_of_turn()
                settled, self._new_turn = [], True
        self._final(settled)
        self.stream.partial(*self._words(unsettled), space=False)

    def _final(self, tokens: list[Any]) -> None:
        if tokens:
            self.stream.final(*self._words(tokens), space=False)
            self._new_turn = False

    def _words(self, tokens: list[Any]) -> tuple[str, float | None, float | None]:
        text = "".join(token["text"] for token in tokens)
        # A turn's first piece has no space, as the first of a stream has none.
        gap = " " * (self._new_turn and text[:1].isalnum())
        return gap + text, *span_of(tokens, "start_ms", "end_ms", 1000)


class SonioxLive(Streaming):
    provider, example = Soniox.provider, "soniox:stt-rt-v5"
    key_variables, base_variable = Soniox.key_variables, Soniox.base_variable
    default_base = Soniox.default_base
    hosts: ClassVar[dict[str, str]] = {r"api(\.\w+)?\.soniox\.com": r"stt-rt\1.soniox.com"}
    protocol = _SonioxSession
    turn_setting = TurnSetting("seconds at most", 0.5, 3)
    reserved = (
        "model", "api_key", "audio_format", "sample_rate", "num_channels", "translation",
        "enable_endpoint_detection", "max_endpoint_delay_ms",
    )  # fmt: skip
    meanings: ClassVar[dict[Meaning, str]] = {
        "stop": "^40[123]",
        "throttle": "^429",
        "invalid": "^40[04]",
        "fail": "^413",
    }
    bills_connection = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.endpoint = self.endpoint.without("/v1").without("/transcribe-websocket")

    def term_rules(self) -> TermRules:
        return TERMS

    def path(self) -> str:
        return "/transcribe-websocket"

    def opening(self, request: Request, live: Live, rate: int) -> JsonMessage:
        settings = {
            **model_and_hints(self.model, request),
            "audio_format": "pcm_s16le",
            "sample_rate": rate,
            "num_channels": 1,
            "enable_endpoint_detection": live.mode == "native",
            "max_endpoint_delay_ms": milliseconds(live.end_of_turn),
        }
        return merged(settings, self.extra)
