"""OpenAI's transcription and chat endpoints, and the servers that copy them."""

import base64
import math
import re

from aiohttp import web

from tests.support.services import schemas
from tests.support.services.base import Asked, Raw, Service, event, read_form

FINISH = {"stop": "stop", "cut_short": "length", "blocked": "content_filter", "refusal": "stop"}


class OpenAI(Service):
    key_variable, base_variable, prefix = "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"

    def presented_key(self, request):
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        return key if scheme == "Bearer" else None

    def error(self, status, message, code=None, kind="invalid_request_error"):
        return Raw(
            status, {"error": {"message": message, "type": kind, "param": None, "code": code}}
        )

    def wrong_key(self, key):
        return self.error(401, f"Incorrect API key provided: {key}.", "invalid_api_key")

    def rate_limited(self):
        return self.error(429, "Rate limit reached", "rate_limit_exceeded", "requests")

    def no_credit(self):
        message = "You exceeded your current quota"
        return self.error(429, message, "insufficient_quota", "insufficient_quota")

    def check_model(self, model):
        if model not in self.models:
            raise self.error(404, f"The model `{model}` does not exist", "model_not_found")


class OpenAITranscriptions(OpenAI):
    provider = "openai-stt"
    models = ("gpt-transcribe", "whisper-1", "gpt-4o-transcribe-diarize")
    hints = ("language", "languages[]", "keywords[]", "prompt", "chunking_strategy")
    unknown_languages = ("nb", "nn")
    timing = ("timestamp_granularities[]",)

    def routes(self):
        return [web.post("/v1/audio/transcriptions", self.transcribe)]

    async def transcribe(self, request):
        name, data, fields = await read_form(request)
        self.expect(
            fields, ["model"], [*self.hints, *self.timing, "temperature", "response_format"]
        )
        [model] = fields["model"]
        self.check_model(model)
        if not re.search(r"\.(flac|mp3|mp4|m4a|ogg|wav|webm)$", name or ""):
            raise self.error(400, "Unrecognized file format")
        if request.content_length > 25 * 2**20:
            raise self.error(413, "Maximum content size limit exceeded")
        current = model.startswith("gpt-transcribe")
        for refused in ("language",) if current else ("languages[]", "keywords[]"):
            if refused in fields:
                raise self.error(400, f"{refused} is not supported by {model}")
        [language] = fields.get("languages[]") or fields.get("language") or [None]
        if language and len(language) != 2:
            raise self.error(400, f"Invalid language '{language}'. It must be in ISO-639-1 format")
        if language in self.unknown_languages:
            raise self.error(400, f"Language '{language}' is not supported")
        asked = Asked(model, [self.hear(data, shortest=0.1)], language=language, wire=fields)
        asked.keywords = self.terms(fields)
        if model.endswith("diarize"):
            if "prompt" in fields:
                raise self.error(400, "Prompt is not supported for diarization models")
            if asked.seconds > 30 and "chunking_strategy" not in fields:
                raise self.error(400, "chunking_strategy is required for diarization models")
        self.check_format(model, fields)
        answer = await self.think(asked)
        reply = {"text": answer.text} | self.timed(answer, asked)
        return web.json_response(reply | ({"usage": self.used(asked)} if answer.usage else {}))

    def used(self, asked):
        return {"type": "duration", "seconds": math.ceil(asked.seconds)}

    def check_format(self, model, fields):
        [form] = fields.get("response_format", ["json"])
        special = {"verbose_json": "whisper" in model, "diarized_json": model.endswith("diarize")}
        if not special.get(form, True):
            raise self.error(400, f"response_format '{form}' is not compatible with {model}")
        if "timestamp_granularities[]" in fields and form != "verbose_json":
            raise self.error(400, "timestamp_granularities needs verbose_json")

    def timed(self, answer, asked):
        """What the reply has beside its text."""
        [form] = asked.wire.get("response_format", ["json"])
        if form == "json":
            return {}
        turns = [{"text": f" {t.text}", "start": t.start, "end": t.end} for t, _ in answer.turns]
        reply = {"task": "transcribe", "language": "english", "duration": asked.seconds}
        if form == "diarized_json":
            for n, (row, (turn, _)) in enumerate(zip(turns, answer.turns, strict=True)):
                row |= {"id": f"seg_{n}", "type": "transcript.text.segment"}
                row["speaker"] = "ABCD"[turn.speaker]
            return reply | {"segments": turns}
        scores = dict.fromkeys(["temperature", "avg_logprob", "compression_ratio"], 0.0)
        scores |= {"seek": 0, "tokens": [], "no_speech_prob": 0.0}
        reply["segments"] = [row | scores | {"id": n} for n, row in enumerate(turns)]
        if "word" in asked.wire.get("timestamp_granularities[]", ()):
            reply["words"] = self.listed(answer.words)
        return reply

    def listed(self, words):
        """Words lose their signs, so "$3.50" is two."""
        return [
            {"word": part, "start": start, "end": end}
            for text, start, end, _ in words
            for part in re.findall(r"[\w']+", text)
        ]

    def terms(self, fields):
        """The key terms that reach the model."""
        terms = fields.get("keywords[]", [])
        if any(set(term) & set("<>\r\n") for term in terms):
            raise self.error(400, "A keyword must not contain <, > or a line break")
        # Whisper keeps the last 224 tokens of a prompt, which is about 896 bytes at the most.
        prompt = fields.get("prompt", [""])[0].encode()[-896:].decode(errors="ignore")
        return terms or [term for term in prompt.split(", ") if term]


