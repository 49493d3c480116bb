"""OpenAI's Realtime API, in a session that only transcribes."""

import base64
import math
import re
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from earmark.systems.base import Request, Usage
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.live.base import Meaning, Streaming, milliseconds
from earmark.systems.hosted.live.session import JsonMessage, Refusal, Session
from earmark.systems.hosted.prices import Price, list_price
from earmark.systems.hosted.token_estimates import text_tokens, with_transcriber_tokens
from earmark.systems.hosted.transport.wire import amount, count, find, merged, need, two_letters
from earmark.systems.hosted.vendors.openai.base import OpenAICompatible
from earmark.systems.live.options import Live, TurnSetting
from earmark.text.language import spoken

_NO_DETECTION = re.compile("gpt-(live-transcribe|realtime-whisper)")
_ONE_LANGUAGE = re.compile("gpt-4o|.*whisper")
_KEYWORDS = TermRules(
    "audio.input.transcription.keywords",
    "terms with no <, > or line break",
    accepts=lambda term: set(term).isdisjoint("<>\r\n"),
)
_PROMPT = TermRules("audio.input.transcription.prompt", "a prompt of 224 tokens", most_tokens=223)
_NO_PROMPT = TermRules(_PROMPT.field, "no prompt", most=0)
_TRANSCRIPT = "conversation.item.input_audio_transcription"


@dataclass(slots=True)
class _TranscriptItem:
    """One turn. It is transcribed by itself, so a later one may be ready first."""

    start: float | None
    end: float | None = None
    text: str = ""
    committed: bool = False
    done: bool = False


class _OpenAISession(Session):
    async def begin(self, settings: JsonMessage) -> None:
        self._items: dict[str, _TranscriptItem] = {}
        """The turns that are not final yet, in order."""
        self._asked: deque[float] = deque()
        """Where in the audio our commits were made that have not been taken yet."""
        self._committed: float | None = None
        await self.socket.send({"type": "session.update", "session": settings})
        updated = await self.expect("type", "session.updated")
        self.model = find(str, updated, "session", "audio", "input", "transcription", "model")
        self._hears_all = bool(
            _NO_DETECTION.match(settings["audio"]["input"]["transcription"]["model"])
        )

    async def send(self, pcm: bytes) -> None:
        audio = base64.b64encode(pcm).decode()
        await self.socket.send({"type": "input_audio_buffer.append", "audio": audio})

    async def force(self) -> None:
        self._asked.append(self.stream.sent)
        await self.socket.send({"type": "input_audio_buffer.commit"})

    async def finish(self) -> None:
        # To commit a tail with no speech in it would only invite the model to make words up.
        if not self._asked and not all(item.committed for item in self._items.values()):
            await self.force()
        await self.settle()
        if self._hears_all:
            self.usage = replace(self.usage, seconds=self.stream.sent)
        elif self.usage.audio_tokens:  # They are of the committed audio, and not of the tail.
            self.usage = replace(self.usage, seconds=self.stream.clip_seconds)
        self.ended = True

    def awaits_final(self) -> bool:
        return bool(self._asked or self._items)

    def check(self, message: JsonMessage) -> None:
        code = find(str, message, "error", "code")
        if code == "input_audio_buffer_commit_empty" and self.finishing and self._asked:
            self._asked.pop()  # Its own commit came just before ours.
        elif error := find(dict, message, "error"):
            raise Refusal(" ".join(filter(None, (error.get("type"), code))), error.get("message"))

    def handle(self, message: JsonMessage) -> None:
        match str(message.get("type")).removeprefix(_TRANSCRIPT):
            case "input_audio_buffer.speech_started":
                self._item(message).start = amount(message, "audio_start_ms") / 1000
            case "input_audio_buffer.speech_stopped":
                self._item(message).end = amount(message, "audio_end_ms") / 1000
            case "input_audio_buffer.committed":
                item = self._item(message)
                item.committed = True
                if item.end is None and self._asked:
                    item.end = self._committed = self._asked.popleft()
            case ".delta":
                self._item(message).text += find(str, message, "delta") or ""
                self._show()
            case ".completed":
                item = self._item(message)
                item.text, item.done = need(str, message, "transcript"), True
                self._add(message.get("usage"))
                self._show()

    def _item(self, message: JsonMessage) -> _TranscriptItem:
        return self._items.setdefault(
            need(str, message, "item_id"), _TranscriptItem(self._committed)
        )

    def _show(self) -> None:
        for name, item in list(self._items.items()):
            if not item.done:
                break
            del self._items[name]
            self.stream.final(item.text, item.start, item.end)
            self.stream.end_of_turn()
        worded = [item for item in self._items.values() if item.text.strip()]
        text = " ".join(item.text.strip() for item in worded)
        self.stream.partial(text, worded[0].start if worded else None)

    def _add(self, used: Any) -> None:
        so_far, audio = self.usage, count(used, "input_token_details", "audio_tokens")
        self.usage = Usage(
            so_far.seconds + amount(used, "seconds"),
            so_far.input_tokens + max(0, count(used, "input_tokens") - audio),
            so_far.audio_tokens + audio,
            so_far.output_tokens + count(used, "output_tokens"),
        )


