"""What the stand-ins for Speechmatics, Soniox, Gladia and Rev AI share: jobs and their ends."""

import time
from dataclasses import dataclass
from types import MappingProxyType

from aiohttp import web

from tests.support.services.base import Answer, Asked, Service, Word

CREATED = "2026-12-25T00:00:00Z"


@dataclass
class Work:
    id: str
    order: dict
    name: str
    asked: Asked
    answer: Answer | None
    ends: float


class JobService(Service):
    """`jobs` holds what is not deleted yet, and `polls` the ids that were looked at.

    With `job_error`, every job ends in that error. While `stalled`, no job ends. Lists are spared
    the faults and left out of `requests`, since a client asks for one only after a failure.
    """

    settings = MappingProxyType({"poll_seconds": 0.005, "price": {"per_hour": 0.3}})
    job_error = None
    stalled = False
    lists: tuple[str, ...]

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.uploads, self.files, self.jobs, self.polls = {}, {}, {}, set()
        self.submitted = 0

    def presented_key(self, request):
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    def begin(self, asked, name=""):
        self.submitted += 1
        answer = None if self.job_error else self.decide(asked)
        ends = time.monotonic() + self.wait(asked, answer) if answer else 0
        job = Work(f"job-{self.submitted}", asked.wire, name, asked, answer, ends)
        self.jobs[job.id] = job
        return job

    def stage(self, job, running, done, failed):
        if self.stalled or time.monotonic() < job.ends:
            return running
        return done if job.answer else failed

    def named(self, request, unfinished=None):
        """The job in the path. `unfinished` is the status that refuses one that is running."""
        if not (job := self.jobs.get(request.match_info["id"])):
            raise self.error(404, "Job not found")
        self.polls.add(job.id)
        if unfinished and self.stage(job, True, False, False):
            raise self.error(unfinished, "The job is in progress")
        return job

    def erase(self, name):
        del self.jobs[name]

    @web.middleware
    async def _gate(self, request, handler):
        known = not self.key or self.presented_key(request) == self.key
        if known and request.method == "GET" and request.path.endswith(self.lists):
            return await handler(request)
        return await super()._gate(request, handler)


def words_of(answer):
    """Its words, with made-up times if it has none, for a result that is nothing but words."""
    plain = (Word(text, n / 10, (n + 1) / 10, 0) for n, text in enumerate(answer.text.split(" ")))
    return answer.words or [word for word in plain if word.text]


def apart(text):
    """A word, and the punctuation after it."""
    word = text.rstrip(".,?!") or text
    return word, text[len(word) :]


async def read_parts(request, audio):
    """A multipart form's fields, and the name and bytes of its file `audio`, if it has one."""
    name, data, fields = None, None, {}
    async for part in await request.multipart():
        if part.name == audio:
            name, data = part.filename, bytes(await part.read())
        else:
            fields[part.name] = await part.text()
    return name, data, fields
