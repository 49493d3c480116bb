"""What a system is: it turns a request into a reply, and knows nothing of tasks or scores."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from earmark.audio.clip import Clip
from earmark.errors import EarmarkError, InputError
from earmark.filenames import escape_bytes
from earmark.hashing import digest
from earmark.systems.job import Job
from earmark.systems.live.options import Live, Mode, TurnSetting
from earmark.text.segment import Segment

Finish = Literal["stop", "cut_short", "refusal", "blocked"]


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a conversation: text and clips, in the order that they are presented."""

    role: Literal["user", "assistant"]
    parts: tuple[str | Clip, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in self.parts if isinstance(part, str))


@dataclass(frozen=True, slots=True)
class Earlier:
    """How the first release put a request: with no constraint, and perhaps in other words."""

    readable: Callable[[str], bool]
    """Whether a reply that was stored for it will do. If not, the request is made anew."""
    closing: str | None = None
    """What stood in the place of the last message's last part."""


@dataclass(frozen=True, slots=True)
class Request:
    """What a task asks. The last message is the question; any before it are earlier turns.

    Every field reaches the system and the reply's key, unless it is marked `compare=False`.
    """

    messages: tuple[Message, ...]
    instructions: str | None = None
    """A system prompt."""
    language: str | None = None
    """A BCP-47 tag. Each system turns it into the form that its model wants."""
    keywords: tuple[str, ...] = ()
    """Terms to listen for. A reply that is stored under another order of them is reused."""
    transcription: bool = False
    """A plain transcript of the one clip answers it, so a system that takes no prompt can too."""
    timed: bool = False
    """The call is made for its timing: stream the reply if possible, and do not batch it."""
    speech: bool = field(default=False, kw_only=True)
    """The reply is to be spoken, as `Reply.audio`, and streamed if possible."""
    word_times: bool = field(default=False, kw_only=True)
    """Give `Reply.segments`, with the finest times that the system has."""
    speakers: bool = field(default=False, kw_only=True)
    """Say who spoke each of `Reply.segments`, if the system can."""
    repeat: int = field(default=1, kw_only=True)
    """The number of the repeat, under `--repeats`. Each has a stored reply of its own."""
    schema: Mapping[str, Any] | None = field(default=None, kw_only=True, hash=False)
    """A JSON schema for the reply. Only a system that `constrains` is sent it, or the next two."""
    choices: tuple[str, ...] = field(default=(), kw_only=True)
    """The reply is to be one of these, and nothing else."""
    weigh: bool = field(default=False, kw_only=True)
    """Give `Reply.probabilities` too, if possible. The choices differ in a last letter alone."""
    live: Live | None = field(default=None, kw_only=True)
    """Play the clip through a `Stream`. Only a system with `live_modes` is sent it."""
    earlier: Earlier | None = field(default=None, compare=False, kw_only=True, repr=False)
    """Where the runner may find a reply that is already paid for. No system sees it."""
    helper: str | None = field(default=None, compare=False)
    """Asks this system (a grader, say) in place of the one under test."""
    row: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The sample's columns, truth included. Only systems whose replies are not stored see it."""
    may_be_empty: bool = field(default=False, compare=False, kw_only=True)
    """The clip is silent or degraded, so an empty reply is no sign of a wrong set-up."""
    job: Job | None = field(default=None, compare=False, kw_only=True, repr=False)
    """The work already begun at the service. The runner gives one to a system that `has_jobs`."""

    @property
    def clips(self) -> tuple[Clip, ...]:
        return tuple(p for m in self.messages for p in m.parts if not isinstance(p, str))

    @property
    def constrained(self) -> bool:
        return self.schema is not None or bool(self.choices)


def with_clips(request: Request, new: Clip | str | Callable[[Clip], Clip | str]) -> Request:
    """The request with each clip replaced: by `new`, or by what that function makes of the clip."""
    change = new if callable(new) else lambda _: new
    return _with_parts(request, lambda part: part if isinstance(part, str) else change(part))


def with_term_order(request: Request, order: tuple[str, ...]) -> Request:
    """The request with its key terms in another order, also where a prompt lists them."""
    old, new = ", ".join(request.keywords), ", ".join(order)
    return _with_parts(
        replace(request, keywords=order),
        lambda part: part.replace(old, new) if isinstance(part, str) else part,
    )


def _with_parts(request: Request, change: Callable[[str | Clip], str | Clip]) -> Request:
    messages = (replace(m, parts=tuple(map(change, m.parts))) for m in request.messages)
    return replace(request, messages=tuple(messages))


