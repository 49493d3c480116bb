"""A reply as the store can hold it: in plain types, and with no secret in any field."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any

import msgspec
import orjson

from earmark.systems.base import Reply, System, Usage
from earmark.systems.redaction import redact

_FIELDS = {field.name: field for field in fields(Reply)}
FIRST_FIELDS = tuple(name for name, field in _FIELDS.items() if not field.kw_only)
"""The fields of earmark 0.1. A subclass may use any later field's name for data of its own."""
_DEEPEST = 100


def storable(reply: Reply, secrets: Sequence[str]) -> Reply:
    """The reply in plain types, with no secrets. A bad one raises `TypeError` or `ValueError`."""
    if not isinstance(reply, Reply) or not isinstance(reply.usage, Usage):
        raise TypeError("it is not a Reply with a Usage")
    added = (field.name for field in fields(reply) if field is not _FIELDS.get(field.name))
    own = [name for name in added if name not in FIRST_FIELDS]
    values = {name: getattr(reply, name) for name in _FIELDS if name not in own}
    values["extra"] = dict(values.get("extra") or {}) | {name: getattr(reply, name) for name in own}
    for name in ("body", "extra", "segments", "events", "probabilities"):
        if values.get(name) is not None:
            quick = values.get("lateness") is not None and name in ("body", "events")
            values[name] = (_plain_at_once if quick else _plain)(values[name], secrets)
    for name in ("constrained", "probabilities", "lateness"):
        if name in values:
            values[name] = msgspec.convert(values[name], _FIELDS[name].type)
    for name in ("segments", "events"):
        values[name] = msgspec.convert(values.get(name) or (), _FIELDS[name].type)
    for name in ("latency", "first_token", "cost"):
        values[name] = None if values[name] is None else float(values[name])
    audio, first_sound = values.get("audio"), values.get("first_sound")
    values |= {
        "text": redact(reply.text, secrets),
        "model": reply.model and redact(reply.model, secrets),
        "seconds": float(reply.seconds or 0),
        "audio": None if audio is None else memoryview(audio).tobytes(),
        "first_sound": None if first_sound is None else float(first_sound),
    }
    return Reply(**values)


def priced(system: System, reply: Reply) -> Reply:
    """The reply at today's price, so that a corrected price needs no new call."""
    usage = reply.usage
    if system.local and not usage.seconds:
        usage = replace(usage, seconds=reply.seconds)
    cost = system.cost(usage)
    return reply if cost is None or cost == reply.cost else replace(reply, cost=float(cost))


def _plain_at_once(value: Any, secrets: Sequence[str]) -> Any:
    """As `_plain`, but quick enough for the many messages of a stream while others play."""
    with suppress(TypeError):
        text = orjson.dumps(value)
        if not any(orjson.dumps(secret)[1:-1] in text for secret in secrets):
            return orjson.loads(text)
    return _plain(value, secrets)


def _plain(value: Any, secrets: Sequence[str], depth: int = 0) -> Any:
    """JSON values. Anything else becomes text, since it must not cost the user a paid reply."""
    if isinstance(value, str):
        return redact(value, secrets)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if depth > _DEEPEST:
        return None
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {
            redact(str(key), secrets): _plain(item, secrets, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(item, secrets, depth + 1) for item in value]
    return redact(str(value), secrets)
