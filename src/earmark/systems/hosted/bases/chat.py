"""What chat services share: hints in the prompt, a bound on tokens, and streamed replies."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from earmark.systems.base import (
    CallError,
    Event,
    Finish,
    GarbledError,
    Message,
    Reply,
    Request,
    RetryError,
    StopError,
    Usage,
)
from earmark.systems.composites.cascade import TRANSCRIBE
from earmark.systems.constraints import unconstrained
from earmark.systems.hosted.base import Hosted, check_positive
from earmark.systems.hosted.bases import response_format
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.token_estimates import (
    TRANSCRIPT_TOKENS_A_SECOND,
    audio_tokens,
    text_tokens,
)
from earmark.systems.hosted.transport.wire import json_body, merged
from earmark.text.language import english_name, primary

# Transcripts run at 3 to 6 tokens a second, by script. The rest is room for thinking.
_TOKENS_A_SECOND = 12
# More than any chat template adds to a request, and to each of its parts.
_TEMPLATE_TOKENS, _PART_TOKENS = 256, 32
# More than a service adds to the prompt to explain a schema.
_SCHEMA_TOKENS = 512


class BlockedError(CallError):
    """A safety filter answered with an error. It is stored as a blocked reply, not as a failure."""

    def __init__(self, message: str, body: Any = None) -> None:
        super().__init__(message)
        self.body = body


@dataclass(slots=True)
class ReplyDraft:
    """A reply, as far as it has arrived."""

    pieces: list[str] = field(default_factory=list)
    finish: Finish | None = None
    refused: bool = False
    model: str | None = None
    usage: Usage = field(default_factory=Usage)

    def add(self, text: str | None) -> None:
        if text:
            self.pieces.append(text)


@dataclass(eq=False, repr=False, kw_only=True)
class ChatService(Hosted):
    """A model that takes a conversation."""

    reads = True
    gives_times = False
    timeout = 300.0
    audio_tokens_a_second: ClassVar[int] = 0

    temperature: float | None = None
    max_tokens: int = 8192
    constrain: bool | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("temperature", self.temperature, zero=True)
        check_positive("max_tokens", self.max_tokens)
        # A piece's transcript must fit in the reply.
        self.longest = min(self.longest or math.inf, max(30, self.max_tokens // _TOKENS_A_SECOND))
        self.constrains = self.constrain is not False and not response_format.sets_format(
            self.extra
        )
        self._refused: set[tuple[bytes, bool]] = set()
        """The schemas that the service has refused, with and without probabilities."""

    async def reply(self, request: Request) -> Reply:
        """A refused request goes again without its probabilities, and then without its schema.

        Which models take one is published nowhere, and each server words its refusal in its own
        way. So the schema is blamed only when the same request succeeds without it.
        """
        if not request.constrained:
            return await super().reply(request)
        asked = json_body(response_format.schema_for(request)).data, request.weigh
        if asked not in self._refused:
            try:
                return response_format.held(request, await super().reply(request))
            except CallError as error:
                if isinstance(error, RetryError | StopError) or error.billed:
                    raise
        less = replace(request, weigh=False) if request.weigh else unconstrained(request)
        reply = await ChatService.reply(self, less)
        self._refused.add(asked)
        return reply

    @abstractmethod
    def read(self, data: Any, draft: ReplyDraft) -> None:
        """Take in a whole response."""

    @abstractmethod
    def read_event(self, data: Any, draft: ReplyDraft) -> None:
        """Take in one event of a stream."""

    def settings(self) -> Mapping[str, Any]:
        return {"max_tokens": self.max_tokens}

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        seconds = super().estimate(request, most=most).seconds
        parts = [request.instructions or "", *(p for m in conversation(request) for p in m.parts)]
        size = sum(len(part.encode(errors="replace")) for part in parts if isinstance(part, str))
        text = text_tokens(size, most=most)
        audio = audio_tokens(request.clips, self.audio_tokens_a_second, most=most)
        if most:
            text += len(json_body(dict(self.extra)).data)  # A schema or a tool in it is read too.
            text += _TEMPLATE_TOKENS + _PART_TOKENS * len(parts)
            if request.constrained:
                text += _SCHEMA_TOKENS + len(json_body(response_format.schema_for(request)).data)
            return Usage(seconds, text, audio, self.max_tokens)
        written = math.ceil(TRANSCRIPT_TOKENS_A_SECOND * seconds) if request.transcription else 64
        return Usage(seconds, 10 + text, audio, min(written, self.max_tokens))

    async def converse(
        self,
        path: str,
        body: Mapping[str, Any],
        sounds: list[Sound],
        query: Iterable[tuple[str, str]] = (),
        draft: ReplyDraft | None = None,
    ) -> Reply:
        """Post `body` with the user's extra parameters, and read the reply, streamed or not."""
        payload = json_body(merged(body, self.extra))
        draft, started = draft or ReplyDraft(), time.perf_counter()
        received: Any = None
        events: list[Event] = []
        try:
            async with self.http.request("POST", path, payload, query=query) as response:
                if response.content_type != "text/event-stream":
                    self.read(received := await self.http.read(response), draft)
                else:
                    received = []
                    async with aclosing(self.http.events(response)) as stream:
                        async for data in stream:
                            received.append(data)
                            known = len(draft.pieces)
                            self.read_event(data, draft)
                            if text := "".join(draft.pieces[known:]):
                                events.append(Event(time.perf_counter() - started, "text", text))
        except BlockedError as error:
            draft.finish, received = "blocked", error.body
        if draft.finish is None and isinstance(received, list):
            raise GarbledError(f"The reply from {self.endpoint.host} broke off.", RetryError.tries)
        if draft.finish is None:
            raise GarbledError(f"The reply from {self.endpoint.host} holds no answer.")
        # Text with no count of its tokens shows that the usage is partial, and no use for a cost.
        usage = Usage() if draft.pieces and not draft.usage.output_tokens else draft.usage
        return Reply(
            "".join(draft.pieces),
            "refusal" if draft.refused else draft.finish,
            draft.model,
            replace(usage, seconds=sum(sound.seconds for sound in sounds)),
            first_token=events[0].time if events else None,
            events=tuple(events),
            body=received,
        )


def conversation(request: Request) -> tuple[Message, ...]:
    """The turns, with the hints that chat services have no field for added to the last.

    The language is named only beside the standard order to transcribe. In another task it may be
    the answer, and a prompt from a user or a paper must stay as it was written.
    """
    *earlier, last = request.messages
    hints = []
    if request.transcription and last.text in ("", TRANSCRIBE) and not request.instructions:
        if not last.text:
            hints.append(TRANSCRIBE)
        if request.language and primary(request.language):
            hints.append(f"The speech is in {english_name(request.language)}.")
    if request.clips and (terms := [term for term in request.keywords if term not in last.text]):
        hints.append(f"These terms may occur: {', '.join(terms)}.")
    if hints:
        last = Message(last.role, (*last.parts, " ".join(hints)))
    return tuple(_filled(message) for message in (*earlier, last))


def _filled(message: Message) -> Message:
    """Services refuse blank text, which an empty transcript or an empty earlier reply gives."""
    parts = tuple(part for part in message.parts if not isinstance(part, str) or part.strip())
    return Message(message.role, parts or ("(nothing)",))
