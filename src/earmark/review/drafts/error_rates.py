"""Each system's own WER, from the references that people have corrected."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np

from earmark.data.sample import Sample
from earmark.data.samples import Subset
from earmark.report.analysis.entries import as_figure, only_for, plain_number
from earmark.report.analysis.part import Analysis
from earmark.report.document import Figure
from earmark.report.wording import words
from earmark.runner.record import Trial
from earmark.tasks.base import Task
from earmark.tasks.transcription.drafted import LEAN
from earmark.text.prose import counted, listed

FEWEST_CLIPS = 10
"""With fewer clips there is a figure and no interval."""


class SystemResult(TypedDict):
    system: str
    samples: int
    wer: Figure
    """With `errors` and `units`."""
    before: NotRequired[float | None]
    """For suspect references, the WER before they were corrected."""


class DraftResult(TypedDict):
    """What a review of drafts has found so far, as plain JSON values."""

    schema: int
    run: str
    drafts: int
    corrected: int
    skipped: int
    disputed: int
    """The drafts on which raters differ. The commonest text is used, and of equals the newest."""
    results: list[SystemResult]
    verdict: list[str]


@dataclass(frozen=True, slots=True)
class Tally:
    drafts: int
    done: int
    skipped: int
    disputed: int


def with_text(sample: Sample, task: Task, text: str) -> Sample:
    return Sample(sample.id, (), sample.fields | {task.target: text}, sample.file, sample.row)


def of_drafts(run: str, analysis: Analysis, drawn: Mapping[int, str], tally: Tally) -> DraftResult:
    """The WER on the corrected drafts.

    `drawn` maps a sample's place to its text, for the first clips in the random order.
    """
    results: list[SystemResult] = []
    verdict = ["No draft has been corrected in its turn yet, so there is no WER."]
    if drawn:
        scored = _scored(analysis, drawn)
        results = list(_figures(scored))
        units = max(result["wer"]["units"] for result in results)
        among = f"{len(drawn):,} of the {counted(tally.drafts, 'clip')} that had no reference"
        chosen = ", drawn at random" * (tally.done < tally.drafts)
        verdict = [f"WER on {among}{chosen} ({counted(int(units), 'word')}): {_listed(results)}."]
        if len(drawn) < FEWEST_CLIPS:
            verdict.append(f"An interval needs {FEWEST_CLIPS} clips.")
        elif few := only_for(scored.grouping.within(scored.everything)):
            verdict.append(f"This holds for these recordings of {few} only.")
        verdict.append(LEAN)
    if early := tally.done - tally.skipped - len(drawn):
        verdict.append(
            f"It leaves out {counted(early, 'clip')} corrected out of turn, until those before "
            "them are done. The manifest has them all."
        )
    if tally.skipped:
        verdict.append(
            f"Nobody could tell what was said in {counted(tally.skipped, 'clip')}. Such clips "
            "are likely hard for the systems too, so leaving them out lowers WER."
        )
    return _result(run, tally, results, verdict)


def of_suspects(
    run: str, analysis: Analysis, references: Mapping[int, str], tally: Tally, changed: int
) -> DraftResult:
    """The whole run's WER, with only the samples that changed scored again."""
    known = {
        n: t for n, t in references.items() if analysis.task.has_truth(analysis.part.samples[n])
    }
    fresh, results = _scored(analysis, known) if known else None, []
    for old in _figures(analysis):
        cell = old["system"], analysis.part.conditions[0].name
        sheet = analysis.sheets[cell]
        counts, rows = (
            sheet.counts.of(metric := analysis.task.metrics[0]),
            np.flatnonzero(sheet.scored & analysis.referenced),
        )
        sums = np.stack([sheet.counts.column(name) for name in ("errors", "units")], 1)
        if fresh is not None:
            counts[list(known)] = (own := fresh.sheets[cell].counts).of(metric)
            sums[list(known)] = np.stack([own.column(name) for name in ("errors", "units")], 1)
        wer = as_figure(analysis.grouping.within(rows).estimate(metric, counts[rows], rows))
        wer["errors"], wer["units"] = map(plain_number, sums.sum(axis=0))
        results.append(
            SystemResult(system=cell[0], samples=len(rows), wer=wer, before=old["wer"]["value"])
        )
    checked = f"{tally.done - tally.skipped:,} of {counted(tally.drafts, 'suspect place')}"
    verdict = [f"Checked {checked}, and changed {changed:,}."]
    if changed:
        moves = [
            f"{r['system']} from {words.quantity(r['before'])} to "
            + words.quantity(r["wer"]["value"])
            for r in results
        ]
        verdict += [
            f"That takes the WER of {listed(moves)}.",
            "Only places where these systems agree against the reference were checked, so the "
            "corrections favour them over any system that is added later.",
        ]
    return _result(run, tally, results, verdict)


def _scored(analysis: Analysis, texts: Mapping[int, str]) -> Analysis:
    """Some samples in the first condition, against new references."""
    trial, part, places = analysis.trial, analysis.part, list(texts)
    samples = [with_text(part.samples[index], part.task, text) for index, text in texts.items()]
    first = part.conditions[0]
    answers = {c: Subset(own, places) for c, own in trial.answers.items() if c[1] == first.name}
    cluster = part.cluster if any(s.fields.get(part.cluster or "") for s in samples) else None
    cluster = "id" if part.cluster == "id" else cluster
    part = replace(part, samples=samples, conditions=(first,), by=(), cluster=cluster)
    return Analysis(Trial(part, dict(answers), trial.systems), analysis.seed, analysis.missing)


def _figures(analysis: Analysis) -> Iterator[SystemResult]:
    for system, sheet in analysis.under(analysis.part.conditions[0].name).items():
        (estimate,) = analysis.estimates(sheet, analysis.everything, analysis.task.metrics[:1])
        wer, samples = as_figure(estimate), int((sheet.scored & analysis.referenced).sum())
        if samples < FEWEST_CLIPS:
            wer["low"] = wer["high"] = None
        wer["errors"], wer["units"] = (
            plain_number(sheet.counts.column(name).sum()) for name in ("errors", "units")
        )
        yield SystemResult(system=system, samples=samples, wer=wer)


def _listed(results: list[SystemResult]) -> str:
    return "; ".join(f"{r['system']} {words.figure(r['wer'], 'rate')}" for r in results)


def _result(run: str, tally: Tally, results: list[SystemResult], verdict: list[str]) -> DraftResult:
    if tally.disputed:
        verdict.append(
            f"Raters differ on {counted(tally.disputed, 'draft')}. The commonest text is used, "
            "and of equals the newest."
        )
    return DraftResult(
        schema=1,
        run=run,
        drafts=tally.drafts,
        corrected=tally.done - tally.skipped,
        skipped=tally.skipped,
        disputed=tally.disputed,
        results=results,
        verdict=verdict,
    )
