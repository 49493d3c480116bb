"""The parts of a described service's request, with `{placeholders}` and `${VARIABLES}` in them."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from earmark.errors import InputError, suggest
from earmark.systems.hosted.transport.wire import merged

PARTS = ("headers", "query", "form", "json")
AUDIO = "{audio}"
NAMES = ("audio", "model", "language", "language_tag", "terms", "speakers", "rate")
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SLOT = re.compile(rf"{VARIABLE.pattern}|\{{([A-Za-z_][\w-]*)(?:\|([^{{}}]*))?\}}")
_CREDENTIAL = re.compile(
    r"(^|[-_])(authorization|auth|cookie|(api|access|auth|subscription)?(key|token)|secret"
    r"|password|signature|sig|credentials?)$",
    re.IGNORECASE,
)


def read_parts(given: Mapping[str, Any], in_url: Mapping[str, Any], extra: Any) -> dict[str, Any]:
    """The tables of `PARTS` that say anything. `extra` is laid over the body, or else the query."""
    for name, table in {**given, "extra": extra}.items():
        if not isinstance(table, Mapping | None):
            raise InputError(f'`{name}` must be a table, as in {name} = {{ name = "value" }}.')
    parts = {name: dict(table) for name, table in given.items() if table is not None}
    if {"form", "json"} <= parts.keys():
        raise InputError("give `form` or `json`, and not both.")
    parts["query"] = {**in_url, **parts.get("query", {})}
    parts[carrier(parts)] = merged(parts[carrier(parts)], extra or {})
    for name, table in parts.items():
        _check_part(name, table)
        _check(table, name)
    return {name: table for name, table in parts.items() if table}


def carrier(parts: Mapping[str, Any]) -> str:
    """The part with the fields. It is `query` when the audio is the whole body."""
    return next((name for name in ("form", "json") if name in parts), "query")


def _check_part(name: str, table: Mapping[str, Any]) -> None:
    used = placeholders(table)
    if name in ("form", "json"):
        if used.count("audio") != 1 or (name == "form" and AUDIO not in table.values()):
            raise InputError(f'`{name}` needs one field for the audio, as in file = "{AUDIO}".')
    elif "audio" in used:
        raise InputError(f"{AUDIO} goes in `form` or `json`. With neither, it is the whole body.")
    pattern = {"headers": r"[A-Za-z0-9_.-]+", "form": r'[^"\r\n]+'}.get(name, "(?s).*")
    if wrong := [key for key in table if not re.fullmatch(pattern, key)]:
        raise InputError(f"`{name}` has {wrong[0].partition(':')[0]!r}, which cannot be a name.")
    if name == "headers":
        plain = all(isinstance(v, str | int) and str(v).isprintable() for v in table.values())
        if not plain or "terms" in used:
            raise InputError("each of `headers` must be one line of text, without {terms}.")


def _check(value: Any, place: str, name: str = "") -> None:
    """Refuse what is mistyped, a secret that is written out, and a variable that is no secret.

    A variable's value is in no reply's key, so it must not be something that can change a reply.
    No message quotes a value, which may be a secret.
    """
    if isinstance(value, Mapping):
        for key, item in value.items():
            _check(item, f"{place}.{key}", key)
    elif isinstance(value, list | tuple):
        for item in value:
            _check(item, place, name)
    elif isinstance(value, str):
        _check_text(value, place, bool(_CREDENTIAL.search(name)))
    elif not isinstance(value, int | float):
        raise InputError(f"`{place}` must be text, a number, true or false. Put it in quotes.")


def _check_text(text: str, place: str, credential: bool) -> None:
    variables = VARIABLE.findall(text)
    if credential and text and not variables:
        raise InputError(
            f"`{place}` is a secret, so take it from a variable. Write ${{MY_API_KEY}} in its "
            "place, with the braces."
        )
    if re.search(r"\$(\{|[A-Z_]{3})", VARIABLE.sub("", text)):
        raise InputError(f"`{place}`: write a variable as ${{MY_API_KEY}}, with the braces.")
    for variable in variables:
        if not (credential or _CREDENTIAL.search(variable)):
            raise InputError(
                f"`{place}` takes ${{{variable}}}, and variables are for secrets only, since a "
                "change in one does not renew the stored replies. Write the value itself or, if "
                "it is a secret, end the variable's name in _KEY or _TOKEN."
            )
    for name in placeholders(text):
        if name not in NAMES:
            raise InputError(f"`{place}` has an unknown {{{name}}}. {suggest(name, NAMES)}")


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts(item)


def placeholders(value: Any) -> list[str]:
    return [slot[2] for text in texts(value) for slot in _SLOT.finditer(text) if slot[2]]


def variables(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for text in texts(value) for name in VARIABLE.findall(text)))


def anonymous(value: Any) -> Any:
    """The template without its variables' names, since another key changes no reply."""
    if isinstance(value, Mapping):
        return {key: anonymous(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [anonymous(item) for item in value]
    return VARIABLE.sub("${}", value) if isinstance(value, str) else value


def fill(value: Any, known: Mapping[str, Any]) -> Any:
    """The template with its values. Whatever holds a placeholder that has none is left out.

    A text that is one placeholder takes the value's own type. What is filled in is never read
    again, so a key term cannot name a variable.
    """
    if isinstance(value, Mapping):
        table = {k: item for k in value if (item := fill(value[k], known)) is not None}
        return table if table or not value else None
    if isinstance(value, list | tuple):
        items = [item for part in value if (item := fill(part, known)) is not None]
        return items if items or not value else None
    if not isinstance(value, str):
        return value
    if whole := _SLOT.fullmatch(value):
        return _value(whole, known)
    if any(_value(slot, known) is None for slot in _SLOT.finditer(value)):
        return None
    return _SLOT.sub(lambda slot: _as_text(_value(slot, known)), value)


def _value(slot: re.Match[str], known: Mapping[str, Any]) -> Any:
    variable, name, otherwise = slot.groups()
    if variable:
        return os.environ.get(variable, "").strip()
    return otherwise if known[name] is None else known[name]


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
