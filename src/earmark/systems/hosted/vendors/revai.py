"""Rev AI's machine transcription. The audio goes with the submission."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from earmark.data.table import listing
from earmark.errors import InputError
from earmark.systems.base import GarbledError, Reply, Request, Usage
from earmark.systems.hosted.bases.jobs import JobService, cause_in, id_where
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import result_text, result_words
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.wire import amount, find, form_body, merged, need
from earmark.systems.hosted.vendors.speechmatics import language_pack

_JSON = {"Accept": "application/vnd.rev.transcript.v1.0+json"}


class _RevTermRules(TermRules):
    def notes(self, terms: tuple[str, ...], extra: Mapping[str, object]) -> Iterator[str]:
        yield from super().notes(terms, extra)
        if self.field not in extra and (foreign := [t for t in self.fit(terms) if not t.isascii()]):
            yield (
                "for English it takes ASCII only, so these key terms lose their accents there, "
                f"or are left out: {listing(sorted(foreign))}."
            )


def _is_phrase(term: str) -> bool:
    words = term.split()
    letters = any(map(str.isalpha, term)) and not any(map(str.isdigit, term))
    return letters and len(words) <= 12 and max(map(len, words)) <= 34


_TERMS = _RevTermRules(
    "custom_vocabularies",
    "1,000 terms with no digits, of up to 12 words of 34 letters",
    most=1000,
    accepts=_is_phrase,
)


class RevAI(JobService):
    provider = "revai"
    summary = "Rev AI's machine transcription"
    example = "revai:machine"
    key_variables = ("REVAI_ACCESS_TOKEN",)
    base_variable = "REVAI_BASE_URL"
    default_base = "https://api.rev.ai/speechtotext/v1"
    capacity = 2 * 16000 * 17 * 3600  # It takes 17 hours, and 2 GB.
    most_seconds = 17 * 3600 - 60
    reserved = ("metadata", "source_config", "media_url")
    concurrency = 5  # It takes five uploads at once.
    version, jobs, result_key = "speechtotext/v1", "/jobs", "monologues"
    model_field = "transcriber"
    no_money = "insufficient.balance|invoicing.limit|out.of.credit"

    def __post_init__(self) -> None:
        super().__post_init__()
        if "human" in self.model.lower():
            raise InputError(f"earmark does not order the paid work of people. Try {self.example}.")
        if "transcriber" in map(str.lower, self.extra):
            raise InputError(f"`extra` cannot set the transcriber. Name it as in {self.example}.")

    def assumes_english(self) -> bool:
        return not find(str, self.extra, "language")

    def term_rules(self) -> TermRules:
        return _TERMS

    def diarizes(self, request: Request) -> bool:
        """It names the speakers unasked, at no charge."""
        return not self.extra.get("skip_diarization", not request.speakers)

    async def submit(self, request: Request, sound: Sound, upload: str, mark: str) -> Any:
        language = find(str, self.extra, "language") or language_pack(request.language)
        terms = _TERMS.fit(request.keywords)
        if re.match(r"en\b", language or "en"):
            terms = list(dict.fromkeys(filter(str.isascii, map(_unaccented, terms))))
        options = {
            "transcriber": self.model,
            "metadata": mark,
            "language": language,
            "custom_vocabularies": [{"phrases": terms}] if terms else None,
        }
        body = form_body({"options": merged(options, self.extra)}, sound.wav, "media")
        return await self.http.json("POST", self.route(self.jobs), body)

    async def look_up(self, mark: str) -> str | None:
        from earmark.systems.hosted.transport.connection import parse_json

        async with self.http.request(
            "GET", self.route(self.jobs), query=[("limit", "1000")]
        ) as got:
            jobs = parse_json(await self.http.body(got))
        if not isinstance(jobs, list):
            raise GarbledError(f"{self.endpoint.host} sent no list of jobs.")
        return id_where(jobs, "metadata", mark)

    def ended(self, state: Any) -> bool:
        return need(str, state, "status") in ("transcribed", "completed", "failed")

    def cause(self, state: Any) -> str | None:
        if state["status"] != "failed":
            return None
        return cause_in(state, "failure", "failure_detail")

    async def fetch(self, path: str, state: Any) -> Any:
        return await self.http.json("GET", f"{path}/transcript", headers=_JSON)

    def read(self, request: Request, state: Any, result: Any) -> Reply:
        need(list, result, "monologues")
        return Reply(
            result_text(result, "Rev"),
            model=find(str, state, "transcriber"),
            usage=Usage(amount(state, "duration_seconds")),
            segments=result_words(result, named=self.diarizes(request)),
            body=result,
        )


def _unaccented(term: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", term) if not unicodedata.combining(c))
