"""Likely labelling mistakes: samples on which the systems agree against the reference."""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import cache
from itertools import combinations, islice

import numpy as np

from earmark.data.samples import ids
from earmark.report.analysis.part import Analysis
from earmark.report.document import Suspect
from earmark.runner.scoring import Sheet
from earmark.tasks.base import AlignedTask, Replaced
from earmark.text.align import distance
from earmark.text.replies.outcome import visible
from earmark.text.scripts import has_digit, join

MOST_SUSPECTS = 1000
_MOST_EXAMINED = 5000
_CONTEXT = 5


def suspects(analysis: Analysis) -> tuple[list[Suspect], bool]:
    """The suspect references, the clearest first, and whether the search stopped at a cap."""
    roles = {name: profile.role for name, profile in analysis.trial.systems.items()}
    sheets = {name: s for name, s in analysis.under("clean").items() if roles[name] == "tested"}
    found, capped = list[Suspect](), False
    if isinstance(task := analysis.task, AlignedTask) and len(sheets) >= 2:
        likely = _likely(sheets)
        whole = (_transcript(analysis, task, sheets, index) for index in likely[:_MOST_EXAMINED])
        found = list(islice(filter(None, whole), MOST_SUSPECTS + 1))
        runs = {name: sheet.details.replaced() for name, sheet in sheets.items() if sheet.details}
        spans = _spans(analysis, task, runs, {suspect["id"] for suspect in found})
        found += islice(spans, MOST_SUSPECTS + 1 - len(found))
        capped = len(likely) > _MOST_EXAMINED or any(own.room < 0 for own in runs.values())
    elif task.picks_one and len(sheets) >= 3:
        # Two systems pick the same wrong label too often by chance.
        found = list(islice(_labels(analysis, sheets), MOST_SUSPECTS + 1))
    return found[:MOST_SUSPECTS], capped or len(found) > MOST_SUSPECTS


def _quorum(systems: int) -> int:
    return max(2, math.ceil(2 * systems / 3))


def _likely(sheets: dict[str, Sheet]) -> list[int]:
    """The samples worth aligning, where most systems have nearly the same number of errors."""
    errors = [np.where(s.scored, s.counts.column("errors"), np.inf) for s in sheets.values()]
    ranked = np.sort(np.stack(errors, 1), axis=1)
    fewest, most = ranked[:, 0], ranked[:, _quorum(len(sheets)) - 1]
    (likely,) = np.nonzero((fewest > 0) & np.isfinite(most) & (most <= fewest * 4 / 3))
    return list(map(int, likely[np.argsort(-fewest[likely], kind="stable")][: _MOST_EXAMINED + 1]))


def _transcript(
    analysis: Analysis, task: AlignedTask, sheets: dict[str, Sheet], index: int
) -> Suspect | None:
    """The sample as a suspect, if most systems are far nearer each other than the reference."""
    errors = {n: s.counts.column("errors")[index] for n, s in sheets.items() if s.scored[index]}
    best = sorted(errors, key=errors.__getitem__)[: _quorum(len(sheets))]
    if any(sheets[name].outcome(index) != "ok" for name in best):
        return None
    sample = analysis.part.samples[index]
    texts = [visible(sheets[name].replies(index)[0].text) for name in best]
    words = [task.words(text, sample.language) for text in texts]
    if any(distance(a, b) > errors[best[0]] // 3 for a, b in combinations(words, 2)):
        return None
    part, truth = analysis.part.name, task.truth(sample)
    return Suspect(part=part, id=sample.id, reference=truth, agreed=texts[0], systems=best)


def _spans(
    analysis: Analysis, task: AlignedTask, runs: Mapping[str, Replaced], known: Container[str]
) -> Iterator[Suspect]:
    """The places where two thirds of the systems wrote the same words. Numbers come first."""
    votes: dict[tuple[str, int, int, str], list[str]] = defaultdict(list)
    for system, own in runs.items():
        for name in (name for name in own.runs if name not in known):
            for run in own.runs[name]:
                votes[name, *run].append(system)
    agreed = [run for run, systems in votes.items() if len(systems) >= _quorum(len(runs))]
    agreed.sort(key=lambda run: (not has_digit(run[3]), -len(votes[run]), run))
    wanted, samples = {run[0] for run in agreed}, analysis.part.samples
    places = {name: at for at, name in enumerate(ids(samples)) if name in wanted} if agreed else {}

    @cache
    def tokens(name: str) -> list[str]:
        sample = samples[places[name]]
        return task.words(str(task.truth(sample)), sample.language)

    for name, start, stop, hypothesis in agreed:
        words = tokens(name)
        # An alternation has no fixed place, and a space inside a compound is no mistake.
        if "{" not in str(task.truth(samples[places[name]])) and (
            "".join(words[start:stop]) != hypothesis.replace(" ", "")
        ):
            yield Suspect(
                part=analysis.part.name,
                id=name,
                reference=join(words[start:stop]),
                agreed=join(hypothesis.split()),
                systems=votes[name, start, stop, hypothesis],
                span=[start, stop],
                before=join(words[max(start - _CONTEXT, 0) : start]),
                after=join(words[stop : stop + _CONTEXT]),
            )


def _labels(analysis: Analysis, sheets: dict[str, Sheet]) -> Iterator[Suspect]:
    """The samples to which every system gave the same wrong label."""
    first, *others = sheets.values()
    metric = analysis.task.metrics[0]
    right = metric.value(first.counts.of(metric))
    for index in np.flatnonzero(first.scored & (right == 0)).tolist():
        agreed = first.parsed[index]
        if agreed is not None and all(sheet.parsed[index] == agreed for sheet in others):
            sample = analysis.part.samples[index]
            if agreed == analysis.task.truth(sample):  # An official scorer failed a right answer.
                continue
            yield Suspect(
                part=analysis.part.name,
                id=sample.id,
                reference=analysis.task.truth(sample),
                agreed=agreed,
                systems=list(sheets),
            )
