"""Soniox's /transcribe-websocket."""

from tests.support.streaming.base import Line, StreamService

_CODES = {"key": 401, "credit": 402, "busy": 429, "invalid": 400, "crash": 500}
_OPTIONS = ("language_hints", "context", "enable_endpoint_detection", "max_endpoint_delay_ms")


class _Tokens(Line):
    def control(self, message):
        if self.asked is None:
            self._start(message)
        elif message is None:
            self.flush()
            self.say({"tokens": [], "finished": True})
            self.hang_up()
        elif message["type"] == "finalize":
            self.force()

    def tell(self, heard):
        tokens = [*self._pieces(heard.settled, True), *self._pieces(heard.unsettled, False)]
        if mark := {"silence": "<end>", "forced": "<fin>"}.get(heard.end):
            tokens.append({"text": mark, "is_final": True})
        done = round(1000 * self.asked.seconds)
        self.say({"tokens": tokens, "final_audio_proc_ms": done, "total_audio_proc_ms": done})

    def error(self, refusal):
        code = _CODES[refusal.kind]
        return {"tokens": [], "error_code": code, "error_message": refusal.words}, 1000

    def _start(self, config):
        self.expect(config, ("model", "audio_format", "sample_rate", "num_channels"), _OPTIONS)
        # It is sure of the end a little before its limit.
        silence = (self.within(config.get("max_endpoint_delay_ms", 2000), 500, 3000) - 100) / 1000
        self.accept(
            config["model"],
            config["sample_rate"],
            silence if config.get("enable_endpoint_detection") else None,
            next(iter(config.get("language_hints", ())), None),
            config.get("context", {}).get("terms", []),
            config,
        )

    def _pieces(self, words, final):
        """Two for each word. A turn's first has no space."""
        for word in words:
            first = word == (self.turn or words)[0]
            times = {"start_ms": round(1000 * word.start), "end_ms": round(1000 * word.end)}
            for text in (" " * (not first) + word.text[0], word.text[1:]):
                yield {"text": text, "confidence": 0.9, "is_final": final} | times


class SonioxStream(StreamService):
    spec, prefix, path, line = "soniox:stt-rt-v5", "/v1", "/transcribe-websocket", _Tokens
    key_variable, base_variable = "SONIOX_API_KEY", "SONIOX_API_BASE"
    setting = 0.5
    connected = True
