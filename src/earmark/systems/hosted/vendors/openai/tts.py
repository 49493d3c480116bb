"""OpenAI's speech endpoint, and the servers that copy it: a voice that says a text."""

import math
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from earmark.systems.base import CallError, GarbledError, Reply, Request, RetryError, Usage
from earmark.systems.hosted.bases.spoken_draft import take_audio
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.token_estimates import SPEECH_TOKENS_A_SECOND, text_tokens
from earmark.systems.hosted.transport.wire import count, find, json_body, merged
from earmark.systems.hosted.vendors.openai.base import OpenAICompatible

_BYTES_A_SECOND = 15
"""Of text, at a usual pace."""
_NO_LENGTH = 2**29
"""A server that streams writes 0, or a number above this, where the header has the length."""


@dataclass(eq=False, repr=False, kw_only=True)
class OpenAIVoice(OpenAICompatible):
    provider = "openai-tts"
    summary = "a voice at OpenAI's speech endpoint, or at a compatible server"
    example = "openai-tts:kokoro"
    hears = False
    speaks = recites = True
    reserved = ("model", "input", "response_format")

    voice: str = "alloy"
    dialect: str | None = field(default=None, init=False)
    max_seconds: float | None = field(default=None, init=False)

    def settings(self) -> Mapping[str, Any]:
        return {"voice": self.voice}

    def check_request(self, request: Request) -> None:
        if not request.speech or request.clips:
            raise CallError(f"{self.provider} says a text aloud, and does nothing else.")

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        body = self._body(request)
        seconds = len(body["input"].encode(errors="replace")) / _BYTES_A_SECOND
        read = len(json_body(body).data)
        # The endpoint takes no limit on its reply, so the most is a very slow reading.
        spoken = math.ceil(SPEECH_TOKENS_A_SECOND * (10 + 8 * seconds if most else seconds))
        return Usage(0, text_tokens(read, most=most), 0, 0, spoken, len(body["input"]))

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        body, wav = self._body(request), bytearray()
        events: list[Any] = []
        started, first_sound = time.perf_counter(), None
        async with aclosing(self._pieces(body, events)) as pieces:
            async for piece in pieces:
                wav += piece
                # A server sends the header at once, long before it has any sound.
                if first_sound is None and 0 < _start_of_samples(wav) < len(wav):
                    first_sound = time.perf_counter() - started
        done = events[-1] if events else None
        read, spoken = (count(done, "usage", f"{side}_tokens") for side in ("input", "output"))
        usage = Usage(0, read if spoken else 0, 0, 0, spoken, len(body["input"]))
        audio = self._whole(wav)
        return Reply(
            body["input"], usage=usage, audio=audio, first_sound=first_sound, body=events or None
        )

    def _body(self, request: Request) -> dict[str, Any]:
        body = {
            "model": self.model,
            "input": request.messages[-1].text,
            "voice": self.spelled(self.voice),
            "instructions": None if self.model.startswith("tts-1") else request.instructions,
            # Unlike bare samples, WAV names its rate, which differs from server to server.
            "response_format": "wav",
            # These models are billed by tokens, which only a stream of events reports.
            "stream_format": "sse" if self.model.startswith("gpt-") else None,
        }
        return merged(body, self.extra)

    async def _pieces(
        self, body: Mapping[str, Any], events: list[Any]
    ) -> AsyncGenerator[bytes, None]:
        """The file as it arrives. If it comes in events, they are added to `events`."""
        async with self.http.request("POST", "/audio/speech", json_body(body)) as response:
            if response.content_type in ("application/json", "text/html"):
                await self.http.read(response)  # Raises the error that it holds, if any.
                raise GarbledError(f"{self.endpoint.host} sent JSON in place of audio.")
            if response.content_type != "text/event-stream":
                async for piece in self.http.pieces(response):
                    yield piece
                return
            async with aclosing(self.http.events(response)) as stream:
                async for event in stream:
                    events.append(event)
                    if find(str, event, "type") == "speech.audio.done":
                        return
                    yield take_audio(event, "audio")
            raise self._broke_off()

    def _whole(self, wav: bytearray) -> bytes:
        """The file with its true length in its header, once it is known to be complete."""
        if not (start := _start_of_samples(wav)):
            raise GarbledError(f"The reply from {self.endpoint.host} is no WAV file.")
        stated = int.from_bytes(wav[start - 4 : start], "little")
        if not 0 < stated < _NO_LENGTH:
            wav[4:8] = (len(wav) - 8).to_bytes(4, "little")
            wav[start - 4 : start] = (len(wav) - start).to_bytes(4, "little")
        elif len(wav) < start + stated:
            raise self._broke_off()
        elif wav.startswith(b"RIFF", start + stated):
            # A decoder would stop after the first, and the rest of the text would go unheard.
            message = f"{self.endpoint.host} sent several WAV files. Turn its streaming off."
            raise GarbledError(message, tries=1)
        return bytes(wav)

    def _broke_off(self) -> GarbledError:
        return GarbledError(f"The reply from {self.endpoint.host} broke off.", RetryError.tries)


def _start_of_samples(wav: bytearray) -> int:
    """Where a WAV file's samples begin, or 0 if these bytes hold no whole header."""
    at = 12
    while wav[:4] + wav[8:12] == b"RIFFWAVE" and at + 8 <= len(wav):
        if wav.startswith(b"data", at):
            return at + 8
        size = int.from_bytes(wav[at + 4 : at + 8], "little")
        at += 8 + size + size % 2
    return 0
