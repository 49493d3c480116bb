"""The paired tests of a candidate against its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, Literal, TypedDict

import numpy as np

from earmark.errors import InputError, suggest
from earmark.report.gate.cases import SEED, Case, cases_of, group_changes, subsets_of
from earmark.report.gate.matching import MatchedPart
from earmark.report.gate.means import MeanCase
from earmark.report.wording import words
from earmark.runner.grouping import Grouping
from earmark.stats import quantiles
from earmark.stats.family import corrected
from earmark.stats.groups import count_groups
from earmark.stats.intervals import ALPHA, t_critical
from earmark.stats.metric import Floats, Metric
from earmark.stats.paired import Difference

_NAMED = 20
"""The most samples that a slice's check names. A whole part's names all that got worse."""


class Worse(TypedDict):
    id: str
    baseline: float | None
    candidate: float | None


class Check(TypedDict):
    """One paired test and its outcome, as `earmark gate --json` prints it."""

    part: str
    task: str
    condition: str
    slice: dict[str, Any]
    baseline_system: str
    candidate_system: str
    metric: str
    unit: str
    baseline: float
    candidate: float
    difference: float
    """The candidate minus the baseline."""
    low: float | None
    high: float | None
    p: float
    samples: int
    resampled: Literal["group", "sample"]
    only_for: str | None
    """Such as "2 speakers", where the groups are so few that the test is for them alone."""
    status: Literal["pass", "fail", "inconclusive"]
    """Inconclusive: worse by more than the tolerance, with too few groups to test that."""
    tolerated: bool
    """Really worse, but by no more than the tolerance."""
    got_worse: int
    worst: list[Worse]


def regressions(
    matches: Sequence[MatchedPart],
    pairs: Sequence[tuple[str, str]],
    metrics: Sequence[str],
    tolerance: float,
    ranked_by: Mapping[str, str],
    means: Sequence[MeanCase] = (),
) -> tuple[list[Check], list[str]]:
    """The checks of every mean, condition and slice, and a sentence for each that has no test.

    The slices are one family of tests, and the rest are another. Each family is corrected for its
    size and can fail in one direction only, so together they fail an unchanged system at most one
    time in twenty. Raises `InputError` for an unknown metric, or a tolerance of 100% or more.
    """
    known = [m.name for match in matches for m in _testable_metrics(match)]
    for metric in (metric for metric in metrics if metric not in known):
        raise InputError(f"These runs have no metric {metric!r}. {suggest(metric, known)}")
    found = [
        case
        for match in matches
        for metric in _testable_metrics(match)
        for pair in pairs
        if metric.name in (metrics or _default_metric(match, pair[0], ranked_by.get(match.part)))
        for case in cases_of(match, pair, metric, subsets_of(match))
    ]
    cases = [case for case in found if isinstance(case, Case)]
    if tolerance >= 1 and any(case.metric.unit == "rate" for case in cases):
        raise InputError(
            f"A tolerance of {tolerance:g} is {tolerance:.0%}, which would pass anything. "
            f"For {tolerance:g} in a hundred, write {tolerance:g}% or {tolerance / 100:g}."
        )
    wholes, slices = [c for c in cases if not c.slice], [c for c in cases if c.slice]
    tests = iter(corrected([*(mean.gap for mean in means), *(c.gap for c in wholes)], SEED))
    checks = [_mean_check(mean, next(tests), tolerance) for mean in means]
    checks += [_check(case, next(tests), tolerance) for case in wholes]
    checks += _slice_checks(slices, tolerance)
    return checks, [reason for reason in found if isinstance(reason, str)]


def _slice_checks(cases: Sequence[Case], tolerance: float) -> Iterator[Check]:
    """Check the slices. One with too few speakers for the corrected test is tested by clip.

    Any new model suits some voices less, so such a slice fails only if its loss is larger than the
    run's speakers vary by.
    """
    judged = [_by_clip(case) if case.gap.least_p * len(cases) >= ALPHA else case for case in cases]
    for case, test in zip(judged, corrected([case.gap for case in judged], SEED), strict=True):
        check = _check(case, test, tolerance)
        if check["status"] == "fail" and case.only_for and not _stands_out(case, len(cases)):
            check["status"] = "inconclusive"
        yield check


def _by_clip(case: Case) -> Case:
    groups = case.grouping.of(case.rows)
    found = Grouping().gap(case.metric, case.new, case.old, case.rows, SEED)
    if groups is None or found is None:
        return case
    few = words.groups(count_groups(groups), case.grouping.column or "")
    return replace(case, gap=replace(found, shares={}), only_for=few)


def _stands_out(case: Case, tests: int) -> bool:
    """Whether each of the slice's groups got worse, and by more than groups vary (Student's t)."""
    own = group_changes(case.metric, case.old, case.new, case.grouping.of(case.rows))
    if np.any(own * case.gap.difference <= 0):
        return False
    sets = [changes for changes in (own, case.elsewhere) if len(changes) > 1]
    if len(case.elsewhere) < 2:  # With no other groups to compare, the test by clip stands.
        return True
    freedom = sum(len(changes) - 1 for changes in sets)
    variance = sum(len(changes) * changes.var() for changes in sets) / freedom
    return bool(abs(own.mean()) > t_critical(freedom, ALPHA / tests) * np.sqrt(variance / len(own)))


def _default_metric(match: MatchedPart, system: str, ranked_by: str | None) -> list[str]:
    """The metric that the run is ranked by or, if a baseline system lacks it, its first one."""
    own = [counts for (name, _), (counts, _) in match.baseline.counts.items() if name == system]

    def order(metric: Metric) -> tuple[bool, bool]:
        values = (metric.value(counts.of(metric).sum(axis=0)) for counts in own)
        return metric.partial and not any(map(np.isfinite, values)), metric.name != ranked_by

    return [metric.name for metric in sorted(_testable_metrics(match), key=order)[:1]]


def _testable_metrics(match: MatchedPart) -> list[Metric]:
    shared = {metric.name for metric in match.candidate.task.metrics}
    return [m for m in match.baseline.task.metrics if m.better != "neither" and m.name in shared]


def _check(case: Case, test: Difference, tolerance: float) -> Check:
    metric = case.metric
    sign = 1 if metric.better == "lower" else -1
    status: Literal["pass", "fail", "inconclusive"] = "pass"
    if sign * test.difference > tolerance + 1e-12:
        status = "fail" if test.real else "pass" if test.enough else "inconclusive"
    before, after = metric.value(case.old), metric.value(case.new)
    harm = after - before
    if metric.over:
        # By counts, so that ten new errors in a long clip outrank one in a short clip.
        top, bottom = (case.new - case.old)[:, metric.over].T
        harm = top - metric.value(case.old.sum(axis=0)) * bottom
    harm = np.nan_to_num(sign * harm)
    worse = np.argsort(-harm, kind="stable")[: int((harm > 0).sum())].tolist()
    return Check(
        part=case.match.part,
        task=case.match.baseline.task.kind,
        condition=case.condition,
        slice=case.slice,
        baseline_system=case.systems[0],
        candidate_system=case.systems[1],
        metric=metric.name,
        unit=metric.unit,
        baseline=_overall(metric, case.old),
        candidate=_overall(metric, case.new),
        difference=test.difference,
        low=test.low,
        high=test.high,
        p=test.p,
        samples=len(case.rows),
        resampled="sample" if case.grouping.numbers is None or case.only_for else "group",
        only_for=case.only_for,
        status=status,
        tolerated=test.real and sign * test.difference > 0 and status == "pass",
        got_worse=len(worse),
        worst=[
            Worse(
                id=case.match.baseline.ids[case.rows[i]],
                baseline=_defined(before[i]),
                candidate=_defined(after[i]),
            )
            for i in worse[: _NAMED if case.slice else None]
        ],
    )


def _mean_check(mean: MeanCase, test: Difference, tolerance: float) -> Check:
    """The worst samples are taken from each term in turn, and named with their part."""
    terms = [_check(case, test, tolerance) for case in mean.terms]
    factors = np.array(mean.factors) / len(terms)
    worst = ([w | {"id": f"{t['part']}/{w['id']}"} for w in t["worst"]] for t in terms)
    few = (f"{term['only_for']} in {term['part']}" for term in terms if term["only_for"])
    return terms[0] | {
        "part": mean.name,
        "metric": mean.metric.name,
        "unit": mean.metric.unit,
        "baseline": float(factors @ [term["baseline"] for term in terms]),
        "candidate": float(factors @ [term["candidate"] for term in terms]),
        "samples": sum(term["samples"] for term in terms),
        "resampled": "group" if any(t["resampled"] == "group" for t in terms) else "sample",
        "only_for": next(few, None),
        "got_worse": sum(term["got_worse"] for term in terms),
        "worst": list(filter(None, chain.from_iterable(zip_longest(*worst)))),
    }


def _overall(metric: Metric, counts: Floats) -> float:
    if metric.level:
        return quantiles.value(metric.level, counts)
    return float(metric.value(counts.sum(axis=0)))


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
