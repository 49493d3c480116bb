"""The suites that ship with earmark: each is NAME.toml here, with its datasheet in NAME.md."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from earmark.errors import InputError, suggest

_FOLDER = Path(__file__).parent


def names() -> dict[str, str]:
    """Each suite's name, with one line about it."""
    import tomllib

    return {
        name: tomllib.loads(path.read_text(encoding="utf-8"))["summary"]
        for name, path in _shipped().items()
    }


def is_suite(data: str, options: Collection[str] = ()) -> bool:
    """Whether DATA is `NAME`, `FILE.toml`, or either followed by `/PART`.

    A user's own data that happens to have a suite's name comes first, unless `options` has one
    that only a suite takes. A folder of that name does not hide the suite's parts.
    """
    head, parts = _divide(data)
    if head not in _shipped():
        return head.lower().endswith(".toml")
    if not Path(head).exists() or "sources" in options or "tier" in options:
        return True
    return all(re.fullmatch(r"[\w-]+", part) for part in parts) and not os.path.lexists(data)


def locate(data: str | Path) -> tuple[Path, list[str]]:
    """The suite's file, and the parts or axes that are named after it."""
    head, chosen = _divide(str(data))
    if head.lower().endswith(".toml"):
        if not Path(head).is_file():
            raise InputError(f"{head}: there is no such suite file.")
        return Path(head), chosen
    if head not in (shipped := _shipped()):
        raise InputError(f"There is no suite {head!r}. {suggest(head, shipped)}")
    return shipped[head], chosen


def datasheet(name: str | Path) -> str:
    """A suite's sources, credit, licences and limits, as Markdown."""
    path = locate(name)[0].with_suffix(".md")
    if not path.is_file():
        raise InputError(f"{name} has no datasheet. It would be {path}.")
    return path.read_text(encoding="utf-8")


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def _divide(data: str) -> tuple[str, list[str]]:
    head, slash, tail = data.rpartition("/")
    if not slash or tail.lower().endswith(".toml"):
        return data, []
    return head, [name for name in tail.split(",") if name]
