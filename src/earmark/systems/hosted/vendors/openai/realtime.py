"""OpenAI's Realtime API, as a model that answers one prompt."""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from earmark.systems.base import CallError, Event, Finish, GarbledError, Request, Usage
from earmark.systems.hosted.bases.chat import conversation
from earmark.systems.hosted.bases.speech_to_speech import SpeechToSpeech
from earmark.systems.hosted.bases.spoken_draft import SpokenDraft
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import count, find, merged, need
from earmark.systems.hosted.vendors.openai.base import OpenAICompatible

if TYPE_CHECKING:
    from earmark.systems.hosted.transport.websocket import Socket

_INCOMPLETE: dict[str | None, Finish] = {
    "max_output_tokens": "cut_short",
    "content_filter": "blocked",
}


@dataclass(eq=False, repr=False, kw_only=True)
class OpenAIRealtime(OpenAICompatible, SpeechToSpeech):
    provider = "openai-realtime"
    summary = "OpenAI's Realtime models, which answer aloud"
    example = "openai-realtime:gpt-realtime-2.1"
    only_rate = 24000
    capacity = 11_520_000  # Four minutes, which in base64 are under an event's 15 MiB.
    reserved = (
        "type",
        "model",
        "output_modalities",
        "max_output_tokens",
        "tools",
        "audio.input",
        "audio.output.format",
    )
    audio_tokens_a_second = 10

    voice: str = "alloy"
    dialect: str | None = field(default=None, init=False)
    max_seconds: float | None = field(default=None, init=False)

    def settings(self) -> Mapping[str, Any]:
        return {**super().settings(), "voice": self.voice}

    def aloud(self, request: Request) -> bool:
        return request.speech

    def address(self) -> tuple[str, Iterable[tuple[str, str]]]:
        return "/realtime", [("model", self.model)]

    async def set_up(self, socket: "Socket", request: Request) -> str | None:
        pcm = {"type": "audio/pcm", "rate": self.only_rate}
        session = {
            "type": "realtime",
            "instructions": request.instructions,
            "output_modalities": ["audio" if request.speech else "text"],
            "max_output_tokens": self.max_tokens,
            "audio": {
                "input": {"format": pcm, "turn_detection": None},
                "output": {"format": pcm, "voice": self.spelled(self.voice)},
            },
        }
        await socket.send({"type": "session.update", "session": merged(session, self.extra)})
        while (event := await self._next(socket))["type"] != "session.updated":
            pass
        return find(str, event, "session", "model")

    def prompt(self, request: Request, sounds: list[Sound]) -> Iterator[Mapping[str, Any]]:
        audio = (base64.b64encode(sound.pcm).decode() for sound in sounds)
        for message in conversation(request):
            kind = "input_text" if message.role == "user" else "output_text"
            content = [
                {"type": kind, "text": part}
                if isinstance(part, str)
                else {"type": "input_audio", "audio": next(audio)}
                for part in message.parts
            ]
            item = {"type": "message", "role": message.role, "content": content}
            yield {"type": "conversation.item.create", "item": item}
        yield {"type": "response.create"}

    async def listen(self, socket: "Socket", draft: SpokenDraft, events: list[Event]) -> float:
        item = None
        while (event := await self._next(socket))["type"] != "response.done":
            if event["type"] == "response.output_audio.delta":
                draft.add_sound(event, "delta")
            elif event["type"].endswith((".output_audio_transcript.delta", ".output_text.delta")):
                # A reasoning model may say a few words first, as an item of their own.
                gap = " " if draft.pieces and event.get("item_id") != item else ""
                draft.note(gap + need(str, event, "delta"), events)
                item = event.get("item_id")
        response = need(dict, event, "response")
        draft.finish = self._finish(response)
        audio = count(response, "usage", "input_token_details", "audio_tokens")
        read = max(0, count(response, "usage", "input_tokens") - audio)
        draft.usage = Usage(0, read, audio, count(response, "usage", "output_tokens"))
        draft.sound_tokens = count(response, "usage", "output_token_details", "audio_tokens")
        return draft.elapsed()

    async def _next(self, socket: "Socket") -> dict[str, Any]:
        """An error leaves the socket open, but the session is no longer the one asked for."""
        event = await socket.receive()
        if event.get("error") or need(str, event, "type") == "error":
            raise self._error(event)
        return event

    def _finish(self, response: Mapping[str, Any]) -> Finish:
        status, reason = response.get("status"), find(str, response, "status_details", "reason")
        if status == "completed":
            return "stop"
        if status == "incomplete" and reason in _INCOMPLETE:
            return _INCOMPLETE[reason]
        if find(dict, response, "status_details", "error"):
            raise self._error(response["status_details"])
        words = self.http.quote(f"{status} ({reason or 'no reason'})")
        raise GarbledError(f"{self.endpoint.host} ended its reply as {words}.")

    def _error(self, holder: Mapping[str, Any]) -> CallError:
        failure = FailedResponse(0, {}, holder, json.dumps(holder))
        message = f"{self.endpoint.host} reported: {self.http.quote(failure.message).rstrip('.')}."
        return self.refusal(message, failure, invalid=failure.says("invalid_request_error"))