@dataclass(frozen=True, slots=True)
class Usage:
    """What a call is billed by. Audio tokens are counted apart from text tokens."""

    seconds: float = 0.0
    input_tokens: int = 0
    audio_tokens: int = 0
    output_tokens: int = 0
    output_audio_tokens: int = 0
    characters: int = 0
    """Of the text that a voice was given to say."""
    speaker_seconds: float = 0.0
    """Those of `seconds` in which the service was asked to name the speakers."""
    term_seconds: float = 0.0
    """Those of `seconds` that were streamed with key terms."""


@dataclass(frozen=True, slots=True)
class Event:
    """Something that arrived while a call was under way, such as a piece of a streamed reply."""

    time: float
    """Seconds since the call began."""
    kind: str
    text: str = ""
    segments: tuple[Segment, ...] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    """A system's answer, untouched. A refusal is a reply; a failed call is not."""

    text: str
    finish: Finish = "stop"
    model: str | None = None
    """The model that answered, which a service may have swapped for the one asked for."""
    usage: Usage = Usage()
    latency: float | None = None
    """Seconds for the call. The runner fills it in, unless a system that batches has done so."""
    first_token: float | None = None
    """Seconds to the first piece of a streamed reply."""
    cost: float | None = None
    """US dollars. The runner fills it in from `usage`; None is an unknown price."""
    seconds: float = 0.0
    """The length of the audio in the request. The runner fills it in."""
    heard: str | None = None
    """In a cascade, what the first half passed on."""
    _: KW_ONLY
    segments: tuple[Segment, ...] = ()
    """The words or turns with their times and speakers, where the system gives them."""
    events: tuple[Event, ...] = ()
    audio: bytes | None = field(default=None, repr=False)
    """A spoken reply, as the content of an audio file. `text` has its words, if they are known."""
    first_sound: float | None = None
    """Seconds to the first piece of `audio`. None if it all came at once, after `latency`."""
    lateness: float | None = None
    """In a live reply, the most seconds by which earmark itself was late with a chunk of audio."""
    constrained: bool = False
    """It was held to the request's schema or choices."""
    probabilities: dict[str, float] | None = field(default=None, hash=False)
    """For a request to `weigh`, the probability of each choice. They add up to 1."""
    body: Any = field(default=None, repr=False, hash=False)
    """The service's own response as JSON values, so that a new metric needs no new call."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """A plug-in's own data, as JSON values. The fields that a subclass adds are kept here too."""


UNREAD_WORDS = "unread_words"
"""The key of `Reply.extra` that says why a reply's timed words were left out."""


class CallError(EarmarkError):
    """This request failed, and asking again at once would not help. Others may succeed."""

    billed = False
    """The service may have done the work, so the try counts against a budget."""


class RetryError(CallError):
    """A temporary failure: a time-out, a dropped connection, a 5xx or a rate limit."""

    tries = 6
    """A request is given up after this many failures of this kind."""

    def __init__(
        self, message: str, wait: float | None = None, throttled: bool = False, billed: bool = False
    ) -> None:
        super().__init__(message)
        self.wait = wait
        self.throttled = throttled
        self.billed = billed


class GarbledError(RetryError):
    """An answer came and may be billed, but cannot be used. It gets fewer tries, as each costs."""

    def __init__(self, message: str, tries: int = 3) -> None:
        super().__init__(message, billed=True)
        self.tries = tries


class StopError(CallError):
    """No request to this system can succeed: a wrong key, an unknown model, an empty account."""


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, EarmarkError) else f"{type(error).__name__}: {error}"


