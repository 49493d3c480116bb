"""From DATA and the user's options to the parts that will be run or scored."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from earmark.api.options import SEED, Data, PartOptions, ScoringOptions, as_list
from earmark.audio.clip import Clean, Clip, Condition
from earmark.data.chunks import join_chunks
from earmark.data.load import Dataset, load
from earmark.data.readers.options import ReadOptions
from earmark.data.readers.vendors.field_paths import FieldPaths
from earmark.data.regions import read_regions
from earmark.data.sample import Sample
from earmark.data.samples import find_column
from earmark.data.sampling import take
from earmark.data.terms import read_replacements, read_terms
from earmark.errors import InputError
from earmark.filenames import escape_bytes
from earmark.protocols import protocol_named
from earmark.tasks.base import Task
from earmark.tasks.part import Part
from earmark.tasks.registry import check_protocol, make_task, task_class

_HERE = Path()
_CONDITIONS = ("conditions", "snr", "telephone", "reverb", "packet_loss")
_NOT_FOR_SUITES = ("task", "target", "language", "channel", "replies", "field", "assume")


def make_parts(
    data: Data, options: PartOptions, outputs: Sequence[str] = (), folder: Path = _HERE
) -> list[Part]:
    """The parts of a suite, or the one part of a manifest. `outputs` are columns of replies."""
    return parts_and_columns(data, options, outputs, folder)[0]


def parts_and_columns(
    data: Data, options: PartOptions, outputs: Sequence[str], folder: Path = _HERE
) -> tuple[list[Part], dict[str, str]]:
    """The parts, and the field that holds each of `outputs`, since reading may rename a column."""
    from earmark.suites.catalog import is_suite

    if isinstance(data, str | Path) and is_suite(str(data), options):
        return _suite_parts(data, options), {}
    for name in ("tier", "sources"):
        if name in options:
            raise InputError(f"--{name.removesuffix('s')} is for suites, and this data is not one.")
    if "noise" in options and not options.get("snr"):
        from earmark.audio.effects.conditions import uses_noise

        if not uses_noise(options.get("conditions", ())):
            raise InputError("--noise needs --snr, which says how loud it is: --snr 20,10,5,0.")
    conditions = _conditions(options, _noise(options)) or (Clean(),)
    dataset = read(data, options, outputs, audio=True, folder=folder)
    if outputs and dataset.outputs and len(dataset.outputs) != len(outputs):
        raise InputError(
            f"The replies are in {', '.join(dataset.outputs)}. Give each just one column: system."
        )
    part = replace(make_part(dataset, options), conditions=conditions)
    return [part], dict(zip(outputs, dataset.outputs, strict=False))


def read(
    data: Data, options: PartOptions, outputs: Sequence[str], *, audio: bool, folder: Path = _HERE
) -> Dataset:
    task = task_class(options.get("task", "transcribe"))
    check_protocol(options.get("protocol", "default"), [task.kind])
    target = options.get("target") or task.target
    optional = task.truth_optional and "target" not in options  # A named column must be there.
    columns, language = options.get("columns"), options.get("language")
    if isinstance(data, str) and data.startswith("hf:"):
        from earmark.data.hub import load_hub

        dry_run = bool(options.get("dry_run"))
        return load_hub(
            data,
            columns=columns,
            target=target,
            optional=optional,
            language=language,
            dry_run=dry_run,
        )
    return load(
        data,
        columns=columns,
        target=target or None,
        optional=optional,
        outputs=outputs,
        replies=as_list(options.get("replies")),
        audio=audio,
        channel=options.get("channel"),
        language=language,
        options=replace(_read_options(options), folder=folder),
    )


def _read_options(options: PartOptions) -> ReadOptions:
    protocol = protocol_named(options.get("protocol", "default"))
    as_written = options.get("settings", {}).get("as_written") or protocol.as_written
    task = task_class(options.get("task", "transcribe"))
    return ReadOptions(
        transcripts=task.transcription,
        conversations=task.has_turns,
        as_written=bool(as_written),
        encoding=options.get("encoding"),
        fields=FieldPaths(as_list(options.get("field"))),
    ).assuming(options.get("assume", {}))


def make_part(dataset: Dataset, options: PartOptions) -> Part:
    kind, seed = options.get("task", "transcribe"), options.get("seed", SEED)
    notes = list(dataset.notes)
    settings = task_settings(options, notes, dataset.samples)
    if target := options.get("target") or task_class(kind).target:
        settings["target"] = find_column(dataset.samples, target)
    if "protocol" in options:
        settings["protocol"] = options["protocol"]
    if any(field.name == "seed" for field in fields(task_class(kind))):
        settings.setdefault("seed", seed)
    task = make_task(kind, **settings)
    samples = dataset.samples
    if chunked := _chunk_columns(samples, task):
        samples = join_chunks(samples, *chunked, task.target, dataset.outputs)
        notes.append(f"The rows are chunks, and are joined by {chunked[0]} to be scored.")
    task.prepare(samples)
    samples, dropped = task.kept(samples)
    samples = take(samples, options.get("limit"), seed)
    gap = dataset.unreferenced_note
    part = Part(kind, task, samples, notes=(*notes, *dropped), unreferenced_note=gap)
    return sliced([part], options)[0]


def _chunk_columns(samples: Sequence[Sample], task: Task) -> tuple[str, str] | None:
    """Where the protocol joins chunks and the data has them: their recording, and their order."""
    if not (task.transcription and (names := task.rules.chunk_columns)):
        return None
    try:
        return find_column(samples, names[0]), find_column(samples, names[1])
    except InputError:
        return None


def task_settings(
    options: PartOptions, notes: list[str], samples: Sequence[Sample] = ()
) -> dict[str, Any]:
    """The task's settings that the user gave, with files read. `notes` gets what was assumed."""
    given: dict[str, Any] = dict(options)
    if isinstance(keywords := options.get("keywords"), str | Path):
        if not Path(keywords).exists():
            raise InputError(
                f"--keywords {keywords}: no such file. Give a file with a term a line."
            )
        given["keywords"] = read_terms(keywords, notes, options.get("encoding"))
    if isinstance(replacements := options.get("replacements"), str | Path):
        given["replacements"] = read_replacements(replacements, notes, options.get("encoding"))
    if "grader" in options:
        given["grader"] = escape_bytes(options["grader"])  # It may name a file, and is shown.
    names = (
        "normalizer",
        "replacements",
        "keywords",
        "keyword_column",
        "labels",
        "prompt",
        "grader",
    )
    settings = {name: _plain(given[name]) for name in names if name in given}
    if options.get("no_hints"):
        settings["hints"] = False
    settings |= options.get("settings", {})
    if isinstance(uem := settings.get("uem"), str | Path):
        path, assumed = Path(uem).expanduser(), options.get("assume", {}).get("times")
        settings["uem"] = read_regions(path, notes, options.get("encoding"), samples, assumed)
    return settings


