"""`earmark judge`: which assistant's spoken replies are better, and can the judge be trusted?"""

from collections.abc import Mapping
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any, Unpack
from urllib.parse import urlsplit
from urllib.request import urlopen

from earmark.api.assistants import Lineup, named_assistants, save_replies
from earmark.api.blueprint import language_of, models_of
from earmark.api.evaluate import Stage, call_settings, evaluate, repeats_of, run_stage
from earmark.api.options import (
    SEED,
    JudgeOptions,
    ScoringOptions,
    as_list,
    checked_options,
    command_line,
)
from earmark.api.parts import sliced
from earmark.api.systems import Systems, resolve_systems
from earmark.data.load import Dataset
from earmark.data.sampling import take
from earmark.errors import InputError
from earmark.hashing import digest
from earmark.hub import cache_folder
from earmark.judge.judges import make_judges
from earmark.judge.pairing import load_pairs
from earmark.judge.pairs import add_hashes, add_lengths
from earmark.judge.short_judge import SHORT_NOTE, ShortJudge
from earmark.judge.speak import judge_signature
from earmark.report.analysis.slices import slicings
from earmark.report.report import Report
from earmark.runner.plan import check_prices
from earmark.runner.record import Trial
from earmark.runner.settings import Progress, Settings
from earmark.suites.build import build
from earmark.suites.catalog import is_suite
from earmark.suites.downloads import announce
from earmark.systems.base import AnySystem
from earmark.tasks.part import Part
from earmark.tasks.registry import check_protocol, make_task
from earmark.writing import write_output

_LARGEST_DOWNLOAD = 50_000_000


def judge_pairs(data: str | Path, systems: Systems, **options: Unpack[JudgeOptions]) -> Report:
    """Have a model judge which of two spoken replies is better, for each pair.

    Args:
        data: A pairs file, a suite's name, or a manifest or folder of prompts. Prompts need the
            option `assistants`, which maps names to systems that speak, or `replies`, or both.
        systems: The chat models that judge, in any form that `run` takes.
        **options: The command's flags, such as `judges=["trace", "audio"]`. TRACE is the default.

    Returns:
        The report, on the assistants and on the judges.

    Raises:
        InputError: The data, a system or an option is wrong.
    """
    return judge_with(data, systems, options, Progress())


def judge_with(
    data: str | Path, systems: Systems, options: JudgeOptions, progress: Progress
) -> Report:
    options = checked_options(options, JudgeOptions)
    settings = call_settings(options, options.get("seed", SEED), progress).with_shared_budget()
    chats, models = resolve_systems(systems), models_of(options)
    kinds, ablate = as_list(options.get("judges")) or ["trace"], as_list(options.get("ablate"))
    protocol = options.get("protocol", "default")
    check_protocol(protocol, ["judge"])
    judges = make_judges(chats, kinds, models.blueprint(protocol), ablate=ablate, protocol=protocol)
    earlier = _speak(data, options, judges, settings) if options.get("assistants") else None
    if earlier is None and "save_replies" in options:
        raise InputError("--save-replies saves what each --assistant says, and there is none.")
    parts = [
        replace(part, repeat=repeat)
        for repeat in repeats_of(options)
        for part in judge_parts(data, options, earlier and earlier[0].trials[repeat - 1])
    ]
    announce(parts)
    for part in parts:
        add_lengths(part.samples)
        add_hashes(() if _is_suite(data, options) else part.samples)
        part.notes += tuple(models.notes() if {"trace", "trace-short"} & {*kinds} or ablate else ())
        part.notes += (SHORT_NOTE,) * any(isinstance(j, ShortJudge) for j in judges.values())
    if earlier is not None:  # A function or an object is recorded by its name alone.
        given = named_assistants(options["assistants"]).items()
        options["assistants"] = {n: spec if isinstance(spec, str) else n for n, spec in given}
    return evaluate(
        parts,
        judges,
        settings,
        command=command_line("judge", data, "-s", chats, options),
        missing=options.get("missing", "skip"),
        origin={"make": "earmark.api.judge:judge_parts", "arguments": [data, options]},
        earlier=earlier,
    )


