"""The calls to one system: opening it, pacing, time-outs and retries."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from earmark.errors import UnreadableAudioError
from earmark.runner.dispatch.health import LONGEST_WAIT, Health
from earmark.runner.dispatch.limits import Allowance, Budget, BudgetReachedError, Throttle
from earmark.runner.settings import Settings
from earmark.runner.storable import priced, storable
from earmark.runner.store import StoreError
from earmark.systems.base import (
    CallError,
    GarbledError,
    Reply,
    Request,
    RetryError,
    StopError,
    System,
    describe,
    identify,
)
from earmark.systems.redaction import KnownKeys, random_looking_keys, redact

_THROTTLED_TRIES = 50


class Lane:
    """One system, however many names and cascades it appears under."""

    def __init__(
        self,
        system: System,
        settings: Settings,
        budget: Budget | None,
        place: Callable[[System], Awaitable[System]],
        keys: KnownKeys,
    ) -> None:
        self.system = system
        self.label, self.identity = identify(system)
        self.stopped: str | None = None
        self.made = self.reused = self.lost = 0
        """`lost` counts the tries that gave no reply, and may have been billed."""
        self.cost: float | None = 0.0
        """In a dry run, this and `made` are what a real run would take."""
        self.health = Health(system)
        self._keys, self._never_spoken = keys, tuple[str, ...]()
        self._warned = False
        self._settings = settings
        self._budget = None if system.local else budget
        self._place = place
        self._worker: System | None = None
        self._opening = asyncio.Lock()
        self._throttle = Throttle(1)
        self._one_at_a_time = Allowance(1)

    def check(self) -> None:
        """Raise the reason, if no more calls can be made."""
        self._check_system()
        if self._budget:
            self._budget.check()

    def _check_system(self) -> None:
        if cause := self.health.empty.reason_to_stop():
            self._stop(cause)
        if self.stopped is not None:
            raise StopError(self.stopped)
        if self.health.empty.alarm and not self._warned:
            self._warned = True
            self._settings.progress.say(f"{self.label}: {self.health.empty.alarm}")

    async def _open(self) -> None:
        async with self._opening:
            if self._worker is None and self.stopped is None:
                try:
                    self._worker = await self._place(self.system)
                    await self._worker.open()
                except Exception as error:
                    self._stop(describe(error))
                else:
                    ceiling = self._settings.concurrency or self._worker.concurrency
                    self._throttle = Throttle(ceiling)
                    self._never_spoken = random_looking_keys()
        self.check()

    async def close(self) -> None:
        if self._worker is not None:
            await self._worker.close()

    async def call(self, request: Request, seconds: float) -> Reply:
        """Ask until there is a reply, or raise the `CallError` that ended the trying."""
        await self._open()
        most = 0.0
        if self._budget:
            most = self.system.cost(self.system.estimate(request, most=True)) or 0.0
        failures = garbled = tries = 0
        cause = ""
        while True:
            made = self.made
            try:
                return await self._within_budget(request, seconds, most)
            except RetryError as error:
                tries, cause = tries + 1, self.redact(f"{error}. Before the next try, ")
                # A rate limit uses up no try if other calls get through, or if it names no wait.
                if not (error.throttled and (self.made > made or not error.wait)):
                    failures += 1
                    self.health.failed(error, first=failures == 1)
                garbled += error.tries < RetryError.tries
                last = failures >= RetryError.tries or garbled >= error.tries
                self._check_retry(error, tries, last)
                back_off = 0.25 * 2 ** max(0, failures - 1) * random.uniform(0.5, 1)
                await asyncio.sleep(max(error.wait or 0, back_off))
            except StopError as error:
                raise self._stop(str(error)) from None
            except BudgetReachedError as error:
                raise BudgetReachedError(f"{cause}{error}") from None
            except CallError as error:
                raise CallError(self.redact(str(error))) from None

    def redact(self, text: str) -> str:
        return self._keys.redact(redact(text, self.system.secrets()))

    def _check_retry(self, error: RetryError, tries: int, last: bool) -> None:
        """Raise the reason not to try again, or else show a long wait."""
        last, waited = last or tries >= _THROTTLED_TRIES, self._throttle.waited
        if cause := self.health.reason_to_stop(error, last, waited, self._throttle.ceiling):
            raise self._stop(cause) from None
        if last:
            count = f" ({tries} tries)" if tries > 1 else ""
            raise CallError(self.redact(f"{error}{count}")) from None
        if length := self.health.wait_to_show(error, waited):
            message = f"{self.label} is waiting {length}, and will again if need be: {error}"
            self._settings.progress.say(self.redact(message))

    async def _within_budget(self, request: Request, seconds: float, most: float) -> Reply:
        if self._budget:
            hint = f", which a lower max_tokens for {self.label} would cut"
            await self._budget.reserve(most, hint * hasattr(self.system, "max_tokens"))
        spent = 0.0
        try:
            reply = await self._paced(request, seconds)
        except CallError as error:
            spent = most if error.billed else 0.0
            self.lost += error.billed
            raise
        else:
            spent = most if reply.cost is None else reply.cost
            return reply
        finally:
            if self._budget:
                self._budget.settle(most, spent)

    async def _paced(self, request: Request, seconds: float) -> Reply:
        slots = self._one_at_a_time if request.timed else self._throttle
        await slots.take()
        try:
            await self._throttle.wait_out_pause()
            self._check_system()
            started = time.monotonic()
            try:
                reply = await self._attempt(request, seconds)
            except RetryError as error:
                if error.throttled and (error.wait or 0) <= LONGEST_WAIT:
                    self._throttle.throttled(started, error.wait)
                raise
            self._throttle.succeeded()
            self.health.succeeded()
            self.made += 1
            return reply
        finally:
            slots.give_back()

    async def _attempt(self, request: Request, seconds: float) -> Reply:
        assert self._worker is not None
        started = time.perf_counter()
        limit = self._timeout(seconds)
        if limit and request.live:  # Playing the audio takes none of the system's time.
            limit += seconds + request.live.tail(seconds)
        elif limit and self.system.paced:
            limit += seconds
        try:
            async with asyncio.timeout(limit):
                reply = await self._worker.reply(request)
        except (CallError, UnreadableAudioError, StoreError):
            raise
        except TimeoutError:
            # The service may finish the work, and bill it, after we have hung up.
            cause = "timed out" if limit is None else f"timed out: no reply within {limit:g} s"
            raise RetryError(cause, billed=not self.system.local) from None
        except Exception as error:
            # A fault in one system must not cost the others their replies.
            raise CallError(describe(error)) from error
        elapsed = time.perf_counter() - started
        try:
            reply = storable(reply, (*self.system.secrets(), *self._never_spoken))
            untimed = request.live or self.system.paced or (request.job and request.job.inherited)
            latency = None if untimed else elapsed if reply.latency is None else reply.latency
            seconds = reply.seconds or seconds
            return priced(self.system, replace(reply, latency=latency, seconds=seconds))
        except (AttributeError, TypeError, ValueError) as error:
            cause = f"the system returned no proper Reply: {error}"
            raise CallError(cause) if self.system.local else GarbledError(cause, 1) from None

    def _timeout(self, seconds: float) -> float | None:
        if self.system.queues:
            return None
        default = None if self.system.local else 120 + seconds
        return self._settings.timeout or self.system.timeout or default

    def _stop(self, cause: str) -> StopError:
        if self.stopped is None:
            self.stopped = self.redact(cause)
            self._settings.progress.say(f"{self.label} stopped: {self.stopped}")
        return StopError(self.stopped)
