"""`earmark run`: ask systems about audio, and compare them."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from earmark.api.evaluate import call_settings, evaluate, repeats_of
from earmark.api.live import swept, with_speech_spans
from earmark.api.options import SEED, Data, PartOptions, RunOptions, checked_options, command_line
from earmark.api.parts import parts_and_columns
from earmark.api.systems import Systems, by_name, make_system, reuse_warnings, with_controls
from earmark.errors import InputError
from earmark.report.decision.criteria import Criteria
from earmark.report.report import Report
from earmark.runner.settings import Progress
from earmark.suites.catalog import is_suite
from earmark.suites.comparison import ComparisonFile, read_comparison
from earmark.suites.downloads import announce
from earmark.systems.column import ColumnSystem
from earmark.systems.composites.cascade import leaves, listens


def run(data: Data, systems: Systems | None = None, **options: Unpack[RunOptions]) -> Report:
    """Have each system answer each sample, and say which is better.

    Replies are stored as they arrive, so the same call again asks only for what is missing.

    Args:
        data: A manifest, a folder, `hf:NAME`, a suite's name or file, or rows in memory.
        systems: Names such as `"whisper:base"`, or a mapping from names of your own to those, to
            plain functions or to `System` objects. A suite file may name its own.
        **options: The command's flags, such as `task="classify"` and `snr=[10, 0]`.

    Returns:
        The report. A request that failed raises nothing, and makes `Report.complete` false.

    Raises:
        InputError: The data, a system or an option is wrong.
        EarmarkError: The store cannot be read or written.
    """
    return run_with(data, systems, options, Progress())


def run_with(
    data: Data, systems: Systems | None, options: RunOptions, progress: Progress
) -> Report:
    options = checked_options(options, RunOptions)
    suite = isinstance(data, str | Path) and is_suite(str(data), options)
    file = read_comparison(str(data)) if suite else ComparisonFile()
    given = by_name(file.systems if systems is None else systems)
    folder = file.folder if systems is None else Path()
    asked = file.options | options
    live = bool(asked.get("live") or asked.get("settings", {}).get("live"))
    chosen = {name: make_system(name, system, file, folder, live) for name, system in given.items()}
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
        chosen = with_controls(chosen, controls, guessable)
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
