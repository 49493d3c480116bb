"""From a scored record to the result document."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from earmark.data.samples import columns, ids, values
from earmark.errors import InputError
from earmark.filenames import escape_bytes
from earmark.report.analysis.attribution import attributions
from earmark.report.analysis.disagreement import disagreement, drift
from earmark.report.analysis.live import add_live, live_notes
from earmark.report.analysis.means import means_of
from earmark.report.analysis.part import Analysis
from earmark.report.analysis.published import caveat
from earmark.report.analysis.robustness import cliff_comparisons, robustness
from earmark.report.analysis.suspects import suspects
from earmark.report.decision.criteria import Criteria, metric_info
from earmark.report.decision.shortlist import view_to_decide_on
from earmark.report.document import SCHEMA, Document, Fault, MetricInfo, PartInfo, of_assistants
from earmark.report.result import evidence
from earmark.report.result.notes import few_groups_note, plan_sentence, run_notes
from earmark.report.verdict.assistants import with_assistants
from earmark.report.verdict.compose import add_verdict
from earmark.runner.record import Record
from earmark.version import __version__

if TYPE_CHECKING:
    from earmark.report.analysis.assistants import AssistantsAnalysis


def build(record: Record, analyses: Sequence[Analysis], command: str) -> Document:
    """The result of a run, with its verdict. `run` and `created` are set when it is stored."""
    criteria = Criteria().updated(record.origin.get("criteria", {}))
    for analysis in analyses:
        analysis.charge(criteria.prices)
    spoken = next((analysis for analysis in analyses if analysis.task.spoken), None)
    analyses = [analysis for analysis in analyses if analysis is not spoken]
    assistants = _assistants(analyses, spoken)
    figures = [analysis.figures() for analysis in analyses]
    faults = [fault for a in (spoken, *analyses) if a is not None for fault in _faults(a)]
    doubted = [suspects(analysis.each[0]) for analysis in analyses]
    document = Document(
        schema=SCHEMA,
        run="",
        version=__version__,
        title=escape_bytes(record.origin.get("title") or _title(record)),
        created=None,
        command=command,
        complete=not faults,
        verdict=[],
        notes=[],
        calls=record.calls,
        results=[result for results, _ in figures for result in results],
        comparisons=[test for _, tests in figures for test in tests],
        robustness=[row for analysis in analyses for row in robustness(analysis)],
        cliff_comparisons=[row for analysis in analyses for row in cliff_comparisons(analysis)],
        attributions=[row for analysis in analyses for row in attributions(analysis)],
        suspects=[row for found, _ in doubted for row in found],
        faults=faults,
        parts=[_part(analysis, criteria.condition) for analysis in analyses],
    )
    for part, (_, capped) in zip(document["parts"], doubted, strict=True):
        part["more_suspects"] = capped
    for part, analysis in zip(document["parts"], analyses, strict=True):
        add_live(document, part, analysis)
        if number := analysis.task.unreferenced(analysis.part.samples):
            part["unreferenced"] = number
            named = (s.clips or s.fields.get("audio") for s in analysis.part.samples)
            if not (analysis.trial.audio or any(named)):
                part["no_audio"] = True
            document.setdefault("disagreement", []).extend(disagreement(analysis.each[0]))
            document.setdefault("drift", []).extend(drift(analysis.each[0]))
    if means := means_of(analyses):
        document["means"] = means
    add_verdict(document, Criteria() if assistants else criteria)
    own = [note for trial in record.trials for note in trial.part.notes]
    if assistants:
        _add_assistants(document, assistants)
        own += run_notes(of_assistants(document)) if spoken else ()
        if criteria.given():
            redecide(document, criteria)
    for part, analysis in zip(document["parts"], analyses, strict=True):
        own += [*live_notes(document, part, analysis), *analysis.notes()]
    grouped = [note for analysis in analyses for note in few_groups_note(analysis)]
    notes = filter(None, [*run_notes(document), *grouped, *own])
    document["notes"] = list(dict.fromkeys(map(escape_bytes, notes)))
    if record.plan is not None:
        document["plan"] = record.plan
        document["verdict"] = [plan_sentence(record)]
    return document


def redecide(document: Document, criteria: Criteria) -> None:
    """Replace the decision and the verdict, from the same figures with other criteria.

    Raises `InputError` if the run ranks no systems, or the criteria do not fit it.
    """
    view = view_to_decide_on(document)
    if not any(part["ranks"] for part in view["parts"]) or not view["results"]:
        raise InputError("This run ranks no systems, so there is nothing to decide.")
    outlines = [(part["metrics"], part["conditions"]) for part in view["parts"]]
    criteria.check(outlines, {result["system"] for result in view["results"]})
    if "assistants" not in document:
        add_verdict(document, criteria)
    else:
        # What the verdict says of assistants rests on more than the result holds, so it is kept.
        old = document.get("decision")
        kept = document["verdict"][len(old["sentences"]) if old and old["criteria"] else 0 :]
        add_verdict(document, criteria)
        document["verdict"] = document["decision"]["sentences"] + kept


def _title(record: Record) -> str:
    """The name of the data's file or, for a file such as manifest.jsonl, of its folder."""
    part = record.trials[0].part
    path = PurePath(str(part.samples[0].file) if len(part.samples) else "")
    name = path.parent.name if path.stem in ("manifest", "metadata") else path.name
    return f"Voice models on {name}" if name else "Voice models compared"


