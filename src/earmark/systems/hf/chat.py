"""Models that take a prompt, with or without audio."""

import time
from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
import transformers

from earmark.audio.clip import Clip, Waveform
from earmark.audio.files import WaveClip
from earmark.audio.split import split
from earmark.systems.base import CallError, Message, Reply, Request, Usage
from earmark.systems.hf.grammar import Grammars
from earmark.systems.hf.model import TransformersModel

# With the last, text that spells a control token stays text.
_TEMPLATE = {
    "add_generation_prompt": True,
    "tokenize": True,
    "return_dict": True,
    "return_tensors": "pt",
    "sanitize_control_tokens": True,
}


class ChatModel(TransformersModel):
    def answer(self, request: Request) -> Reply:
        started = time.perf_counter()
        inputs = self.inputs(request)
        length = inputs["input_ids"].shape[1]
        room, options = self._room(length), dict[str, Any]()
        if request.weigh and not request.clips and (fork := self._grammars.fork(request.choices)):
            return self._weighed(request, inputs, *fork)
        if request.constrained and (allow := self._grammars.processor(request)):
            options = {"logits_processor": [allow], **self.head_start(request, inputs)}
        written = self.generate(inputs, room, **options)
        return Reply(
            self.processor.decode(written.tokens, skip_special_tokens=True).strip(),
            "cut_short" if written.cut_short else "stop",
            usage=Usage(input_tokens=length, output_tokens=len(written.tokens)),
            first_token=written.first_at - started if request.timed else None,
            constrained=bool(options),
        )

    @abstractmethod
    def inputs(self, request: Request) -> Any: ...

    def head_start(self, request: Request, inputs: Any) -> dict[str, Any]:
        """Options for `generate` that reuse the cached start of the prompt."""
        return {}

    @cached_property
    def _grammars(self) -> Grammars:
        tokenizer = getattr(self.processor, "tokenizer", self.processor)
        return Grammars(tokenizer, self.model.generation_config.eos_token_id)

    def _weighed(self, request: Request, inputs: Any, stem: list[int], ends: list[int]) -> Reply:
        """The likeliest choice, from one pass over the prompt and the choices' common start."""
        prompt = inputs["input_ids"][0].tolist()
        if self.model.config.is_encoder_decoder:
            start = self.model.generation_config.decoder_start_token_id
            tokens = {"input_ids": prompt, "decoder_input_ids": [start, *stem]}
        else:
            tokens = {"input_ids": prompt + stem}
        tokens["attention_mask"] = [1] * len(tokens["input_ids"])
        shares: dict[str, float] = {}

        def note(_: Any, scores: Any) -> Any:
            odds = scores[0, ends].double().softmax(0).tolist()
            shares.update(zip(request.choices, odds, strict=True))
            return scores

        batch = {name: torch.tensor([row]) for name, row in tokens.items()}
        options = {"repetition_penalty": 1.0, "no_repeat_ngram_size": 0}
        self.generate(
            batch, 1, logits_processor=[note], **options | self.head_start(request, inputs)
        )
        usage = Usage(input_tokens=len(prompt), output_tokens=len(stem) + 1)
        likeliest = max(shares, key=shares.__getitem__)
        return Reply(likeliest, usage=usage, constrained=True, probabilities=shares)

    def _room(self, length: int) -> int:
        """How many tokens the reply may take. A prompt that does not fit is never trimmed."""
        config = self.model.config
        positions = getattr(config.get_text_config(), "max_position_embeddings", None)
        if not positions:
            return self.max_tokens
        if length >= positions:
            raise CallError(f"The prompt is {length} tokens long; the model takes {positions}.")
        return int(min(self.max_tokens, positions - (1 if config.is_encoder_decoder else length)))


class TextChat(ChatModel):
    def inputs(self, request: Request) -> Any:
        if request.clips:
            raise CallError("This model takes no audio.")
        turns = [{"role": message.role, "content": message.text} for message in request.messages]
        if request.instructions:
            # Not every template has a system turn, and some drop it without a word.
            turns[0]["content"] = f"{request.instructions}\n\n{turns[0]['content']}"
        if self.processor.chat_template:
            return self.processor.apply_chat_template(turns, **_TEMPLATE)
        text = "\n\n".join(turn["content"] for turn in turns)
        return self.processor(
            text, return_tensors="pt", return_token_type_ids=False, split_special_tokens=True
        )

    def head_start(self, request: Request, inputs: Any) -> dict[str, Any]:
        """A judge's instructions are read once, and kept.

        The prompt is cut at the same place whatever came before, so the reply is always the same.
        """
        model, usual = self.model, self.model.generation_config
        own_cache = usual.cache_implementation or usual.use_cache is False
        if model.config.is_encoder_decoder or own_cache or not _attends_only(model):
            return {}
        bare = self.inputs(replace(request, messages=(Message("user", ("",)),)))
        own, other = inputs["input_ids"][0, :-1].tolist(), bare["input_ids"][0].tolist()
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(own, other, strict=False))
        start = tuple(token for token, _ in shared)
        return {"cache": deepcopy(self._read(start))} if start else {}

    @cached_property
    def _read(self) -> Callable[[tuple[int, ...]], Any]:
        model = self.model

        @lru_cache(maxsize=4)
        def read(tokens: tuple[int, ...]) -> Any:
            batch = torch.tensor([tokens], device=model.device)
            return model.base_model(batch, use_cache=True).cache

        return read

    def _loader(self, config: Any) -> Any:
        kind = "Seq2SeqLM" if config.is_encoder_decoder else "CausalLM"
        self.loaders = (f"AutoModelFor{kind}",)
        return super()._loader(config)

    def _processor(self, folder: Path) -> Any:
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def _attends_only(model: Any) -> bool:
    """Whether all its state is attention's. A recurrent layer may not resume in mid-prompt."""
    if not model._supports_default_dynamic_cache():
        return False
    layers = transformers.DynamicCache(config=model.config).layers
    return all(type(layer) is transformers.DynamicLayer for layer in layers)


class AudioChat(ChatModel):
    loaders = ("AutoModelForMultimodalLM", "AutoModelForSeq2SeqLM", "AutoModelForSpeechSeq2Seq")

    def inputs(self, request: Request) -> Any:
        return self.conversation(request)

    def conversation(self, request: Request) -> Any:
        turns: list[dict[str, Any]] = [
            {"role": m.role, "content": [block for p in m.parts for block in self.blocks(p)]}
            for m in request.messages
        ]
        if request.instructions:
            turns[0]["content"][:0] = self.blocks(f"{request.instructions}\n\n")
        return self.templated(turns)

    def templated(self, turns: list[dict[str, Any]]) -> Any:
        return self.processor.apply_chat_template(turns, **_TEMPLATE)

    def blocks(self, part: str | Clip) -> list[dict[str, Any]]:
        if isinstance(part, str):
            return [{"type": "text", "text": part}]
        return self.audio_blocks(part.load().at(self.rate))

    def audio_blocks(self, waveform: Waveform) -> list[dict[str, Any]]:
        # An encoder with a fixed window drops the rest, so a long clip goes in as several.
        clip, window = WaveClip(waveform), getattr(self.extractor, "chunk_length", None)
        clips = split(clip, window) if window else [clip]
        return [{"type": "audio", "audio": piece.load().samples} for piece in clips]
