"""`--until-decided`: which systems still have to be asked."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from earmark.runner.grouping import grouping
from earmark.runner.record import Trial
from earmark.runner.scoring import Missing, Scorer, Sheet, metrics_of, under
from earmark.stats import sequential
from earmark.stats.family import corrected
from earmark.stats.metric import Metric


def look_penalty(trial: Trial, a: Sheet, b: Sheet) -> float:
    """The factor that corrects a pair's p-value for having been tested repeatedly."""
    if not trial.sequential:
        return 1.0
    early = not (a.asked.all() and b.asked.all())
    return sequential.penalty(len(trial.part.samples), early=early)


def unsettled(trial: Trial, seed: int, missing: Missing) -> set[str]:
    """The systems that are still too close to some other system, under any condition.

    The report makes the same tests, so its verdict cannot contradict a decision to stop.
    """
    sheets = Scorer(trial, missing).finish()
    metric = metrics_of(trial.part, sheets)[0]
    return {
        system
        for condition in trial.part.conditions
        for pair in _close_pairs(trial, under(sheets, condition.name), metric, seed)
        for system in pair
    }


def _close_pairs(
    trial: Trial, sheets: dict[str, Sheet], metric: Metric, seed: int
) -> Iterator[tuple[str, str]]:
    part = trial.part
    groups, rows = grouping(part), np.arange(len(part.samples))
    gaps = {}
    for a, b in combinations(sheets, 2):
        (gap,) = groups.gaps(sheets[a], sheets[b], rows, [metric], seed)
        if gap is None:
            yield a, b
        else:
            gaps[a, b] = gap
    penalties = [look_penalty(trial, sheets[a], sheets[b]) for a, b in gaps]
    tests = corrected(list(gaps.values()), seed, penalties)
    yield from (pair for pair, test in zip(gaps, tests, strict=True) if not test.real)
