"""OpenAI's transcription endpoint, also served by vLLM, llama.cpp, Groq and Mistral."""

import math
import re
from dataclasses import dataclass
from typing import Any

from earmark.errors import InputError
from earmark.systems.base import Reply, Request, Usage
from earmark.systems.composites.diarized import with_speakers
from earmark.systems.hosted.base import check_positive
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import read_segments
from earmark.systems.hosted.sound import Sound, seconds_within
from earmark.systems.hosted.token_estimates import text_tokens, with_transcriber_tokens
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import amount, count, find, form_body, need, two_letters
from earmark.systems.hosted.vendors.openai.base import OpenAICompatible
from earmark.systems.timed_words import spelled_as
from earmark.text.language import spoken
from earmark.text.segment import Segment

_KEYWORDS = TermRules(
    "keywords[]",
    "terms with no <, > or line break",
    accepts=lambda term: set(term).isdisjoint("<>\r\n"),
)
_CONTEXT_BIAS = TermRules(
    "context_bias",
    "100 terms, with no space or comma",
    most=100,
    spell=lambda term: "_".join(re.findall(r"[^\s,]+", term)),
)
# Whisper drops the start of a longer prompt, and Groq refuses one of over 896 characters.
_WHISPER_PROMPT = TermRules("prompt", "a prompt of 224 tokens", most_tokens=223)
_NO_PROMPT = TermRules("prompt", "no prompt", most=0)
_MAYBE_HOTWORDS = TermRules(
    "hotwords",
    doubt="the key terms go as `hotwords`, which vLLM drops for any model but FunASR. To send them "
    'as a prompt, set `dialect = "whisper"`.',
)
_FUN_ASR = re.compile("fun.?asr", re.IGNORECASE)
_TAKES_PROMPT_IN_VLLM = re.compile("whisper|qwen3.?asr", re.IGNORECASE)
_ONE_CHUNK = 30
"""The most seconds that the diariser takes without being told to cut them up."""


