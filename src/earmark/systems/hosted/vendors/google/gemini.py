"""Gemini's generateContent, with uploaded files for audio that is too large to go inline."""

import asyncio
import base64
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from earmark.systems.base import Finish, GarbledError, Reply, Request, RetryError, StopError, Usage
from earmark.systems.hosted.bases.chat import ChatService, ReplyDraft, conversation
from earmark.systems.hosted.bases.response_format import schema_for
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.segments import read_segments
from earmark.systems.hosted.sound import Sound, too_long
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import Body, count, find, json_body, merged, need
from earmark.systems.timed_words import spelled_as
from earmark.text.language import canonical, spoken
from earmark.text.segment import Segment

FATAL_ERRORS = (
    "API_KEY_INVALID|API key not valid|prepayment credits are depleted|is not found for API version"
    r'|location is not supported|"quotaId":\s{0,9}"[^"]{0,200}PerDay'
)
_INLINE_BYTES = 14_000_000  # Under 20 MB in base64.
_LONGEST = 9.5 * 3600
_LONGEST_TIMED = 30 * 60
_SECONDS = re.compile(r"(\d+(?:\.\d+)?)s")
_BLOCKS = (
    "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION",
    "MODEL_ARMOR",
)  # fmt: skip
_VOCABULARY = TermRules(
    "generationConfig.audioTranscriptionConfig.customVocabulary", "1,000 terms", most=1000
)
_FINISH: dict[str, Finish] = {
    "STOP": "stop",
    "MAX_TOKENS": "cut_short",
    "CONTINUATION": "cut_short",
    **dict.fromkeys(_BLOCKS, "blocked"),
}


@dataclass(eq=False, repr=False, kw_only=True)
class Gemini(ChatService):
    provider = "gemini"
    summary = "Google's Gemini models, with audio or text"
    example = "gemini:gemini-3.5-flash-lite"
    key_variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    key_header = "x-goog-api-key"
    base_variable = "GOOGLE_GEMINI_BASE_URL"
    default_base = "https://generativelanguage.googleapis.com"
    capacity = 1_990_000_000
    reserved = (
        "contents",
        "generation_config",
        "generationConfig.maxOutputTokens",
        "generationConfig.candidateCount",
        "generationConfig.max_output_tokens",
        "generationConfig.candidate_count",
    )
    audio_tokens_a_second = 32

    api_version: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        self.model = self.model.removeprefix("models/")
        super().__post_init__()
        # A transcriber that is given a prompt answers nothing.
        self.reads = "transcribe" not in self.model
        # The `-latest` aliases exist only in the beta, and transcribers are documented only there.
        usual = "v1beta" if self.model.endswith("-latest") or not self.reads else "v1"
        self._version = self.api_version or usual
        if not self.reads:
            self.gives_times = self.names_speakers = True

    def longest_for(self, request: Request) -> float | None:
        if self.reads or not (request.word_times or request.speakers):
            return self.longest
        return min(self.longest or _LONGEST_TIMED, _LONGEST_TIMED)

    def term_rules(self) -> TermRules | None:
        return None if self.reads else _VOCABULARY

    def hopeless(self, failure: FailedResponse) -> bool:
        return failure.says(FATAL_ERRORS)

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        if (seconds := sum(sound.seconds for sound in sounds)) > _LONGEST:
            raise too_long(seconds, _LONGEST)
        streamed = request.timed and self.reads
        method = "streamGenerateContent" if streamed else "generateContent"
        path = f"/{self._version}/models/{quote(self.model, safe='')}:{method}"
        files: list[str] = []
        started = asyncio.get_running_loop().time()
        try:
            if sum(len(sound.wav) for sound in sounds) <= _INLINE_BYTES:
                audio = [_inline(sound) for sound in sounds]
            else:
                audio = [await self._upload(sound, files) for sound in sounds]
            uploading = asyncio.get_running_loop().time() - started
            query = [("alt", "sse")] if streamed else []
            reply = await self.converse(path, self._body(request, audio), sounds, query)
        finally:
            for file in files:
                self.tidy(file)
        if not self.reads:
            reply = replace(reply, segments=_segments(reply.body))
        # The wait for the first token includes sending the audio, whichever way it goes.
        return replace(reply, first_token=reply.first_token and reply.first_token + uploading)

    def read(self, data: Any, draft: ReplyDraft) -> None:
        self.read_event(data, draft)
        if draft.pieces:
            draft.finish = draft.finish or "stop"

    def read_event(self, data: Any, draft: ReplyDraft) -> None:
        draft.model = find(str, data, "modelVersion") or draft.model
        parts = find(list, data, "candidates", 0, "content", "parts") or ()
        text = "".join(find(str, p, "text") or "" for p in parts if not find(bool, p, "thought"))
        transcript = " ".join(filter(None, map(_transcript, parts)))
        # With speakers, each turn is a part, and their texts have no space between them.
        turns = any(find(str, part, "audioTranscription", "speakerLabel") for part in parts)
        draft.add(text if text.strip() and not turns else transcript or text)
        if usage := find(dict, data, "usageMetadata"):
            draft.usage = read_usage([usage], "candidatesTokenCount")
        if find(str, data, "promptFeedback", "blockReason"):
            draft.finish = "blocked"
        elif reason := find(str, data, "candidates", 0, "finishReason"):
            if reason not in _FINISH:
                message = f"Gemini ended its reply with {self.http.quote(reason)}."
                if reason == "PUP_LIMITED_DISABLED":  # The account is barred.
                    raise StopError(message)
                raise GarbledError(message)
            draft.finish = _FINISH[reason]

    def _body(self, request: Request, audio: list[dict[str, Any]]) -> dict[str, Any]:
        config = merged({"maxOutputTokens": self.max_tokens}, {"temperature": self.temperature})
        if not self.reads:
            if hints := _hints(request):
                config["audioTranscriptionConfig"] = hints
            return {"contents": [{"role": "user", "parts": audio}], "generationConfig": config}
        if (schema := schema_for(request)) is not None:
            config |= {"responseMimeType": "application/json", "responseJsonSchema": schema}
        clips = iter(audio)
        contents = [
            {
                "role": "user" if message.role == "user" else "model",
                "parts": [
                    {"text": p} if isinstance(p, str) else next(clips) for p in message.parts
                ],
            }
            for message in conversation(request)
        ]
        system = {"parts": [{"text": request.instructions}]} if request.instructions else None
        return {"contents": contents, "systemInstruction": system, "generationConfig": config}

    async def _upload(self, sound: Sound, files: list[str]) -> dict[str, Any]:
        """Upload a clip, note its path in `files`, and wait until it can be used."""
        start = {
            "X-Goog-Upload-Protocol": "resumable",
            "X-Goog-Upload-Command": "start",
            "X-Goog-Upload-Header-Content-Length": str(len(sound.wav)),
            "X-Goog-Upload-Header-Content-Type": "audio/wav",
        }
        path, body = (
            f"/upload/{self._version}/files",
            json_body({"file": {"mimeType": "audio/wav"}}),
        )
        async with self.http.request("POST", path, body, headers=start) as response:
            named = response.headers.get("x-goog-upload-url", "")
        # Only the path is taken from the reply, so that the key and the audio stay on our host.
        target = urlsplit("//host/" + named.partition("://")[2].partition("/")[2])
        if target.path == "/":
            raise RetryError("Gemini did not say where to upload the audio.")
        data = await self.http.json(
            "POST",
            target.path,
            Body(sound.wav, "audio/wav"),
            query=parse_qsl(target.query),
            headers={"X-Goog-Upload-Offset": "0", "X-Goog-Upload-Command": "upload, finalize"},
            root=True,
        )
        file = need(dict, data, "file")
        name = quote(need(str, file, "name").removeprefix("files/"), safe="")
        files.append(f"/{self._version}/files/{name}")
        pause = 0.1
        while file.get("state") == "PROCESSING":
            await asyncio.sleep(pause)
            file, pause = await self.http.json("GET", files[-1]), min(2 * pause, 2)
        if file.get("state") == "FAILED":
            raise RetryError("Gemini could not process the uploaded audio.")
        return {"fileData": {"mimeType": "audio/wav", "fileUri": need(str, file, "uri")}}


