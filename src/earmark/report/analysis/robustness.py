"""What each system loses under each condition, where it breaks, and whose cliff is steeper."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import combinations

import numpy as np

from earmark.report.analysis.entries import only_for
from earmark.report.analysis.part import Analysis
from earmark.report.document import Cliff, CliffComparison, Loss, Robustness
from earmark.runner.grouping import compared
from earmark.runner.scoring import Sheet
from earmark.runner.stopping import look_penalty
from earmark.stats.change import as_change
from earmark.stats.family import corrected
from earmark.stats.metric import Counts, Ints
from earmark.stats.paired import Gap

BREAK = 0.10
"""A system has broken once its first metric is this much worse than on clean audio."""


def snr_of(condition: str) -> float | None:
    """The decibels in a condition's name such as `snr10`, or None for another condition."""
    found = re.fullmatch(r"snr(-?[\d.]+)", condition)
    return float(found[1]) if found else None


def robustness(analysis: Analysis) -> Iterator[Robustness]:
    """Each system's losses from clean audio, and the noise level at which it breaks."""
    metric = analysis.metrics[0]
    for system, clean in analysis.under("clean").items():
        gaps = {
            condition: gap
            for (name, condition), sheet in analysis.sheets.items()
            if name == system and condition != "clean"
            for gap in analysis.gaps(sheet, clean, analysis.everything, [metric])
            if gap is not None
        }
        if not gaps:
            continue
        tests = corrected(list(gaps.values()), analysis.seed)
        losses = [
            Loss(
                condition=condition,
                snr=snr_of(condition),
                difference=test.difference,
                low=test.low,
                high=test.high,
                p=test.p,
            )
            for condition, test in zip(gaps, tests, strict=True)
        ]
        sign = 1 if metric.better == "lower" else -1
        # Rounded, since 0.9 - 0.8 falls short of 0.1 in floating point.
        curve = [
            (x["snr"], round(sign * x["difference"], 12)) for x in losses if x["snr"] is not None
        ]
        breakable = metric.unit == "rate" and metric.better != "neither"
        curve = sorted(curve, reverse=True) if breakable else []
        yield Robustness(
            part=analysis.part.name,
            system=system,
            metric=metric.name,
            losses=losses,
            breaks_at=_crossing(curve),
            broken_throughout=bool(curve) and all(loss >= BREAK for _, loss in curve),
            cliff=_cliff(analysis, system, losses),
        )


def cliff_comparisons(analysis: Analysis) -> Iterator[CliffComparison]:
    """For each two systems under test, whether one loses more than the other over the cliff."""
    metric, ends = analysis.metrics[0], _ends(analysis)
    if not ends or not analysis.task.ranks or metric.level or metric.better == "neither":
        return
    sheets = {
        system: [analysis.sheets[system, condition] for condition in ends]
        for system, profile in analysis.trial.systems.items()
        if profile.role == "tested" and all((system, end) in analysis.sheets for end in ends)
    }
    found = []
    for a, b in combinations(sheets, 2):
        rows = np.flatnonzero(np.all([sheet.scored for sheet in sheets[a] + sheets[b]], axis=0))
        for system in (a, b):
            rows = compared(sheets[system][0], sheets[system][1], rows, metric)
        if gap := _gap_in_cliffs(analysis, sheets[a], sheets[b], rows):
            found.append((a, b, rows, gap))
    looks = [look_penalty(analysis.trial, sheets[a][1], sheets[b][1]) for a, b, *_ in found]
    tests = corrected([gap for *_, gap in found], analysis.seed, looks)
    for (a, b, rows, _), test in zip(found, tests, strict=True):
        a_is_steeper = (test.difference > 0) == (metric.better == "lower")
        yield CliffComparison(
            part=analysis.part.name,
            metric=metric.name,
            start=ends[0],
            end=ends[1],
            a=a,
            b=b,
            difference=test.difference,
            low=test.low,
            high=test.high,
            p=test.p,
            steeper=None if not test.real else "a" if a_is_steeper else "b",
            samples=len(rows),
            only_for=only_for(analysis.grouping.within(rows)),
            enough=test.enough,
        )


def _ends(analysis: Analysis) -> tuple[str, str] | None:
    """The conditions between which a cliff is measured. There are none without noise."""
    names = (condition.name for condition in analysis.part.conditions)
    levels = {snr: name for name in names if (snr := snr_of(name)) is not None}
    if not levels:
        return None
    from_noise = analysis.task.rules.cliff_from_faintest_noise and len(levels) > 1
    return levels[max(levels)] if from_noise else "clean", levels[min(levels)]


def _cliff(analysis: Analysis, system: str, losses: Sequence[Loss]) -> Cliff | None:
    if not (ends := _ends(analysis)):
        return None
    start, end = ends
    if start == "clean":
        # The cliff is then a loss. Reusing its test keeps one figure from having two intervals.
        figures = [
            (x["difference"], x["low"], x["high"], x["p"]) for x in losses if x["condition"] == end
        ]
    else:
        before, after = (analysis.sheets[system, condition] for condition in ends)
        gaps = analysis.gaps(after, before, analysis.everything, analysis.metrics[:1])
        figures = [(t.difference, t.low, t.high, t.p) for t in (g.judged() for g in gaps if g)]
    if not figures:
        return None
    difference, low, high, p = figures[0]
    return Cliff(start=start, end=end, difference=difference, low=low, high=high, p=p)


def _gap_in_cliffs(
    analysis: Analysis, a: Sequence[Sheet], b: Sequence[Sheet], rows: Ints
) -> Gap | None:
    """a's change from its first sheet to its second, minus b's."""
    metric = analysis.metrics[0]
    pairs = [(old.counts.of(metric, rows), new.counts.of(metric, rows)) for old, new in (a, b)]
    change, tables = as_change(metric, pairs)
    first, second = copy(a[0]), copy(b[0])
    for sheet, table in zip((first, second), tables, strict=True):
        sheet.counts = Counts.zeros(change.counts, len(sheet.scored))
        sheet.counts.values[rows] = table
    return analysis.gaps(first, second, rows, [change])[0]


def _crossing(curve: Sequence[tuple[float, float]]) -> float | None:
    """The SNR below which the loss stays past `BREAK`. A loss that recovers does not count."""
    holding = [index for index, (_, loss) in enumerate(curve) if loss < BREAK]
    if not holding:
        return curve[0][0] if curve else None
    if holding[-1] == len(curve) - 1:
        return None
    (good_snr, good), (bad_snr, bad) = curve[holding[-1] : holding[-1] + 2]
    return good_snr + (bad_snr - good_snr) * (BREAK - good) / (bad - good)
