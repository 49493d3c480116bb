"""One part's figures and paired tests: overall, by condition and by slice."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from functools import cached_property
from itertools import combinations, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.data.samples import Subset, ids
from earmark.report.analysis import operations
from earmark.report.analysis.entries import as_figure, comparison, only_for, plain_number
from earmark.report.analysis.repeats import RepeatSheet, Variation, pooled
from earmark.report.analysis.slices import Slice, is_whole, slicings
from earmark.report.document import MODEL_FAULTS, Cell, Comparison, Figure, Result, TurnCounts
from earmark.runner.grouping import compared, grouping
from earmark.runner.record import Trial
from earmark.runner.scoring import OUTCOMES, Mask, Missing, Scorer, Sheet, Sheets, metrics_of, under
from earmark.runner.stopping import look_penalty
from earmark.stats import bootstrap, intervals, paired
from earmark.stats.family import corrected
from earmark.stats.groups import count_groups
from earmark.stats.metric import Floats, Ints, Metric, quantile, ratio
from earmark.tasks.base import Details, Table
from earmark.tasks.transcription.live_figures import TIMINGS
from earmark.version import __version__

_SHARE = ratio("share", "part", "whole", "lower")
_TURNS = quantile("turns", "late_turns", "timed_turns", 0.5, "lower")
"""Reads the counts of late and timed turns. It is a quantile so that every repeat is read."""
_NEVER = 1e9
SheetKey = tuple[str, str]
"""A system and a condition."""

_Pair = tuple[str, str, dict[str, Any], Ints, paired.Gap]
"""Two systems, a slice, the samples that they are compared on, and the gap between them."""


class Analysis:
    """One trial's scores, from which its results and comparisons are computed."""

    def __init__(
        self, trial: Trial, seed: int, missing: Missing, sheets: Sheets | None = None
    ) -> None:
        """`sheets` are the scores, if the trial was scored as it was run."""
        self.repeats: Sequence[Analysis] = ()
        """Under `--repeats`, each asking by itself. This one's sheets then pool theirs."""
        self.prices: Mapping[str, float] = {}
        """What the user says an hour of audio costs, for some of the systems."""
        self.text_distances: dict[tuple[SheetKey, SheetKey], Floats] = {}
        """What `disagreement.differences` has computed, kept so that the page can reuse it."""
        self.trial, self.part, self.task = trial, trial.part, trial.part.task
        self.seed, self.missing = seed, missing
        self.grouping = grouping(self.part)
        self.slicings = slicings(self.part)
        self.everything = np.arange(len(self.part.samples))
        self.sheets = Scorer(trial, missing).finish() if sheets is None else sheets
        self.metrics = metrics_of(self.part, self.sheets)

    @property
    def each(self) -> Sequence["Analysis"]:
        """The analysis of each repeat, or this one alone. Only these hold replies."""
        return self.repeats or (self,)

    @cached_property
    def referenced(self) -> Mask:
        """The samples that have a truth. In a live run, the others are scored for timing alone."""
        if not self.task.unreferenced(self.part.samples):
            return np.ones(len(self.everything), bool)
        return np.fromiter(map(self.task.has_truth, self.part.samples), bool)

    def under(self, condition: str) -> dict[str, Sheet]:
        """Each system's sheet under one condition."""
        return under(self.sheets, condition)

    def charge(self, prices: Mapping[str, float]) -> None:
        """Price some systems by the hour of audio, in place of what their replies cost."""
        self.prices = prices
        for (system, _), sheet in self.sheets.items():
            if system in prices:
                sheet.ledger.costs = sheet.ledger.hours * prices[system]

    def askings(self, cell: SheetKey) -> list[RepeatSheet]:
        """One system's sheet under one condition, from each repeat."""
        found = []
        for other in self.repeats:
            places = self.everything
            if other.part.samples is not self.part.samples:  # A silent reply makes no pair.
                rows = {name: row for row, name in enumerate(ids(other.part.samples))}
                places = np.array([rows.get(name, -1) for name in ids(self.part.samples)])
            found += [RepeatSheet(other.sheets[cell], places)] if cell in other.sheets else []
        return found

    def figures(self) -> tuple[list[Result], list[Comparison]]:
        """Every result and comparison. Those over all the samples come before the slices'.

        The comparisons of latency and cost come last.
        """
        results: list[Result] = []
        comparisons: list[Comparison] = []
        whole: list[Slice] = [({}, self.everything)]
        for family in [whole, *self.slicings.values()]:
            for condition in self.part.conditions:
                tested = self._comparisons(condition.name, family)
                comparisons += tested
                for piece in family:
                    results += self._results(condition.name, piece, tested)
        for condition in self.part.conditions:
            comparisons += self._operating_comparisons(condition.name)
        if self.repeats and not self.metrics[0].level:
            self._add_variation(results, comparisons)
        return results, comparisons

    def _add_variation(self, results: Sequence[Result], tests: Sequence[Comparison]) -> None:
        metric = self.metrics[0]
        moves = {
            cell: Variation(askings, metric, self.seed)
            for cell in self.sheets
            if len(askings := self.askings(cell)) > 1
        }
        for result in results:
            if not result["slice"] and (own := moves.get((result["system"], result["condition"]))):
                result["repeats"] = own.summary()
        for test in tests:
            a, b = (moves.get((name, test["condition"])) for name in (test["a"], test["b"]))
            if a and b and not test["slice"] and test["metric"] == metric.name:
                test["repeat_deviation"] = a.deviation_of_gap(b)

    def gaps(
        self, a: Sheet, b: Sheet, rows: Ints, metrics: Sequence[Metric]
    ) -> list[paired.Gap | None]:
        """a minus b in each metric, on those of `rows` that both answered."""
        return self.grouping.gaps(a, b, rows, metrics, self.seed)

    def estimates(
        self, sheet: Sheet, rows: Ints, metrics: Sequence[Metric]
    ) -> list[intervals.Estimate]:
        """Each metric, on those of `rows` that are scored."""
        kept = rows[sheet.scored[rows]]
        among = self.grouping.within(kept)
        sums = among.resample(sheet, kept, self.seed)
        return [
            among.estimate(m, sheet.counts.of(m, kept), kept)
            if sums is None or m.level
            else bootstrap.estimate(m, sheet.counts.of(m, kept), sums.of(m))
            for m in metrics
        ]

    def signature(self) -> str:
        """The settings that two figures must share to be comparable, on one line."""
        resampling = "sign-flip" if self.grouping.places is None else "bootstrap"
        column = self.grouping.within(self.everything).column
        settings = {
            "earmark": __version__,
            "task": self.task.kind,
            "metric": self.metrics[0].name,
            **self.task.signature(),
            "protocol": self.task.protocol,
            "test": f"{resampling}/{column or 'sample'}",
            "missing": self.missing,
            "seed": self.seed,
            **({"repeats": len(self.repeats)} if self.repeats else {}),
        }
        return "|".join(f"{name}:{value}" for name, value in settings.items())

    def _results(
        self, condition: str, piece: Slice, tested: Sequence[Comparison]
    ) -> Iterator[Result]:
        values, rows = piece
        beaten = Counter(
            c["b"] if c["better"] == "a" else c["a"]
            for c in tested
            if c["better"] and c["slice"] is values and c["metric"] == self.metrics[0].name
        )
        for system, sheet in self.under(condition).items():
            asked, kept = rows[sheet.asked[rows]], rows[sheet.scored[rows]]
            codes = np.atleast_2d(sheet.outcomes[asked].T).T  # A column for each repeat.
            tally = np.bincount(codes[codes >= 0], minlength=len(OUTCOMES)).tolist()
            outcomes = +Counter(dict(zip(OUTCOMES, tally, strict=True)))
            answered = outcomes.total() - outcomes["error"] - outcomes["unreadable"]
            scored = int(self.referenced[kept].sum())
            if scored and self.metrics[0].name not in TIMINGS:
                kept = kept[self.referenced[kept]]
            among = self.grouping.within(kept)
            groups = among.of(kept)
            figures = self._figures(sheet, rows)
            baselines = self.task.baselines(Subset(self.part.samples, kept)) if len(kept) else {}
            ranked = self.task.ranks and figures[self.metrics[0].name]["value"] is not None
            result: Result = {
                "system": system,
                "role": self.trial.systems[system].role,
                "part": self.part.name,
                "task": self.task.kind,
                "condition": condition,
                "slice": values,
                "samples": len(asked),
                "scored": scored,
                "coverage": answered / outcomes.total() if len(asked) else 0.0,
                "outcomes": dict(outcomes.most_common()),
                "outcome_rates": _outcome_rates(codes, among.of(asked)),
                "signature": self.signature(),
                "metrics": figures,
                "resampled": among.column or "sample",
                "groups": len(kept) if groups is None else count_groups(groups),
                "only_for": only_for(among),
                "rank": 1 + beaten[system] if ranked else None,
                "baselines": baselines,
                "beats": _beats(self.metrics[0], figures, baselines),
            }
            if unreferenced := int(sheet.unreferenced[rows].sum()):
                result["unreferenced"] = unreferenced
            if self.task.live_mode:
                turns = sheet.counts.of(_TURNS, rows).reshape(-1, 2).sum(axis=0)
                result["turns"] = TurnCounts(timed=int(turns[1]), late=int(turns[0]))
            if ((prose := sheet.from_prose[kept]) >= 0).any():
                result["from_prose"] = float((prose == 1).mean())
            if not values:
                self._explain(result, sheet)
            yield result

    def notes(self) -> Iterator[str]:
        """The task's notes on the samples, and on how each system's replies were read."""
        yield from self.task.notes(self.part.samples)
        for system, sheet in self.under(self.part.conditions[0].name).items():
            if sheet.details is not None:
                yield from sheet.details.notes(system)
            if cause := sheet.ledger.unread_words:
                yield (
                    f"{system}: word times that could not be read were left out, and the text was "
                    f"kept. {cause.rstrip('.')}."
                )

    def _explain(self, result: Result, sheet: Sheet) -> None:
        """Add what only a result over all the samples has: cost, latency and the task's details."""
        details = Details() if sheet.details is None else sheet.details
        # A judged pair has several clips, shared with other pairs, and so no length of its own.
        result["cost"], result["latency"] = operations.figures(
            sheet.ledger, self.grouping, by_hour=not self.task.pairwise
        )
        if self.task.live_mode:  # A stream's request lasts as long as its audio.
            result["latency"] = None
        if (price := self.prices.get(result["system"])) is not None:
            result["cost"] = operations.at_price(result["cost"], price)
        result["models"] = [name for name, _ in sheet.ledger.models.most_common()]
        result["details"] = {name: _plain(table) for name, table in details.tables().items()}
        result["findings"] = details.findings()

    def _figures(self, sheet: Sheet, rows: Ints) -> dict[str, Figure]:
        figures = {}
        estimates = self.estimates(sheet, rows, self.metrics)
        for metric, figure in zip(self.metrics, map(as_figure, estimates), strict=True):
            if metric.is_ratio or metric.reported:
                reported = replace(metric, counts=metric.reported or metric.counts)
                whole = rows[sheet.counts.of(metric, rows)[:, -1] == 0] if metric.partial else rows
                errors, units = sheet.counts.of(reported, whole).sum(axis=0)
                if metric.better == "lower" and metric.unit == "rate":
                    figure["errors"] = plain_number(errors)
                figure["units"] = plain_number(units)
            if metric.censored:
                self._mark_lower_bound(figure, sheet, rows[sheet.scored[rows]], metric)
            figures[metric.name] = figure
        return figures

    def _mark_lower_bound(self, figure: Figure, sheet: Sheet, rows: Ints, metric: Metric) -> None:
        """Mark a delay as a lower bound if it would grow were the missing finals far later."""
        marks = replace(metric, counts=(metric.censored or "", metric.counts[1]))
        if not (never := sheet.counts.of(marks, rows)[:, ::2] > 0).any():
            return
        counts = sheet.counts.of(metric, rows)
        counts[:, ::2][never] = _NEVER
        worst = self.grouping.within(rows).estimate(metric, counts, rows)
        if worst.value != figure["value"]:
            figure["at_least"] = True
        if worst.value != figure["value"] or worst.high != figure["high"]:
            figure["high"] = None

    def _comparisons(
        self, condition: str, family: Sequence[Slice], metrics: Sequence[Metric] | None = None
    ) -> list[Comparison]:
        """One correction covers all pairs, in all the slices of one column."""
        if not self.task.ranks:
            return []
        sheets = self.under(condition)
        if metrics is None:
            metrics = self.metrics if is_whole(family) else self.metrics[:1]
        metrics = tuple(metric for metric in metrics if metric.better != "neither")
        cases = [(a, b, piece) for piece in family for a, b in combinations(sheets, 2)]
        gaps = [self.gaps(sheets[a], sheets[b], rows, metrics) for a, b, (_, rows) in cases]
        comparisons: list[Comparison] = []
        for column, metric in enumerate(metrics):
            found = (
                (a, b, values, compared(sheets[a], sheets[b], rows, metric), gap)
                for (a, b, (values, rows)), row in zip(cases, gaps, strict=True)
                if (gap := row[column])
            )
            comparisons += self._judged(condition, metric, found)
        return comparisons

    def _operating_comparisons(self, condition: str) -> Iterator[Comparison]:
        """Latency and cost, on the samples for which both systems were called."""
        ledgers = {system: sheet.ledger for system, sheet in self.under(condition).items()}

        def pairs(metric: Metric) -> Iterator[_Pair]:
            for a, b in combinations(ledgers, 2):
                rows = np.flatnonzero(ledgers[a].called & ledgers[b].called)
                first, second = (operations.counts(ledgers[s], metric, rows) for s in (a, b))
                free = not (first[:, :1].any() or second[:, :1].any())
                among = self.grouping.within(rows)
                if not free and (gap := among.gap(metric, first, second, rows, self.seed)):
                    yield a, b, {}, rows, gap

        for metric in operations.METRICS:
            if self.task.live_mode and metric.level:
                continue
            if not (self.task.pairwise and metric.name == "cost_per_hour"):
                yield from self._judged(condition, metric, pairs(metric))

    def _judged(self, condition: str, metric: Metric, pairs: Iterable[_Pair]) -> list[Comparison]:
        """Correct the gaps as one family, and make a comparison of each."""
        sheets = self.under(condition)
        found = [(a, b, v, len(rows), self.grouping.within(rows), g) for a, b, v, rows, g in pairs]
        looks = [look_penalty(self.trial, sheets[a], sheets[b]) for a, b, *_ in found]
        tests = corrected([gap for *_, gap in found], self.seed, looks)
        comparisons: list[Comparison] = []
        for (a, b, values, samples, among, _), test in zip(found, tests, strict=True):
            cell = Cell(part=self.part.name, task=self.task.kind, condition=condition, slice=values)
            resampled = among.column or "sample"
            comparisons.append(
                comparison(cell, (a, b), metric, test, samples, resampled, only_for(among))
            )
        return comparisons


