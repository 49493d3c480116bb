"""Request bodies, and careful reading of the JSON that comes back."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import orjson

from earmark.systems.base import GarbledError
from earmark.text.language import primary

T = TypeVar("T")

_BOUNDARY = secrets.token_hex(16)


@dataclass(frozen=True, slots=True)
class Body:
    data: bytes
    type: str


def json_body(value: object) -> Body:
    return Body(orjson.dumps(value), "application/json")


def form_body(
    fields: Mapping[str, Any],
    wav: bytes,
    part: str = "file",
    filename: str = "audio.wav",
    kind: str = "audio/wav",
) -> Body:
    """A multipart form with the audio as `part`, built in one piece so that it is one write."""
    start = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
    head = "".join(f'{start}"{name}"\r\n\r\n{value}\r\n' for name, value in pairs(fields))
    head += f'{start}"{part}"; filename="{filename}"\r\nContent-Type: {kind}\r\n\r\n'
    data = b"".join((head.encode(), wav, f"\r\n--{_BOUNDARY}--\r\n".encode()))
    return Body(data, f"multipart/form-data; boundary={_BOUNDARY}")


def pairs(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Fields as a form or a query takes them: a list repeats its name, and None is left out."""
    for name, values in fields.items():
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is not None:
                yield name, value if isinstance(value, str) else orjson.dumps(value).decode()


def two_letters(language: str | None) -> str | None:
    """ISO 639-1, as several services demand. A language with no such code is left to detection."""
    code = primary(language) if language else None
    return code if code and len(code) == 2 else None


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `over` laid on it, table by table. A value of None is left out."""
    result = dict(base)
    for name, value in over.items():
        nested = isinstance(value, Mapping) and isinstance(result.get(name), Mapping)
        result[name] = merged(result[name], value) if nested else value
    return {name: value for name, value in result.items() if value is not None}


def find(kind: type[T], value: Any, *path: str | int) -> T | None:
    """The value at `path` in parsed JSON, or None unless it is there and of that kind."""
    value = _at(value, path)
    return value if isinstance(value, kind) else None


def need(kind: type[T], value: Any, *path: str | int) -> T:
    """As `find`, for a value without which the body is not an answer at all."""
    found = find(kind, value, *path)
    if found is None:
        raise GarbledError(f"The service's reply has no {'.'.join(map(str, path))}.")
    return found


def amount(value: Any, *path: str | int) -> float:
    """A reported count or duration, or 0 where there is none."""
    value = _at(value, path)
    return value if type(value) in (int, float) and 0 < value < 2**53 else 0


def count(value: Any, *path: str | int) -> int:
    return int(amount(value, *path))


def _at(value: Any, path: tuple[str | int, ...]) -> Any:
    try:
        for step in path:
            value = None if isinstance(value, str) else value[step]
    except (LookupError, TypeError):
        return None
    return value
