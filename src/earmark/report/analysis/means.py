"""A suite's headline: the unweighted mean of its parts, or of their slices."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from earmark.data.samples import values
from earmark.report.analysis.entries import as_figure, comparison, only_for
from earmark.report.analysis.part import Analysis
from earmark.report.analysis.published import caveat
from earmark.report.decision.criteria import metric_info
from earmark.report.document import Cell, Comparison, Means, MeanTerm, PartInfo, Result
from earmark.report.result.evidence import TermEvidence, pack_terms
from earmark.report.result.figures import opponent, winner
from earmark.runner.grouping import compared
from earmark.runner.scoring import Sheet
from earmark.runner.stopping import look_penalty
from earmark.stats import means
from earmark.stats.family import corrected
from earmark.stats.intervals import Estimate
from earmark.stats.metric import Ints, Metric
from earmark.tasks.part import MeanShare


@dataclass(frozen=True, slots=True)
class _Piece:
    """The part, or the slice of a part, that gives one term."""

    analysis: Analysis
    share: MeanShare
    metric: Metric
    slice: dict[str, str]
    rows: Ints

    def sheet(self, system: str, condition: str) -> Sheet | None:
        return self.analysis.sheets.get((system, condition))


def means_of(analyses: Sequence[Analysis]) -> Means | None:
    """Each mean that has two terms or more. A partial one that repeats another is left out."""
    pieces: dict[str, list[_Piece]] = defaultdict(list)
    for analysis in analyses:
        for share in analysis.part.means:
            pieces[share.mean] += _pieces(analysis, share)
    found = Means(results=[], comparisons=[], parts=[])
    seen = []
    for mean in (_Mean(own) for own in pieces.values() if len(own) > 1):
        terms = [(p.analysis.part.name, p.slice, p.metric.name) for p in mean.pieces]
        if terms in seen and mean.name != mean.share.mean:
            continue
        seen.append(terms)
        for condition in mean.conditions:
            tests = list(mean.comparisons(condition))
            found["comparisons"] += tests
            found["results"] += (mean.result(name, condition, tests) for name in mean.roles)
        found["parts"] += [mean.part()] if mean.conditions else []
    return found if found["parts"] else None


def _pieces(analysis: Analysis, share: MeanShare) -> Iterator[_Piece]:
    """The part's terms in a mean. There are none if a user's setting removed the metric."""
    for metric in (metric for metric in analysis.metrics if metric.name == share.metric):
        if share.over is None:
            yield _Piece(analysis, share, metric, {}, analysis.everything)
            continue
        cells = np.array(list(map(str, values(analysis.part.samples, share.over))))
        for value in np.unique(cells).tolist():
            rows = np.flatnonzero(cells == value)
            yield _Piece(analysis, share, metric, {share.over: value}, rows)


class _Mean:
    """One of a suite's means, from which its part, results and comparisons are made."""

    def __init__(self, pieces: Sequence[_Piece]) -> None:
        self.pieces, self.share = pieces, pieces[0].share
        analyses = {piece.analysis.part.name: piece.analysis for piece in pieces}
        self.analyses, self.first = list(analyses.values()), pieces[0].analysis
        self.roles = {n: a.trial.systems[n].role for a in self.analyses for n, _ in a.sheets}
        lists = [[condition.name for condition in a.part.conditions] for a in self.analyses]
        self.conditions = [name for name in lists[0] if all(name in own for own in lists)]
        self.metric = means.metric_of([p.metric for p in pieces], [p.share.factor for p in pieces])
        slices = sum({p.analysis.part.name: p.share.slices for p in pieces}.values())
        self.name = self.share.mean
        if len(analyses) < self.share.parts:
            self.name += f" (only {len(analyses)} of its {self.share.parts} parts)"
        elif len(pieces) < slices:
            self.name += f" (only {len(pieces)} of its {slices} slices)"
        self._numbers: dict[Hashable, int] = {}
        self._groups: dict[tuple[str, str | None], Ints] = {}

    def part(self) -> PartInfo:
        whole = self.name == self.share.mean and all(p.share.published for p in self.pieces)
        published = self.share.published if whole else {}
        return PartInfo(
            name=self.name,
            task=self.first.task.kind,
            samples=sum(len(piece.rows) for piece in self.pieces),
            conditions=self.conditions,
            metrics=[metric_info(self.metric)],
            ranks=True,
            not_applicable={},
            published={name: {self.metric.name: value} for name, value in published.items()},
            cite=self.share.cite if published else "",
            caveat=caveat([a.part for a in self.analyses], self.conditions[0]) if published else "",
            stopped={},
            evidence=pack_terms(map(self._evidence, self.pieces)),
            terms=[
                MeanTerm(
                    part=p.analysis.part.name,
                    slice=p.slice,
                    metric=p.metric.name,
                    factor=p.share.factor,
                )
                for p in self.pieces
            ],
        )

    def result(self, system: str, condition: str, tests: Sequence[Comparison]) -> Result:
        """One system's mean. Its value is None if the system lacks a term."""
        terms, counts, own, kept, asked = [], [], [], [], 0
        for piece in self.pieces:
            if (sheet := piece.sheet(system, condition)) is None:
                own.append(Estimate(None))
                continue
            asked += int(sheet.asked[piece.rows].sum())
            kept.append((piece, rows := compared(sheet, sheet, piece.rows, piece.metric)))
            terms.append(self._term(piece, rows))
            counts.append(sheet.counts.of(piece.metric, rows))
            own += piece.analysis.estimates(sheet, piece.rows, [piece.metric])
        figure = as_figure(means.estimate(terms, counts, own))
        scored = sum(len(term.groups) for term in terms)
        defeats = Counter(opponent(test, winner(test)) for test in tests if test["better"])
        resampled, groups, few = self._resampled(kept)
        return Result(
            part=self.name,
            task=self.first.task.kind,
            condition=condition,
            slice={},
            system=system,
            role=self.roles[system],
            samples=asked,
            scored=scored,
            coverage=scored / (asked or 1),
            outcomes={},
            outcome_rates={},
            signature=self._signature(),
            metrics={self.metric.name: figure},
            resampled=resampled,
            groups=groups,
            only_for=few,
            rank=None if figure["value"] is None else 1 + defeats[system],
            baselines={},
            beats={},
        )

    def comparisons(self, condition: str) -> Iterator[Comparison]:
        found, gaps, looks = [], [], []
        for a, b in combinations(self.roles, 2):
            kept, pairs, penalties = [], [], []
            for piece in self.pieces:
                first, second = piece.sheet(a, condition), piece.sheet(b, condition)
                if first is None or second is None:
                    break
                kept.append((piece, rows := compared(first, second, piece.rows, piece.metric)))
                pairs.append(
                    (first.counts.of(piece.metric, rows), second.counts.of(piece.metric, rows))
                )
                penalties.append(look_penalty(piece.analysis.trial, first, second))
            else:
                terms = [self._term(piece, rows) for piece, rows in kept]
                if gap := means.gap(self.metric, terms, pairs, self.first.seed):
                    found.append((a, b, kept))
                    gaps.append(gap)
                    looks.append(max(penalties))
        for (a, b, kept), test in zip(found, corrected(gaps, self.first.seed, looks), strict=True):
            resampled, _, few = self._resampled(kept)
            samples = sum(len(rows) for _, rows in kept)
            cell = Cell(part=self.name, task=self.first.task.kind, condition=condition, slice={})
            yield comparison(cell, (a, b), self.metric, test, samples, resampled, few)

    def _evidence(self, piece: _Piece) -> TermEvidence:
        name, groups = piece.analysis.part.name, self._term(piece, piece.rows).groups
        return TermEvidence(name, piece.metric.name, piece.share.factor, piece.rows, groups)

    def _signature(self) -> str:
        """What the signatures of all its parts have in common."""
        first, *others = (analysis.signature().split("|") for analysis in self.analyses)
        shared = [entry for entry in first if all(entry in own for own in others)]
        own = [f"metric:{self.metric.name}", f"mean_of:{len(self.pieces)}"]
        return "|".join([*(entry for entry in shared if not entry.startswith("metric:")), *own])

    def _term(self, piece: _Piece, rows: Ints) -> means.Term:
        """Some samples of a piece as a term. A speaker who is in two parts is one group."""
        part, among = piece.analysis.part, piece.analysis.grouping.within(rows)
        if (key := (part.name, among.column)) not in self._groups:
            names: list[Hashable] = [(part.name, row) for row in range(len(part.samples))]
            if among.column and among.numbers is not None:
                cells, leaders = list(values(part.samples, among.column)), dict[int, int]()
                for row, number in enumerate(among.numbers.tolist()):
                    if cells[leader := leaders.setdefault(number, row)] not in (None, ""):
                        names[row] = among.column, str(cells[leader])
            numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in names]
            self._groups[key] = np.array(numbers, np.intp)
        return means.Term(piece.metric, piece.share.factor, self._groups[key][rows])

    def _resampled(self, kept: Sequence[tuple[_Piece, Ints]]) -> tuple[str, int, str | None]:
        """What was resampled, how many of them, and the few groups that any term rests on."""
        among = [piece.analysis.grouping.within(rows) for piece, rows in kept]
        columns = {grouping.column or "sample" for grouping in among}
        groups = {group for piece in kept for group in self._term(*piece).groups.tolist()}
        few = (
            f"{found} in {piece.analysis.part.name}"
            for (piece, rows), grouping in zip(kept, among, strict=True)
            if len(rows) and (found := only_for(grouping))
        )
        return columns.pop() if len(columns) == 1 else "independent", len(groups), next(few, None)
