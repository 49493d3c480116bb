"""The paths that a user gives, with `--field`, to the text in JSON of an unknown shape."""

from collections.abc import Iterable
from typing import Any

from earmark.data.table import brief
from earmark.errors import InputError


class FieldPaths:
    """JMESPath expressions. They remember which of them have found a text."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._paths = {path: _compiled(path) for path in paths}
        self._unused = set(self._paths)

    def __bool__(self) -> bool:
        return bool(self._paths)

    def text(self, value: Any) -> str | None:
        """What the first of the paths to find anything finds. A list of texts is joined.

        Raises `ValueError` with the cause.
        """
        for path, expression in self._paths.items():
            if (found := expression.search(value)) is None:
                continue
            parts = found if isinstance(found, list) else [found]
            if not all(isinstance(part, str) for part in parts):
                raise ValueError(f"--field {path} must lead to text, and leads to {brief(found)}.")
            self._unused -= {path} if parts else set()
            return " ".join(part.strip() for part in parts)
        return None

    def objects(self, value: Any) -> list[Any] | None:
        """The list of objects that the first of the paths to find anything finds, if it is one."""
        for path, expression in self._paths.items():
            if (found := expression.search(value)) is None:
                continue
            if not (found and isinstance(found, list) and isinstance(found[0], dict)):
                return None
            self._unused -= {path}
            return found
        return None

    def refuse_unused(self) -> None:
        """Refuse a path that found nothing, or a typo would get some other text scored."""
        if self._unused:
            raise InputError(
                f"--field {min(self._unused)} finds no text in any file. Check its spelling and "
                "its capitals. It starts at the top of a result file, or of a row of replies."
            )


def _compiled(path: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(path)
    except jmespath.exceptions.JMESPathError:
        raise InputError(
            f"--field {path}: not a path. Write it as in results.utterances[].text."
        ) from None
