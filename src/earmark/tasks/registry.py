"""Finds a kind of task by its name, and makes one from a user's settings."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import cache
from inspect import isabstract
from pkgutil import resolve_name
from typing import Any, get_type_hints

from earmark.errors import InputError, suggest
from earmark.protocols import protocol_named
from earmark.settings import check_setting
from earmark.tasks.base import Task

# Written as entry points are, so that a plug-in can do all that a built-in task does.
KINDS: dict[str, str] = {
    "transcribe": "earmark.tasks.transcription.transcribe:Transcribe",
    "conversation": "earmark.tasks.conversation:Conversation",
    "classify": "earmark.tasks.closed.classify:Classify",
    "extract": "earmark.tasks.extraction.extract:Extract",
    "answer": "earmark.tasks.open_ended.answer:Answer",
    "choose": "earmark.tasks.closed.choose:Choose",
    "yesno": "earmark.tasks.closed.yesno:YesNo",
    "translate": "earmark.tasks.open_ended.translate:Translate",
    "describe": "earmark.tasks.closed.describe:Describe",
    "number": "earmark.tasks.open_ended.number:FinalNumber",
    "rate": "earmark.tasks.open_ended.rate:Rate",
    "refuse": "earmark.tasks.open_ended.refuse:Refuse",
    "follow": "earmark.tasks.open_ended.follow:Follow",
    "latency": "earmark.tasks.latency:Latency",
    "codeswitch": "earmark.tasks.transcription.codeswitch:CodeSwitch",
    "languages": "earmark.tasks.closed.languages:Languages",
    "judge": "earmark.judge.task:Agreement",
    "speak": "earmark.judge.speak:Speak",
}


class TaskUnavailableError(InputError):
    """A task's plug-in is absent or broken, or no longer fits what was stored."""


def kinds() -> dict[str, str]:
    """Each kind's name and where it lives: the built-in ones, then installed plug-ins."""
    from importlib.metadata import entry_points

    plugins = {p.name: f"{p.module}:{p.attr}" for p in entry_points(group="earmark.tasks")}
    return KINDS | {name: place for name, place in plugins.items() if name not in KINDS}


def offered() -> list[str]:
    """The kinds that `--task` takes. Speech is made and judged by a command of its own."""
    return [kind for kind in kinds() if not (traits(kind).pairwise or traits(kind).spoken)]


def task_class(kind: str) -> type[Task]:
    """The class of a kind. Only its own module is imported."""
    if kind not in KINDS and kind not in kinds():
        hint = suggest(kind, offered())
        raise InputError(f"Unknown task {kind!r}. {hint} A plug-in's task needs it installed.")
    return _load(kind)


def traits(kind: str) -> type[Task]:
    """The class whose traits say how to show a result, which needs no plug-in to be shown."""
    try:
        return _load(kind)
    except TaskUnavailableError:
        return Task


def make_task(kind: str, /, **settings: Any) -> Task:
    """A task that is still to be prepared. A setting that it lacks or cannot use is named."""
    cls = task_class(kind)
    known = [field.name for field in fields(cls) if field.init]
    hints = get_type_hints(cls)
    for name, value in settings.items():
        if name not in known:
            raise InputError(f"The {kind} task has no setting {name!r}. {suggest(name, known)}")
        check_setting(f"The {kind} task's setting {name!r}", value, hints[name])
    protocol_named(settings.get("protocol", "default"))
    return cls(**settings)


def check_protocol(name: str, tasks: Collection[str]) -> None:
    """Refuse a protocol that would sign a run's figures and change none of them."""
    kind = protocol_named(name).task
    if kind and not any(issubclass(task_class(own), task_class(kind)) for own in tasks):
        raise InputError(
            f"--protocol {name} is for --task {kind}, and has nothing to say on this run's "
            f"task: {', '.join(sorted(set(tasks)))}."
        )


def stored_task(kind: str, settings: Mapping[str, Any]) -> Task:
    """The prepared task of a stored run or a result, from the settings that were kept."""
    cls = _load(kind)
    if unknown := sorted(settings.keys() - {field.name for field in fields(cls)}):
        raise TaskUnavailableError(
            f"This run was made with another version of the task {kind!r}, which had the setting "
            f"{unknown[0]!r}. Install that version, or repeat the run's command."
        )
    return cls(**settings)


@cache
def _load(kind: str) -> type[Task]:
    if (place := KINDS.get(kind) or kinds().get(kind)) is None:
        raise TaskUnavailableError(
            f"This run's task, {kind!r}, is not installed. Install the plug-in that provides it, "
            "or the newer earmark that made the run."
        )
    try:
        found = resolve_name(place)
    except Exception as error:
        raise TaskUnavailableError(
            f"The task {kind!r} ({place}) failed to load: {error!r}"
        ) from error
    is_task = isinstance(found, type) and issubclass(found, Task)
    if not is_task or getattr(found, "kind", None) != kind:
        raise TaskUnavailableError(
            f"The task {kind!r} ({place}) must be a subclass of earmark.tasks.Task "
            f"whose `kind` is {kind!r}."
        )
    if isabstract(found):
        lacking = ", ".join(sorted(found.__abstractmethods__))
        raise TaskUnavailableError(f"The task {kind!r} ({place}) does not define: {lacking}.")
    cls: type[Task] = found
    return cls