class System(ABC):
    """A model or a service. Subclass it to add a provider.

    A provider is called as `provider(model, **settings)`. Making a system must be quick, need
    no key and load no model, because a run whose replies are all stored never opens it.
    """

    hears: bool = True
    """It takes audio."""
    reads: bool = False
    """It takes a prompt. One that does not is sent transcription requests only."""
    speaks: bool = False
    """It can answer a request for `speech`."""
    recites: bool = False
    """It is a voice: it `speaks` the last message's text as it stands, and answers nothing."""
    constrains: bool = False
    """It is sent a request's `schema` or `choices`, and says in the reply if it kept to them."""
    gives_times: bool | None = None
    """Whether its segments have times, when they are asked for. None if only a reply can tell."""
    names_speakers: bool | None = None
    """Whether its segments have speakers, in the same way. The user is told if they cannot."""
    stored: bool = True
    """Its replies are worth keeping. False for systems that only look in `Request.row`."""
    local: bool = False
    """It runs on this machine: it is free unless priced, and has no rate limit or time-out."""
    concurrency: int = 8
    """The most calls in flight, unless the user says otherwise."""
    timeout: float | None = None
    """Seconds for one whole call, unless the user says otherwise. None is the runner's default."""
    queues: bool = False
    """Calls wait their turn inside it, and each is bounded, so no time-out applies."""
    paced: bool = False
    """It is sent audio at the pace of speech, which is no part of a time-out. It has no latency."""
    longest: float | None = None
    """The most seconds of audio in one call. Longer clips are transcribed in pieces."""
    has_jobs: bool = False
    """The service goes on working after a try has ended. `Request.job` says what to collect."""
    shown_as: str | None = None
    """Its name in messages, if that is not the provider and the model of its identity."""
    task_prompt: str | None = None
    """A template that tasks use for this system, in place of the run's."""
    live_modes: tuple[Mode, ...] = ()
    """The ways in which it answers `Request.live`. With none, it is put behind a VAD."""
    live_only: bool = False
    """It takes a stream, and no whole clip."""
    turn_setting: TurnSetting | None = None
    """What `Live.end_of_turn` means to it, if it has such a setting."""
    end_of_turn: float | None = None
    """The user's value for that setting. The runner puts it in each live request."""
    swept: str | None = None
    """Under `--sweep`, the name of the system that this is a copy of."""

    @abstractmethod
    def identity(self) -> Mapping[str, Any]:
        """All that could change a reply, as JSON values: provider, model, endpoint, settings.

        It is part of every stored reply's key. Never put an API key or a file's name in it.
        """

    def variant(self, request: Request) -> str | None:
        """A word to add to this request's key, so that its old stored reply is not reused.

        Use it when only some requests have changed. A new `identity` would renew them all.
        """
        return None

    def longest_for(self, request: Request) -> float | None:
        """`longest`, unless the limit depends on what is asked."""
        return self.longest

    def check_request(self, request: Request) -> None:  # noqa: B027
        """Raise `CallError` for a request that a setting outside `identity` forbids.

        It is called before the store is read, which may hold a reply to another system's request.
        """

    @abstractmethod
    async def reply(self, request: Request) -> Reply:
        """Make one attempt. The runner has decoded the clips, and does the retrying and storing.

        Raise `RetryError`, `StopError` or `CallError`. Keep long work off the event loop.
        """

    def delete_job(self, job: Job) -> None:  # noqa: B027
        """Start to remove a job from the service. It is called once the reply is stored."""

    async def open(self) -> None:  # noqa: B027
        """Load the model or check the key, before the first call. May raise `StopError`."""

    async def close(self) -> None:  # noqa: B027
        """Free what `open` took."""

    def cost(self, usage: Usage) -> float | None:
        """The price of `usage` in US dollars, or None when it is unknown."""
        return 0.0 if self.local else None

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        """What a request is likely to use or, with `most`, the most that it can."""
        return Usage(seconds=sum(clip.seconds() for clip in request.clips))

    def secrets(self) -> tuple[str, ...]:
        """Strings that must reach no store, message or report."""
        return ()


def identify(system: System) -> tuple[str, str]:
    """A short name for messages, and the hash of the system's identity."""
    identity = system.identity()
    names = [str(identity[key]) for key in ("provider", "model") if key in identity]
    label = escape_bytes(system.shown_as or ":".join(names)) or type(system).__name__
    try:
        return label, digest(dict(identity))
    except TypeError as error:
        raise InputError(f"{label}: its identity must be JSON values. {error}") from None


Call = Callable[["System | Composite", Request], Awaitable[Reply]]
"""Asks a system through the runner, which reuses, schedules and stores the reply."""


class Composite(ABC):
    """A system made of others, such as a cascade. Only its parts' replies are stored.

    The runner adds up the cost and latency of the calls that it makes.
    """

    hears: bool = True
    reads: bool = True
    speaks: bool = False
    recites: bool = False
    task_prompt: str | None = None
    end_of_turn: float | None = None
    swept: str | None = None

    @property
    @abstractmethod
    def parts(self) -> "tuple[System | Composite, ...]":
        """Every system that `compose` may call."""

    @abstractmethod
    async def compose(self, request: Request, call: Call) -> Reply:
        """Answer the request by asking the parts through `call`."""


AnySystem = System | Composite


async def gather_replies(calls: Iterable[Awaitable[Reply]]) -> list[Reply]:
    """Make a composite's calls side by side. If one fails, the rest still finish and are stored."""
    import asyncio  # `earmark score` imports this module, and never needs a loop.

    ends = await asyncio.gather(*calls, return_exceptions=True)
    if errors := [end for end in ends if isinstance(end, BaseException)]:
        # A full disk ends the run, so it goes before a failed call.
        raise min(errors, key=lambda error: isinstance(error, CallError))
    return [end for end in ends if isinstance(end, Reply)]
