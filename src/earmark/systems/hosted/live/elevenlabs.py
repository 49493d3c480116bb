"""ElevenLabs' realtime Scribe."""

import base64
from typing import ClassVar

from earmark.systems.base import Request
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.live.base import Meaning, Streaming
from earmark.systems.hosted.live.session import JsonMessage, Refusal, Session, span_of
from earmark.systems.hosted.transport.wire import find, need
from earmark.systems.hosted.vendors.elevenlabs import ElevenLabs, language_code
from earmark.systems.live.options import Live, TurnSetting

_TERMS = TermRules(
    "keyterms", "50 terms of up to 20 characters", most=50, accepts=lambda term: len(term) <= 20
)


class _ElevenLabsSession(Session):
    _asked: float | None = None
    """Where in the audio the commit was made that has not been answered yet."""
    _committed: float | None = None
    """Where the last commit of ours was made. Any later words lie after it."""

    async def begin(self, settings: JsonMessage) -> None:
        started = await self.expect("message_type", "session_started")
        self.model = find(str, started, "config", "model_id")

    async def send(self, pcm: bytes) -> None:
        await self._send(pcm, commit=False)

    async def force(self) -> None:
        self._asked = self.stream.sent
        await self._send(b"", commit=True)

    async def finish(self) -> None:
        # To commit a tail with no words in it would only invite the model to make some up.
        if self.stream.has_partial and not self.awaits_final():
            await self.force()
        await self.settle()
        self.ended = True

    def awaits_final(self) -> bool:
        return self._asked is not None

    def check(self, message: JsonMessage) -> None:
        kind = message.get("message_type")
        if kind == "commit_throttled" and self.finishing:  # Its own commit came just before ours.
            self._asked = None
        elif "error" in message:
            raise Refusal(kind, message["error"])

    def handle(self, message: JsonMessage) -> None:
        match message.get("message_type"):
            case "partial_transcript":
                self.stream.partial(need(str, message, "text"), self._committed)
            case "committed_transcript":
                self.stream.final(need(str, message, "text"))
                self.stream.end_of_turn()
                self._committed, self._asked = self._asked or self._committed, None
            case "committed_transcript_with_timestamps":
                words = (w for w in message.get("words") or () if w.get("type") != "spacing")
                self.stream.place(need(str, message, "text"), *span_of(words, "start", "end"))

    async def _send(self, pcm: bytes, *, commit: bool) -> None:
        audio = {"audio_base_64": base64.b64encode(pcm).decode(), "sample_rate": self.stream.rate}
        await self.socket.send({"message_type": "input_audio_chunk", "commit": commit, **audio})


class ElevenLabsLive(Streaming):
    provider, example = ElevenLabs.provider, "elevenlabs:scribe_v3_live"
    key_variables, base_variable = ElevenLabs.key_variables, ElevenLabs.base_variable
    default_base, key_header = ElevenLabs.default_base, ElevenLabs.key_header
    protocol = _ElevenLabsSession
    chunk = 0.1
    turn_setting = TurnSetting("seconds of silence", 0.3, 3)
    reserved = ("model_id", "audio_format", "vad_silence_threshold_secs", "token")
    meanings: ClassVar[dict[Meaning, str]] = {
        "stop": "^(auth_error|quota_exceeded|unaccepted_terms)",
        "throttle": "^(rate_limited|resource_exhausted|queue_overflow)",
        "invalid": "^(input_error|invalid_request|chunk_size_exceeded|1008)",
        "fail": "^(session_time_limit_exceeded|insufficient_audio_activity)",
    }

    def term_rules(self) -> TermRules:
        return _TERMS

    def path(self) -> str:
        return self.versioned("v1", "/speech-to-text/realtime")

    def query(self, request: Request, live: Live, rate: int) -> JsonMessage:
        query = {
            "model_id": self.model,
            "audio_format": f"pcm_{rate}",
            "language_code": request.language and language_code(request.language),
            "keyterms": self.terms(request),
            "include_timestamps": True,
            "commit_strategy": "vad",
            "vad_silence_threshold_secs": live.end_of_turn,
            **self.extra,
        }
        return query | {"commit_strategy": "manual"} if live.mode == "forced" else query
