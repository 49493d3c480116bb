"""The keyword arguments of `run` and `score`. Each mirrors the flag of the same name."""

import json
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, get_type_hints

import orjson

from earmark.errors import InputError, suggest
from earmark.settings import check_setting

Data = str | Path | Iterable[Mapping[str, Any]]
"""A file, a folder, `hf:NAME`, a suite's name, or rows in memory."""

SEED = 42


class Scoring(TypedDict, total=False):
    """How replies are scored. A stored run can be scored again with any of these."""

    normalizer: str
    replacements: str | Path | Mapping[str, str]
    keywords: str | Path | Sequence[str]
    protocol: Literal["default", "paper"]
    by: str | Sequence[str]
    cluster: str
    missing: Literal["skip", "worst"]
    settings: Mapping[str, Any]
    encoding: str


class Reading(Scoring, total=False):
    """What the data means."""

    task: str
    target: str
    labels: Sequence[str]
    columns: Mapping[str, str]
    language: str
    channel: str | int
    replies: str | Path | Sequence[str | Path]
    field: str | Sequence[str]
    assume: Mapping[str, str]
    limit: int
    seed: int


class Asking(Reading, total=False):
    """What systems are asked, and what they hear."""

    prompt: str
    grader: str
    snr: Sequence[float]
    noise: str | Path
    telephone: bool
    reverb: Sequence[float]
    packet_loss: Sequence[float]
    tier: str
    sources: Mapping[str, str | Path]


class Calling(TypedDict, total=False):
    """How the calls are made."""

    store: str | Path
    concurrency: int
    timeout: float
    budget: float
    dry_run: bool
    fresh: bool | float
    until_decided: bool
    ray: bool | str


class Running(Asking, Calling, total=False):
    controls: bool | str


def checked(options: Mapping[str, Any], known: type) -> Any:
    """The options that were really given. A wrong name or type is an `InputError`."""
    hints = get_type_hints(known)
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in hints:
            raise InputError(f"Unknown option {name!r}. {suggest(name, hints)}")
        check_setting(f"The option {name}", value, hints[name])
    if abs(given.get("seed", 0)) >= 2**63:
        raise InputError("The seed must fit in 63 bits.")
    return given


def several(value: str | Path | Iterable[Any] | None) -> list[Any]:
    """One name, or many."""
    return [value] if isinstance(value, str | Path) else list(value or ())


def command_line(
    command: str, data: Data, flag: str, names: Iterable[str], options: Mapping[str, Any]
) -> str:
    """The command that repeats a run, whether it began in a shell or in Python."""
    place = str(data) if isinstance(data, str | Path) else "DATA"
    words = ["earmark", command, f"./{place}" if place.startswith("-") else place]
    for name in names:
        words += [flag, name]
    for name, value in options.items():
        words += _flag(name, value)
    return shlex.join(words)


_FLAGS = {"columns": "--column", "settings": "--set", "sources": "--source"}


def _flag(name: str, value: Any) -> Iterator[str]:
    flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
    if isinstance(value, bool):
        yield from [flag] if value else []
    elif _needs_json(name, value):
        yield from _flag("settings", {name: value})
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _pair(flag, f"{key}={_setting(item) if name == 'settings' else item}")
    elif name in ("by", "replies", "field"):
        for item in several(value):
            yield from _pair(flag, str(item))
    elif isinstance(value, list | tuple):
        if value:
            words = (v if isinstance(v, str) else str(v).removesuffix(".0") for v in value)
            yield f"{flag}={','.join(words)}"
    else:
        yield from _pair(flag, str(value))


def _needs_json(name: str, value: Any) -> bool:
    """Whether the option's own flag, which takes a file or a list with commas, cannot say it."""
    if name == "labels":
        return any("," in label or label != label.strip() for label in value)
    return name in ("keywords", "replacements") and not isinstance(value, str | Path)


def _setting(value: Any) -> str:
    """As `--set` reads it: JSON where it can be, and text otherwise."""
    if isinstance(value, str):
        try:
            json.loads(value)
        except (ValueError, RecursionError):
            return value
    return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode()


def _pair(flag: str, value: str) -> tuple[str, ...]:
    return (f"{flag}={value}",) if value.startswith("-") else (flag, value)
