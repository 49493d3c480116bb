"""Gladia's transcription of recorded audio. Deleting a job deletes its upload too."""

from typing import Any

from earmark.systems.base import Reply, Request, Usage
from earmark.systems.hosted.bases.jobs import JobService, id_where
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import result_words
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.wire import (
    amount,
    count,
    find,
    form_body,
    json_body,
    merged,
    need,
    two_letters,
)
from earmark.systems.job import Job
from earmark.text.language import spoken

_TERMS = TermRules("custom_vocabulary_config.vocabulary")
_SPELLINGS = {"jv": "jw"}


class Gladia(JobService):
    provider = "gladia"
    summary = "Gladia's transcription of recorded audio"
    example = "gladia:solaria-1"
    key_variables = ("GLADIA_API_KEY",)
    key_header = "x-gladia-key"
    base_variable = "GLADIA_API_URL"
    default_base = "https://api.gladia.io"
    capacity = 990_000_000
    most_seconds = 134 * 60  # It takes 135 minutes.
    speaker_switch = "diarization"
    reserved = ("model", "audio_url", "custom_metadata")
    concurrency = 16
    version, jobs, result_key = "v2", "/pre-recorded", "result"
    no_money = r"\(status 402\)"

    def term_rules(self) -> TermRules:
        return _TERMS

    async def upload(self, job: Job, sound: Sound) -> str:
        body = form_body({}, sound.wav, "audio")
        return need(str, await self.http.json("POST", self.route("/upload"), body), "audio_url")

    async def submit(self, request: Request, sound: Sound, upload: str, mark: str) -> Any:
        order: dict[str, Any] = {
            "audio_url": upload,
            "model": self.model,
            "custom_metadata": {"earmark": mark},
            "diarization": request.speakers or None,
        }
        if language := two_letters(spoken(request.language, nynorsk=True)):
            order["language_config"] = {"languages": [_SPELLINGS.get(language, language)]}
        if terms := _TERMS.fit(request.keywords):
            order |= {"custom_vocabulary": True, "custom_vocabulary_config": {"vocabulary": terms}}
        body = json_body(merged(order, self.extra))
        return await self.http.json("POST", self.route(self.jobs), body)

    async def look_up(self, mark: str) -> str | None:
        query = [("custom_metadata[earmark]", mark)]
        data = await self.http.json("GET", self.route(self.jobs), query=query)
        return id_where(need(list, data, "items"), "custom_metadata", {"earmark": mark})

    def ended(self, state: Any) -> bool:
        return need(str, state, "status") in ("done", "error")

    def cause(self, state: Any) -> str | None:
        if state["status"] == "done":
            return None
        code = count(state, "error_code")  # A status is all that it gives.
        return f"{'server error' if code >= 500 else 'it was refused'} (status {code})"

    def read(self, request: Request, state: Any, result: Any) -> Reply:
        return Reply(
            need(str, result, "result", "transcription", "full_transcript"),
            model=find(str, result, "request_params", "model"),
            usage=Usage(amount(result, "result", "metadata", "billing_time")),
            segments=result_words(result, named=self.diarizes(request)),
            # These two hold the upload's address.
            body={k: v for k, v in result.items() if k not in ("request_params", "file")},
        )
