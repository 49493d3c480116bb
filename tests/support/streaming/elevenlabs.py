"""ElevenLabs' /v1/speech-to-text/realtime."""

import base64

from tests.support.streaming.base import Line, Refused, StreamService, text_of

_KINDS = {
    "key": "auth_error",
    "credit": "quota_exceeded",
    "busy": "rate_limited",
    "invalid": "input_error",
    "crash": "transcriber_error",
}


class _Commits(Line):
    def connected(self, query):
        more = "commit_strategy vad_silence_threshold_secs language_code keyterms"
        self.expect(query, ("model_id", "audio_format"), [*more.split(), "include_timestamps"])
        silence = self.within(query.get("vad_silence_threshold_secs", 1.5), 0.3, 3)
        self.accept(
            query["model_id"],
            int(query["audio_format"].removeprefix("pcm_")),
            silence if query.get("commit_strategy") == "vad" else None,
            query.get("language_code"),
            query.getall("keyterms", []),
            dict(query),
        )
        config = {"model_id": self.asked.model}
        self.say({"message_type": "session_started", "session_id": "x", "config": config}, False)

    def control(self, message):
        if message["message_type"] != "input_audio_chunk":
            raise Refused("invalid", "unknown message")
        self.within(message["sample_rate"], self.asked.rate, self.asked.rate)
        if message["audio_base_64"]:
            self.audio(base64.b64decode(message["audio_base_64"]))
        if message["commit"]:
            self.force()

    def tell(self, heard):
        text = text_of(self.turn + heard.unsettled)
        kind = "committed_transcript" if heard.end else "partial_transcript"
        self.say({"message_type": kind, "text": text})
        if heard.end and self.asked.wire.get("include_timestamps") == "true":
            words = [word._asdict() | {"type": "word", "logprob": -0.1} for word in self.turn]
            self.say({"message_type": f"{kind}_with_timestamps", "text": text, "words": words})

    def error(self, refusal):
        return {"message_type": _KINDS[refusal.kind], "error": refusal.words}, 1000


class ElevenLabsStream(StreamService):
    spec, path, line = "elevenlabs:scribe_v2_realtime", "/v1/speech-to-text/realtime", _Commits
    key_variable, base_variable = "ELEVENLABS_API_KEY", "ELEVENLABS_API_BASE"

    def presented_key(self, request):
        return request.headers.get("xi-api-key")
