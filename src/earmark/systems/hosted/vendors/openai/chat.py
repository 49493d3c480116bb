"""OpenAI's chat endpoint, with audio or without, also served by vLLM, llama.cpp and others."""

import base64
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from earmark.audio.clip import Waveform
from earmark.audio.files import WaveClip
from earmark.systems.base import (
    CallError,
    Finish,
    GarbledError,
    Message,
    Reply,
    Request,
    RetryError,
    Usage,
)
from earmark.systems.hosted.bases import response_format
from earmark.systems.hosted.bases.chat import BlockedError, ChatService, ReplyDraft, conversation
from earmark.systems.hosted.bases.spoken_draft import SpokenDraft
from earmark.systems.hosted.prices import Price
from earmark.systems.hosted.sound import SHORTEST, Sound, prepare, too_long
from earmark.systems.hosted.token_estimates import with_speech_tokens
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import count, find, need
from earmark.systems.hosted.vendors.openai.base import OpenAICompatible

_FINISH: dict[str, Finish] = {
    "length": "cut_short",
    "model_length": "cut_short",
    "content_filter": "blocked",
}
_DEAF = "audio input is not supported|either text or image_url|is not a multimodal model"
_OVER_THE_RATE = "Request too large for .{0,300} on tokens per min"
"""This looks like a rate limit, but one request alone is over a whole minute's tokens."""
_NEEDS_AUDIO = re.compile("gpt-(4o-(mini-)?)?audio")
"""These models also refuse a schema."""
_RIVALS = 10
"""How many of the likeliest tokens are searched for the choices."""
_BLANK = (
    WaveClip(Waveform(np.zeros(round(SHORTEST * 16000), np.float32), 16000)),
    "The attached audio is a blank placeholder. Ignore it.",
)


@dataclass(eq=False, repr=False, kw_only=True)
class OpenAIChat(OpenAICompatible, ChatService):
    provider = "openai"
    summary = "OpenAI's chat endpoint, with audio or text, or a compatible server"
    example = "openai:gpt-audio-1.5"
    capacity = 14_500_000  # OpenAI states no limit. This is under 20 MB in base64.
    reserved = ("model", "messages", "stream", "n", "max_tokens", "max_completion_tokens")
    dialects = ("openai", "compatible", "mistral")
    audio_tokens_a_second = 10

    # A server of one's own refuses a `max_tokens` that its context has no room for.
    max_tokens: int = 4096
    audio: bool | None = field(default=None, compare=False)
    voice: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.speaks = bool(self.voice or _NEEDS_AUDIO.search(self.model))
        self.dialect = self.dialect or self._usual_dialect()
        self.longest = min(self.max_seconds or math.inf, self.longest or math.inf)
        usual = "audio" in self.model or self.maker != "openai"
        self.hears = usual if self.audio is None else self.audio
        if self.constrain is None and _NEEDS_AUDIO.search(self.model):
            self.constrains = False

    def listed(self) -> Price | None:
        # The tokens of audio that `extra` asks for are not counted apart.
        return None if "audio" in self.extra else super().listed()

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        sent = _with_blank(request) if self._lacks_audio(request) else request
        usage = super().estimate(sent, most=most)
        if most and self.dialect != "openai":
            # Open models pad to whole windows of 30 s, and a Whisper encoder makes 1,500 of each.
            windows = sum(math.ceil((clip.seconds() + 1) / 30) for clip in sent.clips)
            usage = replace(usage, audio_tokens=1500 * windows)
        return with_speech_tokens(usage, self.max_tokens, most=most) if request.speech else usage

    def diagnose(self, failure: FailedResponse) -> CallError:
        if failure.says(_DEAF):
            advice = "If the model takes no audio, set `audio = false`, and use it in a cascade."
            return CallError(f"{self.describe(failure)} {advice}")
        if find(str, failure.json, "error", "code") in (
            "content_filter",
            "content_policy_violation",
        ):
            return BlockedError(self.describe(failure), failure.json)
        if failure.says(_OVER_THE_RATE):
            advice = "Waiting will not help: lower `max_tokens`, or have the limit raised."
            return CallError(f"{self.describe(failure)} {advice}")
        return super().diagnose(failure)

    def check_request(self, request: Request) -> None:
        if request.speech and self.extra.keys() & {"audio", "modalities"}:
            raise CallError("For speech, set `voice`, and no `audio` or `modalities` in `extra`.")
        if self.max_seconds and not request.transcription:
            seconds = sum(clip.seconds() for clip in request.clips)
            if seconds > self.max_seconds + 0.01:
                raise too_long(seconds, self.max_seconds)

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        audio = iter(sounds)
        if self._lacks_audio(request):
            request = _with_blank(request)
            audio = iter(prepare(request.clips, self.capacity))
        messages = [self._message(message, audio) for message in conversation(request)]
        if request.instructions:
            messages.insert(0, {"role": "system", "content": request.instructions})
        limit = "max_completion_tokens" if self.dialect == "openai" else "max_tokens"
        body: dict[str, Any] = {"model": self.model, "messages": messages, limit: self.max_tokens}
        body["temperature"] = self.temperature
        if request.timed or request.speech:
            body["stream"] = True
            if self.dialect != "mistral":  # Mistral sends the usage unasked, and refuses the field.
                body["stream_options"] = {"include_usage": True}
        if request.speech:
            return await self._speak(body, sounds)
        # Open servers bound a string's length and give probabilities. Many services refuse both.
        open_server = self.dialect == "compatible" and self.maker is None
        if (schema := response_format.schema_for(request, lengths=open_server)) is not None:
            named = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if request.weigh and open_server:
            body |= {"logprobs": True, "top_logprobs": _RIVALS}
        reply = await self.converse("/chat/completions", body, sounds)
        tokens = find(list, reply.body, "choices", 0, "logprobs", "content")
        if request.weigh and tokens:
            return replace(
                reply, probabilities=response_format.probabilities(tokens, request.choices)
            )
        return reply

    def read(self, data: Any, draft: ReplyDraft) -> None:
        message = need(dict, data, "choices", 0, "message")
        _absorb(data, message, draft)
        if draft.finish is None and isinstance(message.get("content"), str):
            draft.finish = "stop"

    def read_event(self, data: Any, draft: ReplyDraft) -> None:
        if cause := find(str, data, "x_groq", "error"):
            raise GarbledError(f"Groq stopped its reply: {self.http.quote(cause)}")
        if data is not None:
            _absorb(data, find(dict, data, "choices", 0, "delta"), draft)
        elif draft.pieces or (isinstance(draft, SpokenDraft) and draft.sound):
            draft.finish = draft.finish or "stop"

    async def _speak(self, body: dict[str, Any], sounds: list[Sound]) -> Reply:
        # A stream comes in no other format.
        audio = {"voice": self.spelled(self.voice or "alloy"), "format": "pcm16"}
        body, draft = body | {"modalities": ["text", "audio"], "audio": audio}, SpokenDraft()
        reply = await self.converse("/chat/completions", body, sounds, draft=draft)
        # Audio may follow the reason for finishing, so only `[DONE]` shows that none is missing.
        if isinstance(reply.body, list) and None not in reply.body:
            raise GarbledError(f"The reply from {self.endpoint.host} broke off.", RetryError.tries)
        return draft.attach(reply, self.max_tokens)

    def _lacks_audio(self, request: Request) -> bool:
        """OpenAI's audio models refuse a request with no audio in it, and none asked for."""
        return not (request.clips or request.speech or "audio" in self.extra) and bool(
            _NEEDS_AUDIO.search(self.model)
        )

    def _usual_dialect(self) -> str:
        if self.maker in ("openai", "mistral"):
            return self.maker
        return "openai" if re.match(r"gpt-(?!oss)|o\d", self.model) else "compatible"

    def _message(self, message: Message, sounds: Iterator[Sound]) -> dict[str, Any]:
        if all(isinstance(part, str) for part in message.parts):
            return {"role": message.role, "content": message.text}
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else self._audio(next(sounds))
            for part in message.parts
        ]
        return {"role": message.role, "content": content}

    def _audio(self, sound: Sound) -> dict[str, Any]:
        data = base64.b64encode(sound.wav).decode()
        audio = data if self.dialect == "mistral" else {"data": data, "format": "wav"}
        return {"type": "input_audio", "input_audio": audio}


