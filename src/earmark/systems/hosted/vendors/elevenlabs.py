"""ElevenLabs' speech-to-text endpoint."""

from collections.abc import Sequence
from dataclasses import dataclass

from earmark.systems.base import Reply, Request, Usage
from earmark.systems.hosted.base import Hosted, check_positive
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import read_segments
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import amount, find, form_body, need, pairs
from earmark.text.language import iso639_3, spoken

_TERMS = TermRules(
    "keyterms",
    "1,000 terms of up to 5 words and 50 characters, with no bracket or backslash",
    most=1000,
    accepts=lambda t: len(t) <= 50 and len(t.split()) <= 5 and set(t).isdisjoint("<>{}[]\\"),
)


@dataclass(eq=False, repr=False, kw_only=True)
class ElevenLabs(Hosted):
    provider = "elevenlabs"
    summary = "ElevenLabs' Scribe transcription"
    example = "elevenlabs:scribe_v3"
    key_variables = ("ELEVENLABS_API_KEY",)
    key_header = "xi-api-key"
    base_variable = "ELEVENLABS_API_BASE"
    default_base = "https://api.elevenlabs.io"
    capacity = 4_000_000_000  # A WAV file's limit, which is under the service's 5 GB.
    most_seconds = 10 * 3600
    speaker_switch = "diarize"
    reserved = ("file", "model_id", "webhook", "use_multi_channel")
    gives_times = names_speakers = True

    temperature: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("temperature", self.temperature, zero=True)

    def hopeless(self, failure: FailedResponse) -> bool:
        codes = "quota_exceeded|invalid_api_key|unsupported_model|model_not_found"
        return failure.says(codes) or failure.refuses("model_id")

    def term_rules(self) -> TermRules:
        return _TERMS

    def metered(self, request: Request, seconds: float) -> Usage:
        """Key terms cost a fifth more, and over 100 of them make a call 20 seconds at least.

        Speakers cost nothing, and their roles a tenth more.
        """
        terms = self._terms(request)
        seconds = max(seconds, 20) if len(terms) > 100 else seconds
        added = 0.2 * bool(terms) + 0.1 * bool(self.extra.get("detect_speaker_roles"))
        return super().metered(request, seconds * (1 + added))

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        fields = {
            "model_id": self.model,
            "language_code": language_code(request.language) if request.language else None,
            "temperature": self.temperature,
            "tag_audio_events": False,  # Or else "(laughter)" would be scored as a word.
            "keyterms": self._terms(request),
            "diarize": request.speakers or None,
            "timestamps_granularity": "word" if request.word_times else None,
        }
        fields |= self.extra
        # The service reads this from the query alone. In the form, it would keep the audio.
        query = pairs({"enable_logging": fields.pop("enable_logging", None)})
        path, body = self.versioned("v1", "/speech-to-text"), form_body(fields, sounds[0].wav)
        data = await self.http.json("POST", path, body, query=query)
        words = (w for w in find(list, data, "words") or () if find(str, w, "type") != "spacing")
        return Reply(
            need(str, data, "text"),
            model=find(str, data, "model_id"),
            usage=self.metered(request, amount(data, "audio_duration_secs") or sounds[0].seconds),
            segments=read_segments(words, named=self.diarizes(request)),
            body=data,
        )

    def _terms(self, request: Request) -> Sequence[str]:
        return self.extra.get("keyterms") or _TERMS.fit(request.keywords)


def language_code(tag: str) -> str | None:
    # Scribe tells Cantonese from Mandarin, which the two-letter code would not.
    return "yue" if iso639_3(tag) == "yue" else spoken(tag)
