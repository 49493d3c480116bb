"""Amazon Transcribe over its streaming WebSocket, the one route that needs no bucket."""

import math
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

from earmark.systems.base import GarbledError, Reply, Request, RetryError
from earmark.systems.hosted.base import NOWHERE
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.locales import locale
from earmark.systems.hosted.segments import result_text, result_words
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import need, pairs
from earmark.systems.hosted.vendors.amazon.account import AWSAccount
from earmark.systems.redaction import redact

_PATH = "/stream-transcription-websocket"
_LOCALES = """
    ar-SA ar-AE bn-IN ckb-IQ ckb-IR cy-GB=cy-WL de-DE de-CH en-US en-GB en-AU en-IE en-IN en-NZ
    en-ZA es-ES es-US es-MX et-EE=et-ET fa-IR fa-AF fil-PH=tl-PH fr-FR fr-CA lg-UG=lg-IN nb-NO=no-NO
    pt-BR pt-PT sw-KE sw-BI sw-RW sw-TZ sw-UG yue-HK=zh-HK zh-CN zh-TW
"""
_LANGUAGE_CHOICES = {"language-code", "identify-language", "identify-multiple-languages"}
_NO_TERMS = TermRules("vocabulary-name", "only a vocabulary that is made beforehand", most=0)
_STATUSES = {
    "UnrecognizedClient|InvalidSignature|ExpiredToken|security token|signature (we|expired)": 401,
    "AccessDenied|SubscriptionRequired|not authorized": 403,
    "timed out": 408,
    "BadRequest": 400,
    "LimitExceeded|Throttling": 429,
}
"""What an error inside a stream would be over HTTP. Any other is taken for a 500."""


class AmazonTranscribe(AWSAccount):
    provider = "amazon"
    summary = "Amazon Transcribe's streaming route"
    example = "amazon:streaming"
    model_pattern = "streaming"
    base_variable = "AWS_ENDPOINT_URL_TRANSCRIBE_STREAMING"
    default_base = NOWHERE
    address_advice = "Set AWS_REGION, or `region` in earmark.toml."
    own_hosts = r"transcribestreaming(-fips)?\.[\w-]+\.amazonaws\.com(\.cn)?"
    capacity = 1_400_000_000
    most_seconds = 4 * 3600 - 60  # A stream lasts four hours at most.
    speaker_switch = "show-speaker-label"
    reserved = ("media-encoding", "sample-rate", "enable-channel-identification")
    concurrency = 20  # An account starts with 25 streams at once.
    paced = gives_times = names_speakers = True

    def usual_base(self) -> str:
        host = f"transcribestreaming.{self.region}.amazonaws.com"
        return f"https://{host}:8443" if self.region else NOWHERE

    def cautions(self) -> Iterator[str]:
        yield (
            "these are streaming results, which Amazon says can be less accurate than its batch "
            "jobs. The audio is sent in real time, so there is no latency to compare."
        )

    def assumes_english(self) -> bool:
        """It detects a language only among those that `extra` lists."""
        return _LANGUAGE_CHOICES.isdisjoint(self.extra)

    def term_rules(self) -> TermRules:
        return _NO_TERMS

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        from earmark.systems.hosted.transport.websocket import connect
        from earmark.systems.hosted.vendors.amazon.event_stream import exchange

        query = await self.signed("transcribe", _PATH, self._query(request, sounds[0]))
        signature = parse_qs(query).get("X-Amz-Signature", [])
        latest: dict[str, Any] = {}
        with self.http.hiding(*signature):
            async with (
                connect(self.http, _PATH, query) as socket,
                aclosing(exchange(socket, sounds[0])) as messages,
            ):
                answered = False
                async for message in messages:
                    results = self._results(message, signature, answered)
                    latest |= {result["ResultId"]: result for result in results}
                    answered = True
        self.http.succeeded = True
        body = {"Transcript": {"Results": list(latest.values())}}
        return Reply(
            result_text(body, "Amazon Transcribe's stream"),
            model="streaming",
            usage=self.metered(request, math.ceil(sounds[0].seconds)),
            segments=result_words(body, named=self.diarizes(request)),
            body=body,
        )

    def _query(self, request: Request, sound: Sound) -> str:
        language = locale(request.language, _LOCALES) or "en-US"
        fields = {
            "language-code": language if self.assumes_english() else None,
            "media-encoding": "pcm",
            "sample-rate": sound.rate,
            "show-speaker-label": request.speakers or None,
            **self.extra,
        }
        return urlencode([*self.endpoint.query, *pairs(fields)], quote_via=quote)

    def _results(self, message: Any, signature: list[str], answered: bool) -> list[Any]:
        """Those of one message. Once the service has `answered`, even a failed stream is billed."""
        from earmark.systems.hosted.transport.connection import parse_json

        text = redact(message.payload.decode(errors="replace"), signature)
        data = parse_json(text.encode())
        if message.headers.get(":message-type") != "event":
            failure = FailedResponse(
                500, {}, data, " ".join([*map(str, message.headers.values()), text])
            )
            status = next((code for words, code in _STATUSES.items() if failure.says(words)), 500)
            error = self.diagnose(replace(failure, status=status))
            error.billed = answered
            raise error
        if not isinstance(data, dict):
            raise GarbledError("Amazon sent no whole JSON object.", RetryError.tries)
        if "Message" in data or self.reports_error(data):
            raise self.diagnose(FailedResponse(200, {}, data, text))
        return need(list, data, "Transcript", "Results")
