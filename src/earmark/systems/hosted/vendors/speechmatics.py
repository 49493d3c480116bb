"""Speechmatics' batch transcription. The audio goes with the submission."""

from collections.abc import Mapping
from typing import Any

from earmark.systems.base import Reply, Request, Usage
from earmark.systems.hosted.bases.jobs import JobService, id_where
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import result_text, result_words
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import GoneError
from earmark.systems.hosted.transport.wire import amount, find, form_body, merged, need
from earmark.text.language import canonical, spoken

_TERMS = TermRules(
    "transcription_config.additional_vocab",
    "1,000 terms of up to 6 words",
    most=1000,
    accepts=lambda term: len(term.split()) <= 6,
)
_NO_TERMS = TermRules(_TERMS.field, "none", most=0)


class Speechmatics(JobService):
    provider = "speechmatics"
    summary = "Speechmatics' transcription"
    example = "speechmatics:enhanced"
    key_variables = ("SPEECHMATICS_API_KEY",)
    base_variable = "SPEECHMATICS_BATCH_URL"
    default_base = "https://eu1.asr.api.speechmatics.com/v2"
    capacity = 990_000_000
    reserved = (
        "type",
        "fetch_data",
        "transcription_config.model",
        "transcription_config.operating_point",
    )
    concurrency = 16
    version, jobs, result_key = "v2", "/jobs", "results"
    no_money = "entitlement check failed"
    no_speech = "no speech found"

    def term_rules(self) -> TermRules:
        return rules_for(self.model)

    def diarizes(self, request: Request) -> bool:
        own = find(str, self.extra, "transcription_config", "diarization")
        return request.speakers if own is None else own != "none"

    def config(self, request: Request) -> Mapping[str, Any]:
        """The `transcription_config`, with the user's own on top."""
        config = {
            **model_and_hints(self.model, request, default_language="auto"),
            "diarization": "speaker" if request.speakers else None,
        }
        return merged(config, find(dict, self.extra, "transcription_config") or {})

    async def submit(self, request: Request, sound: Sound, upload: str, mark: str) -> Any:
        config = self.config(request)
        order = {"type": "transcription", "transcription_config": config}
        if config.get("language") == "auto":
            # Left alone, it rejects a clip whose language it is unsure of, as with most short ones.
            order["language_identification_config"] = {"low_confidence_action": "allow"}
        fields = {"config": merged(order, self.extra)}
        body = form_body(fields, sound.wav, "data_file", f"{mark}.wav")
        return await self.http.json("POST", self.route(self.jobs), body)

    async def look_up(self, mark: str) -> str | None:
        data = await self.http.json("GET", self.route(self.jobs), query=[("limit", "100")])
        return id_where(need(list, data, "jobs"), "data_name", f"{mark}.wav")

    def ended(self, state: Any) -> bool:
        status = need(str, state, "job", "status")
        if status in ("deleted", "expired"):
            raise GoneError(f"The job at {self.endpoint.host} is {status}.")
        return status in ("done", "rejected")

    def cause(self, state: Any) -> str | None:
        if state["job"]["status"] == "done":
            return None
        errors = (find(str, error, "message") for error in find(list, state, "job", "errors") or ())
        return "; ".join(filter(None, errors)) or "it was rejected"

    async def fetch(self, path: str, state: Any) -> Any:
        return await self.http.json("GET", f"{path}/transcript")

    def read(self, request: Request, state: Any, result: Any) -> Reply:
        need(list, result, "results")
        return Reply(
            result_text(result, "Speechmatics"),
            model=find(str, result, "metadata", "transcription_config", "model"),
            usage=Usage(amount(result, "job", "duration")),
            segments=result_words(result, named=self.diarizes(request)),
            body=result,
        )


def model_and_hints(model: str, request: Request, default_language: str) -> dict[str, Any]:
    """The part of a `transcription_config` that a job and a live stream share."""
    language, multilingual = language_pack(request.language), is_multilingual(model)
    terms = rules_for(model).fit(request.keywords)
    return {
        "model": model,
        "language": "multi" if multilingual else language or default_language,
        "language_hints": [language] if multilingual and language else None,
        "additional_vocab": [{"content": term} for term in terms] or None,
    }


def is_multilingual(model: str) -> bool:
    """Such a model takes a language as a hint only, and no key terms."""
    return model.startswith("melia")


def rules_for(model: str) -> TermRules:
    return _NO_TERMS if is_multilingual(model) else _TERMS


def language_pack(tag: str | None) -> str | None:
    """Speechmatics' name for a language."""
    if tag and (canonical(tag) or "").startswith("yue"):
        return "yue"
    language = spoken(tag)
    return "cmn" if language == "zh" else language
