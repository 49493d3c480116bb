"""What speech-to-speech services share: a session on a WebSocket, for one prompt and its reply."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from earmark.errors import InputError
from earmark.systems.base import CallError, Event, Reply, Request, RetryError, StopError, Usage
from earmark.systems.hosted.base import Hosted, check_positive
from earmark.systems.hosted.bases.chat import conversation
from earmark.systems.hosted.bases.spoken_draft import SpokenDraft
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.token_estimates import audio_tokens, text_tokens, with_speech_tokens
from earmark.systems.hosted.transport.failure import ClosedError, FailedResponse
from earmark.systems.hosted.transport.wire import json_body

if TYPE_CHECKING:
    from earmark.systems.hosted.transport.websocket import Socket

# The services add instructions of their own. Gemini is reported to bill 300 to 500 tokens for them.
_USUAL_HIDDEN_TOKENS, _MOST_HIDDEN_TOKENS = 300, 2048
_THROTTLED = "rate_limit|exceeded your current quota|resource.{0,10}exhausted"
_INVALID = (1003, 1007, 1009, 3000)
"""Close codes that blame the request. Gemini also gives 1008 for passing faults, so not that."""


@dataclass(eq=False, repr=False, kw_only=True)
class SpeechToSpeech(Hosted):
    """Each call has a session of its own, so that no reply depends on an earlier prompt."""

    reads = speaks = True
    timeout = 300.0
    audio_tokens_a_second: ClassVar[int]

    max_tokens: int = 4096

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("max_tokens", self.max_tokens)
        if self._price and self._price.input is not None and self._price.output_audio is None:
            raise InputError("`price` needs `output_audio` too, for a million tokens of speech.")

    @abstractmethod
    def address(self) -> tuple[str, Iterable[tuple[str, str]]]:
        """The socket's path under the base URL, and its query."""

    @abstractmethod
    async def set_up(self, socket: "Socket", request: Request) -> str | None:
        """Configure the session, and wait until it is ready. Returns the model, if it is named."""

    @abstractmethod
    def prompt(self, request: Request, sounds: list[Sound]) -> Iterator[Mapping[str, Any]]:
        """The messages that put the question, and say that it has ended."""

    @abstractmethod
    async def listen(self, socket: "Socket", draft: SpokenDraft, events: list[Event]) -> float:
        """Read the whole reply into `draft`. Returns the seconds that it took to make."""

    def settings(self) -> Mapping[str, Any]:
        return {"max_tokens": self.max_tokens}

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        seconds = super().estimate(request, most=most).seconds
        texts = [request.instructions or "", *(m.text for m in conversation(request))]
        size = sum(len(text.encode(errors="replace")) for text in texts)
        text = text_tokens(size, most=most)
        audio = audio_tokens(request.clips, self.audio_tokens_a_second, most=most)
        if most:
            text += len(json_body(dict(self.extra)).data)
            usage = Usage(seconds, _MOST_HIDDEN_TOKENS + text, audio, self.max_tokens)
        else:
            usage = Usage(seconds, _USUAL_HIDDEN_TOKENS + text, audio, 64)
        if not self.aloud(request):
            return usage
        return with_speech_tokens(usage, self.max_tokens, most=most)

    def aloud(self, request: Request) -> bool:
        """Whether the service will speak its reply."""
        return True

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        from earmark.systems.hosted.transport.websocket import connect

        events: list[Event] = []
        async with connect(self.http, *self.address()) as socket:
            try:
                model = await self.set_up(socket, request)
            except CallError as error:
                raise self._explained(error, asked=False) from None
            self.http.succeeded = True
            messages = list(self.prompt(request, sounds))
            draft = SpokenDraft()
            try:
                for message in messages:
                    await socket.send(message)
                latency = await self.listen(socket, draft, events)
            except CallError as error:
                raise self._explained(error, asked=True) from None
        reply = Reply(
            "".join(draft.pieces),
            draft.finish or "stop",
            model,
            replace(draft.usage, seconds=sum(sound.seconds for sound in sounds)),
            latency=latency,
            first_token=events[0].time if events else None,
            events=tuple(events),
            body=socket.received,
        )
        return draft.attach(reply, self.max_tokens)

    def refusal(self, message: str, failure: FailedResponse, *, invalid: bool) -> CallError:
        """What an error within a session means. `invalid` says that it blames the request."""
        if self.hopeless(failure):
            about_key = failure.says("api.key")
            return StopError(f"{message} {self.key_source()}" if about_key else message)
        if failure.says(_THROTTLED):
            return RetryError(message, throttled=True)
        if not invalid:
            return RetryError(message)
        # Gemini may look the voice up only once it has something to say.
        misplaced = not self.http.succeeded or failure.says(r"\bvoice\b")
        return StopError(message) if misplaced else CallError(message)

    def _explained(self, error: CallError, *, asked: bool) -> CallError:
        if isinstance(error, ClosedError):
            failure = FailedResponse(error.code, {}, None, error.reason)
            error = self.refusal(str(error), failure, invalid=error.code in _INVALID)
        # A session costs nothing until it is asked, and a rate limit means that no work was done.
        error.billed = asked and not (isinstance(error, RetryError) and error.throttled)
        return error
