"""Checks a user's settings against the types that the code taking them declares.

msgspec judges each value. Lists, tables and unions are opened here, because msgspec does not name
a table's key in its errors, and has no `str | Path`. What it converts is never used: a 10 that
became 10.0 would change ids, and so the keys of stored replies.
"""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec

from earmark.errors import InputError, suggest

_LISTS, _TABLES = (list, tuple, Sequence), (dict, Mapping)
_NOUNS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    Path: "a path",
}


@dataclass(frozen=True, slots=True)
class Key:
    """A place in a file of settings."""

    file: str
    path: str = ""

    def __truediv__(self, name: str | int) -> "Key":
        step = f"[{name + 1}]" if isinstance(name, int) else f".{name}"
        return Key(self.file, (self.path + step).removeprefix("."))

    def fault(self, cause: str) -> InputError:
        return InputError(": ".join(filter(None, (self.file, self.path, cause))))


def check_settings(taker: Callable[..., Any], settings: Mapping[str, Any]) -> None:
    """Raise an `InputError` for a setting that `taker` lacks, or one of the wrong type."""
    parameters = inspect.signature(taker).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    known = [n for n, p in parameters.items() if n != "model" and p.kind is not p.VAR_KEYWORD]
    for name, value in settings.items():
        if name in known:
            check_setting(f"The setting {name!r}", value, parameters[name].annotation)
        elif not takes_any:
            hint = suggest(name, known) if known else "It takes none."
            raise InputError(f"There is no setting {name!r}. {hint}")


def check_setting(subject: str, value: Any, hint: Any) -> None:
    if not _fits(value, hint):
        raise InputError(f"{subject} must be {_in_words(hint)}, not {value!r:.80}.")


def fraction(text: str) -> float:
    """A finite number, which may be written as a percentage. Raises `ValueError`."""
    text = text.strip()
    number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not math.isfinite(number):
        raise ValueError(text)
    return number


def as_limit(text: str) -> float | str:
    """As `fraction`, but a percentage above 100 stays text, to show that it was meant."""
    number = fraction(text)
    return text.strip() if number > 1 and "%" in text else number


def read(hint: Any, value: Any, key: Key) -> Any:
    """A value from a file, with its tables as dataclasses. One item may stand for a list of one.

    A limit is `Annotated[int, Meta(ge=1, description="1 or more")]`.
    """
    for kind, origin, args in _alternatives(hint):
        if isinstance(value, Mapping) and is_dataclass(kind):
            return _record(kind, value, key)
        if isinstance(value, Mapping) and origin is dict:
            return {name: read(args[1], item, key / name) for name, item in value.items()}
        if origin is list and isinstance(value, list | tuple):
            return [read(args[0], item, key / index) for index, item in enumerate(value)]
        if origin is list and _fits(value, args[0]):
            return [read(args[0], value, key)]
        if origin is Annotated and _valid(value, args[0]) and not _valid(value, kind):
            raise key.fault(f"must be {args[1].description}, not {value!r}.")
        if not is_dataclass(kind) and _fits(value, args[0] if origin is Annotated else kind):
            return value
    raise key.fault(f"must be {_in_words(hint)}, not {value!r}.")


def _record(kind: Any, table: Mapping[Any, Any], key: Key) -> Any:
    # A trailing underscore lets a field be named after one of Python's keywords.
    known = {field.name.removesuffix("_"): field for field in fields(kind)}
    for name in map(str, table):
        if name not in known:
            raise (key / name).fault(f"unknown key. {suggest(name, known)}")
    for name, field in known.items():
        if name not in table and field.default is MISSING and field.default_factory is MISSING:
            raise key.fault(f"the key {name!r} is missing.")
    hints = _hints(kind)
    return kind(**{known[n].name: read(hints[known[n].name], v, key / n) for n, v in table.items()})


@cache
def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _alternatives(hint: Any) -> list[tuple[Any, Any, tuple[Any, ...]]]:
    """Each type of a union, or the one type, with its origin and its arguments."""
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return [(kind, get_origin(kind) or kind, (*get_args(kind), Any, Any)) for kind in kinds]


def _fits(value: Any, hint: Any) -> bool:
    for kind, origin, args in _alternatives(hint):
        if origin in _LISTS:
            fits = isinstance(value, list | tuple) and all(_fits(item, args[0]) for item in value)
        elif origin in _TABLES:
            fits = isinstance(value, Mapping) and all(
                _fits(name, args[0]) and _fits(item, args[1]) for name, item in value.items()
            )
        elif origin is Literal:
            fits = value in get_args(kind)
        else:  # What a plug-in leaves untyped, or types in some other way, is its own to check.
            fits = origin not in (*_NOUNS, NoneType) or _valid(value, origin)
        if fits:
            return True
    return False


def _valid(value: Any, kind: Any) -> bool:
    try:
        msgspec.convert(float(value) if isinstance(value, float) else value, kind)  # NumPy's too.
    except (msgspec.ValidationError, UnicodeError):
        return False
    return not isinstance(value, Decimal)  # msgspec takes it for a float, and arithmetic does not.


def _in_words(hint: Any) -> str:
    words = []
    for kind, origin, args in _alternatives(hint):
        if origin is Literal:
            names = list(map(str, get_args(kind)))
            words += [f"one of {', '.join(names)}" if names[1:] else f'"{names[0]}"']
        elif origin in _LISTS:
            words += [f"a list (each item {_in_words(args[0])})"]
        elif origin in _TABLES and args[1] is not Any:
            words += [f"a table (each value {_in_words(args[1])})"]
        elif origin in _TABLES or is_dataclass(kind):
            words += ["a table"]
        elif kind is not NoneType:
            words += [_in_words(args[0]) if origin is Annotated else _NOUNS.get(kind, "any value")]
    return " or ".join(words)