def _speak(
    data: str | Path, options: JudgeOptions, judges: Mapping[str, AnySystem], settings: Settings
) -> Stage:
    """Make the assistants' replies, once it is sure that they could then be judged."""
    if not (planned := judge_parts(data, options)):
        raise InputError(f"{data}: no prompt would have a reply from two assistants.")
    slicings(planned[0])
    check_prices(judges, settings)
    lineup = Lineup.read(data, options, language_of(options))
    part, assistants = lineup.speaking(
        options, judge_signature(next(iter(judges)), planned[0].task)
    )
    folder = Path(options["save_replies"]).expanduser() if "save_replies" in options else None
    if folder:
        lineup.check_folder(folder)
    every_reply = replace(settings, until_decided=False)
    parts = [replace(part, repeat=repeat) for repeat in repeats_of(options)]
    record, analyses = run_stage(parts, assistants, every_reply, options.get("missing", "skip"))
    if folder and not settings.dry_run:
        save_replies(record.trials[0], folder)
    return record, analyses


def judge_parts(data: str | Path, options: JudgeOptions, spoken: Trial | None = None) -> list[Part]:
    """The pairs, with the task that asks about them. `spoken` has the replies that were made."""
    settings: dict[str, Any] = {"swap": False} if options.get("one_order") else {}
    settings |= {name: value for name, value in options.items() if name in ("rule", "prompt")}
    if _is_suite(data, options):
        parts = _suite_parts(data, options, settings)
    elif not (parts := _own_parts(data, options, settings, spoken)):
        return []
    if language := language_of(options):
        for sample in (sample for part in parts for sample in part.samples):
            sample.fields["language"] = sample.language or language
    return sliced(parts, ScoringOptions(by=options.get("by", ())))


def _is_suite(data: str | Path, options: JudgeOptions) -> bool:
    return is_suite(str(data), ["sources"] if "labels" in options else options)


def _own_parts(
    data: str | Path, options: JudgeOptions, settings: dict[str, Any], spoken: Trial | None
) -> list[Part]:
    if "labels" in options or "sources" in options:
        raise InputError(
            f"--labels and --source are for suites, and {data} is not one. "
            "A pairs file holds its labels in its own columns."
        )
    seed, protocol = options.get("seed", SEED), options.get("protocol", "default")
    limit = options.get("limit")
    if options.get("assistants"):
        pairs, limit = Dataset(Lineup.read(data, options, language_of(options)).pairs(spoken)), None
    else:
        pairs = load_pairs(data, options.get("replies", ()))
    task = make_task("judge", seed=seed, protocol=protocol, **settings)
    task.prepare(pairs.samples)
    if not (samples := take(pairs.samples, limit, seed)):
        return []
    return [Part("judge", task, samples, cluster="prompt_id", notes=tuple(pairs.notes))]


def _suite_parts(suite: str | Path, options: JudgeOptions, settings: dict[str, Any]) -> list[Part]:
    if "replies" in options or "assistants" in options:
        flag = "--replies" if "replies" in options else "--assistant"
        raise InputError(f"The suite {suite} has its own replies, so {flag} is not taken.")
    sources = {name: str(place) for name, place in options.get("sources", {}).items()}
    if "labels" in options:
        sources["labels"] = _local(str(options["labels"]))
    parts = build(
        suite,
        limit=options.get("limit"),
        seed=options.get("seed", SEED),
        protocol=options.get("protocol", "default"),
        sources=sources,
        settings=settings,
        dry_run=options.get("dry_run", False),
    )
    if not all(part.task.pairwise for part in parts):
        raise InputError(f"{suite} holds no pairs to judge. Use `earmark run`.")
    return [replace(part, cluster=part.cluster or "prompt_id") for part in parts]


def _local(place: str) -> str:
    """A path as it is, and a URL as a fresh copy in the cache."""
    if not place.startswith(("http://", "https://")):
        return place
    try:
        with urlopen(place, timeout=60) as response:
            content = response.read(_LARGEST_DOWNLOAD + 1)
            page = response.headers.get_content_type() == "text/html"
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(f"{place} could not be downloaded: {error}") from error
    if page:
        raise InputError(f"{place} is a web page. Give the address of the raw file.")
    if len(content) > _LARGEST_DOWNLOAD:
        raise InputError(f"{place} is over {_LARGEST_DOWNLOAD // 10**6} MB, too large for labels.")
    copy = cache_folder() / "labels" / f"{digest(place)}{Path(urlsplit(place).path).suffix}"
    write_output(copy, content)
    return str(copy)
