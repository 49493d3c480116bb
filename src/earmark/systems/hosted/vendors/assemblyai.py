"""AssemblyAI's transcription of recorded audio. Deleting a job deletes its upload too."""

from dataclasses import dataclass, replace
from typing import Any

from earmark.hashing import digest
from earmark.systems.base import CallError, Reply, Request, RetryError, Usage
from earmark.systems.hosted.base import check_positive
from earmark.systems.hosted.bases.jobs import JobService
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import read_segments
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse, GoneError
from earmark.systems.hosted.transport.wire import (
    Body,
    amount,
    find,
    json_body,
    merged,
    need,
    two_letters,
)
from earmark.systems.job import Job
from earmark.systems.redaction import redact
from earmark.text.language import canonical, spoken

_REGIONAL = {"en-US": "en_us", "en-GB": "en_uk", "en-AU": "en_au", "de-CH": "de_ch"}
_DELETED = "http://deleted_by_user"
_TERMS = TermRules(
    "keyterms_prompt",
    "1,000 words in all, and up to 6 in a term",
    most_tokens=1000,
    size=lambda term: len(term.split()),
    accepts=lambda term: len(term.split()) <= 6,
)
_UNIVERSAL_2_TERMS = replace(
    _TERMS, limits="200 terms of up to 6 words, and 1,000 words in all", most=200
)


@dataclass(eq=False, repr=False, kw_only=True)
class AssemblyAI(JobService):
    provider = "assemblyai"
    summary = "AssemblyAI's transcription of recorded audio"
    example = "assemblyai:assemblyai-stt-3-7"
    key_variables = ("ASSEMBLYAI_API_KEY",)
    key_header = "Authorization"
    base_variable = "ASSEMBLYAI_BASE_URL"
    default_base = "https://api.assemblyai.com"
    capacity = 2_190_000_000
    most_seconds = 10 * 3600
    speaker_switch = "speaker_labels"
    reserved = ("audio_url", "speech_models", "speech_model")
    concurrency = 32
    version, jobs, result_key = "v2", "/transcript", "audio_url"
    model_field = "speech_model"
    unknown_job = (400, 404, 410)
    no_money, no_speech = "balance is negative", "no spoken audio"

    temperature: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("temperature", self.temperature, zero=True)

    def term_rules(self) -> TermRules:
        return _UNIVERSAL_2_TERMS if self.model == "universal-2" else _TERMS

    def diagnose(self, failure: FailedResponse) -> CallError:
        if failure.status == 403 and not self.hopeless(failure):  # Its status for a rate limit.
            return RetryError(self.describe(failure), failure.wait, throttled=True)
        return super().diagnose(failure)

    async def upload(self, job: Job, sound: Sound) -> str:
        body = Body(sound.wav, "application/octet-stream")
        return need(str, await self.http.json("POST", self.route("/upload"), body), "upload_url")

    def mark(self, upload: str) -> str:
        # Its list of jobs shows no label of ours, only the upload's address, which is secret.
        return digest(upload)

    async def submit(self, request: Request, sound: Sound, upload: str, mark: str) -> Any:
        body = json_body(self._order(upload, request))
        return await self.http.json("POST", self.route(self.jobs), body)

    async def look_up(self, mark: str) -> str | None:
        data = await self.http.json("GET", self.route(self.jobs), query=[("limit", "200")])
        jobs = need(list, data, "transcripts")
        ours = (job for job in jobs if digest(find(str, job, "audio_url")) == mark)
        return find(str, next(ours, None), "id")

    def ended(self, state: Any) -> bool:
        if state.get("audio_url") == _DELETED:  # Its text is then "Deleted by user."
            raise GoneError(f"The job at {self.endpoint.host} has been deleted.")
        return need(str, state, "status") in ("completed", "error")

    def cause(self, state: Any) -> str | None:
        if state["status"] == "completed":
            return None
        words = str(state.get("error") or "no cause was given")
        return redact(words, [find(str, state, "audio_url") or ""])

    def read(self, request: Request, state: Any, result: Any) -> Reply:
        words = find(list, result, "words")
        return Reply(
            # Silence gives a null, but the field is always there.
            "" if result.get("text", "") is None else need(str, result, "text"),
            model=find(str, result, "speech_model_used"),
            usage=Usage(amount(result, "audio_duration")),
            segments=read_segments(words, named=self.diarizes(request), per_second=1000),
            body={name: value for name, value in result.items() if name != "audio_url"},
        )

    def _order(self, upload: str, request: Request) -> dict[str, Any]:
        order: dict[str, Any] = {
            "audio_url": upload,
            "speech_models": [self.model],
            "temperature": self.temperature,
            "keyterms_prompt": self.term_rules().fit(request.keywords) or None,
            "speaker_labels": request.speakers or None,
        }
        if not {"language_code", "language_codes", "language_detection"} & self.extra.keys():
            tag = request.language or ""
            language = _REGIONAL.get(canonical(tag) or "") or two_letters(spoken(tag, nynorsk=True))
            order |= {"language_code": language} if language else {"language_detection": True}
        return merged(order, self.extra)
