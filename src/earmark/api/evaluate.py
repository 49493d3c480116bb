"""The flow that every command shares: parts and systems in, a stored report out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from earmark.api.conclude import conclude, with_criteria
from earmark.api.options import SEED, DecisionOptions, JudgeOptions, RequestOptions, RunOptions
from earmark.errors import InputError
from earmark.filenames import escape_bytes
from earmark.report.analysis.part import Analysis, analyse
from earmark.report.analysis.slices import slicings
from earmark.report.report import Report
from earmark.runner.record import Record
from earmark.runner.schedule import execute
from earmark.runner.scoring import Missing
from earmark.runner.settings import Progress, Settings
from earmark.systems.base import AnySystem
from earmark.systems.composites.cascade import leaves
from earmark.systems.composites.speaker_notes import speaker_notes
from earmark.systems.hosted.notes import language_notes, notes
from earmark.systems.registry import resolve
from earmark.tasks.part import Part
from earmark.tasks.transcription.live_figures import TIMINGS
from earmark.tasks.transcription.transcribe import Transcribe

Stage = tuple[Record, list[Analysis]]
_MOST_REPEATS = 100


def call_settings(
    options: RequestOptions, seed: int = SEED, progress: Progress | None = None
) -> Settings:
    fresh, ray = options.get("fresh", False), options.get("ray", False)
    return Settings(
        store=options.get("store", ".earmark"),
        concurrency=options.get("concurrency"),
        timeout=options.get("timeout"),
        budget=options.get("budget"),
        dry_run=options.get("dry_run", False),
        max_age=None if fresh is False else 0 if fresh is True else fresh,
        until_decided=options.get("until_decided", False),
        ray="local" if ray is True else ray or None,
        seed=seed,
        progress=progress or Progress(),
    )


def repeats_of(options: RunOptions | JudgeOptions) -> range:
    """The numbers of the repeats. They run in order, so that a budget goes to the first."""
    if not 1 <= (count := options.get("repeats", 1)) <= _MOST_REPEATS:
        raise InputError(f"--repeats must be from 1 to {_MOST_REPEATS}, not {count}.")
    if count > 1 and options.get("until_decided"):
        raise InputError("--until-decided cannot stop a run with --repeats. Leave one out.")
    return range(1, count + 1)


def evaluate(
    parts: Sequence[Part],
    systems: Mapping[str, AnySystem],
    settings: Settings,
    *,
    command: str = "",
    missing: Missing = "skip",
    origin: Mapping[str, Any] | None = None,
    earlier: Stage | None = None,
    deciding: DecisionOptions | None = None,
) -> Report:
    """Run the parts, score them and store the run.

    `origin` is `{"make": "module:function", "arguments": [...]}`: a call that makes the same parts
    again, through which a reopened run finds its audio. `earlier` is a stage that made what the
    parts are about. Its parts come last in the run, and `parts` may then be empty.
    """
    parts, wishes = with_criteria(parts, map(escape_bytes, systems), deciding or {})
    record, analyses = run_stage(parts, systems, settings, missing) if parts else (Record([]), [])
    if earlier is not None:
        record, analyses = _joined(record, earlier[0]), analyses + earlier[1]
    record.origin = {**(origin or {}), "seed": settings.seed, "missing": missing} | wishes
    return conclude(record, analyses, command, None if settings.dry_run else settings.store)


def run_stage(
    parts: Sequence[Part], systems: Mapping[str, AnySystem], settings: Settings, missing: Missing
) -> Stage:
    """Get and score the answers. A dry run has no analyses."""
    for part in parts:
        slicings(part)  # A bad --by is refused before anything is spent.
        _check_references(part, settings)
    warnings = tuple(dict.fromkeys(note for part in parts for note in _warnings(part, systems)))
    for warning in warnings:
        settings.progress.say(warning)
    parts = [replace(parts[0], notes=(*parts[0].notes, *warnings)), *parts[1:]]
    systems = {escape_bytes(name): system for name, system in systems.items()}
    record, scores = execute(parts, systems, replace(settings, missing=missing))
    return record, analyse(record.trials, settings.seed, missing, scores) if scores else []


def _check_references(part: Part, settings: Settings) -> None:
    """Say that references are missing while the user can still stop the run."""
    if not (missing := part.task.unreferenced(part.samples)):
        return
    if settings.until_decided and missing == len(part.samples) and part.metric not in TIMINGS:
        timed = " To stop on the delay, add --metric final_latency_p50."
        raise InputError(
            "--until-decided stops once the references show a winner, and there are none. "
            f"To spend less, use --limit N or --budget USD.{timed * bool(part.task.live_mode)}"
        )
    for note in part.notes if part.repeat == 1 else ():
        settings.progress.say(note)


def _joined(record: Record, earlier: Record) -> Record:
    counted = earlier.calls | record.calls
    calls = {key: earlier.calls.get(key, 0) + record.calls.get(key, 0) for key in counted}
    plan = None if earlier.plan is None else earlier.plan + (record.plan or [])
    return Record(record.trials + earlier.trials, calls, plan)


def _warnings(part: Part, systems: Mapping[str, AnySystem]) -> Iterator[str]:
    """What to know of the hosted models, graders included, before anything is spent on them."""
    terms = tuple(task.keywords) if isinstance(task := part.task, Transcribe) and task.hints else ()
    if part.task.has_turns and (request := part.task.ask(part.samples[0], ())):
        for name, system in systems.items():
            clips = (clip for sample in part.samples for clip in sample.clips)
            yield from (f"{name}: {note}" for note in speaker_notes(system, request, clips))
    for name, system in systems.items():
        languages = (sample.language for sample in part.samples)
        yield from (f"{name}: {note}" for note in language_notes(system, languages))
    graders = {spec: resolve(spec) for spec in part.task.helpers()}
    for name, system in (*systems.items(), *graders.items()):
        yield from (f"{name}: {note}" for leaf in leaves(system) for note in notes(leaf, terms))
