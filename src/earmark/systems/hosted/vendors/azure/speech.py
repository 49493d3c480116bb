"""Azure Speech's fast transcription."""

from typing import Any

from earmark.systems.base import CallError, Reply, Request
from earmark.systems.hosted.bases.chat import BlockedError
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.locales import locale
from earmark.systems.hosted.segments import result_text, result_words
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.endpoint import region_of
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import amount, find, form_body, merged
from earmark.systems.hosted.vendors.azure.entra import AzureResource
from earmark.text.language import spoken

_PATH, _VERSION = "/speechtotext/transcriptions:transcribe", ("api-version", "2025-10-15")
_LOCALES = """
    ar-SA ar-AE ar-BH ar-DZ ar-EG ar-IL ar-IQ ar-JO ar-KW ar-LB ar-LY ar-MA ar-OM ar-PS ar-QA ar-SY
    ar-TN ar-YE bn-IN de-DE de-AT de-CH en-US en-GB en-AU en-CA en-GH en-HK en-IE en-IN en-KE en-NG
    en-NZ en-PH en-SG en-TZ en-ZA es-ES es-MX es-AR es-BO es-CL es-CO es-CR es-CU es-DO es-EC es-GQ
    es-GT es-HN es-NI es-PA es-PE es-PR es-PY es-SV es-US es-UY es-VE fr-FR fr-BE fr-CA fr-CH it-IT
    it-CH nl-NL nl-BE pt-BR pt-PT sw-KE sw-TZ ur-IN yue-HK=zh-HK yue-CN zh-CN zh-TW
"""
_PHRASES = TermRules("phraseList", "2,000 terms", most=2000)
_NO_PHRASES = TermRules("phraseList", "no terms", most=0)
_MOST_SPEAKERS = 35


class AzureSpeech(AzureResource):
    provider = "azure"
    summary = "Azure Speech's fast transcription"
    example = "azure:fast"
    model_pattern = "fast|enhanced|mai-.+"
    key_variables = ("AZURE_SPEECH_API_KEY", "AZURE_SPEECH_KEY", "SPEECH_KEY")
    key_header = "Ocp-Apim-Subscription-Key"
    base_variable = "AZURE_SPEECH_ENDPOINT"
    address_advice = "Set AZURE_SPEECH_ENDPOINT to your resource's endpoint, or SPEECH_REGION."
    capacity = 230_000_000  # Under 2 hours at 16 kHz, and under 250 MB.
    reserved = ("audioUrl", "channels", "enhancedMode.model")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._is_mai:
            self.gives_times = self.names_speakers = True
        elif self.model.lower().startswith("mai-transcribe-1"):
            self.names_speakers = False

    def usual_base(self) -> str:
        region = region_of("AZURE_SPEECH_REGION", "SPEECH_REGION")
        return f"https://{region}.api.cognitive.microsoft.com" if region else self.default_base

    def diagnose(self, failure: FailedResponse) -> CallError:
        # It heard no language. As an error, that would take its hardest clips out of its score.
        if failure.status == 422 and failure.says("NoLanguageIdentified|MultipleLanguagesIdent"):
            return BlockedError(self.describe(failure), failure.json)
        return super().diagnose(failure)

    def term_rules(self) -> TermRules:
        return _NO_PHRASES if self.model.lower() == "mai-transcribe-1" else _PHRASES

    def diarizes(self, request: Request) -> bool:
        chosen = find(bool, self.extra, "diarization", "enabled")
        return request.speakers and self.names_speakers is not False if chosen is None else chosen

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        definition = merged(self._definition(request), self.extra)
        body = form_body({"definition": definition}, sounds[0].wav, "audio")
        query = [] if _VERSION[0] in dict(self.endpoint.query) else [_VERSION]
        try:
            data = await self.http.json("POST", _PATH, body, query=query)
        except BlockedError as error:
            return Reply("", usage=self.metered(request, sounds[0].seconds), body=error.body)
        seconds = amount(data, "durationMilliseconds") / 1000 or sounds[0].seconds
        return Reply(
            result_text(data, "Azure"),
            usage=self.metered(request, seconds),
            segments=result_words(data, named=self.diarizes(request)),
            body=data,
        )

    @property
    def _is_mai(self) -> bool:
        return self.model.lower().startswith("mai-")

    def _definition(self, request: Request) -> dict[str, Any]:
        language = spoken(request.language) if self._is_mai else locale(request.language, _LOCALES)
        terms = self.term_rules().fit(request.keywords)
        speakers = {"enabled": True, "maxSpeakers": _MOST_SPEAKERS}
        mode = {"model": self.model} if self._is_mai else {"task": "transcribe"}
        return {
            "locales": [language] if language else None,
            "profanityFilterMode": "None",  # Or else a masked word would be scored as an error.
            "phraseList": {"phrases": terms} if terms else None,
            "diarization": speakers if self.diarizes(request) else None,
            "enhancedMode": None if self.model.lower() == "fast" else {"enabled": True, **mode},
        }
