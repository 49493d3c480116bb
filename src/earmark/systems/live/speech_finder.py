"""The VAD as a system, so that a clip's end of speech is found once and then stays the same."""

import asyncio
from collections.abc import Mapping
from typing import Any

from earmark.audio.analysis.vad import speech_span
from earmark.errors import InputError
from earmark.systems import cores
from earmark.systems.base import Reply, Request, StopError, System
from earmark.text.segment import Segment


class SpeechFinder(System):
    """Its reply has one segment, from the first word to the last, or none if nobody speaks."""

    local = True

    def __init__(self) -> None:
        self.concurrency = cores.available()

    def identity(self) -> Mapping[str, Any]:
        return {"provider": "vad", "model": "silero", "version": 1}

    async def reply(self, request: Request) -> Reply:
        try:
            span = await asyncio.to_thread(speech_span, request.clips[0].load())
        except InputError as error:
            raise StopError(str(error)) from None
        return Reply("", segments=(Segment("", *span),) if span else ())
