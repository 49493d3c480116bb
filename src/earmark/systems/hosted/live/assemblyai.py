"""AssemblyAI's streaming service, version 3."""

from typing import ClassVar

import orjson

from earmark.systems.base import Request, Usage
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.live.base import Meaning, Streaming, milliseconds
from earmark.systems.hosted.live.session import JsonMessage, Refusal, Session, span_of
from earmark.systems.hosted.transport.wire import amount, find, need, two_letters
from earmark.systems.hosted.vendors.assemblyai import AssemblyAI
from earmark.systems.live.options import Live, TurnSetting
from earmark.text.language import spoken

_TERMS = TermRules(
    "keyterms_prompt",
    "100 terms of up to 50 characters",
    most=100,
    accepts=lambda term: len(term) <= 50,
)
_USUAL_LONGEST_SILENCE = 1000
# Its detection cannot be turned off, so it is made to wait longer than any pause.
_DETECTION_OFF = {"min_turn_silence": 10_000, "max_turn_silence": 10_000}


class _AssemblyAISession(Session):
    _last_ended = -1
    _formats = False

    async def begin(self, settings: JsonMessage) -> None:
        self._formats = bool(settings.get("format_turns"))
        self.model = find(str, await self.expect("type", "Begin"), "configuration", "model")

    async def force(self) -> None:
        await self.socket.send({"type": "ForceEndpoint"})

    async def finish(self) -> None:
        await self.socket.send({"type": "Terminate"})

    def check(self, message: JsonMessage) -> None:
        if message.get("error"):
            raise Refusal(message.get("error_code"), message["error"])

    def handle(self, message: JsonMessage) -> None:
        if message.get("type") == "Termination":
            self.usage, self.ended = Usage(amount(message, "session_duration_seconds")), True
        # A turn may be ended twice, the second time with punctuation.
        elif message.get("type") == "Turn" and need(int, message, "turn_order") > self._last_ended:
            self._turn(message)

    def _turn(self, message: JsonMessage) -> None:
        text, words = need(str, message, "transcript"), message.get("words") or ()
        span = span_of(words, "start", "end", 1000)
        awaited = self._formats and text and not message.get("turn_is_formatted")
        if message.get("end_of_turn") and not awaited:
            self._last_ended = message["turn_order"]
            self.stream.final(text, *span)
            self.stream.end_of_turn()
        else:  # Some models leave the unsettled words out of the transcript.
            self.stream.partial(" ".join(need(str, word, "text") for word in words) or text, *span)


class AssemblyAILive(Streaming):
    provider, example = AssemblyAI.provider, "assemblyai:universal-3-6-pro"
    key_variables, base_variable = AssemblyAI.key_variables, AssemblyAI.base_variable
    default_base, key_header = AssemblyAI.default_base, AssemblyAI.key_header
    hosts: ClassVar[dict[str, str]] = {
        r"api(\.\w+)?\.assemblyai\.com": r"streaming\1.assemblyai.com"
    }
    protocol = _AssemblyAISession
    chunk = 0.05
    turn_setting = TurnSetting("seconds of silence", 0.05, 10)
    reserved = ("speech_model", "encoding", "sample_rate", "min_turn_silence")
    meanings: ClassVar[dict[Meaning, str]] = {
        "throttle": "^(3009|4102|1013)|too many concurrent",
        "stop": "^(1008|400[123])",
        "invalid": "^(3006|4000|410[01])",
        "fail": "^(3008|4033)",
        # 3007 is not here. After a stall, the chunks that were due go out too fast for it.
    }
    bills_connection = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.endpoint = self.endpoint.without("/v2")

    def term_rules(self) -> TermRules:
        return _TERMS

    def path(self) -> str:
        return self.versioned("v3", "/ws")

    def query(self, request: Request, live: Live, rate: int) -> JsonMessage:
        takes_language = not self.model.startswith("universal-streaming")
        language = two_letters(spoken(request.language)) if takes_language else None
        silence = milliseconds(live.end_of_turn)
        query = {
            "speech_model": self.model,
            "encoding": "pcm_s16le",
            "sample_rate": rate,
            "language_codes": [language] if language else None,
            "keyterms_prompt": self.terms(request) or None,
            "min_turn_silence": silence,
            "max_turn_silence": silence if (silence or 0) > _USUAL_LONGEST_SILENCE else None,
            **self.extra,
            **(_DETECTION_OFF if live.mode == "forced" else {}),
        }
        return {
            name: orjson.dumps(value).decode() if isinstance(value, list) else value
            for name, value in query.items()
        }

    def opening(self, request: Request, live: Live, rate: int) -> JsonMessage:
        return self.extra  # It is not sent: the reading of a turn depends on it.