@dataclass(eq=False, repr=False, kw_only=True)
class OpenAILive(Streaming, OpenAICompatible):
    provider, example = "openai-stt", "openai-stt:gpt-live-transcribe"
    protocol = _OpenAISession
    rates = (24_000,)
    reserved = (
        "type",
        "audio.input.format",
        "audio.input.transcription.model",
        "audio.input.turn_detection.silence_duration_ms",
    )
    meanings: ClassVar[dict[Meaning, str]] = {
        "throttle": "rate_limit",
        "fail": "session_expired",
        "invalid": "^(invalid_request_error|3000)",
    }

    dialect: str | None = field(default=None, init=False)
    max_seconds: float | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if _NO_DETECTION.match(self.model):
            self.live_modes = ("forced",)
        elif find(str, self.extra, "audio", "input", "turn_detection", "type") != "semantic_vad":
            self.turn_setting = TurnSetting("seconds of silence", 0.05, 5)

    def listed(self) -> Price | None:
        return list_price(f"{self.seller}-live", self.model)

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        """With tokens, for the models that are billed by them. Each turn is sent the prompt."""
        usage = super().estimate(request, most=most)
        prompt = text_tokens(len(f"{self.terms(request)}{self.extra}".encode()), most=most)
        if most:  # There may be a turn in every second.
            prompt = math.ceil((256 + prompt) * usage.seconds)
        return with_transcriber_tokens(usage, prompt, most=most)

    def term_rules(self) -> TermRules:
        if self.model.startswith("gpt-realtime-whisper"):
            return _NO_PROMPT
        return _PROMPT if _ONE_LANGUAGE.match(self.model) else _KEYWORDS

    def path(self) -> str:
        return "/realtime"

    def query(self, request: Request, live: Live, rate: int) -> JsonMessage:
        return {"intent": "transcription"}

    def opening(self, request: Request, live: Live, rate: int) -> JsonMessage:
        language, terms = two_letters(spoken(request.language)), self.terms(request)
        hints: JsonMessage = {"languages": language and [language], "keywords": terms or None}
        if _ONE_LANGUAGE.match(self.model):
            hints = {"language": language, "prompt": ", ".join(terms) or None}
        detection = {"type": "server_vad", "silence_duration_ms": milliseconds(live.end_of_turn)}
        audio = {
            "format": {"type": "audio/pcm", "rate": rate},
            "transcription": merged({"model": self.model}, hints),
            "turn_detection": merged(detection, {}),
        }
        session = merged({"type": "transcription", "audio": {"input": audio}}, self.extra)
        if live.mode == "forced":
            session["audio"]["input"]["turn_detection"] = None
        return session
