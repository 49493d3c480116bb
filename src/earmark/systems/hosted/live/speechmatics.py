"""Speechmatics' real-time service."""

from typing import ClassVar

from earmark.systems.base import Request
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.live.base import Meaning, Streaming
from earmark.systems.hosted.live.session import JsonMessage, Refusal, Session, span_of
from earmark.systems.hosted.transport.wire import find, merged, need
from earmark.systems.hosted.vendors.speechmatics import (
    Speechmatics,
    is_multilingual,
    model_and_hints,
    rules_for,
)
from earmark.systems.live.options import Live, TurnSetting

_USUAL_SILENCE = 0.5
"""Its own default is to end no turn."""


class _SpeechmaticsSession(Session):
    _chunks = 0

    async def begin(self, settings: JsonMessage) -> None:
        await self.socket.send({"message": "StartRecognition", **settings})
        await self.expect("message", "RecognitionStarted")

    async def send(self, pcm: bytes) -> None:
        self._chunks += 1
        await super().send(pcm)

    async def force(self) -> None:
        await self.socket.send({"message": "ForceEndOfUtterance", "timestamp": self.stream.sent})

    async def finish(self) -> None:
        await self.socket.send({"message": "EndOfStream", "last_seq_no": self._chunks})

    def check(self, message: JsonMessage) -> None:
        if message.get("message") == "Error":
            raise Refusal(message.get("type"), message.get("reason"))

    def handle(self, message: JsonMessage) -> None:
        match kind := message.get("message"):
            case "AddPartialTranscript" | "AddTranscript":
                results = message.get("results") or ()
                words = (result for result in results if result.get("type") != "punctuation")
                # The stop that ends a sentence may come with the next one's words.
                attached = find(str, results, 0, "attaches_to") in ("previous", "both")
                tell = self.stream.final if kind == "AddTranscript" else self.stream.partial
                text = need(str, message, "metadata", "transcript").strip()
                tell(text, *span_of(words, "start_time", "end_time"), space=not attached)
            case "EndOfUtterance":
                self.stream.end_of_turn()
            case "EndOfTranscript":
                self.ended = True


class SpeechmaticsLive(Streaming):
    provider, example = Speechmatics.provider, Speechmatics.example
    key_variables, base_variable = Speechmatics.key_variables, Speechmatics.base_variable
    default_base = Speechmatics.default_base
    hosts: ClassVar[dict[str, str]] = {
        r"(?:(eu|us)1|(eu2))\.asr\.api\.speechmatics\.com": r"\1\2.rt.speechmatics.com",
        r"asr\.api\.speechmatics\.com": "eu.rt.speechmatics.com",
    }
    protocol = _SpeechmaticsSession
    turn_setting = TurnSetting("seconds of silence", 0.05, 2)
    reserved = (
        "message",
        "audio_format",
        "transcription_config.model",
        "transcription_config.operating_point",
        "transcription_config.conversation_config",
    )
    meanings: ClassVar[dict[Meaning, str]] = {
        "stop": "^(not_authorised|not_allowed|invalid_model|timelimit_exceeded|400[1346])",
        "throttle": "^(quota_exceeded|4005)",
        "invalid": "^(invalid_|protocol_error|data_error|1008)",
        "fail": "^session_timeout",
    }
    pause = 5.0

    def assumes_english(self) -> bool:
        chosen = find(str, self.extra, "transcription_config", "language")
        return not (chosen or is_multilingual(self.model))

    def term_rules(self) -> TermRules:
        return rules_for(self.model)

    def path(self) -> str:
        return self.versioned("v2", "")

    def opening(self, request: Request, live: Live, rate: int) -> JsonMessage:
        trigger = {"end_of_utterance_silence_trigger": live.end_of_turn or _USUAL_SILENCE}
        config = {
            **model_and_hints(self.model, request, default_language="en"),
            "enable_partials": True,
            "conversation_config": trigger if live.mode == "native" else None,
        }
        audio = {"type": "raw", "encoding": "pcm_s16le", "sample_rate": rate}
        settings = {"audio_format": audio, "transcription_config": merged(config, {})}
        return merged(settings, self.extra)
