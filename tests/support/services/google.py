"""Google Cloud Speech-to-Text v2, over REST."""

import base64
import math

from aiohttp import web

from tests.support.services.base import Asked, Raw, Service

STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}
STATUSES |= {429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}


class GoogleRecognize(Service):
    provider = "google"
    models = ("chirp_3",)
    key_variable, base_variable = "CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_SPEECH_BASE_URL"

    @property
    def env(self):
        return super().env | {"GOOGLE_CLOUD_PROJECT": "acme"}

    def routes(self):
        path = "/v2/projects/{project}/locations/{location}/recognizers/_:recognize"
        return [web.post(path, self.recognize)]

    def presented_key(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return token if scheme == "Bearer" else None

    def error(self, status, message):
        error = {"code": status, "message": message, "status": STATUSES.get(status, "UNKNOWN")}
        return Raw(status, {"error": error})

    def no_credit(self):
        return self.error(403, "This API method requires billing to be enabled.")

    async def recognize(self, request):
        self.expect(body := await request.json(), ["config", "content"], [])
        config, location = body["config"], request.match_info["location"]
        self.expect(
            config, ["model", "autoDecodingConfig", "languageCodes"], ["features", "adaptation"]
        )
        if (model := config["model"]) not in self.models or location not in ("us", "eu"):
            where = f'in the location named "{location}"'
            raise self.error(400, f'The model "{model}" does not exist {where}.')
        audio = self.hear(base64.b64decode(body["content"], validate=True))
        if request.content_length > 10_000_000 or audio.seconds > 60:
            raise self.error(400, "Audio can be of a maximum of 60 seconds and 10 MB.")
        sets = config.get("adaptation", {}).get("phraseSets", [])
        terms = [phrase["value"] for s in sets for phrase in s["inlinePhraseSet"]["phrases"]]
        [language] = [None if code == "auto" else code for code in config["languageCodes"]]
        wire = config | dict(request.match_info)
        asked = Asked(model, [audio], language=language, keywords=terms, wire=wire)
        answer, features = await self.think(asked), config.get("features", {})
        results = [
            {"alternatives": [{"transcript": text} | listed(words, features)]}
            for text, words in [(t.text, words) for t, words in answer.turns] or [(answer.text, [])]
            if text
        ]
        billed = {"totalBilledDuration": f"{math.ceil(audio.seconds)}s"} if answer.usage else {}
        # Protocol Buffers leave out an empty list.
        return web.json_response({"metadata": billed} | ({"results": results} if results else {}))


def listed(words, features):
    rows = [{"word": word.text} for word in words]
    for row, word in zip(rows, words, strict=True):
        if features.get("enableWordTimeOffsets"):
            times = {"startOffset": word.start, "endOffset": word.end}
            row |= {name: f"{time:.3f}s" for name, time in times.items() if time}
        if "diarizationConfig" in features:
            row["speakerLabel"] = str(word.speaker)
    return {"words": rows} if any(len(row) > 1 for row in rows) else {}
