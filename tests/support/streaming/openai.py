"""OpenAI's /v1/realtime, in a transcription session."""

import base64

from tests.support.streaming.base import Line, Refused, StreamService, text_of

_TRANSCRIPT = "conversation.item.input_audio_transcription"
_ERRORS = {
    "key": ("invalid_request_error", "invalid_api_key"),
    "credit": ("insufficient_quota", "insufficient_quota"),
    "busy": ("rate_limit_error", "rate_limit_exceeded"),
    "invalid": ("invalid_request_error", "invalid_value"),
    "crash": ("server_error", None),
}


class _Items(Line):
    def connected(self, query):
        self.item, self.said, self.since = 0, 0, 0.0
        self._say("session.created", False, session={"type": "transcription"})

    def control(self, message):
        match message["type"]:
            case "session.update":
                self._update(message["session"])
            case "input_audio_buffer.append":
                self.audio(base64.b64decode(message["audio"]))
            case "input_audio_buffer.commit":
                self.force()
            case _:
                raise Refused("invalid", "unknown event")

    def tell(self, heard):
        words, item = self.turn + heard.unsettled, {"item_id": f"item_{self.item}"}
        if len(words) == 1 and not heard.end and self.asked.silence:
            self.since = max(self.since, words[0].start - 0.3)
            start = round(1000 * self.since)
            self._say("input_audio_buffer.speech_started", audio_start_ms=start, **item)
        if heard.end == "silence":
            end = round(1000 * self.asked.seconds)
            self._say("input_audio_buffer.speech_stopped", audio_end_ms=end, **item)
        if heard.end:
            self._say("input_audio_buffer.committed", **item)
        if heard.end or "live" in self.asked.model:
            for at, word in enumerate(words[self.said :], self.said):
                self._say(f"{_TRANSCRIPT}.delta", delta=" " * bool(at) + word.text, **item)
            self.said = len(words)
        if heard.end:
            usage = {"type": "duration", "seconds": self.asked.seconds - self.since}
            done = {"content_index": 0, "transcript": text_of(words), "usage": usage}
            self._say(f"{_TRANSCRIPT}.completed", **done, **item)
            self.item, self.said, self.since = self.item + 1, 0, self.asked.seconds

    def error(self, refusal):
        kind, code = _ERRORS[refusal.kind]
        error = {"type": kind, "code": code, "message": refusal.words}
        return {"type": "error", "event_id": "x", "error": error}, None

    def _update(self, session):
        audio = session["audio"]["input"]
        self.expect(audio, ("format", "transcription"), ("turn_detection",))
        hints, detection = audio["transcription"], audio.get("turn_detection", {})
        one = hints["model"].startswith(("gpt-4o", "whisper"))
        self.expect(
            hints, ["model"], ["prompt", *(["language"] if one else ["languages", "keywords"])]
        )
        if detection and "live" in hints["model"]:
            raise Refused("invalid", "this model has no turn detection")
        self.accept(
            hints["model"],
            int(self.within(audio["format"]["rate"], 24_000, 24_000)),
            None if detection is None else detection.get("silence_duration_ms", 500) / 1000,
            hints.get("language") or next(iter(hints.get("languages", ())), None),
            hints.get("keywords", []),
            audio,
        )
        self._say("session.updated", False, session=session)

    def _say(self, kind, wait=True, **fields):
        self.say({"type": kind, "event_id": "x", **fields}, wait)


class OpenAICommits(StreamService):
    """A model that transcribes a turn once it has ended."""

    spec, prefix, path, line = "openai-stt:gpt-transcribe", "/v1", "/v1/realtime", _Items
    key_variable, base_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"


class OpenAIStream(OpenAICommits):
    spec, modes = "openai-realtime:gpt-live-transcribe", ("forced",)
