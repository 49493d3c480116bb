"""Gemini's Live API, as a model that answers one prompt."""

import asyncio
import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from earmark.systems.base import CallError, Event, Finish, GarbledError, Request
from earmark.systems.hosted.base import check_positive
from earmark.systems.hosted.bases.chat import conversation
from earmark.systems.hosted.bases.speech_to_speech import SpeechToSpeech
from earmark.systems.hosted.bases.spoken_draft import SpokenDraft
from earmark.systems.hosted.prices import Price, list_price
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import ClosedError, FailedResponse
from earmark.systems.hosted.transport.wire import find, merged
from earmark.systems.hosted.vendors.google.gemini import (
    FATAL_ERRORS,
    Gemini,
    audio_count,
    read_usage,
)

if TYPE_CHECKING:
    from earmark.systems.hosted.transport.websocket import Socket

_PIECE_BYTES = 16_000
_LATE_SECONDS = 1.0
"""How long to wait for a usage or a transcript that has not come by the end of the turn."""
_BLOCKS = re.compile("SAFETY|PROHIBITED|BLOCKLIST|INPUT_OTHER|GENERATED_OTHER")
_FINISH: dict[str, Finish] = {
    "TURN_COMPLETE_REASON_UNSPECIFIED": "stop",
    "NEED_MORE_INPUT": "stop",
    "RESPONSE_REJECTED": "refusal",
}


