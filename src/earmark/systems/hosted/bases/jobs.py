"""Services that transcribe as a job: upload, submit, poll, fetch and delete.

A job is paid for once. Each step is noted in the store before the next begins, and a submission
carries a mark by which the job is found again if its id never arrives.
"""

import asyncio
import logging
import re
import secrets
import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar
from urllib.parse import quote

import orjson

from earmark.hashing import digest
from earmark.systems.base import CallError, GarbledError, Reply, Request, RetryError, StopError
from earmark.systems.hosted.base import Hosted, check_positive
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse, GoneError
from earmark.systems.hosted.transport.wire import find, need
from earmark.systems.job import Job
from earmark.text.prose import counted

_POLL_FAILURES = 5
_POLL_TIMEOUT = 30
_PASSING = "server error|internal.(error|processing)|try again|retry"
_DETAILS = ("detail", "validation_errors", "parameters")


@dataclass(eq=False, repr=False, kw_only=True)
class JobService(Hosted):
    """A vendor says how each step is asked for, and how the result is read.

    A job's notes are `upload` (the submission's mark), `id`, and any of the vendor's own.
    """

    version: ClassVar[str]
    jobs: ClassVar[str]
    """The path of the jobs, under `version`."""
    result_key: ClassVar[str]
    """A key that only a finished job's result has."""
    model_field: ClassVar[str] = "model"
    unknown_job: ClassVar[tuple[int, ...]] = (404, 410)
    """The statuses with which it answers for a job that it does not have."""
    no_money: ClassVar[str] = "(?!)"
    """A pattern for its message about an empty account, in a response or in a failed job."""
    no_speech: ClassVar[str] = "(?!)"
    """A pattern for the cause of a job that failed on silence, which is an empty transcript."""
    timeout = 900.0
    has_jobs = True
    gives_times = names_speakers = True

    poll_seconds: float = field(default=1.25, compare=False)
    """AssemblyAI allows a job 60 polls a minute."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("poll_seconds", self.poll_seconds)
        self._unstored: dict[str, Job] = {}
        """The jobs of requests that no runner sent, which nobody can collect after `close`."""
        self._uncollected: set[Job] = set()

    async def upload(self, job: Job, sound: Sound) -> str:
        """Send the audio ahead and say where it is, unless it goes with the submission."""
        return ""

    def mark(self, upload: str) -> str:
        """A name for a submission, which is stored and so must hold no secret."""
        return new_mark()

    @abstractmethod
    async def submit(self, request: Request, sound: Sound, upload: str, mark: str) -> Any:
        """Order the job. The answer has its `id`."""

    @abstractmethod
    async def look_up(self, mark: str) -> str | None:
        """The id of the job with this mark, if the service lists it."""

    @abstractmethod
    def ended(self, state: Any) -> bool:
        """Whether a poll's answer tells of a job that is done or has failed."""

    @abstractmethod
    def cause(self, state: Any) -> str | None:
        """Why a job that has ended failed. None if it did not."""

    async def fetch(self, path: str, state: Any) -> Any:
        """The result of the finished job at `path`, unless the poll's answer has it."""
        return state

    @abstractmethod
    def read(self, request: Request, state: Any, result: Any) -> Reply:
        """The reply. Its usage has the billed seconds, if the service gives them."""

    def leftovers(self, job: Job) -> list[str]:
        """The paths to delete, in order."""
        return [self._path(job)] if job.notes.get("id") else []

    def route(self, path: str) -> str:
        return self.versioned(self.version, path)

    def hopeless(self, failure: FailedResponse) -> bool:
        return failure.says(self.no_money) or failure.refuses(self.model_field)

    def reports_error(self, data: Mapping[str, Any]) -> bool:
        # An error in a result ends the job. One from a gateway on the way must not.
        return self.result_key not in data and super().reports_error(data)

    def diagnose(self, failure: FailedResponse) -> CallError:
        about_job = f"{self.jobs}/" in failure.path and not self.hopeless(failure)
        if about_job and failure.status in self.unknown_job:
            return GoneError(self.describe(failure), failure.status)
        if failure.status in (400, 422) and self.blames_settings(failure):
            # Uploads succeed whatever the settings, so the base class cannot tell this apart.
            return StopError(self.describe(failure))
        return super().diagnose(failure)

    def describe(self, failure: FailedResponse) -> str:
        return super().describe(replace(failure, json={"message": _in_full(failure)}))

    async def close(self) -> None:
        while self._unstored:
            self.delete_job(self._unstored.popitem()[1])
        left = sum(any(job.notes.values()) for job in self._uncollected)
        self._uncollected.clear()
        if left:
            logging.getLogger("earmark").warning(
                "%s may still hold the audio of %s. Run the same command again to collect and "
                "delete what is there.",
                self.endpoint.host,
                counted(left, "unfinished request"),
            )
        await super().close()

    def delete_job(self, job: Job) -> None:
        self._uncollected.discard(job)
        if paths := self.leftovers(job):
            self.tidy(*paths)

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        key = digest(
            request.clips[0].digest(), request.language, request.keywords, request.speakers
        )
        job = request.job or self._unstored.setdefault(key, Job())
        self._uncollected.add(job)
        reply = self._reply(job, request, *await self._collect(job, request, sounds[0]))
        if not request.job:
            self.delete_job(self._unstored.pop(key, job))
        return replace(
            reply,
            usage=self.metered(request, reply.usage.seconds or sounds[0].seconds),
            latency=None if job.inherited else time.perf_counter() - job.private["started"],
        )

    async def _collect(self, job: Job, request: Request, sound: Sound) -> tuple[Any, Any]:
        """The job's last state and its result. It is submitted only if the service lacks it."""
        if job.notes.get("upload") and not job.notes.get("id"):
            job.note(id=await self._look_up(job.notes["upload"]))
        if job.notes.get("id"):
            try:
                return await self._finished(job)
            except GoneError:
                job.note(id=None)
                self._discard(job)
        await self._submit(job, request, sound)
        try:
            return await self._finished(job)
        except CallError as error:
            error.billed = True  # The job goes on, even though polling it failed.
            raise

    async def _look_up(self, mark: str) -> str | None:
        try:
            return await self.look_up(mark)
        except (RetryError, StopError):
            raise
        except CallError:  # A gateway may not list jobs.
            return None

    async def _submit(self, job: Job, request: Request, sound: Sound) -> None:
        private, job.inherited = job.private, False
        self._uncollected.add(job)
        try:
            if "upload" not in private:
                started = time.perf_counter()
                private["upload"] = await self.upload(job, sound)
                private["upload_seconds"] = time.perf_counter() - started
            # The latency leaves out the failures that came before the submission.
            private["started"] = time.perf_counter() - private["upload_seconds"]
            # A job that is listed late is still found by the next look, under the same mark.
            job.note(upload=private.setdefault("mark", self.mark(private["upload"])))
            data = await self.submit(request, sound, private["upload"], private["mark"])
        except RetryError as error:
            if error.throttled:  # There is no job to look for, and looking would add to the load.
                job.note(upload=None)
            raise
        except CallError:
            self._discard(job)
            raise
        job.note(id=need(str, data, "id"))

    async def _finished(self, job: Job) -> tuple[Any, Any]:
        # The first polls come sooner, so that a quick job is not timed as a slow one.
        pause, failures = self.poll_seconds / 8, 0
        while True:
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, self.poll_seconds)
            try:
                async with asyncio.timeout(_POLL_TIMEOUT):
                    state = await self.http.json("GET", self._path(job))
                if self.ended(state):
                    return state, None if self.cause(state) else await self._fetch(job, state)
                failures = 0
            except TimeoutError:
                continue
            except RetryError as error:
                if (failures := failures + 1) == _POLL_FAILURES:
                    raise
                pause = max(pause, error.wait or 0)

    async def _fetch(self, job: Job, state: Any) -> Any:
        try:
            return await self.fetch(self._path(job), state)
        except GoneError as error:  # The result may lag behind. Only a poll says that it is gone.
            raise RetryError(str(error)) from None

    def _reply(self, job: Job, request: Request, state: Any, result: Any) -> Reply:
        cause = self.cause(state)
        if cause is None:
            if not (super().reports_error(result) or result.get("message") or result.get("title")):
                return self.read(request, state, result)
            cause = _in_full(FailedResponse(200, {}, result, "no cause was given"))
        if re.search(self.no_speech, cause, re.IGNORECASE):
            return Reply("", body={"error": self.http.quote(cause)})
        self._discard(job)
        message = f"The job at {self.endpoint.host} failed: {self.http.quote(cause)}"
        if re.search(self.no_money, cause, re.IGNORECASE):
            raise StopError(message)
        if result is not None:
            raise GarbledError(message)
        raise (RetryError if re.search(_PASSING, cause, re.IGNORECASE) else CallError)(message)

    def _discard(self, job: Job) -> None:
        self.delete_job(job)
        job.clear()

    def _path(self, job: Job) -> str:
        """Made from the id, since an address in a reply could lead the key anywhere."""
        return self.route(f"{self.jobs}/{quote(job.notes['id'], safe='')}")


def new_mark() -> str:
    return f"earmark-{secrets.token_hex(12)}"


def cause_in(state: Any, *keys: str) -> str:
    """Why a job failed, from those of these fields of its state that hold text."""
    words = (find(str, state, key) for key in keys)
    return ": ".join(filter(None, words)) or "no cause was given"


def id_where(rows: list[Any], key: str, value: Any) -> str | None:
    """The id of the first of a listing's rows that has this value."""
    row = next((row for row in rows if isinstance(row, dict) and row.get(key) == value), None)
    return None if row is None else need(str, row, "id")


def _in_full(failure: FailedResponse) -> str:
    """These services give a general message, and name the parameter at fault beside it."""
    body = failure.json if isinstance(failure.json, dict) else {}
    words = [body.get("title") or failure.message, *(body.get(key) for key in _DETAILS)]
    parts = (part if isinstance(part, str) else _as_text(part) for part in words if part)
    return ": ".join(dict.fromkeys(part.rstrip(".") for part in parts))


def _as_text(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:  # Half a surrogate pair, or an integer of over 64 bits.
        return ascii(value)
