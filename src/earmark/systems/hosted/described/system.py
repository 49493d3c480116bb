"""Any service that answers one POST with a transcript, as earmark.toml describes it."""

import asyncio
import base64
import math
import os
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal
from urllib.parse import parse_qs, quote

from earmark.audio.clip import Waveform
from earmark.audio.codecs.encode import encode, from_pcm16
from earmark.data.readers.transcripts.turn_rows import read_list
from earmark.errors import InputError
from earmark.systems.base import UNREAD_WORDS, GarbledError, Reply, Request, StopError
from earmark.systems.hosted.base import Hosted, check_positive
from earmark.systems.hosted.described import template
from earmark.systems.hosted.described.reply_path import ReplyPath, shape
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.endpoint import Endpoint
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import Body, form_body, json_body, pairs, two_letters
from earmark.systems.redaction import spellings
from earmark.systems.timed_words import spelled_as
from earmark.text.language import canonical, primary, spoken
from earmark.text.segment import Segment

_FILES = {
    "wav": ("audio.wav", "audio/wav"),
    "flac": ("audio.flac", "audio/flac"),
    "mp3": ("audio.mp3", "audio/mpeg"),
    "opus": ("audio.ogg", "audio/ogg"),
    "pcm": ("audio.pcm", "application/octet-stream"),
}
_TERMS = TermRules("{terms}")
# Servers refuse a request line of over 8 kB.
_QUERY_TERMS = TermRules(
    "{terms}",
    "what fits in a URL",
    most_tokens=6000,
    size=lambda term: len(quote(term, errors="replace")) + 20,
)
_NO_TERMS = TermRules("{terms}", "none unless earmark.toml says where {terms} go", most=0)


class Described(Hosted):
    provider = "http"
    summary = "any HTTP service, described in earmark.toml"
    example = "http:MODEL"
    key_variables = ()
    default_base = ""

    def __init__(
        self,
        model: str,
        *,
        url: str = "",
        # The tables are untyped, because the message for a wrong type would quote a secret.
        headers: Any = None,
        query: Any = None,
        form: Any = None,
        json: Any = None,
        extra: Any = None,
        format: Literal["wav", "flac", "mp3", "opus", "pcm"] = "wav",
        rate: int | None = None,
        max_seconds: float | None = None,
        text: str | None = None,
        words: str | None = None,
        time_unit: Literal["s", "ms"] = "s",
        price: Mapping[str, float] | None = None,
    ) -> None:
        """`text` and `words` are paths into the reply. With no `text`, the reply is plain text."""
        address, in_url = _split(url, model)
        self._slash = "/" * address.endswith("/")
        tables = {"headers": headers, "query": query, "form": form, "json": json}
        self._parts = template.read_parts(tables, in_url, extra)
        self._carrier = template.carrier(self._parts)
        _check_audio(format, rate, max_seconds)
        size = math.ceil(((max_seconds or 0) + 1) * 2 * (rate or 16000))
        self.only_rate, self.capacity = rate, max(self.capacity, size)  # type: ignore[misc]
        super().__init__(model, base_url=address, price=price)
        self.longest = max_seconds or self.longest
        self.format, self.time_unit = format, time_unit
        if words is not None and text is None:
            raise InputError("`words` needs `text`, the path to the whole transcript.")
        self._text = None if text is None else ReplyPath("text", text)
        self._words = None if words is None else ReplyPath("words", words)
        self.gives_times = self.names_speakers = None if self._words else False

    def settings(self) -> Mapping[str, Any]:
        paths = {path.setting: path.path for path in (self._text, self._words) if path}
        audio = {"format": self.format, "rate": self.only_rate, "time_unit": self.time_unit}
        sent = template.anonymous(self._parts)
        return {"url": self.endpoint.url + self._slash, **sent, **audio, **paths}

    def variables(self) -> tuple[str, ...]:
        return template.variables(self._parts)

    def needs_key(self) -> bool:
        return False

    def key_source(self) -> str:
        if names := self.variables():
            return f"The API key came from {' and '.join(names)}."
        return 'No API key was sent: add one, as in headers.Authorization = "Bearer ${MY_API_KEY}".'

    def _credentials(self) -> tuple[str, ...]:
        values = [os.environ.get(name, "").strip() for name in self.variables()]
        return spellings((*values, *" ".join(values).split(), *self.endpoint.secrets))

    async def open(self) -> None:
        for name in self.variables():
            if not (value := os.environ.get(name, "").strip()):
                raise StopError(f"No API key: set {name}.")
            if not re.fullmatch("[!-~]*", value):
                raise StopError(f"The key in {name} has a space, a line break or a non-ASCII sign.")
        await super().open()

    def headers(self, key: str) -> Mapping[str, str]:
        return {}  # They go with each request, whose language may be in one.

    def term_rules(self) -> TermRules:
        if "terms" in template.placeholders(self._parts.get("query")):
            return _QUERY_TERMS
        return _TERMS if "terms" in template.placeholders(self._parts) else _NO_TERMS

    def diarizes(self, request: Request) -> bool:
        return request.speakers and self._words is not None

    def reports_error(self, data: Mapping[str, Any]) -> bool:
        return any(data.get(name) for name in ("error", "errors", "err_msg"))

    def blames_settings(self, failure: FailedResponse) -> bool:
        """Whether it refuses the kind of body, or names a field that is the same for every clip."""
        fields = (pair for name in template.PARTS[1:] for pair in self._parts.get(name, {}).items())
        fixed = (name for name, value in fields if set(template.placeholders(value)) <= {"model"})
        return failure.status == 415 or any(failure.says(rf"\b{re.escape(n)}\b") for n in fixed)

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        from earmark.systems.hosted.transport.connection import parse_json

        body, query, headers = await asyncio.to_thread(self._compose, request, sounds[0])
        started = time.perf_counter()
        async with self.http.request(
            "POST", self._slash, body, query=query, headers=headers
        ) as got:
            data = await self.http.body(got)
        latency, value = time.perf_counter() - started, parse_json(data)
        if isinstance(value, dict) or (self._text and not isinstance(value, list | str)):
            value = self.http.parse(got, data)
        try:
            if got.status == 202:
                raise ValueError("It began a job (202), and `http:` takes an answer that is ready")
            text = (
                self._text.text(value)
                if self._text
                else _plain(data, value, got.content_type, got.charset)
            )
            words, fault = self._segments(request, value, text, sounds[0].seconds)
        except ValueError as error:
            cause = self.http.quote(str(error))
            raise GarbledError(
                f"The reply of {self.endpoint.host} cannot be read. {cause}"
            ) from None
        usage = self.metered(request, sounds[0].seconds)
        kept = value if self._text else None
        extra = {UNREAD_WORDS: self.http.quote(fault)} if fault else {}
        return Reply(text, usage=usage, latency=latency, segments=words, body=kept, extra=extra)

    def _compose(
        self, request: Request, sound: Sound
    ) -> tuple[Body, list[tuple[str, str]], dict[str, str]]:
        audio, tag = self._encoded(sound), request.language or ""
        known = {
            "audio": base64.b64encode(audio).decode() if self._carrier == "json" else None,
            "model": self.model,
            "language": two_letters(spoken(tag)),
            "language_tag": canonical(tag) if tag and primary(tag) else None,
            "terms": self.term_rules().fit(request.keywords) or None,
            "speakers": request.speakers or None,
            "rate": sound.rate,
        }
        filled = {
            name: template.fill(self._parts.get(name), known) or {} for name in template.PARTS
        }
        headers = dict(pairs(filled["headers"]))
        filename, kind = _FILES[self.format]
        if self._carrier == "json":
            body = json_body(filled["json"])
        elif self._carrier == "form":
            part = next(
                name for name, value in self._parts["form"].items() if value == template.AUDIO
            )
            body = form_body(filled["form"], audio, part, filename, kind)
        else:
            body = Body(audio, kind)
        for name in [name for name in headers if name.lower() == "content-type"]:
            own = headers.pop(name)
            # A form's own type has its boundary.
            body = body if self._carrier == "form" else Body(body.data, own)
        return body, list(pairs(filled["query"])), headers

    def _encoded(self, sound: Sound) -> bytes:
        if self.format == "wav" or self.format == "pcm":
            return sound.wav if self.format == "wav" else sound.pcm
        samples = from_pcm16(sound.pcm)
        return encode(Waveform(samples, sound.rate), self.format)

    def _segments(
        self, request: Request, body: Any, text: str, seconds: float
    ) -> tuple[tuple[Segment, ...], str]:
        """The words, or else why they could not be read."""
        if not self._words or not text.strip():
            return (), ""
        try:
            words = _timed(read_list(self._words.rows(body)), self.time_unit, seconds)
        except ValueError as error:
            if request.word_times or request.speakers:
                raise
            return (), str(error)  # Nobody asked for them, so they must not cost the user a reply.
        if not request.speakers:
            words = [replace(word, speaker=None) for word in words]
        return spelled_as(text, words) or tuple(words), ""


