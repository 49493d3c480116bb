"""`earmark report`: open a stored run, as it was or scored in another way."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Unpack

import numpy as np
import orjson

from earmark.api.options import DecisionOptions, RescoreOptions, checked_options, command_line
from earmark.api.rescore import rescored
from earmark.data.readers.encoding import read_text
from earmark.errors import EarmarkError, InputError
from earmark.filenames import escape_bytes, restore_bytes
from earmark.report.analysis.part import Analysis, analyse
from earmark.report.decision.criteria import Criteria
from earmark.report.document import Document
from earmark.report.report import Report
from earmark.report.result import evidence
from earmark.report.result.build import build, redecide
from earmark.report.result.history import MOST_RUNS, history, shares_a_system
from earmark.report.result.json_file import read_document
from earmark.report.verdict.unreferenced import add_next_step
from earmark.runner import runs
from earmark.runner.record import Record, Trial
from earmark.runner.store import Store
from earmark.suites.catalog import names
from earmark.tasks.part import Part
from earmark.text.prose import counted
from earmark.version import __version__

_MAKERS = ("earmark.api.parts:make_parts", "earmark.api.judge:judge_parts")
_NEED_NO_REPLIES = {"maximum", "minimum", "volume", "title"}
"""The options that need no replies."""
_PATHS = ("keywords", "replacements", "replies", "noise", "sources", "labels")


def reopen(
    run: str | Path | None = None,
    *,
    store: str | Path = ".earmark",
    **options: Unpack[RescoreOptions],
) -> Report:
    """Open a stored run, as it was or scored in another way.

    It makes no request, and needs neither the audio nor the manifest.

    Args:
        run: A run's id or the start of it, or a `--json` file. The default is the newest run.
        store: The folder that holds the run.
        **options: The flags of `earmark report`. Those such as `normalizer="none"` score the
            replies again. Those such as `maximum={"latency_p95": 1}` join the run's own limits.

    Returns:
        The run's report. The stored run is not changed.

    Raises:
        InputError: There is no such run, or an option would need other replies than it has.
    """
    given = checked_options(options, RescoreOptions)
    wants_history = given.pop("history", False)
    if run is not None and (Path(run).is_file() or Path(run).suffix == ".json"):
        if wants_history or given.keys() - _NEED_NO_REPLIES:
            raise InputError(
                f"{run} holds figures and no replies. To rescore, to change the metric or a price, "
                "or for a history, name a stored run."
            )
        return Report(_decided(read_document(read_text(Path(run)), str(run)), given))
    report = _stored(None if run is None else str(run), store, given)
    if wants_history:
        _add_history(report._with_evidence(), store, given)
    return report


def _stored(run: str | None, store: str | Path, given: RescoreOptions) -> Report:
    with Store(store, create=False) as opened:
        name = opened.find_run(run)
        stored: Document = orjson.loads(opened.result(name))
        header, folder = runs.read_header(opened, name), opened.folder.absolute()

    @cache
    def load() -> Record:
        with Store(folder, create=False) as again:
            return runs.load(again, name, header)

    finder = _part_finder(header["origin"], load)
    if given.keys() <= _NEED_NO_REPLIES:
        scored = cache(lambda: _analyses(load()))
        if stored["version"] != __version__ and (moved := _count_changed_scores(stored, scored())):
            stored["notes"].append(
                f"These are the figures that earmark {stored['version']} stored. Today's rules "
                f"count {counted(moved, 'answer')} otherwise, and the items and the page's samples "
                "follow them. To score it all again from its replies, repeat the run's command."
            )
        add_next_step(stored, store)
        return Report(_decided(stored, given), scored, finder)

    record = load()
    parts = rescored([trial.part for trial in record.trials], given, record.origin)
    record.trials = [replace(t, part=part) for t, part in zip(record.trials, parts, strict=True)]
    criteria = Criteria().updated(record.origin.get("criteria", {})).updated(given)
    if "assistants" not in stored:
        criteria.check_parts(parts, [name for trial in record.trials for name in trial.systems])
    record.origin["criteria"] = criteria.given()
    record.origin["title"] = given.get("title", stored.get("title"))
    record.origin["missing"] = given.get("missing", record.origin["missing"])
    analyses = _analyses(record)
    document = build(record, analyses, stored["command"])
    document["run"], document["created"] = name, stored["created"]
    add_next_step(document, store)
    document["notes"].append(f"Scored again by: {command_line('report', name, '', (), given)}")
    return Report(document, lambda: analyses, finder)


def _add_history(document: Document, store: str | Path, given: RescoreOptions) -> None:
    """The newest runs that share a system with this one, scored as this one was asked to be."""
    scoring: Any = {n: v for n, v in given.items() if n not in DecisionOptions.__annotations__}
    found = {document["run"]: document}
    with Store(store, create=False) as opened:
        order = [run.id for run in opened.runs()]
        for name in (name for name in order if name not in found):
            if shares_a_system(document, other := orjson.loads(opened.result(name))):
                if len(found) == MOST_RUNS:
                    document["notes"].append(f"The history stops at {MOST_RUNS} runs.")
                    break
                found[name] = other
    for name in found.keys() - {document["run"]} if scoring else ():
        with suppress(InputError):  # It is then shown as stored, with a remark that it differs.
            found[name] = _stored(name, store, scoring)._with_evidence()
    document["history"] = list(history(document, [found[n] for n in order[::-1] if n in found]))


def _decided(document: Document, given: RescoreOptions) -> Document:
    """The result under other limits, which need nothing but its figures."""
    if "title" in given:
        document["title"] = escape_bytes(given["title"])
    if given.keys() - {"title"}:
        own = document["decision"]["criteria"] if "decision" in document else {}
        redecide(document, Criteria().updated(own).updated(given))
        again = command_line("report", document["run"] or "RUN", "", (), given)
        document["notes"].append(f"Decided again by: {again}")
    return document


def _analyses(record: Record) -> list[Analysis]:
    criteria = Criteria().updated(record.origin.get("criteria", {}))
    parts = criteria.ranking([trial.part for trial in record.trials])
    trials = [replace(trial, part=part) for trial, part in zip(record.trials, parts, strict=True)]
    return analyse(trials, record.origin["seed"], record.origin["missing"])


def _count_changed_scores(stored: Document, analyses: Sequence[Analysis]) -> int:
    """How many replies get other counts today than they have in the stored result."""
    moved = 0
    for part, analysis in zip(stored["parts"], analyses, strict=False):
        for key, (counts, _) in evidence.unpack(part["task"], part["evidence"]).counts.items():
            same = np.isclose(counts.values, analysis.sheets[key].counts.values)
            moved += int((~same).any(axis=1).sum())
    return moved


def _part_finder(
    origin: dict[str, Any], load: Callable[[], Record]
) -> Callable[[Trial], Part | None]:
    """A function that makes a stored run's part again from its data, to find its audio."""

    @cache
    def parts() -> dict[str, Part]:
        # A store is data, and may have come from anywhere: it does not choose what is run.
        if origin.get("make") not in _MAKERS:
            return {}
        (source, options, *rest), folder = origin["arguments"], runs.folder_of(origin)
        paths = {name: _anchored(folder, options[name]) for name in _PATHS if name in options}
        if not ({"sources", "tier"} & options.keys() and source.partition("/")[0] in names()):
            source = _anchored(folder, source)  # A folder there may have a suite's name.
        arguments = source, options | paths, *rest, *([folder] if rest else [])
        if "assistants" in options:
            arguments += (next(trial for trial in load().trials if trial.part.task.spoken),)
        try:
            return {part.name: part for part in resolve_name(origin["make"])(*arguments)}
        except (EarmarkError, OSError):
            return {}

    return lambda trial: parts().get(trial.part.name)


def _anchored(folder: Path, value: Any) -> Any:
    """The value, with each path that starts from the run's folder made absolute."""
    if isinstance(value, dict):
        return {name: _anchored(folder, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchored(folder, item) for item in value]
    value = restore_bytes(value)
    if os.path.exists(folder / value) or ".toml/" in value:  # noqa: PTH110 (it never raises)
        return str(folder / value)
    name, equals, written = value.partition("=")
    return f"{name}={_anchored(folder, written)}" if equals else value
