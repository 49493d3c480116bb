"""What hosted systems share: settings, credentials, prices, and what a failure means."""

import asyncio
import math
import os
import re
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar

import orjson

from earmark.errors import InputError
from earmark.hashing import changed
from earmark.systems.base import (
    CallError,
    GarbledError,
    Reply,
    Request,
    RetryError,
    StopError,
    System,
    Usage,
)
from earmark.systems.hosted.deletions import Deletions
from earmark.systems.hosted.prices import Price, list_price, read_price
from earmark.systems.hosted.sound import SHORTEST, Sound, prepare, seconds_within
from earmark.systems.hosted.transport.endpoint import Endpoint
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.redaction import is_placeholder, redact, spellings

# Less audio than this is encoded sooner than a thread could be handed the work.
_INLINE_SECONDS = 30
NOWHERE = "https://unset.invalid"
"""The base URL of a service that has no usual one, until the user gives it. Nothing is sent."""


@dataclass(eq=False, repr=False)
class Hosted(System):
    """A service behind HTTP. The fields after `model` are its settings in earmark.toml.

    A setting is part of every reply's key once it differs from its default. Declare one that
    cannot change a reply as `field(default=..., compare=False)`.
    """

    provider: ClassVar[str]
    summary: ClassVar[str]
    example: ClassVar[str]
    key_variables: ClassVar[tuple[str, ...]]
    key_header: ClassVar[str] = ""
    """The header that holds the bare key. Without one, the key is sent as a bearer token."""
    base_variable: ClassVar[str] = ""
    default_base: ClassVar[str]
    address_advice: ClassVar[str] = ""
    """The sentence that tells the user what to set, while the base URL is `NOWHERE`."""
    model_pattern: ClassVar[str] = ".*"
    """The models to accept, for a service that is not sent the name and so cannot refuse it."""
    capacity: ClassVar[int] = 24_000_000
    """The most bytes of audio in one request."""
    most_seconds: ClassVar[float | None] = None
    """The longest audio in one request, where that does not follow from `capacity`."""
    only_rate: ClassVar[int | None] = None
    """The sampling rate, if the service takes only one."""
    speaker_switch: ClassVar[str] = ""
    """The parameter with which `extra` may turn the naming of speakers on or off."""
    reserved: ClassVar[tuple[str, ...]] = ()
    """Parameters that `extra` may not set, because the reading or the budget rests on them."""

    model: str
    _: KW_ONLY
    base_url: str | None = field(default=None, compare=False)
    api_key_env: str | None = field(default=None, compare=False)
    extra: Mapping[str, Any] = field(default_factory=dict)
    price: Mapping[str, float] | str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise InputError(f"Name a model, as in {self.example}.")
        # Not quoted, because a likely mistake is to write the key itself here.
        if self.api_key_env is not None and not re.fullmatch("[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise InputError("`api_key_env` must be the name of a variable, such as MY_API_KEY.")
        _check_extra(self.extra, self.reserved)
        written = self.base_url or os.environ.get(self.base_variable, "").strip()
        source = "`base_url`" if self.base_url else self.base_variable
        self.endpoint = Endpoint(written or self.usual_base(), source)
        self.longest = self.most_seconds or seconds_within(self.capacity, self.only_rate)
        self._price = self.listed() if self.price in (None, "list") else read_price(self.price)

    def __repr__(self) -> str:
        return f"<{self.provider}:{self.model} at {self.endpoint}>"

    def headers(self, key: str) -> Mapping[str, str]:
        """The headers of every request. `key` is empty when a server of one's own needs none."""
        if not key:
            return {}
        return {self.key_header: key} if self.key_header else {"Authorization": f"Bearer {key}"}

    @abstractmethod
    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        """Send the request, whose clips are `sounds`, and read the answer."""

    def settings(self) -> Mapping[str, Any]:
        """The settings that enter a reply's key even at their defaults, which may change."""
        return {}

    def variables(self) -> tuple[str, ...]:
        """Where the key is looked for."""
        return (self.api_key_env,) if self.api_key_env else self.key_variables

    def usual_base(self) -> str:
        """The maker's own address, which may depend on a region."""
        return self.default_base

    def needs_key(self) -> bool:
        return self.endpoint.url == self.usual_base()

    def signs_in(self) -> bool:
        """Whether the credentials come from the maker's library, and not from a variable."""
        return False

    def assumes_english(self) -> bool:
        """Whether a clip with no language is taken for English, as the service detects none."""
        return False

    def cautions(self) -> Iterator[str]:
        """What a reader of its figures must know, as sentences that follow the system's name."""
        return iter(())

    def listed(self) -> Price | None:
        """The list price that applies."""
        return list_price(self.provider, self.model)

    def identity(self) -> Mapping[str, Any]:
        place = {"provider": self.provider, "endpoint": str(self.endpoint)}
        extra = {"extra": dict(self.extra)} if self.extra else {}
        return place | changed(self) | extra | dict(self.settings())

    def secrets(self) -> tuple[str, ...]:
        # Hiding a placeholder would change transcripts, and so scores.
        return tuple(secret for secret in self._credentials() if not is_placeholder(secret))

    def cost(self, usage: Usage) -> float | None:
        return self._price.of(usage) if self._price else None

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        lengths = [max(clip.seconds(), SHORTEST) for clip in request.clips]
        if not most:
            return self.metered(request, sum(lengths))
        # Services round up, and a header can be a frame short of what is decoded.
        return self.metered(request, sum(math.ceil(length + 0.1) for length in lengths))

    def diarizes(self, request: Request) -> bool:
        """Whether the service is asked to name the speakers, by the request or by a setting."""
        asked = request.speakers and bool(self.names_speakers)
        return bool(self.extra.get(self.speaker_switch, asked))

    def metered(self, request: Request, seconds: float) -> Usage:
        """What a request is billed by, at a service that goes by the audio's length."""
        return Usage(seconds, speaker_seconds=seconds if self.diarizes(request) else 0.0)

    async def open(self) -> None:
        key, names = self._key(), " or ".join(self.variables())
        advice = f" {self.address_advice}" * (self.endpoint.origin == NOWHERE)
        if not key and (self.api_key_env or self.needs_key()) and (advice or not self.signs_in()):
            raise StopError(f"No API key: set {names}.{advice}")
        if advice:
            raise StopError(advice.strip())
        if not re.fullmatch(self.model_pattern, self.model, re.IGNORECASE):
            raise StopError(f"{self.provider} has no model {self.model!r}. Try {self.example}.")
        if not re.fullmatch("[!-~]*", key):
            raise StopError(f"The key in {names} has a space, a line break or a non-ASCII sign.")
        from earmark.systems.hosted.transport.connection import Connection

        self.http = Connection(
            self.endpoint, self.headers(key), self._credentials(), self.diagnose, self.reports_error
        )
        self._secrets, self._deletions = self.secrets(), Deletions(self.http)

    async def close(self) -> None:
        if hasattr(self, "http"):
            try:
                await self._deletions.finish()
            finally:
                await self.http.close()
                del self.http

    async def reply(self, request: Request) -> Reply:
        clips = request.clips
        if clips and not self.hears:
            raise CallError(f"{self.provider}:{self.model} takes no audio.")
        if not (self.reads or self.recites) and len(clips) != 1:
            raise CallError(f"{self.provider} transcribes one clip, and was given {len(clips)}.")
        if sum(clip.seconds() for clip in clips) <= _INLINE_SECONDS:
            sounds = prepare(clips, self.capacity, self.only_rate)
        else:
            sounds = await asyncio.to_thread(prepare, clips, self.capacity, self.only_rate)
        started = time.perf_counter()
        try:
            reply = await self.call(request, sounds)
            text = redact(reply.text, self._secrets)
        except (AttributeError, LookupError, TypeError) as error:
            raise GarbledError(f"The service's reply cannot be read: {error!r}") from None
        if text != reply.text:
            hidden = (replace(s, text=redact(s.text, self._secrets)) for s in reply.segments)
            reply = replace(reply, segments=tuple(hidden))
        return replace(
            reply,
            text=text,
            model=redact(reply.model, self._secrets) if reply.model else None,
            latency=reply.latency or time.perf_counter() - started,
        )

    def versioned(self, version: str, path: str) -> str:
        """`path` under an API version, which people write into the base URL or leave out."""
        return path if self.endpoint.url.endswith(f"/{version}") else f"/{version}{path}"

    def tidy(self, *paths: str) -> None:
        """Delete these paths at the service, in the background. `close` warns of any left."""
        self._deletions.start(paths)

    def reports_error(self, data: Mapping[str, Any]) -> bool:
        """Whether a body that came with a 200 tells of a failure, as streams and gateways do."""
        return any(data.get(name) for name in ("error", "errors", "err_msg", "detail"))

    def hopeless(self, failure: FailedResponse) -> bool:
        """Whether no request can succeed: a wrong key, an unknown model or an empty account."""
        return False

    def diagnose(self, failure: FailedResponse) -> CallError:
        """What a failed response means for this request, and for the others."""
        status, message = failure.status, self.describe(failure)
        if status in (401, 402) or self.hopeless(failure):
            return StopError(message)
        advice = failure.headers.get("x-should-retry")
        passing = status in (408, 409, 429) or not 300 <= status < 500
        if advice == "true" or (passing and advice != "false"):
            throttled = status in (429, 529) or failure.says("rate_limit|overloaded_error")
            if status < 300 and not throttled:
                return GarbledError(message)
            return RetryError(message, failure.wait, throttled)
        # Until something has worked, these point at the address, the account or a setting.
        misplaced = status < 400 or status in (403, 404, 405, 407)
        if not self.http.succeeded and (misplaced or self.blames_settings(failure)):
            return StopError(message)
        return CallError(message)

    def describe(self, failure: FailedResponse) -> str:
        words = self.http.quote(failure.message).rstrip(".")
        message = f"{self.endpoint.host} answered {failure.status}: {words}."
        if failure.status == 401 or failure.says("API_KEY_INVALID"):
            return f"{message} {self.key_source()}"
        if 300 <= failure.status < 400:
            target = self.http.quote(failure.headers.get("location", "").partition("?")[0])
            return f"{message} Redirects are not followed: set the base URL for {target}."
        if failure.status in (404, 405):
            return f"{message} Check the model {self.model!r} and the base URL {self.endpoint}."
        return message

    def key_source(self) -> str:
        """A sentence for a user whose key was refused."""
        if not self._key():
            source = " or ".join(self.variables()) or "`api_key_env` in earmark.toml"
            return f"No API key was sent: set {source}."
        source = next(name for name in self.variables() if os.environ.get(name, "").strip())
        return f"The API key came from {source}."

    def blames_settings(self, failure: FailedResponse) -> bool:
        """Whether the service names a parameter that the user set for every request."""
        names = {*self.extra, *({"temperature", "voice"} & self.identity().keys())}
        return any(failure.says(rf"\b{re.escape(name)}(?!\w)") for name in names)

    def _key(self) -> str:
        keys = (os.environ.get(name, "").strip() for name in self.variables())
        return next(filter(None, keys), "")

    def _credentials(self) -> tuple[str, ...]:
        key = self._key()
        return spellings((key, *key.split(), *self.endpoint.secrets))


def check_positive(name: str, value: float | None, *, zero: bool = False) -> None:
    """Refuse a numeric setting that no service could take."""
    if value is None:
        return
    if type(value) not in (int, float) or not (0 < value < math.inf or (zero and value == 0)):
        bound = "0 or more" if zero else "above 0"
        raise InputError(f"`{name}` must be a number, {bound}, not {value!r}.")


def _check_extra(extra: object, reserved: tuple[str, ...]) -> None:
    if not isinstance(extra, Mapping):
        raise InputError("`extra` must be a table of request parameters.")
    try:
        orjson.dumps(dict(extra))
    except TypeError as error:
        raise InputError(f"`extra` must hold JSON values: {error}.") from None
    for name in extra:
        if not re.fullmatch(r"[\w.\[\]-]+", name):
            raise InputError(f"`extra` has {name!r}, which is not the name of a parameter.")
    if taken := [path for path in _paths(extra) if path in reserved]:
        raise InputError(f"`extra` cannot set {taken[0]!r}: earmark sets it.")


def _paths(table: Mapping[str, Any]) -> Iterator[str]:
    for name, value in table.items():
        yield name
        if isinstance(value, Mapping):
            yield from (f"{name}.{path}" for path in _paths(value))
