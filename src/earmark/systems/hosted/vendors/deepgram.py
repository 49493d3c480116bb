"""Deepgram's endpoint for recorded audio."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from earmark.systems.base import CallError, Reply, Request, StopError
from earmark.systems.hosted.base import Hosted
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import read_segments
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import Body, amount, find, need, pairs
from earmark.text.language import canonical, spoken

# Deepgram refuses a region that it does not list, so any other is dropped.
_REGIONAL = frozenset({
    "de-CH", "en-AU", "en-GB", "en-IN", "en-NZ", "en-US", "es-419", "fr-CA", "nl-BE", "pt-BR",
    "pt-PT", "zh-HK", "zh-TW",
})  # fmt: skip
_BEFORE_NOVA_3 = re.compile(
    "nova(-2|-[a-z]|$)|enhanced|base|whisper|meeting|phonecall|finance|conversationalai|voicemail"
    "|video"
)
_KEYTERM = TermRules("keyterm", "500 tokens of terms in all", most_tokens=500)
# What follows a colon is read as the term's weight.
_KEYWORDS = TermRules(
    "keywords", "100 terms, with no colon", most=100, accepts=lambda term: ":" not in term
)
_NO_SUCH_MODEL = "no such model"


class Deepgram(Hosted):
    provider = "deepgram"
    summary = "Deepgram's transcription of recorded audio"
    example = "deepgram:nova-3"
    key_variables = ("DEEPGRAM_API_KEY",)
    base_variable = "DEEPGRAM_API_BASE"
    default_base = "https://api.deepgram.com"
    capacity = 1_990_000_000
    reserved: ClassVar[tuple[str, ...]] = ("model", "callback")
    concurrency = 32
    gives_times = names_speakers = True

    def headers(self, key: str) -> Mapping[str, str]:
        return {"Authorization": f"Token {key}"} if key else {}

    def hopeless(self, failure: FailedResponse) -> bool:
        # One message covers a wrong model and a language that the model lacks.
        known = self.model.startswith("nova-3") or _BEFORE_NOVA_3.match(self.model)
        unknown = failure.says(_NO_SUCH_MODEL) and not (known or self.http.succeeded)
        return unknown or failure.says("ASR_PAYMENT_REQUIRED|INVALID_AUTH")

    def diagnose(self, failure: FailedResponse) -> CallError:
        # Its tokenizer is not public, so a list that was fitted by an estimate may not fit.
        if failure.says("keyterm limit exceeded"):
            return StopError(f"{self.describe(failure)} Give fewer key terms.")
        return super().diagnose(failure)

    def term_rules(self) -> TermRules:
        return _KEYWORDS if _BEFORE_NOVA_3.match(self.model) else _KEYTERM

    def diarizes(self, request: Request) -> bool:
        return bool(self.extra.get("diarize_model") or self.extra.get("diarize", request.speakers))

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        rules = self.term_rules()
        query: dict[str, Any] = {"model": self.model, rules.field: rules.fit(request.keywords)}
        if not {"language", "detect_language"} & self.extra.keys():
            # With neither, Deepgram takes any speech for English.
            language = language_code(request.language) if request.language else None
            query |= {"language": language} if language else {"detect_language": True}
        if request.speakers and "diarize" not in self.extra:  # That is its older switch.
            query["diarize_model"] = "latest"
        path, body = self.versioned("v1", "/listen"), Body(sounds[0].wav, "audio/wav")
        data = await self.http.json("POST", path, body, query=pairs({**query, **self.extra}))
        used = find(str, data, "metadata", "models", 0) or ""
        best = ("results", "channels", 0, "alternatives", 0)
        return Reply(
            need(str, data, *best, "transcript"),
            model=find(str, data, "metadata", "model_info", used, "arch"),
            usage=self.metered(request, amount(data, "metadata", "duration") or sounds[0].seconds),
            segments=read_segments(find(list, data, *best, "words"), named=self.diarizes(request)),
            body=data,
        )


def language_code(tag: str) -> str | None:
    written = canonical(tag) or ""
    if written == "mul":
        return "multi"
    if written.startswith("yue"):
        return "zh-HK"
    language = spoken(tag)
    if language == "zh" and "-Hant" in written and not written.endswith("-HK"):
        return "zh-TW"
    regional = f"{language}-{written.rpartition('-')[2]}"
    return regional if regional in _REGIONAL else language
