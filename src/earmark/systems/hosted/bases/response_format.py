"""A request's schema or choices as chat services take them, and the reply read back."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import orjson

from earmark.systems.base import Reply, Request
from earmark.systems.constraints import Schema, object_of, one_of
from earmark.systems.hosted.transport.wire import find

_FORMAT_PARAMETER = re.compile(
    rb'"(response_?(format|schema|json_?schema|mime_?type)'
    rb'|format|grammar|json_schema|structured_outputs|guided_\w+)":',
    re.IGNORECASE,
)


def sets_format(extra: Mapping[str, Any]) -> bool:
    """Whether the user's own parameters already say what form the reply takes."""
    return bool(_FORMAT_PARAMETER.search(orjson.dumps(dict(extra))))


def schema_for(request: Request, *, lengths: bool = False) -> Schema | None:
    """Choices go inside an object, which is all that OpenAI takes at the top of a schema.

    Bounds on a string's length are left out unless `lengths`, since the makers' services refuse
    or ignore them.
    """
    if request.choices:
        return object_of(answer=one_of(request.choices))
    return request.schema if lengths else _without_lengths(request.schema)


def held(request: Request, reply: Reply) -> Reply:
    """The reply to a request whose schema was accepted, with a choice taken out of its object."""
    if reply.finish != "stop":
        return replace(reply, constrained=True)
    try:
        found = orjson.loads(reply.text)
    except orjson.JSONDecodeError:
        return reply  # Some servers accept a schema and ignore it.
    text = find(str, found, "answer") if request.choices else reply.text
    return reply if text is None else replace(reply, text=text, constrained=True)


def probabilities(tokens: Sequence[Any], choices: Sequence[str]) -> dict[str, float] | None:
    """Each choice's share, from OpenAI-style `logprobs` at the last token that ends a choice."""
    endings = {choice.rpartition(" ")[2]: choice for choice in choices}
    fork = next((token for token in reversed(tokens) if _bare(token) in endings), None)
    odds = dict.fromkeys(choices, 0.0)
    for rival in find(list, fork, "top_logprobs") or ():
        if _bare(rival) in endings and isinstance(log := rival.get("logprob"), int | float):
            odds[endings[_bare(rival)]] += math.exp(min(log, 0))
    total = sum(odds.values())
    return {choice: share / total for choice, share in odds.items()} if total else None


def _bare(token: Any) -> str:
    return (find(str, token, "token") or "").strip(' "')


def _without_lengths(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {
        name: _without_lengths(inner)
        for name, inner in value.items()
        if name != "maxLength" or not isinstance(inner, int)
    }
