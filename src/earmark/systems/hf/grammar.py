"""Lets a model write only the tokens that a request's schema or choices allow."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import torch

from earmark.systems.base import CallError, Request

Processor = Callable[[Any, Any], Any]
"""Takes the tokens so far and the scores of the next, and gives the scores to choose by."""

# Free white space would let a small model write it for ever.
_SPACING: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Grammars:
    def __init__(self, tokenizer: Any, ends: int | list[int] | None) -> None:
        self._tokenizer, self._ends = tokenizer, ends

    def processor(self, request: Request) -> Processor | None:
        """None if this model's tokenizer is of a kind that llguidance cannot read."""
        if self._vocabulary is None:
            return None
        from llguidance import LLMatcher

        if request.choices:
            literals = (json.dumps(choice, ensure_ascii=False) for choice in request.choices)
            grammar = LLMatcher.grammar_from_lark(f"start: {' | '.join(literals)}")
        else:
            grammar = LLMatcher.grammar_from_json_schema(dict(request.schema or {}), _SPACING)
        matcher, started = LLMatcher(self._vocabulary, grammar, log_level=0), False

        def allow(tokens: Any, scores: Any) -> Any:
            nonlocal started
            if started:
                matcher.consume_token(int(tokens[0, -1]))
            started = True
            bias = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            if matcher.is_error():
                cause = matcher.get_error().strip().partition("\n")[0]
                raise CallError(f"The reply cannot be held to its schema: {cause}")
            # A model may have more outputs than its tokenizer has tokens, or fewer.
            allowed = torch.nn.functional.pad(bias, (0, scores.shape[-1] - len(bias)))
            return scores.masked_fill(allowed.to(scores.device) == 0, -torch.inf)

        return allow

    def fork(self, choices: Sequence[str]) -> tuple[list[int], list[int]] | None:
        """The choices' shared first tokens, and each one's last. None if they differ sooner."""
        spelt = [self._tokenizer.encode(choice, add_special_tokens=False) for choice in choices]
        stem, ends = spelt[0][:-1], [tokens[-1] for tokens in spelt]
        forks = all(tokens[:-1] == stem for tokens in spelt) and len(set(ends)) == len(ends)
        return (stem, ends) if forks else None

    @cached_property
    def _vocabulary(self) -> Any:
        if not find_spec("llguidance"):  # The first release's `hf` extra did not bring it.
            return None
        from llguidance.hf import from_tokenizer

        try:
            return from_tokenizer(self._tokenizer, eos_token=self._ends)
        except ValueError:
            return None
