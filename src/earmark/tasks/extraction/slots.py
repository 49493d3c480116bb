"""Reads slots, the named values in an utterance, from a row's truth and from a reply."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from earmark.data.sample import Sample
from earmark.tasks.labels import as_label
from earmark.text.replies.outcome import visible
from earmark.text.replies.structured import holds_object, json_values


class Slot(NamedTuple):
    name: str
    value: str


class JsonDecimal(str):
    """A number with a point, which is a decimal mark whatever the language's custom."""

    __slots__ = ()


# A record names its slot under one key and gives the value under another.
_NAME_KEYS = (
    "type", "entitytype", "slottype", "slot", "slotname", "label", "category", "entity", "name",
    "key",
)  # fmt: skip
_VALUE_KEYS = (
    "filler", "value", "values", "slotvalue", "entityvalue", "text", "span", "word", "entity",
    "name",
)  # fmt: skip
_WRAPPERS = ("slots", "entities", "arguments", "parameters", "args", "extractedslots")
_REMARKS = frozenset(
    {"intent", "scenario", "action", "confidence", "reason", "reasoning", "explanation", "note"}
    | {"notes", "transcript", "transcription", "utterance", "text"}
)
_JSON = re.compile(r"\s*(?:\{|\[\s*[{\]])")
_BRACKET = re.compile(r"\[([^\[\]:\"'{}\n]{1,80}):([^\[\]\n]*)\]")
_LINE = re.compile(r"(?:^|[,;])([^:=,;\n]{1,80})[:=]((?:[^,;\n]|,(?=\d))*)", re.M)
_INTENT = re.compile(r"\bintent\W{0,3}[:=]([^\[\]{},;\n]+)", re.I)
_NO_SLOTS = re.compile(
    r"\W{0,8}(?:(?:none|null|n/a)\W*$"
    r"|(?:there (?:are|were) |i found )?no (?:\w+ )?(?:slots?|entit))",
    re.I,
)
_LOOSE = re.compile(
    r"\"([^\"\n]{1,200})\"|\b([A-Z][a-z]{1,40}(?: [A-Z][a-z]{1,40}){1,9})\b|([$€£]?\d+(?:[.,]\d+)*)"
)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What the spellings of one name share: "coffee drink" is "coffeeDrink"."""
    return re.sub(r"[\W_]", "", name.casefold())


def true_slots(sample: Sample, target: str) -> list[Slot]:
    """From names with their values, a list of {type, filler}, or SLURP's bracket annotation."""
    truth = sample.fields.get(target)
    if isinstance(truth, str) and not _JSON.match(truth):
        return _bracketed(truth)
    try:
        truth = orjson.loads(truth) if isinstance(truth, str) else truth
    except orjson.JSONDecodeError as error:
        raise sample.fault(f"column {target!r} is not valid JSON: {error}.") from error
    if isinstance(truth, dict):
        pairs = list(truth.items())
    elif isinstance(truth, list):
        pairs = [(isinstance(item, dict) and _record(item, ())) or ("", {}) for item in truth]
    else:
        pairs = [("", {})]
    cells = [(name, cell) for name, v in pairs for cell in (v if isinstance(v, list) else [v])]
    if any(isinstance(cell, dict | list) for _, cell in cells):
        raise sample.fault(
            f"column {target!r} must map each slot's name to a value or a list of values "
            f"({{}} if there are none), not {truth!r:.80}."
        )
    return [Slot(name, value) for name, cell in cells if (value := _value(cell))]


def require_annotation(samples: Sequence[Sample], target: str) -> None:
    """A sentence with no brackets has no slots only in a column where others have them."""
    plain: Sample | None = None
    for sample in samples:
        if (
            isinstance(cell := sample.fields[target], str)
            and cell.strip()
            and not _JSON.match(cell)
        ):
            if _BRACKET.search(cell):
                return
            plain = plain or sample
    if plain:
        raise plain.fault(
            f'column {target!r} must be JSON such as {{"size": "large"}}, or an annotation such '
            f"as [size : large], not {plain.fields[target]!r:.60}."
        )