@dataclass(eq=False, repr=False, kw_only=True)
class GeminiLive(SpeechToSpeech):
    provider = "gemini-live"
    summary = "Google's Gemini Live models, which answer aloud"
    example = "gemini-live:gemini-3.8-live"
    key_variables = Gemini.key_variables
    key_header = Gemini.key_header
    base_variable = Gemini.base_variable
    default_base = Gemini.default_base
    only_rate = 16000
    capacity = 9_600_000  # Five minutes, which is half of a connection's life.
    reserved = (
        "model",
        "tools",
        "realtimeInputConfig",
        "realtime_input_config",
        "generation_config",
        "generationConfig.maxOutputTokens",
        "generationConfig.max_output_tokens",
        "generationConfig.responseModalities",
        "generationConfig.response_modalities",
    )
    audio_tokens_a_second = Gemini.audio_tokens_a_second

    voice: str | None = None
    temperature: float | None = None
    api_version: str = field(default="v1beta", compare=False)

    def __post_init__(self) -> None:
        self.model = self.model.removeprefix("models/")
        super().__post_init__()
        check_positive("temperature", self.temperature, zero=True)

    def listed(self) -> Price | None:
        return list_price("gemini", self.model)

    def hopeless(self, failure: FailedResponse) -> bool:
        return failure.says(FATAL_ERRORS)

    def check_request(self, request: Request) -> None:
        # The model starts to answer at any text, so it would not wait for a clip beside it.
        turns = conversation(request)
        if len(turns) > 1 or (request.clips and len(turns[0].parts) > 1):
            raise CallError(
                "Gemini Live takes one turn, which is one clip or a text. "
                "For a question about a clip, use the provider `gemini`."
            )

    def address(self) -> tuple[str, Iterable[tuple[str, str]]]:
        service = f"google.ai.generativelanguage.{self.api_version}.GenerativeService"
        return f"/ws/{service}.BidiGenerateContent", ()

    async def set_up(self, socket: "Socket", request: Request) -> None:
        config = {"responseModalities": ["AUDIO"], "maxOutputTokens": self.max_tokens}
        voice = {"voiceConfig": {"prebuiltVoiceConfig": {"voiceName": self.voice}}}
        chosen = {"temperature": self.temperature, "speechConfig": voice if self.voice else None}
        setup: dict[str, Any] = {
            "model": f"models/{self.model}",
            "generationConfig": merged(config, chosen),
            "outputAudioTranscription": {},
        }
        if request.instructions:
            setup["systemInstruction"] = {"parts": [{"text": request.instructions}]}
        if request.clips:  # Otherwise a pause within the prompt would end the turn.
            setup["realtimeInputConfig"] = {"automaticActivityDetection": {"disabled": True}}
        await socket.send({"setup": merged(setup, self.extra)})
        if "setupComplete" not in await self._next(socket):
            raise GarbledError(f"{self.endpoint.host} did not confirm the session's setup.")

    def prompt(self, request: Request, sounds: list[Sound]) -> Iterator[Mapping[str, Any]]:
        if not sounds:
            yield {"realtimeInput": {"text": conversation(request)[0].text}}
            return
        yield {"realtimeInput": {"activityStart": {}}}
        pcm, kind = sounds[0].pcm, f"audio/pcm;rate={self.only_rate}"
        for at in range(0, len(pcm), _PIECE_BYTES):
            data = base64.b64encode(pcm[at : at + _PIECE_BYTES]).decode()
            yield {"realtimeInput": {"audio": {"data": data, "mimeType": kind}}}
        yield {"realtimeInput": {"activityEnd": {}}}

    async def listen(self, socket: "Socket", draft: SpokenDraft, events: list[Event]) -> float:
        usages: list[Any] = [None]  # One for each of the model's turns.
        latency, counted = None, False

        async def read() -> None:
            nonlocal latency, counted
            message = await self._next(socket)
            content = find(dict, message, "serverContent") or {}
            known = len(draft.sound)
            _absorb(content, draft, events)
            if len(draft.sound) > known:
                # The end of the turn is no measure of latency, since it waits out the playback.
                latency, counted = draft.elapsed(), False
            if usage := find(dict, message, "usageMetadata"):
                usages[-1], counted = usage, True
            if content.get("interactionStatus") == "IN_PROGRESS":
                # It has said a few words, and will go on once it has thought.
                usages.extend([None] * bool(content.get("turnComplete")))
            elif content.get("turnComplete") or content.get("interactionStatus") == "IDLE":
                draft.finish = self._finish(find(str, content, "turnCompleteReason"))

        while draft.finish is None:
            await read()
        ended = draft.elapsed()
        with suppress(TimeoutError, ClosedError):
            async with asyncio.timeout(_LATE_SECONDS):
                while not counted or (draft.sound and not draft.pieces):
                    await read()
        if counted:  # A count from before the last audio would give too low a cost.
            draft.usage = read_usage(usages, "responseTokenCount")
            draft.sound_tokens = audio_count(usages, "responseTokensDetails")
        return latency or ended

    async def _next(self, socket: "Socket") -> dict[str, Any]:
        message = await socket.receive()
        if message.get("error"):  # Google closes the socket instead, but a gateway may not.
            words = self.http.quote(FailedResponse(0, {}, message, "").message)
            raise GarbledError(f"{self.endpoint.host} reported: {words}")
        return message

    def _finish(self, reason: str | None) -> Finish:
        if reason is None or reason in _FINISH:
            return _FINISH.get(reason or "", "stop")
        if _BLOCKS.search(reason):
            return "blocked"
        raise GarbledError(f"Gemini ended its reply with {self.http.quote(reason)}.")


def _absorb(content: Mapping[str, Any], draft: SpokenDraft, events: list[Event]) -> None:
    if content.get("interrupted"):
        raise GarbledError("Gemini interrupted its own reply.")
    # A part with text holds the model's thoughts. Its words come as the transcription.
    for part in find(list, content, "modelTurn", "parts") or ():
        kind = find(str, part, "inlineData", "mimeType") or ""
        if pcm := re.match(r"audio/pcm(?:;\s*rate=([1-9]\d{3,5}))?", kind):
            draft.rate = int(pcm[1] or draft.rate)
            draft.add_sound(part["inlineData"], "data")
        elif kind.startswith("audio/"):
            raise GarbledError("Gemini's audio is not PCM.")
    draft.note(find(str, content, "outputTranscription", "text"), events)
