"""Holding a reply to a JSON schema or to a set of choices: what all systems share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from earmark.systems.base import Reply, Request, System

Schema = Mapping[str, Any]


def object_of(**properties: Schema) -> Schema:
    """An object with exactly these keys, in this order. Services accept no looser schema."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(choices: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(choices)}


def text_within(characters: int) -> Schema:
    """A bounded string, so that a small model that rambles still reaches the keys after it."""
    return {"type": "string", "maxLength": characters}


def unconstrained(request: Request) -> Request:
    return replace(request, schema=None, choices=(), weigh=False, earlier=None)


def as_earlier(request: Request) -> Request:
    """The request as the first release made it, which `request.earlier` describes."""
    *turns, last = request.messages
    if request.earlier and request.earlier.closing:
        last = replace(last, parts=(*last.parts[:-1], request.earlier.closing))
    return replace(unconstrained(request), messages=(*turns, last))


class FreeReplies:
    """Counts one system's replies that were to be constrained, and were not."""

    def __init__(self, system: System) -> None:
        self._able = system.constrains
        self._held: dict[int, bool] = {}

    def add(self, request: Request, number: int, reply: Reply) -> None:
        """`number` is the reply's number in the store, or 0 for a dry run's placeholder."""
        if number and request.constrained:
            self._held[number] = reply.constrained

    def warning(self) -> str | None:
        if not (free := len(self._held) - sum(self._held.values())):
            return None
        if not self._able:
            return "it was not constrained to a schema or to choices, so it answered freely."
        return (
            f"{free} of its {len(self._held)} replies were not constrained to a schema or to "
            "choices. The system does not take that kind, or did not when they were stored: "
            "--fresh asks again."
        )
