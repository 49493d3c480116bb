"""`earmark run`: ask systems about audio, and compare them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, cast

from earmark.api.evaluate import call_settings, evaluate, repeats_of
from earmark.api.live import swept, with_speech_spans
from earmark.api.options import SEED, Data, PartOptions, RunOptions, checked_options, command_line
from earmark.api.parts import parts_and_columns
from earmark.errors import InputError
from earmark.report.decision.criteria import Criteria
from earmark.report.report import Report
from earmark.runner.settings import Progress
from earmark.suites.catalog import is_suite
from earmark.suites.comparison import ComparisonFile, read_comparison
from earmark.suites.downloads import announce
from earmark.systems.base import AnySystem, Composite, System
from earmark.systems.column import ColumnSystem, ReferenceSystem
from earmark.systems.composites.cascade import Cascade, NoAudio, leaves, listens
from earmark.systems.registry import resolve

Given = str | System | Callable[..., Any]
Systems = Given | Iterable[Given] | Mapping[str, Given]

_TRANSCRIBER = "whisper:base"


def run(data: Data, systems: Systems | None = None, **options: Unpack[RunOptions]) -> Report:
    """Have each system answer each sample, and say which is better.

    `systems` are names such as `"whisper:base"`, or a mapping from names of your own to those, to
    plain functions or to `System` objects. The options are the command's flags, such as
    `task="classify"` and `snr=[10, 0]`. A suite file may name its own systems and limits.

    Replies are stored as they arrive, so the same call again asks only for what is missing.
    """
    return run_with(data, systems, options, Progress())


def run_with(
    data: Data, systems: Systems | None, options: RunOptions, progress: Progress
) -> Report:
    options = checked_options(options, RunOptions)
    suite = isinstance(data, str | Path) and is_suite(str(data))
    file = read_comparison(str(data)) if suite else ComparisonFile()
    given = _named(file.systems if systems is None else systems)
    folder = file.folder if systems is None else Path()
    asked = file.options | options
    live = bool(asked.get("live") or asked.get("settings", {}).get("live"))
    chosen = {name: _system(name, system, file, folder, live) for name, system in given.items()}
    specs = [system if isinstance(system, str) else name for name, system in given.items()]
    command = command_line("run", data, "-s", () if systems is None else specs, options)
    own = Criteria().updated(file.options)
    if systems is not None:  # The file's prices may be of systems that are now left out.
        own = replace(own, prices={name: usd for name, usd in own.prices.items() if name in given})
    merged = file.options | {"prices": None} | options | own.updated(options).given()
    options = checked_options(merged, RunOptions)
    options = _with_live_setting(options)
    settings = call_settings(options, options.get("seed", SEED), progress)
    columns = [leaf for s in chosen.values() for leaf in leaves(s) if type(leaf) is ColumnSystem]
    outputs = list(dict.fromkeys(leaf.column for leaf in columns))
    parts, fields = parts_and_columns(data, options, outputs)
    for leaf in columns:
        leaf.column = fields.get(leaf.column, leaf.column)
    parts[0] = replace(parts[0], notes=(*parts[0].notes, *reuse_warnings(chosen)))
    if controls := options.get("controls"):
        guessable = any(part.task.guessable for part in parts)
        chosen = _with_controls(chosen, controls, guessable)
    if "sweep" in options:
        chosen = swept(chosen, options["sweep"])
    if own.given():
        try:  # A flag may bring the volume.
            replace(own, volume=own.volume or 1).check_parts(parts, list(chosen))
        except InputError as error:
            raise InputError(f"{data}, [decision]: {error}") from None
    if any(map(listens, chosen.values())):
        announce(parts)
        parts = [with_speech_spans(p, settings) if p.task.live_mode else p for p in parts]
    asking = {name: value for name, value in options.items() if name in PartOptions.__annotations__}
    origin = {"make": "earmark.api.parts:make_parts", "arguments": [data, asking, outputs]}
    return evaluate(
        [replace(part, repeat=repeat) for repeat in repeats_of(options) for part in parts],
        chosen,
        settings,
        command=command,
        missing=options.get("missing", "skip"),
        origin=origin if isinstance(data, str | Path) else None,
        deciding=options,
    )


def _with_live_setting(options: RunOptions) -> RunOptions:
    """`--live` is a setting of the transcription task, and so reaches a suite's parts too."""
    mode = "native" if options.get("live") is True else options.get("live")
    if "sweep" in options and mode != "native":
        raise InputError("--sweep needs --live native, under which a system ends the turn itself.")
    if not mode:
        return options
    if options.get("task", "transcribe") != "transcribe":
        raise InputError(f"--live is for transcription, and not for --task {options['task']}.")
    return {**options, "settings": {**options.get("settings", {}), "live": mode}}


def resolve_systems(systems: Systems) -> dict[str, AnySystem]:
    """Each system under its name. This loads no model and needs no key."""
    return {
        n: _system(n, system, ComparisonFile(), Path()) for n, system in _named(systems).items()
    }


def _named(systems: Systems) -> dict[str, Given]:
    named: dict[str, Given] = {}
    if isinstance(systems, Mapping):
        named |= systems
    else:
        many = isinstance(systems, Iterable) and not isinstance(systems, str)
        for system in cast(Iterable[Given], systems if many else [systems]):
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


def _system(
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


def _with_controls(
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
