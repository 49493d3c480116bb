"""Soniox's transcription of files. Both the file and the job count against a quota."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from earmark.systems.base import CallError, Reply, Request, Usage
from earmark.systems.hosted.bases.jobs import JobService, cause_in, id_where, new_mark
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import result_words
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse, GoneError
from earmark.systems.hosted.transport.wire import (
    amount,
    find,
    form_body,
    json_body,
    merged,
    need,
    two_letters,
)
from earmark.systems.job import Job
from earmark.text.language import spoken

_MARK = "client_reference_id"
# Its limit is 8,000 of its own tokens, which are little longer than a character.
TERMS = TermRules(
    "context.terms", "8,000 characters of terms in all", most_tokens=8000, size=lambda t: len(t) + 2
)


class Soniox(JobService):
    provider = "soniox"
    summary = "Soniox's transcription"
    example = "soniox:stt-async-v6"
    key_variables = ("SONIOX_API_KEY",)
    base_variable = "SONIOX_API_BASE"
    default_base = "https://api.soniox.com/v1"
    capacity = 2 * 16000 * 300 * 60  # It takes 300 minutes.
    most_seconds = 299 * 60
    speaker_switch = "enable_speaker_diarization"
    reserved = ("model", "file_id", "audio_url", _MARK, "translation")
    concurrency = 16
    version, jobs, result_key = "v1", "/transcriptions", "tokens"
    no_money = "balance.exhausted|budget.exhausted"

    def term_rules(self) -> TermRules:
        return TERMS

    def diagnose(self, failure: FailedResponse) -> CallError:
        if failure.status == 404 and "/files/" in failure.path:
            return GoneError(self.describe(failure), 404)
        return super().diagnose(failure)

    def config(self, request: Request) -> Mapping[str, Any]:
        """The model and the hints, with the user's own parameters on top."""
        config = {
            **model_and_hints(self.model, request),
            "enable_speaker_diarization": request.speakers or None,
        }
        return merged(config, self.extra)

    async def upload(self, job: Job, sound: Sound) -> str:
        path, file = self.route("/files"), None
        if mark := job.notes.get("file_mark"):  # An earlier try may have left the file there.
            file = id_where(need(list, await self.http.json("GET", path), "files"), _MARK, mark)
        if file is None:
            job.note(file_mark=mark or new_mark())
            body = form_body({_MARK: job.notes["file_mark"]}, sound.wav)
            file = need(str, await self.http.json("POST", path, body), "id")
        job.note(file=file)
        return file

    async def submit(self, request: Request, sound: Sound, upload: str, mark: str) -> Any:
        body = json_body({**self.config(request), "file_id": upload, _MARK: mark})
        return await self.http.json("POST", self.route(self.jobs), body)

    async def look_up(self, mark: str) -> str | None:
        data = await self.http.json("GET", self.route(self.jobs))
        return id_where(need(list, data, "transcriptions"), _MARK, mark)

    def ended(self, state: Any) -> bool:
        return need(str, state, "status") in ("completed", "error", "failed")

    def cause(self, state: Any) -> str | None:
        if state["status"] == "completed":
            return None
        return cause_in(state, "error_type", "error_message")

    async def fetch(self, path: str, state: Any) -> Any:
        return await self.http.json("GET", f"{path}/transcript")

    def read(self, request: Request, state: Any, result: Any) -> Reply:
        return Reply(
            need(str, result, "text"),
            model=find(str, state, "model"),
            usage=Usage(amount(state, "audio_duration_ms") / 1000),
            segments=result_words(result, named=self.diarizes(request)),
            body=result,
        )

    def leftovers(self, job: Job) -> list[str]:
        file = job.notes.get("file")
        files = [self.route(f"/files/{quote(file, safe='')}")] if file else []
        return [*super().leftovers(job), *files]


def model_and_hints(model: str, request: Request) -> dict[str, Any]:
    """The settings that a job and a live stream share."""
    language, terms = two_letters(spoken(request.language)), TERMS.fit(request.keywords)
    return {
        "model": model,
        "language_hints": [language] if language else None,
        "context": {"terms": terms} if terms else None,
    }
