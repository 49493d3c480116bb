"""Models that take audio alone."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import torch
import transformers

from earmark.audio.clip import Samples
from earmark.systems.base import CallError, Reply, Request
from earmark.systems.hf.model import Generation, TransformersModel, padded
from earmark.systems.timed_words import Token, grouped, spelled_as, voiced, written
from earmark.systems.whisper.vocabulary import language_code, most_tokens
from earmark.text.language import english_name, primary
from earmark.text.segment import Segment

_WINDOW = 30.0


class Transcriber(TransformersModel):
    @property
    def window(self) -> float:
        """The most seconds that it hears at once."""
        own = getattr(self.extractor, "chunk_length", None)
        return float(min(own or _WINDOW, _WINDOW))

    def answer(self, request: Request) -> Reply:
        """The transcript of a clip that fits the window."""
        reply = self.transcribe(padded(request.clips[0].load()).samples, request)
        return replace(reply, text=reply.text.strip())

    @abstractmethod
    def transcribe(self, samples: Samples, request: Request) -> Reply: ...

    def features(self, samples: Samples) -> Any:
        return self.extractor(samples, sampling_rate=self.rate, return_tensors="pt")

    def decoded(self, written: Generation, **options: Any) -> Reply:
        text = self.processor.decode(written.tokens, skip_special_tokens=True, **options)
        return Reply(text, "cut_short" if written.cut_short else "stop")


class Ctc(Transcriber):
    loaders = ("AutoModelForCTC",)

    def transcribe(self, samples: Samples, request: Request) -> Reply:
        best = self.model(**self.placed(self.features(samples))).logits.argmax(-1)[0].tolist()
        text = self.processor.tokenizer.decode(best)
        if not request.word_times:
            return Reply(text)
        # Convolutions lose under a frame at the end, which is too little to matter here.
        step = len(samples) / self.rate / len(best)
        words = tuple(
            Segment(
                written(word), round(audible[0].start * step, 3), round(audible[-1].end * step, 3)
            )
            for word in grouped(self._tokens(best))
            for audible in [voiced(word)]
        )
        # A tokenizer that spells in some other way gives no times, and never other words.
        return Reply(text, segments=spelled_as(text, words))

    def _tokens(self, best: list[int]) -> Iterator[Token]:
        """The tokens with their first and last frames. A run of one token is said once."""
        tokenizer, frame = self.processor.tokenizer, 0
        space = getattr(tokenizer, "word_delimiter_token", None)
        for token, run in groupby(best):
            start, frame = frame, frame + len(list(run))
            if token != tokenizer.pad_token_id:
                text = tokenizer.convert_ids_to_tokens(token)
                yield Token(" " if text == space else text.replace("▁", " "), start, frame)


class SpeechToText(Transcriber):
    loaders = ("AutoModelForSpeechSeq2Seq",)

    def transcribe(self, samples: Samples, request: Request) -> Reply:
        config, seconds = self.model.config, len(samples) / self.rate
        options = self._whisper_options(request) if config.model_type == "whisper" else {}
        limit = min(self.max_tokens, most_tokens(options.get("language"), seconds))
        for name in ("max_target_positions", "max_position_embeddings"):
            if positions := getattr(config, name, None):
                limit = min(limit, positions - len(options.get("prompt_ids", ())) - 4)
        return self.decoded(self.generate(self.features(samples), limit, **options))

    def _whisper_options(self, request: Request) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if known := getattr(self.model.generation_config, "lang_to_id", None):
            code = language_code(request.language, lambda code: f"<|{code}|>" in known)
            options = {"language": code, "task": "transcribe"}
        if request.keywords:
            tokenizer = self.processor.tokenizer
            terms = " " + ", ".join(request.keywords)
            tokens = tokenizer.encode(terms, add_special_tokens=False, split_special_tokens=True)
            prompt = [tokenizer.convert_tokens_to_ids("<|startofprev|>"), *tokens]
            most = self.model.config.max_target_positions // 2
            options["prompt_ids"] = torch.tensor(prompt[:most], device=self.model.device)
        return options


class Parakeet(Transcriber):
    """A transducer. It finds the language by itself."""

    loaders = ("AutoModelForTDT", "AutoModelForRNNT")

    def transcribe(self, samples: Samples, request: Request) -> Reply:
        inputs, config = self.features(samples), self.model.config
        # A blank takes a step too, so the limit is the model's own and not `max_tokens`.
        frames = -(-inputs["input_features"].shape[1] // config.encoder_config.subsampling_factor)
        written = self.generate(inputs, frames * config.max_symbols_per_step)
        # Unlike CTC, a token that comes twice was said twice.
        return self.decoded(written, group_tokens=False)


class Cohere(Transcriber):
    """It cannot detect the language, and writes in whichever it is told."""

    loaders = ("AutoModelForSpeechSeq2Seq",)

    def transcribe(self, samples: Samples, request: Request) -> Reply:
        known = transformers.models.cohere_asr.processing_cohere_asr.LANGUAGES
        if not (code := language_code(request.language, known.__contains__)):
            cause = "must be told the language. Give the row a `language`, or pass --language"
            if request.language and primary(request.language):
                cause = f"does not know {english_name(request.language)}"
            raise CallError(f"This model {cause}. It takes {', '.join(sorted(known))}.")
        inputs = self.processor(samples, language=code, sampling_rate=self.rate)
        room = self.model.config.max_position_embeddings - inputs["decoder_input_ids"].shape[1] - 1
        return self.decoded(self.generate(inputs, min(self.max_tokens, room)))


class Qwen3Asr(Transcriber):
    """It is built like a chat model, but follows no prompt."""

    loaders = ("AutoModelForMultimodalLM",)
    knows_transcription = True

    def transcribe(self, samples: Samples, request: Request) -> Reply:
        names = transformers.models.qwen3_asr.processing_qwen3_asr.LANGUAGE_CODE_TO_NAME
        known = {primary(code): name for code, name in names.items()}
        inputs = self.processor.apply_transcription_request(
            samples,
            language=known.get(primary(request.language or "und")),
            prompt=", ".join(request.keywords) or None,
            sanitize_control_tokens=True,
        )
        written = self.generate(inputs, self.max_tokens)
        return self.decoded(written, return_format="transcription_only")