def _hints(request: Request) -> dict[str, Any]:
    """What a transcriber is told. Unlike other services, it lists Norwegian as Bokmål."""
    hints: dict[str, Any] = {}
    if language := spoken(request.language):
        hints["languageCodes"] = ["nb-NO" if language == "no" else canonical(request.language)]
    if terms := _VOCABULARY.fit(request.keywords):
        hints["customVocabulary"] = terms
    if request.word_times:
        hints["wordTimestamp"] = True
    if request.speakers:
        hints["diarization"] = True
    return hints


def _segments(data: Any) -> tuple[Segment, ...]:
    """A transcriber's words or turns. Each part is one speaker's."""
    segments: list[Segment] = []
    for part in find(list, data, "candidates", 0, "content", "parts") or ():
        turn = find(dict, part, "audioTranscription") or {}
        rows = [_timed(row, turn) for row in find(list, turn, "words") or [turn]]
        found = read_segments(rows, named=True)
        segments += spelled_as(find(str, turn, "text") or "", found) or found
    return tuple(segments) if any(s.speaker or s.end is not None for s in segments) else ()


def _timed(row: Any, turn: Any) -> dict[str, Any]:
    """Protocol Buffers write a time as "1.5s", and may leave out one of zero."""
    start, end = (
        _SECONDS.fullmatch(find(str, row, key) or usual)
        for key, usual in (("startOffset", "0s"), ("endOffset", ""))
    )
    return {
        "text": find(str, row, "word") or find(str, row, "text"),
        "start": start and float(start[1]),
        "end": end and float(end[1]),
        "speaker": find(str, row, "speakerLabel") or find(str, turn, "speakerLabel"),
    }


def _transcript(part: Any) -> str:
    """A transcriber's words. With times or speakers, they may come only one by one."""
    words = (find(str, w, "word") for w in find(list, part, "audioTranscription", "words") or ())
    return (find(str, part, "audioTranscription", "text") or " ".join(filter(None, words))).strip()


def _inline(sound: Sound) -> dict[str, Any]:
    return {"inlineData": {"mimeType": "audio/wav", "data": base64.b64encode(sound.wav).decode()}}


def read_usage(usages: list[Any], reply_key: str) -> Usage:
    """The sum of Gemini's counts of tokens. The reply's own are under `reply_key`."""
    audio = audio_count(usages, "promptTokensDetails")
    prompt = sum(count(usage, "promptTokenCount") for usage in usages)
    written = sum(count(usage, reply_key) + count(usage, "thoughtsTokenCount") for usage in usages)
    return Usage(0, max(0, prompt - audio), audio, written)


def audio_count(usages: list[Any], name: str) -> int:
    details = (detail for usage in usages for detail in find(list, usage, name) or ())
    return sum(count(d, "tokenCount") for d in details if find(str, d, "modality") == "AUDIO")