def _with_blank(request: Request) -> Request:
    """The request with a moment of silence in its first question.

    Asking for a spoken reply would also pass. It would cost far more, and a control would no longer
    answer in the way that the system under test does.
    """
    messages = list(request.messages)
    first = next((at for at, message in enumerate(messages) if message.role == "user"), 0)
    messages[first] = replace(messages[first], parts=(*_BLANK, *messages[first].parts))
    return replace(request, messages=tuple(messages))


def _absorb(data: Any, message: Any, draft: ReplyDraft) -> None:
    draft.model = find(str, data, "model") or draft.model
    refusal = find(str, message, "refusal")
    draft.refused |= bool(refusal)
    # Mistral's reasoning models give a list of parts.
    parts = [find(str, part, "text") or "" for part in find(list, message, "content") or ()]
    content = find(str, message, "content") or "".join(parts)
    draft.add(content or find(str, message, "audio", "transcript") or refusal)
    if reason := find(str, data, "choices", 0, "finish_reason"):
        if reason in ("error", "abort"):
            raise GarbledError(f"The service ended its reply with {reason!r}.")
        draft.finish = _FINISH.get(reason, "stop")
    if usage := find(dict, data, "usage") or find(dict, data, "x_groq", "usage"):
        draft.usage = _usage(usage)
    if isinstance(draft, SpokenDraft):
        draft.add_sound(find(dict, message, "audio"), "data")
        spoken = count(usage, "completion_tokens_details", "audio_tokens")
        draft.sound_tokens = spoken or draft.sound_tokens


def _usage(usage: Mapping[str, Any]) -> Usage:
    prompt, output = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    audio = count(usage, "prompt_tokens_details", "audio_tokens")
    # Mistral counts the audio's tokens in the total, and leaves them out of the prompt's.
    apart = count(usage, "total_tokens") - prompt - output
    if apart > 0 and usage.get("prompt_audio_seconds") is not None:
        return Usage(0, prompt, apart, output)
    return Usage(0, max(0, prompt - audio), audio, output)
