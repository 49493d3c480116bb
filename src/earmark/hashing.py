"""Content hashes. Stored replies are found by them, so their output must never change."""

import hashlib
from dataclasses import MISSING, Field, fields
from functools import cache
from typing import Any

import orjson


def digest(*parts: object) -> str:
    """A 128-bit hash of JSON-like values, whatever the order of their keys."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def draw(*parts: object) -> int:
    """A 64-bit pseudo-random number that is the same on every machine: a seed or a sort key."""
    return int(digest(*parts)[:16], 16)


def changed(instance: Any) -> dict[str, Any]:
    """A dataclass's fields that differ from their defaults, less those with `compare=False`.

    So a field that is added later changes a key only where it is set.
    """
    kind: type = type(instance)
    values = ((name, getattr(instance, name), usual) for name, usual in _defaults(kind))
    return {name: value for name, value, usual in values if value != usual}


@cache
def _defaults(kind: Any) -> list[tuple[str, Any]]:
    return [(field.name, _default(field)) for field in fields(kind) if field.compare]


def _default(field: Field[Any]) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()