@dataclass(eq=False, repr=False, kw_only=True)
class OpenAITranscriber(OpenAICompatible):
    provider = "openai-stt"
    summary = "OpenAI's transcription endpoint, or a compatible server"
    example = "openai-stt:gpt-transcribe"
    capacity = 24_000_000  # Of 25 MB, with room for the form.
    reserved = ("file", "model", "stream")
    dialects = ("openai", "whisper", "vllm", "llama.cpp", "mistral")

    temperature: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_positive("temperature", self.temperature, zero=True)
        if not str(self.extra.get("response_format", "json")).endswith("json"):
            raise InputError("`extra.response_format` must be one of the JSON formats.")
        self.dialect = self.dialect or self._usual_dialect()
        # vLLM takes 600 seconds. The GPT-4o models stop at 2,000 tokens, and do not say so.
        usual = 300 if self.model.startswith("gpt-4o") else 600
        self.longest = min(self.max_seconds or usual, self.longest or math.inf)
        self._declare_segments()

    def longest_for(self, request: Request) -> float | None:
        """A diariser gets all that fits in a request, since each piece has speakers of its own."""
        if not self.diarizes(request):
            return self.longest
        return min(self.max_seconds or math.inf, seconds_within(self.capacity))

    def term_rules(self) -> TermRules:
        if self._is_diariser:
            return _NO_PROMPT
        match self.dialect:
            case "openai":
                return _KEYWORDS
            case "mistral":
                return _CONTEXT_BIAS
            case "vllm" if not _TAKES_PROMPT_IN_VLLM.search(self.model):
                return TermRules("hotwords") if _FUN_ASR.search(self.model) else _MAYBE_HOTWORDS
        return _WHISPER_PROMPT if self._is_whisper or self.maker == "groq" else TermRules("prompt")

    def variant(self, request: Request) -> str | None:
        # The terms once went as `hotwords`, so those replies were made without them.
        if self.dialect != "vllm" or not request.keywords or "prompt" in self.extra:
            return None
        return "prompt" if _TAKES_PROMPT_IN_VLLM.search(self.model) else None

    def hopeless(self, failure: FailedResponse) -> bool:
        return super().hopeless(failure) or failure.says("audio input is not supported")

    def estimate(self, request: Request, *, most: bool = False) -> Usage:
        """With tokens, for the models that are billed by them. The endpoint has no `max_tokens`."""
        usage = super().estimate(request, most=most)
        hints = text_tokens(len(f"{self._hints(request)}{self.extra}".encode()), most=most)
        return with_transcriber_tokens(usage, 256 + hints if most else hints, most=most)

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        fields = {"model": self.model, "temperature": self.temperature, **self._hints(request)}
        fields |= self._format(request)
        if self._is_diariser and sounds[0].seconds > _ONE_CHUNK:
            fields["chunking_strategy"] = "auto"
        body = form_body(fields | dict(self.extra), sounds[0].wav)
        data = await self.http.json("POST", "/audio/transcriptions", body)
        usage = find(dict, data, "usage")
        audio = count(usage, "input_token_details", "audio_tokens")
        billed = amount(usage, "seconds") or amount(usage, "prompt_audio_seconds")
        seconds = billed or sounds[0].seconds
        text = need(str, data, "text")
        return Reply(
            text,
            model=find(str, data, "model"),
            usage=Usage(
                seconds,
                max(0, (count(usage, "input_tokens") or count(usage, "prompt_tokens")) - audio),
                audio,
                count(usage, "output_tokens") or count(usage, "completion_tokens"),
                speaker_seconds=seconds if self.diarizes(request) else 0.0,
            ),
            segments=_segments(text, data),
            body=data,
        )

    def _declare_segments(self) -> None:
        if "response_format" in self.extra:
            return  # The user knows this server, and only its reply shows what it gives.
        self.names_speakers = self._is_diariser or self.dialect == "mistral"
        whisper = self._is_whisper and self.dialect in ("whisper", "vllm")
        self.gives_times = self.names_speakers or whisper

    def _format(self, request: Request) -> dict[str, Any]:
        """The fields that ask for times and speakers, as far as the model has them."""
        if not self.gives_times or not (request.word_times or self.diarizes(request)):
            return {}
        if self._is_diariser:
            return {"response_format": "diarized_json"}
        if self.dialect == "mistral":  # It names the speakers of whole segments only.
            if request.speakers:
                return {"diarize": True, "timestamp_granularities": "segment"}
            return {"timestamp_granularities": "word"}
        # A server that cannot time words still has the segments.
        return {"response_format": "verbose_json", "timestamp_granularities[]": ["word", "segment"]}

    @property
    def _is_whisper(self) -> bool:
        return "whisper" in self.model.lower()

    @property
    def _is_diariser(self) -> bool:
        return "gpt-4o-transcribe-diarize" in self.model

    def _usual_dialect(self) -> str:
        if self.maker == "mistral":
            return "mistral"
        openais = self.maker == "openai" or self.model.startswith("gpt-")
        return (
            "openai" if openais and not self.model.startswith(("whisper", "gpt-4o")) else "whisper"
        )

    def _hints(self, request: Request) -> dict[str, Any]:
        chosen = {"language", "languages[]"} & self.extra.keys()
        # The open Whisper models have a code for Nynorsk.
        nynorsk = self._is_whisper and self.model != "whisper-1"
        language = None if chosen else two_letters(spoken(request.language, nynorsk=nynorsk))
        rules = self.term_rules()
        terms = rules.fit(request.keywords)
        if self.dialect == "openai":
            return {"languages[]": language, rules.field: terms}
        if self.dialect == "mistral":
            return {"language": language, rules.field: terms}
        text = ", ".join(terms) or None
        if text and self.dialect == "llama.cpp":
            # There, a prompt replaces the order to transcribe.
            text = f"Transcribe the audio. These terms may occur: {text}."
        return {"language": language, rules.field: text}


def _segments(text: str, data: Any) -> tuple[Segment, ...]:
    """The words, or else the turns. Some servers put the words inside the turns."""
    rows = find(list, data, "segments") or []
    turns = read_segments(rows, named=True)
    inner = (word for row in rows for word in find(list, row, "words") or ())
    # A list that lacks some of the transcript's words is dropped, or they would count as errors.
    words = spelled_as(text, read_segments(find(list, data, "words") or inner, named=True))
    if not any(word.speaker for word in words):
        words = with_speakers(words, turns)
    return words or turns
