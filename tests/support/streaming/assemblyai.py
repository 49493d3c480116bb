"""AssemblyAI's /v3/ws."""

import json
import math

from tests.support.streaming.base import Line, Refused, StreamService, text_of

_CODES = {"key": 1008, "credit": 1008, "busy": 3009, "invalid": 3006, "crash": 3005}


class _Turns(Line):
    shortest, longest = 0.05, 1

    def connected(self, query):
        silence = int(query.get("min_turn_silence", 400))
        silence = min(silence, int(query.get("max_turn_silence", 1000))) / 1000
        self.accept(
            query["speech_model"],
            int(query["sample_rate"]),
            None if silence >= 10 else silence,
            next(iter(json.loads(query.get("language_codes", "[]"))), None),
            json.loads(query.get("keyterms_prompt", "[]")),
            dict(query),
        )
        self.order, self.formats = 0, query.get("format_turns", "").lower() == "true"
        begin = {"type": "Begin", "id": "x", "expires_at": 2_000_000_000}
        self.say(begin | {"configuration": {"model": self.asked.model}}, wait=False)

    def control(self, message):
        if message["type"] == "ForceEndpoint":
            self.force()
        elif message["type"] == "Terminate":
            self.flush()
            self.say({
                "type": "Termination", "audio_duration_seconds": round(self.asked.seconds),
                "session_duration_seconds": math.ceil(self.clock() - self.began),
            })  # fmt: skip
            self.hang_up()
        else:
            raise Refused("invalid", "unknown message")

    def tell(self, heard):
        words = [
            {"text": w.text, "start": round(1000 * w.start), "end": round(1000 * w.end)}
            | {"confidence": 0.9, "word_is_final": w in self.turn}
            for w in self.turn + heard.unsettled
        ]
        turn = {
            "type": "Turn", "turn_order": self.order, "transcript": text_of(self.turn),
            "end_of_turn": bool(heard.end), "turn_is_formatted": False,
            "end_of_turn_confidence": 0.5, "words": words,
        }  # fmt: skip
        if words:
            self.say(turn)
            self.order += bool(heard.end)
        if words and heard.end and self.formats:
            text = f"{text_of(self.turn).capitalize()}."
            self.say(turn | {"turn_is_formatted": True, "transcript": text})

    def error(self, refusal):
        code = _CODES[refusal.kind]
        return {"type": "Error", "error_code": code, "error": refusal.words}, code


class AssemblyAIStream(StreamService):
    spec, path, line = "assemblyai:universal-3-6-pro", "/v3/ws", _Turns
    key_variable, base_variable = "ASSEMBLYAI_API_KEY", "ASSEMBLYAI_BASE_URL"
    connected = True