def analyse(
    trials: Sequence[Trial], seed: int, missing: Missing, scores: Sequence[Sheets] = ()
) -> list[Analysis]:
    """An analysis for each part, which pools the part's repeats."""
    parts: dict[str, list[Analysis]] = {}
    for trial, sheets in zip_longest(trials, scores):
        parts.setdefault(trial.part.name, []).append(Analysis(trial, seed, missing, sheets))
    return [each[0] if len(each) == 1 else _pooled(each) for each in parts.values()]


def _pooled(repeats: Sequence[Analysis]) -> Analysis:
    whole = copy(repeats[0])
    whole.repeats = repeats
    whole.sheets = {cell: pooled(whole.askings(cell), whole.metrics) for cell in whole.sheets}
    return whole


def _plain(table: Table) -> dict[str, Any]:
    """Unlike `asdict`, this does not copy each cell, of which a matrix may have a million."""
    return {field.name: getattr(table, field.name) for field in fields(table)}


def _outcome_rates(outcomes: NDArray[np.int8], groups: Ints | None) -> dict[str, Figure]:
    """The share of the model's answers that went wrong in each way."""
    unanswered = [-1, OUTCOMES.index("error"), OUTCOMES.index("unreadable")]
    answers = (~np.isin(outcomes, unanswered)).sum(axis=1)
    rows = np.flatnonzero(answers)
    groups = None if groups is None else groups[rows]
    return {
        fault: as_figure(intervals.estimate(_SHARE, np.stack([met, np.ones(len(met))], 1), groups))
        for fault in MODEL_FAULTS
        if (met := (outcomes[rows] == OUTCOMES.index(fault)).sum(axis=1) / answers[rows]).any()
    }


def _beats(
    metric: Metric, figures: dict[str, Figure], baselines: dict[str, dict[str, float]]
) -> dict[str, bool]:
    low, high = figures[metric.name]["low"], figures[metric.name]["high"]
    if low is None or high is None:
        return {}
    return {
        name: low > bar[metric.name] if metric.better == "higher" else high < bar[metric.name]
        for name, bar in baselines.items()
        if metric.name in bar
    }