class GroqTranscriptions(OpenAITranscriptions):
    models = ("whisper-large-v3-turbo", "whisper-large-v3")
    hints = ("language", "prompt")
    unknown_languages = ("nb",)

    def terms(self, fields):
        if len(fields.get("prompt", [""])[0]) > 896:
            raise self.error(400, "prompt length must be 896 characters or fewer")
        return super().terms(fields)


class MistralTranscriptions(OpenAITranscriptions):
    models = ("voxtral-mini-transcribe-latest",)
    hints = ("language", "context_bias")
    timing = ("timestamp_granularities", "diarize")

    def check_format(self, model, fields):
        if fields.get("diarize") == ["true"] and fields.get("timestamp_granularities") != [
            "segment"
        ]:
            raise self.error(422, "diarize needs timestamp_granularities to be segment")

    def timed(self, answer, asked):
        [size] = asked.wire.get("timestamp_granularities", [None])
        named = asked.wire.get("diarize") == ["true"]
        rows = {None: [], "word": answer.words, "segment": [turn for turn, _ in answer.turns]}
        segments = [
            {"type": "transcription_segment", "text": f" {text}", "start": start, "end": end}
            | {"speaker_id": f"speaker_{speaker + 1}" if named else None}
            for text, start, end, speaker in rows[size]
        ]
        return {"segments": segments}

    def terms(self, fields):
        terms = fields.get("context_bias", [])
        if len(terms) > 100 or not all(re.fullmatch(r"[^\s,]+", term) for term in terms):
            raise self.error(400, "context_bias takes 100 items, with no whitespace or comma")
        return terms


class Groq(GroqTranscriptions):
    """Under its own name, variables and path."""

    provider = "groq"
    key_variable, base_variable, prefix = "GROQ_API_KEY", "GROQ_BASE_URL", ""

    def routes(self):
        return [web.post("/openai/v1/audio/transcriptions", self.transcribe)]


class Mistral(MistralTranscriptions):
    provider = "mistral"
    key_variable, base_variable, prefix = "MISTRAL_API_KEY", "MISTRAL_BASE_URL", ""
    hints = (*MistralTranscriptions.hints, "stream")

    def used(self, asked):
        return {"prompt_audio_seconds": math.ceil(asked.seconds)}

    def timed(self, answer, asked):
        return super().timed(answer, asked) | {"model": asked.model, "language": asked.language}


class VLLMTranscriptions(OpenAITranscriptions):
    """It takes `hotwords` for any model, and gives them to FunASR alone. Others read `prompt`."""

    models = ("openai/whisper-large-v3", "FunAudioLLM/Fun-ASR-Nano-2512", "Qwen/Qwen3-ASR-0.6B")
    hints = ("language", "prompt", "hotwords")
    unknown_languages = ("nb",)

    def listed(self, words):
        """It times segments alone."""

    def terms(self, fields):
        [model] = fields["model"]
        if "whisper" in model:
            return super().terms(fields)
        [text] = fields.get("hotwords" if "Fun-ASR" in model else "prompt", [""])
        return text.split(", ") if text else []


