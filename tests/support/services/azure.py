"""Azure Speech's fast transcription, and OpenAI's endpoints as Azure serves them."""

import json

from aiohttp import web

from tests.support.services.base import Asked, Raw, Service, read_form
from tests.support.services.openai import OpenAICompletions, OpenAITranscriptions

OPTIONS = ("locales", "profanityFilterMode", "diarization", "enhancedMode", "phraseList", "models")


class Resource:
    """A key in the service's own header, or a token from Entra."""

    prefix = ""

    def presented_key(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return token if scheme == "Bearer" else request.headers.get(self.key_header)

    def no_credit(self):
        return self.error(403, "Out of call volume quota")

    def check_version(self, request):
        if len(request.query.getall("api-version", [])) != 1:
            raise self.error(404, "Resource not found")


class AzureFastTranscription(Resource, Service):
    provider = "azure"
    models = ("fast", "enhanced", "mai-transcribe-1.5")
    key_variable, base_variable = "AZURE_SPEECH_API_KEY", "AZURE_SPEECH_ENDPOINT"
    key_header = "Ocp-Apim-Subscription-Key"

    def routes(self):
        return [web.post("/speechtotext/transcriptions:transcribe", self.transcribe)]

    def error(self, status, message):
        return Raw(status, {"error": {"code": str(status), "message": message}})

    async def transcribe(self, request):
        self.check_version(request)
        _, data, fields = await read_form(request, "audio")
        self.expect(fields, ["definition"], [])
        self.expect(definition := json.loads(fields["definition"][0]), [], OPTIONS)
        mode, speakers = definition.get("enhancedMode"), definition.get("diarization", {})
        model = mode.get("model", "enhanced") if mode else "fast"
        if not 1 < speakers.get("maxSpeakers", 2) < 36:
            raise self.error(400, "maxSpeakers must be from 2 to 35")
        [language] = definition.get("locales", [None])
        terms = definition.get("phraseList", {}).get("phrases", [])
        asked = Asked(model, [self.hear(data)], language=language, keywords=terms, wire=definition)
        answer = await self.think(asked)
        named = speakers.get("enabled", "maxSpeakers" in speakers)  # The SDK sends that alone.
        phrases = [
            timed(turn)
            | {"words": list(map(timed, words)), "locale": language or "en-US", "confidence": 0.9}
            | ({"speaker": turn.speaker + 1} if named else {})
            for turn, words in answer.turns
        ]
        length = {"durationMilliseconds": round(1000 * asked.seconds)} if answer.usage else {}
        whole = [{"text": answer.text}]
        return web.json_response(length | {"combinedPhrases": whole, "phrases": phrases})


def timed(word):
    start, end = round(1000 * word.start), round(1000 * word.end)
    return {"text": word.text, "offsetMilliseconds": start, "durationMilliseconds": end - start}


class Deployments(Resource):
    """Each of `models` is deployed under its own name, and the first also as `ours`."""

    key_variable, base_variable = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"
    key_header = "api-key"

    def routes(self):
        [route] = super().routes()

        async def deployed(request):
            self.check_version(request)
            self.deployment = request.match_info["name"]
            if self.deployment not in (*self.models, "ours"):
                message = "The API deployment for this resource does not exist."
                raise Raw(404, {"error": {"code": "DeploymentNotFound", "message": message}})
            return await route.handler(request)

        return [web.post(route.path.replace("/v1", "/openai/deployments/{name}"), deployed)]

    def check_model(self, model):
        """The address names the deployment, and the body's model is not read."""


class AzureOpenAITranscriptions(Deployments, OpenAITranscriptions):
    provider = "azure-openai-stt"
    models = ("gpt-transcribe", "whisper", "gpt-4o-transcribe-diarize")


class AzureOpenAICompletions(Deployments, OpenAICompletions):
    provider = "azure-openai"
