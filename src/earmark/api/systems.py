"""From the systems that a user names or passes to those that are run, with their controls."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from earmark.errors import InputError
from earmark.suites.comparison import ComparisonFile
from earmark.systems.base import AnySystem, Composite, System
from earmark.systems.column import ReferenceSystem
from earmark.systems.composites.cascade import Cascade, NoAudio
from earmark.systems.registry import resolve

GivenSystem = str | System | Callable[..., Any]
Systems = GivenSystem | Iterable[GivenSystem] | Mapping[str, GivenSystem]

_TRANSCRIBER = "whisper:base"


def resolve_systems(systems: Systems) -> dict[str, AnySystem]:
    """Each system under its name. This loads no model and needs no key."""
    return {
        n: make_system(n, system, ComparisonFile(), Path())
        for n, system in by_name(systems).items()
    }


def by_name(systems: Systems) -> dict[str, GivenSystem]:
    named: dict[str, GivenSystem] = {}
    if isinstance(systems, Mapping):
        named |= systems
    else:
        many = isinstance(systems, Iterable) and not isinstance(systems, str)
        for system in cast(Iterable[GivenSystem], systems if many else [systems]):
            usual = getattr(system, "__name__", type(system).__name__)
            if (name := system if isinstance(system, str) else usual) in named:
                raise InputError(f"The system {name} is named twice.")
            named[name] = system
    if not named:
        raise InputError(
            "Name at least one system, as in -s whisper:base, or list them under `systems` in a "
            "suite file."
        )
    return named


def make_system(
    name: object, system: object, file: ComparisonFile, folder: Path, live: bool = False
) -> AnySystem:
    if not isinstance(name, str) or not name:
        raise InputError(f"A system's name must be text, not {name!r}.")
    if isinstance(system, str):
        return resolve(system, file.defined, folder, live=live)
    if isinstance(system, System | Composite):
        return system
    if not callable(system) or isinstance(system, type):
        raise InputError(f"A system is PROVIDER:MODEL, a function or a System; not {system!r}.")
    from earmark.systems.python.given_function import GivenFunction

    try:
        return GivenFunction(name, system)
    except InputError as error:
        raise InputError(f"system {name!r}: {error}") from error


def reuse_warnings(chosen: Mapping[str, AnySystem]) -> Iterator[str]:
    for name, system in chosen.items():
        if unwatched := getattr(system, "unwatched", None):
            yield (
                f"The stored replies of {name} are reused even if {', '.join(unwatched)} has "
                "changed. After such a change, give it a new name or pass fresh=True."
            )


def with_controls(
    chosen: dict[str, AnySystem], transcriber: bool | str, guessable: bool
) -> dict[str, AnySystem]:
    """For each model that takes a prompt: its cascade, its text control and its deaf control."""
    if not isinstance(transcriber, str):
        transcriber = next((name for name, s in chosen.items() if not s.reads), _TRANSCRIBER)
    added: dict[str, AnySystem] = {}
    for name, system in chosen.items():
        if isinstance(system, Cascade):
            model, reader = name.partition("+")[2] or name, system.second
        elif isinstance(system, System) and system.reads and system.stored:
            model, reader = name, system
            listener = chosen.get(transcriber) or resolve(transcriber)
            if not listener.hears:
                raise InputError(f"--controls {transcriber}: it takes no audio.")
            added[f"{transcriber}+{model}"] = Cascade(listener, reader)
        else:
            continue
        controls: dict[str, AnySystem] = {f"reference+{model}": Cascade(ReferenceSystem(), reader)}
        if guessable:
            controls[f"no-audio+{model}"] = NoAudio(reader)
        for control in controls.values():
            control.task_prompt = system.task_prompt
        added |= controls
    if not added:
        raise InputError("--controls needs a model that takes a prompt, or a cascade.")
    return chosen | {name: system for name, system in added.items() if name not in chosen}