def sliced(parts: Sequence[Part], options: ScoringOptions) -> list[Part]:
    """The parts with `by` and `cluster` added to those that have the columns."""
    parts = list(parts)
    wanted = [("by", entry) for entry in as_list(options.get("by"))]
    wanted += [("cluster", options["cluster"])] if "cluster" in options else []
    for option, entry in wanted:
        errors = []
        for index, part in enumerate(parts):
            try:
                name = _columns(part.samples, entry, several=option == "by")
            except InputError as error:
                errors.append(error)
                continue
            if option == "cluster":
                parts[index] = replace(part, cluster=name)
            elif name not in part.by:
                parts[index] = replace(part, by=(*part.by, name))
        if len(errors) == len(parts):
            raise InputError(f"--{option} {entry}: {errors[0]}")
    return parts


def _columns(samples: Sequence[Sample], entry: str, *, several: bool) -> str:
    if several and "+" in entry and not any(entry in sample.fields for sample in samples):
        return "+".join(_columns(samples, name, several=False) for name in entry.split("+"))
    return entry if entry == "id" else find_column(samples, entry)


def _suite_parts(suite: str | Path, options: PartOptions) -> list[Part]:
    from earmark.suites.build import build

    for name in _NOT_FOR_SUITES:
        if name in options:
            raise InputError(f"The suite {suite} sets its own {name}, so that option is not taken.")
    noise, notes = _noise(options), list[str]()
    parts = build(
        suite,
        limit=options.get("limit"),
        seed=options.get("seed", SEED),
        protocol=options.get("protocol", "default"),
        tier=options.get("tier"),
        sources={name: str(path) for name, path in options.get("sources", {}).items()},
        columns=options.get("columns", {}),
        settings=task_settings(options, notes),
        conditions=_conditions(options, noise),
        noise=noise,
        encoding=options.get("encoding"),
        dry_run=bool(options.get("dry_run")),
    )
    return sliced([replace(part, notes=(*part.notes, *notes)) for part in parts], options)


def _noise(options: PartOptions) -> list[Clip] | None:
    if "noise" not in options:
        return None
    from earmark.audio.effects.conditions import noise_clips

    return noise_clips(Path(options["noise"]))


def _conditions(options: PartOptions, noise: list[Clip] | None) -> tuple[Condition, ...] | None:
    given: dict[str, Any] = {name: value for name in _CONDITIONS if (value := options.get(name))}
    if not given:
        return None
    from earmark.audio.effects.conditions import make_conditions

    seed, protocol = options.get("seed", SEED), options.get("protocol", "default")
    return make_conditions(**given, noise=noise, seed=seed, protocol=protocol)


def _plain(value: Any) -> Any:
    """As it will be when a stored run is read back."""
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, tuple) else value
