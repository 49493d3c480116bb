"""Credentials that a cloud's own library finds, and renews during a run."""

import asyncio
import logging
import re
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from earmark.errors import InputError
from earmark.systems.base import Reply, Request, RetryError, StopError
from earmark.systems.hosted.base import NOWHERE, Hosted
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.redaction import is_placeholder, spellings

T = TypeVar("T")
_LOCKS: dict[str, threading.Lock] = {}


@dataclass(eq=False, repr=False, kw_only=True)
class CloudService(Hosted):
    """With no key in a variable, the maker's library is asked before each request.

    What it finds goes to the maker's own hosts alone, unless `sign_in` allows another.
    """

    own_hosts: ClassVar[str]
    """A pattern for the service's hosts. A cloud's whole domain also holds its customers'."""
    library: ClassVar[str]
    """The library's name, and that of its logger."""

    sign_in: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._learnt: tuple[str, ...] = ()

    @abstractmethod
    def find_credentials(self) -> None:
        """Set up the library. It runs in a thread, as does `renew`."""

    @abstractmethod
    def renew(self) -> Mapping[str, str]:
        """The headers for the next request. Pass every secret to `learn`."""

    def learn(self, *secrets: str | None) -> None:
        """Hide these for the rest of the run."""
        self._learnt = tuple(dict.fromkeys((*spellings(filter(None, secrets)), *self._learnt)))

    def secrets(self) -> tuple[str, ...]:
        return (*(s for s in self._learnt if not is_placeholder(s)), *super().secrets())

    def needs_key(self) -> bool:
        secure = self.endpoint.origin.startswith("https:")
        own = secure and re.fullmatch(self.own_hosts, self.endpoint.host)
        return bool(own) or self.endpoint.origin == NOWHERE

    def signs_in(self) -> bool:
        return not (self._key() or self.api_key_env) and (self.sign_in or self.needs_key())

    def key_source(self) -> str:
        if self.signs_in() and not self._key():
            return f"The credentials came from {self.library}."
        source = super().key_source()
        if self._key() and source.endswith("_TOKEN."):
            return f"{source} A token expires: without one, {self.library} signs in and renews it."
        return source

    def hopeless(self, failure: FailedResponse) -> bool:
        # A cloud refuses a project without billing, a role or a quota in this way.
        return failure.status == 403 or super().hopeless(failure)

    async def open(self) -> None:
        await super().open()
        if not self.signs_in():
            return
        try:
            await self.in_library(self.find_credentials)
            await self._authorize()
        except RetryError as error:
            await self.close()
            lack = "" if self._key() else f"No API key in {self.variables()[0]}. "
            raise StopError(f"{lack}{error}") from None

    async def reply(self, request: Request) -> Reply:
        if self.signs_in():
            await self._authorize()  # Before the clock starts, so a renewal is in no latency.
        return await super().reply(request)

    async def in_library(self, work: Callable[[], T]) -> T:
        """Run `work` in a thread. A failure is a `RetryError` that holds no secret."""

        def unlogged() -> T:
            with _silenced(self.library):
                return work()

        try:
            return await asyncio.to_thread(unlogged)
        except InputError as error:
            failure = str(error)
        except Exception as error:  # Each library has many of its own, and lets others through.
            failure = f"{type(error).__name__}: {error}"
        self.http.authorize({}, self._learnt)
        raise RetryError(f"Signing in with {self.library} failed: {self.http.quote(failure)}")

    async def _authorize(self) -> None:
        self.http.authorize(await self.in_library(self.renew), self._learnt)


@contextmanager
def _silenced(library: str) -> Iterator[None]:
    """botocore's debug log holds each signature and session token, and others log their errors."""
    logger = logging.getLogger(library)
    with _LOCKS.setdefault(library, threading.Lock()):
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            logger.setLevel(level)