def read_slots(reply: str, names: Collection[str]) -> list[Slot] | None:
    """The slots in a reply, or None if it is unreadable. `names` holds `name_key`s."""
    text = visible(reply)
    values = list(json_values(text, repeats=True))
    if full := [value for value in values if holds_object(value) or _holds_pairs(value)]:
        # Records may come one to a line. Otherwise, earlier objects are drafts.
        records = all(isinstance(value, dict) and _record(value, names) for value in full)
        return list(_walk(full if records else full[-1], None, names))
    lines = [Slot(name.strip(" -*•`\"'"), v.strip(" *`\"'.")) for name, v in _LINE.findall(text)]
    if found := _bracketed(text) or [s for s in lines if s.value and name_key(s.name) in names]:
        return found
    return [] if [] in values or _NO_SLOTS.match(text) else None


def read_intent(reply: str) -> str | None:
    """The intent that a reply names: under that key, as a tool call's name, or on a line."""
    text = visible(reply)
    for value in reversed(list(json_values(text, repeats=True))):
        keys = (
            {name_key(key): item for key, item in value.items()} if isinstance(value, dict) else {}
        )
        called = keys.get("name") if "arguments" in keys or "parameters" in keys else None
        if (found := keys.get("intent", called)) and not isinstance(found, dict):
            return as_label(found[0] if isinstance(found, list) and len(found) == 1 else found)
    named = _INTENT.findall(text)
    return named[-1].strip(" *`\"'.") if named else None


def loose_values(reply: str) -> list[Slot]:
    """VoicePro-Bench's last resort: quoted spans, capitalised names and amounts, with no names."""
    return [Slot("", "".join(groups)) for groups in _LOOSE.findall(visible(reply))]


def _value(cell: Any) -> str | None:
    text = as_label(cell)
    return JsonDecimal(text) if isinstance(cell, float) else text


def _bracketed(text: str) -> list[Slot]:
    return [Slot(n.strip(), value.strip()) for n, value in _BRACKET.findall(text) if value.strip()]


def _holds_pairs(value: list[Any]) -> bool:
    return bool(value) and all(isinstance(item, list) and len(item) == 2 for item in value)


def _record(item: dict[str, Any], names: Collection[str]) -> tuple[str, Any] | None:
    keys = {name_key(key): key for key in item}
    name = next((key for key in _NAME_KEYS if isinstance(item.get(keys.get(key, "")), str)), None)
    value = next((key for key in _VALUE_KEYS if key in keys and key != name), None)
    if name is None or value is None:
        return None
    # The user's own slots may be called "type" and "name".
    if (name in names or value in names) and name_key(item[keys[name]]) not in names:
        return None
    return item[keys[name]], item[keys[value]]


def _walk(value: Any, name: str | None, names: Collection[str]) -> Iterator[Slot]:
    if isinstance(value, dict):
        for key, inner in _members(value, name, names):
            yield from _walk(inner, key, names)
    elif isinstance(value, list):
        for item in value:
            if name is None and isinstance(item, list) and _holds_pairs([item]):
                yield from _walk(item[1], str(item[0]), names)
            else:
                yield from _walk(item, name, names)
    elif name is not None:
        yield from [Slot(name, text)] if (text := _value(value)) else []
    elif isinstance(value, str):
        # A tool call's arguments are JSON inside a string.
        yield from read_slots(value, names) or []


def _members(
    item: dict[str, Any], name: str | None, names: Collection[str]
) -> list[tuple[str | None, Any]]:
    """What an object holds, each with the name of its slot if that is known yet."""
    foreign = {name_key(key): key for key in item if name_key(key) not in names}
    if wrappers := [foreign[key] for key in _WRAPPERS if key in foreign]:
        return [(None, item[wrappers[0]])]
    inner = [foreign[key] for key in _VALUE_KEYS if key in foreign]
    if name is not None and name_key(name) in names and inner:
        return [(name, item[inner[0]])]
    if record := _record(item, names):
        return [record]
    remarks = {foreign[key] for key in _REMARKS & foreign.keys()}
    return [(key, value) for key, value in item.items() if key not in remarks]