def _hours(analysis: Analysis) -> float | None:
    """The hours of audio, as decoded or from a `duration` column. None if that is unknown."""
    samples = analysis.part.samples
    lengths = [sheet.ledger.hours for sheet in analysis.sheets.values()]
    if analysis.task.pairwise or not lengths:
        return None
    if hours := float(reduce(np.maximum, lengths).sum()):
        return hours
    seconds = values(samples, "duration") if "duration" in columns(samples) else ()
    try:
        total = sum(map(float, seconds)) / 3600
    except (TypeError, ValueError):
        return None
    return total if 0 < total < math.inf else None


def _assistants(
    analyses: Sequence[Analysis], spoken: Analysis | None
) -> list["AssistantsAnalysis"]:
    if spoken is None and not any(analysis.task.pairwise for analysis in analyses):
        return []
    from earmark.report.analysis.assistants import assistants_of  # It is slow to import.

    return [found for found in assistants_of(analyses, spoken) if found.sheets]


def _add_assistants(document: Document, assistants: Sequence["AssistantsAnalysis"]) -> None:
    figures = [analysis.figures() for analysis in assistants]
    document["assistants"] = {
        "judge": assistants[0].judge,
        "results": [result for results, _ in figures for result in results],
        "comparisons": [test for _, tests in figures for test in tests],
        "parts": list(map(_part, assistants)),
    }
    view = of_assistants(document)
    for part, analysis in zip(view["parts"], assistants, strict=True):
        part["metrics"].append(MetricInfo(name="strength", better="higher", unit="number"))
        part["evidence"] = evidence.pack(analysis, view)
    if len(assistants) == 1:
        document["verdict"] = with_assistants(document, list(assistants[0].tournament.findings()))


def _part(analysis: Analysis, first: str = "") -> PartInfo:
    part = analysis.part
    unasked: dict[str, int] = defaultdict(int)
    for (system, _), sheet in analysis.sheets.items():
        unasked[system] += int((~sheet.asked).sum())
    conditions = sorted((c.name for c in part.conditions), key=lambda name: name != first)
    return PartInfo(
        name=part.name,
        task=part.task.kind,
        samples=len(part.samples),
        hours=_hours(analysis),
        conditions=conditions,
        metrics=list(map(metric_info, analysis.metrics)),
        ranks=part.task.ranks,
        not_applicable=analysis.trial.not_applicable,
        published={name: dict(figures) for name, figures in part.published.items()},
        cite=part.cite,
        caveat=caveat([part], conditions[0]) if part.published else "",
        stopped={system: number for system, number in unasked.items() if number},
    )


def _faults(analysis: Analysis) -> Iterator[Fault]:
    found: dict[tuple[str | None, str, str], dict[int, None]] = defaultdict(dict)
    for (system, _), sheet in analysis.sheets.items():
        for failure, indices in sheet.failures.items():
            whose = system if failure.outcome == "error" else None
            found[whose, failure.outcome, failure.cause] |= dict.fromkeys(indices)
    names = ids(analysis.part.samples) if found else ()
    for (whose, outcome, cause), places in found.items():
        failed = [names[index] for index in places]
        yield Fault(part=analysis.part.name, system=whose, outcome=outcome, cause=cause, ids=failed)