def _split(url: str, model: str) -> tuple[str, dict[str, Any]]:
    """The address and its query, which is made part of the template and so enters the key."""
    if not url:
        raise InputError(
            'describe the service in earmark.toml, with system = "http:MODEL" and a `url`.'
        )
    address, _, query = url.strip().partition("?")
    address = address.replace("{model}", quote(model))
    if re.search("[{}]", address):
        raise InputError("before its ?, `url` can hold {model} and nothing else in braces.")
    Endpoint(address, "`url`")
    found = parse_qs(query, keep_blank_values=True)
    return address, {name: values if values[1:] else values[0] for name, values in found.items()}


def _check_audio(format: str, rate: int | None, max_seconds: float | None) -> None:
    check_positive("max_seconds", max_seconds)
    if rate is not None and not 8000 <= rate <= 48000:
        raise InputError(f"`rate` must be from 8000 to 48000, not {rate}.")
    if format == "pcm" and not rate:
        raise InputError('format = "pcm" needs a `rate`, since the samples do not state one.')


def _plain(data: bytes, value: Any, kind: str, charset: str | None) -> str:
    if isinstance(value, str) and kind == "application/json":
        return value
    if isinstance(value, dict | list):
        raise ValueError(f"It is JSON, so `text` must give a path. It has {shape(value)}")
    text = data.decode(charset or "utf-8", errors="replace").removeprefix("\ufeff").strip()
    if re.match(r'<!doctype|<html|<\?xml|[{[]\s*["{]', text, re.IGNORECASE):
        raise ValueError(f"It is not a plain transcript: {text}")
    return text


def _timed(words: list[Segment], unit: str, seconds: float) -> list[Segment]:
    if not any(word.text for word in words) or all(
        word.start is None and word.speaker is None for word in words
    ):
        raise ValueError(
            "`words` finds no words with times or speakers. Name their keys, as in "
            "words[].{text: token, start: from, end: to, speaker: who}"
        )
    if unit == "ms":
        words = [
            replace(w, start=w.start and w.start / 1000, end=w.end and w.end / 1000) for w in words
        ]
    last = max(word.end or word.start or 0 for word in words)
    # Whisper's times may run on to the end of its window of 30 s.
    if last > 2 * seconds + 30 or (unit == "ms" and 0 < last < seconds / 500):
        raise ValueError(f"Check `time_unit`: words end at {last:g} s in a clip of {seconds:g} s")
    return words