class OpenAICompletions(OpenAI):
    provider = "openai"
    models = ("gpt-audio-1.5", "gpt-text")
    options = ("max_completion_tokens", "max_tokens", "temperature", "seed", "stream")

    def routes(self):
        return [web.post("/v1/chat/completions", self.complete)]

    async def complete(self, request):
        body = await request.json()
        self.expect(
            body, ["model", "messages"], [*self.options, "stream_options", "response_format"]
        )
        self.check_model(body["model"])
        if "stream_options" in body and not body.get("stream"):
            raise self.error(400, "stream_options is only allowed when stream is true")
        asked = Asked(body["model"], stream=body.get("stream", False), wire=body)
        if "response_format" in body:
            asked.schema = self.read_format(body["response_format"], asked.model)
        for message in body["messages"]:
            self.read_message(message, asked)
        if "audio" in asked.model and not asked.clips:
            needs = "either input content or output modality contain audio"
            raise self.error(400, f"This model requires that {needs}.", "invalid_value")
        answer = await self.think(asked, body.get("max_completion_tokens", body.get("max_tokens")))
        audio = math.ceil(10 * asked.seconds)
        usage = {
            "prompt_tokens": asked.text_tokens + audio,
            "completion_tokens": len(answer.tokens),
            "total_tokens": asked.text_tokens + audio + len(answer.tokens),
            "prompt_tokens_details": {"audio_tokens": audio},
        }
        head = {"id": "chatcmpl-1", "created": 1, "model": answer.model or asked.model}
        place = "refusal" if answer.finish == "refusal" else "content"
        if not asked.stream:
            message = {"role": "assistant", "content": None, "refusal": None, place: answer.text}
            choice = {"index": 0, "message": message, "finish_reason": FINISH[answer.finish]}
            if body.get("logprobs"):
                choice["logprobs"] = {"content": answer.logprobs}
            tail = {"usage": usage} if answer.usage else {}
            return web.json_response(
                head | {"object": "chat.completion", "choices": [choice]} | tail
            )

        head["object"] = "chat.completion.chunk"

        def chunk(delta, finish=None):
            return event(
                head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
            )

        counted = answer.usage and body.get("stream_options", {}).get("include_usage")
        return await self.stream(
            request,
            [chunk({"role": "assistant", "content": ""})],
            [chunk({place: token}) for token in answer.tokens],
            [
                chunk({}, FINISH[answer.finish]),
                event(head | {"choices": [], "usage": usage}) if counted else "",
                "data: [DONE]\n\n",
            ],
        )

    def read_format(self, form, model):
        if "audio" in model or model == "gpt-4":
            kind = f"'response_format' of type '{form['type']}'"
            raise self.error(400, f"Invalid parameter: {kind} is not supported with this model.")
        if form["type"] != "json_schema":
            return None
        self.expect(named := form["json_schema"], ["name", "schema"], ["strict", "description"])
        if named.get("strict") and (cause := self.schema_fault(named["schema"])):
            raise self.error(400, f"Invalid schema for response_format: {cause}.")
        return named["schema"]

    def schema_fault(self, schema):
        return schemas.fault(schema, unsupported=["maxLength"], all_required=True)

    def read_message(self, message, asked):
        role, content = message["role"], message["content"]
        if role not in ("system", "developer", "user", "assistant"):
            raise self.error(400, f"Invalid role: {role}")
        texts = []
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if part["type"] == "text":
                texts.append(part["text"])
            elif part["type"] == "input_audio" and role == "user" and "text" not in asked.model:
                asked.clips.append(self.read_audio(part["input_audio"]))
            else:
                raise self.error(400, "Content blocks are expected to be either text or image_url")
        if role in ("system", "developer"):
            asked.instructions = "\n\n".join(texts)
        else:
            asked.turns.append((role, "\n\n".join(texts)))

    def read_audio(self, audio):
        if not isinstance(audio, dict) or audio.get("format") not in ("wav", "mp3"):
            raise self.error(400, "input_audio needs data, and a format of wav or mp3")
        data = base64.b64decode(audio["data"], validate=True)
        return self.hear(data, [audio["format"].upper()], shortest=0.1)


class OpenServerCompletions(OpenAICompletions):
    """vLLM or llama.cpp, which take any schema and give the tokens' probabilities."""

    models = ("qwen-text",)
    options = (*OpenAICompletions.options, "logprobs", "top_logprobs")

    def schema_fault(self, schema):
        return None
