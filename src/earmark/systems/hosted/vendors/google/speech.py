"""Google Cloud Speech-to-Text, version 2."""

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from earmark.data.readers.vendors.vendor_text import google_time
from earmark.extras import require
from earmark.systems.base import Reply, Request, StopError
from earmark.systems.hosted.bases.sign_in import CloudService
from earmark.systems.hosted.key_terms import TermRules
from earmark.systems.hosted.locales import locale
from earmark.systems.hosted.segments import result_text, result_words
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.endpoint import region_of
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import find, json_body, merged

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_LOCALES = """
    ar-EG ar-AE ar-BH ar-DZ ar-IL ar-IQ ar-JO ar-KW ar-LB ar-MA ar-OM ar-QA ar-SA ar-TN bn-BD bn-IN
    en-US en-GB en-AU en-IN es-ES es-US fr-FR fr-CA he-IL=iw-IL nb-NO=no-NO pa-IN=pa-Guru-IN pt-BR
    pt-PT sw-KE yue-HK=yue-Hant-HK zh-CN=cmn-Hans-CN zh-TW=cmn-Hant-TW
"""
_PHRASES = TermRules(
    "adaptation",
    "1,000 terms of up to 100 characters, with no $",
    most=1000,
    accepts=lambda term: len(term) <= 100 and "$" not in term,  # A $ names a class of words.
)
_NO_MODEL = "does not exist in the location"


@dataclass(eq=False, repr=False, kw_only=True)
class GoogleSpeech(CloudService):
    provider = "google"
    summary = "Google Cloud Speech-to-Text v2"
    example = "google:chirp_3"
    key_variables = ("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN")
    base_variable = "GOOGLE_SPEECH_BASE_URL"
    default_base = "https://speech.googleapis.com"
    own_hosts = r"([\w-]+-)?speech(\.[\w-]+\.rep)?\.googleapis\.com"
    library = "google.auth"
    capacity = 7_000_000  # Under 10 MB in base64.
    most_seconds = 59  # A minute, with room for the service's rounding.
    reserved = ("model", "autoDecodingConfig", "explicitDecodingConfig")
    gives_times = True

    project: str | None = field(default=None, compare=False)
    location: str | None = None

    def __post_init__(self) -> None:
        self.location = region_of("GOOGLE_CLOUD_LOCATION", given=self.location) or "us"
        self.project = self.project or os.environ.get("GOOGLE_CLOUD_PROJECT", "").strip()
        super().__post_init__()
        # Google lists speakers for batch jobs alone, so only the user's own setting asks for them.
        self.names_speakers = find(dict, self.extra, "features", "diarizationConfig") is not None

    def usual_base(self) -> str:
        if self.location == "global":
            return self.default_base
        return f"https://{self.location}-speech.googleapis.com"

    def find_credentials(self) -> None:
        transport = require("google.auth.transport.requests", "google", "Signing in to Google")
        from google.auth import default

        account: Any
        account, project = default(scopes=[_SCOPE])
        self.learn(*(getattr(account, name, None) for name in ("refresh_token", "client_secret")))
        self._account, self._transport = account, transport.Request()
        self.project = self.project or project or account.quota_project_id

    def renew(self) -> Mapping[str, str]:
        if not self._account.valid:  # It counts as expired some minutes before it is.
            self._account.refresh(self._transport)
        self.learn(self._account.token)
        headers = dict(self.headers(self._account.token))
        if payer := self._account.quota_project_id:
            headers["x-goog-user-project"] = payer
        return headers

    def hopeless(self, failure: FailedResponse) -> bool:
        return failure.says(_NO_MODEL) or super().hopeless(failure)

    def describe(self, failure: FailedResponse) -> str:
        advice = " Check the model, and `location` in earmark.toml or GOOGLE_CLOUD_LOCATION."
        return super().describe(failure) + advice * failure.says(_NO_MODEL)

    def term_rules(self) -> TermRules:
        return _PHRASES

    def diarizes(self, request: Request) -> bool:
        return bool(self.names_speakers)

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        if not self.project and self.needs_key():
            raise StopError("No project: set GOOGLE_CLOUD_PROJECT, or `project` in earmark.toml.")
        place = f"/projects/{quote(self.project or '-', safe=':')}/locations/{self.location}"
        path = self.versioned("v2", f"{place}/recognizers/_:recognize")
        config = merged(self._config(request), self.extra)
        body = json_body({"config": config, "content": base64.b64encode(sounds[0].wav).decode()})
        data = await self.http.json("POST", path, body)
        text, words = result_text(data, "Google"), result_words(data, named=self.diarizes(request))
        # Unless it was asked for more, its segments only say the transcript again.
        known = any(word.start is not None or word.speaker for word in words)
        billed = google_time(find(str, data, "metadata", "totalBilledDuration") or 0)
        usage = self.metered(request, billed or sounds[0].seconds)
        return Reply(text, usage=usage, segments=words if known else (), body=data)

    def _config(self, request: Request) -> dict[str, Any]:
        phrases = [{"value": term} for term in _PHRASES.fit(request.keywords)]
        adaptation = {"phraseSets": [{"inlinePhraseSet": {"phrases": phrases}}]}
        return {
            "model": self.model,
            "autoDecodingConfig": {},
            "languageCodes": [locale(request.language, _LOCALES) or "auto"],
            # Word times cost Chirp 3 some accuracy, so they are not asked for without need.
            "features": {"enableWordTimeOffsets": True} if request.word_times else None,
            "adaptation": adaptation if phrases else None,
        }
