"""Deepgram's /v1/listen and /v2/listen."""

from itertools import count

from tests.support.streaming.base import Line, Refused, StreamService, text_of

_AUDIO = ("model", "encoding", "sample_rate")


def _words(words):
    return [{"word": w.text, "start": w.start, "end": w.end, "confidence": 0.9} for w in words]


class _Listen(Line):
    def connected(self, query):
        more = "channels language keyterm keywords interim_results endpointing utterance_end_ms"
        self.expect(query, _AUDIO, [*more.split(), "smart_format"])
        self.within(query.get("utterance_end_ms", 1000), 1000, 10**6)
        self.interim, silence = query.get("interim_results") == "true", query.get("endpointing", 10)
        self.accept(
            query["model"],
            int(query["sample_rate"]),
            None if silence == "false" else int(silence) / 1000,
            query.get("language"),
            query.getall("keyterm", []),
            dict(query),
        )

    def control(self, message):
        if message["type"] == "Finalize":
            self.force()
        elif message["type"] == "CloseStream":
            self.flush()
            names = dict.fromkeys(("transaction_key", "request_id", "sha256", "created"), "x")
            self.say({"type": "Metadata", "duration": self.asked.seconds, "channels": 1} | names)
            self.hang_up()

    def tell(self, heard):
        if heard.settled or heard.end:
            self._results(heard.settled, True, heard.end)
        if heard.unsettled and self.interim:
            self._results(heard.unsettled, False, None)

    def error(self, refusal):
        return None, 1011 if refusal.kind == "crash" else 1008

    def _results(self, words, final, end):
        best = {"transcript": text_of(words), "confidence": 0.9, "words": _words(words)}
        model = {"name": "general", "version": "1", "arch": self.asked.model}
        self.say({
            "type": "Results", "channel_index": [0, 1], "start": 0.0,
            "duration": self.asked.seconds, "is_final": final, "speech_final": end == "silence",
            "from_finalize": end == "forced", "channel": {"alternatives": [best]},
            "metadata": {"request_id": "x", "model_uuid": "x", "model_info": model},
        })  # fmt: skip


class DeepgramStream(StreamService):
    spec, path, line = "deepgram:nova-3", "/v1/listen", _Listen
    key_variable, base_variable = "DEEPGRAM_API_KEY", "DEEPGRAM_API_BASE"
    refuses_handshake = True

    def presented_key(self, request):
        return request.headers.get("Authorization", "").removeprefix("Token ")


class _Flux(Line):
    def connected(self, query):
        more = ("keyterm", "language_hint", "eot_threshold", "eot_timeout_ms")
        self.expect(query, _AUDIO, more)
        threshold = self.within(query.get("eot_threshold", 0.7), 0.5, 1)
        timeout = self.within(query.get("eot_timeout_ms", 5000), 500, 60_000) / 1000
        # Its confidence grows by 0.1 with each 0.4 s of silence.
        silence = 4 * (threshold - 0.5) if threshold < 1 else None if timeout > 30 else timeout
        self.accept(
            query["model"],
            int(query["sample_rate"]),
            silence and round(silence, 3),
            query.get("language_hint"),
            query.getall("keyterm", []),
            dict(query),
        )
        self.numbers, self.index, self.unsettled = count(), 0, []
        self._say({"type": "Connected"}, wait=False)

    def control(self, message):
        if message["type"] == "ForceEndTurn":
            self.force()
        elif message["type"] == "CloseStream":
            self.flush()
            self.hang_up(1006)
        else:
            raise Refused("invalid", "unknown message")

    def tell(self, heard):
        words = self.turn + heard.unsettled
        if heard.end == "forced" and not words:
            code = "FORCE_END_TURN_NO_ACTIVE_TURN"
            self._say({"type": "Warning", "code": code, "description": "No turn is open."})
            return
        info = {
            "type": "TurnInfo", "event": "StartOfTurn" if len(words) == 1 else "Update",
            "turn_index": self.index, "audio_window_start": 0.0,
            "audio_window_end": self.asked.seconds, "transcript": text_of(words),
            "words": _words(words), "end_of_turn_confidence": 0.5,
        }  # fmt: skip
        if heard.end in ("silence", "forced"):
            self.index += 1
            info |= {
                "event": "EndOfTurn",
                "trigger": "model" if heard.end == "silence" else "manual",
            }
        self._say(info)

    def error(self, refusal):
        code = "INTERNAL_SERVER_ERROR" if refusal.kind == "crash" else "UNPARSABLE_CLIENT_MESSAGE"
        return {"type": "Error", "sequence_id": 0, "code": code, "description": refusal.words}, 1011

    def _say(self, message, wait=True):
        self.say(message | {"request_id": "x", "sequence_id": next(self.numbers)}, wait)


class FluxStream(DeepgramStream):
    spec, path, line = "deepgram:flux-general-multi", "/v2/listen", _Flux
    setting, patient = 0.6, 0.8
