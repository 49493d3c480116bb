"""JMESPaths into a described service's reply. One that finds nothing is never taken for silence."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from earmark.errors import InputError

_PROJECTION = re.compile(r"\[\s*[]*?]")
_KINDS = {str: "text", bool: "true or false", int: "number", float: "number"}
_MOST_PLACES, _DEEPEST = 200, 12


class ReplyPath:
    """Its methods raise `ValueError` with the cause."""

    def __init__(self, setting: str, path: str) -> None:
        self.setting, self.path = setting, path
        if _compiled(path) is None:
            raise InputError(
                f"`{setting}` is not a JMESPath: {path!r}. Write it as in results[0].transcript."
            )

    def text(self, body: Any) -> str:
        """A list of texts is joined."""
        found = self._search(body)
        parts = found if isinstance(found, list) else [found]
        if not all(isinstance(part, str) for part in parts):
            raise self._fault("does not lead to text", body)
        return found if isinstance(found, str) else " ".join(filter(None, map(str.strip, parts)))

    def rows(self, body: Any) -> list[dict[str, Any]]:
        found = self._search(body)
        if not isinstance(found, list) or not all(isinstance(row, dict) for row in found):
            raise self._fault("does not lead to a list of objects", body)
        if not found:
            raise self._fault("finds nothing", body)
        return found

    def _search(self, body: Any) -> Any:
        try:
            found = _compiled(self.path).search(body)
        except ValueError:  # Its message would quote the whole body.
            raise self._fault("calls a function that is unknown or does not fit", body) from None
        if found is None or (found == [] and not self._meets_empty_list(body)):
            raise self._fault("finds nothing", body)
        return found

    def _meets_empty_list(self, body: Any) -> bool:
        """`turns[].txet` gives [] just as silence does, but only in silence is `turns` empty."""
        cuts = [match.start() for match in _PROJECTION.finditer(self.path)]
        for number, cut in enumerate([*cuts, len(self.path)]):
            start = _compiled(self.path[:cut] or "@")
            found = start and start.search(body)
            if _hollow(found) and (found or number == 0):
                return True
        return False

    def _fault(self, cause: str, body: Any) -> ValueError:
        return ValueError(f"`{self.setting}` ({self.path}) {cause}. The reply has {shape(body)}")


def shape(body: Any) -> str:
    """The paths in a body, and what is at each. The longest texts come first."""
    places = list(islice(_places(body, "", 0), _MOST_PLACES))
    places.sort(key=lambda place: -place[1].count(" ") - 1 if isinstance(place[1], str) else 0)
    return ", ".join(f"{path or '@'} ({_kind(value)})" for path, value in places)


def _places(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if value and isinstance(value, list) and depth < _DEEPEST:
        yield from _places(value[0], f"{path}[{'' if value[1:] else 0}]", depth + 1)
    elif value and isinstance(value, dict) and depth < _DEEPEST:
        for key, item in value.items():
            plain = key.isascii() and key.isidentifier()
            name = key if plain else orjson.dumps(key.encode(errors="replace").decode()).decode()
            yield from _places(item, f"{path}.{name}".removeprefix("."), depth + 1)
    else:
        yield path, value


def _kind(value: Any) -> str:
    return _KINDS.get(type(value)) or ("null" if value is None else "more" if value else "empty")


def _hollow(value: Any) -> bool:
    return isinstance(value, list) and all(map(_hollow, value))


def _compiled(path: str) -> Any:
    """None if it is not a path. The library keeps what it has compiled."""
    import jmespath

    try:
        return jmespath.compile(path)
    except jmespath.exceptions.JMESPathError:
        return None
