"""A field of the blueprint that the user's own function measures."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import orjson

from earmark.errors import InputError
from earmark.systems.base import CallError, Reply, Request
from earmark.systems.python.system import PythonFunction

_LONGEST = 4_000
"""Characters of JSON. The judge is paid to read the value three times in each call."""


class FieldFunction(PythonFunction):
    """Takes what any `python:` system takes, and returns the field's value as JSON data."""

    speaks = False

    def __init__(self, field: str, function: str) -> None:
        super().__init__(function)
        if not self.hears:
            raise InputError(f"{self._name} must take audio, waveform, samples or request.")
        self._field = field

    @property
    def meaning(self) -> str:
        """What the judge is told about the field: the first paragraph of the docstring."""
        for node in reversed(self._module.tree().body):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == self._name:
                paragraph = (ast.get_docstring(node) or "").partition("\n\n")[0]
                if paragraph:
                    return " ".join(paragraph.split())
        return "a measure of the clip, on a scale that is not stated."

    def identity(self) -> Mapping[str, Any]:
        return {**super().identity(), "field": self._field}

    def _as_reply(self, result: object, request: Request) -> Reply:
        reply, value = (result, result.text) if isinstance(result, Reply) else (Reply(""), result)
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        try:  # NaN becomes null. Tensors, and arrays that orjson declines, have `tolist`.
            text = orjson.dumps({self._field: value}, lambda v: v.tolist(), options).decode()
        except TypeError as error:
            raise CallError(f"{self._name} must return what JSON can hold. {error}") from None
        if len(text) > _LONGEST:
            raise CallError(
                f"{self._name} returned {len(text):,} characters of JSON, and a field holds "
                f"{_LONGEST:,} at most. Return a summary."
            )
        return replace(reply, text=text)
