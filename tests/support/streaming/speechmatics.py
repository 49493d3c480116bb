"""Speechmatics' real-time /v2."""

from tests.support.streaming.base import Line, Refused, StreamService, text_of

_ERRORS = {
    "key": ("not_authorised", 4001),
    "credit": ("timelimit_exceeded", 4006),
    "busy": ("quota_exceeded", 4005),
    "invalid": ("protocol_error", 1003),
    "crash": ("job_error", 4013),
}
_OPTIONS = ("model", "enable_partials", "max_delay", "additional_vocab", "conversation_config")


class _Recognition(Line):
    chunks = 0

    def audio(self, pcm):
        self.chunks += 1
        self.say({"message": "AudioAdded", "seq_no": self.chunks})
        super().audio(pcm)

    def control(self, message):
        match message["message"]:
            case "StartRecognition":
                self._start(message["audio_format"], message["transcription_config"])
            case "ForceEndOfUtterance":
                self.force()
            case "EndOfStream":
                self.within(message["last_seq_no"], self.chunks, self.chunks)
                self.flush()
                self.say({"message": "EndOfTranscript"})
            case _:
                raise Refused("invalid", "unknown message")

    def tell(self, heard):
        if heard.settled:
            self._transcript("AddTranscript", heard.settled)
        if heard.unsettled and self.asked.wire.get("enable_partials"):
            self._transcript("AddPartialTranscript", heard.unsettled)
        if heard.end and self.turn:
            stop = {"type": "punctuation", "attaches_to": "previous"}
            stop |= dict.fromkeys(("start_time", "end_time"), self.turn[-1].end)
            self._say(
                "AddTranscript",
                ". ",
                [stop | {"alternatives": [{"content": ".", "confidence": 1}]}],
            )
        if heard.end in ("silence", "forced"):
            times = dict.fromkeys(("start_time", "end_time"), self.asked.seconds)
            self.say(
                {"message": "EndOfUtterance", "metadata": times, "forced": heard.end == "forced"}
            )

    def error(self, refusal):
        kind, code = _ERRORS[refusal.kind]
        return {"message": "Error", "type": kind, "reason": refusal.words}, code

    def _start(self, audio, config):
        self.expect(config, ["language"], _OPTIONS)
        trigger = config.get("conversation_config", {}).get("end_of_utterance_silence_trigger", 0)
        self.accept(
            config["model"],
            audio["sample_rate"],
            self.within(trigger, 0, 2) or None,
            config["language"],
            [entry["content"] for entry in config.get("additional_vocab", ())],
            config,
        )
        self.say({"message": "RecognitionStarted", "id": "x"}, wait=False)

    def _transcript(self, kind, words):
        results = [
            {"type": "word", "start_time": word.start, "end_time": word.end}
            | {"alternatives": [{"content": word.text, "confidence": 0.9}]}
            for word in words
        ]
        self._say(kind, f"{text_of(words)} ", results)

    def _say(self, kind, text, results):
        metadata = {"transcript": text, "start_time": 0.0, "end_time": self.asked.seconds}
        self.say({"message": kind, "metadata": metadata, "results": results})


class SpeechmaticsStream(StreamService):
    spec, prefix, path, line = "speechmatics:enhanced", "/v2", "/v2", _Recognition
    key_variable, base_variable = "SPEECHMATICS_API_KEY", "SPEECHMATICS_BATCH_URL"
