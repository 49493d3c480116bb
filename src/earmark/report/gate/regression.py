"""The paired tests of a candidate against its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

import numpy as np

from earmark.errors import InputError, suggest
from earmark.report import words
from earmark.report.analysis import only_for
from earmark.report.gate.matching import Match
from earmark.runner.grouping import Grouping
from earmark.runner.scoring import Mask
from earmark.stats import quantiles
from earmark.stats.family import corrected
from earmark.stats.groups import count_groups, totals
from earmark.stats.intervals import ALPHA, student
from earmark.stats.metric import Floats, Ints, Metric
from earmark.stats.paired import Difference, Gap
from earmark.text.prose import counted

_NAMED = 20
"""The samples named for a slice. For a whole run, all that got worse are."""
_SEED = 42


class Worse(TypedDict):
    id: str
    baseline: float | None
    candidate: float | None


class Check(TypedDict):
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


@dataclass(frozen=True, slots=True)
class _Case:
    match: Match
    systems: tuple[str, str]
    condition: str
    slice: dict[str, Any]
    metric: Metric
    rows: Ints
    """Into the baseline's samples."""
    old: Floats
    new: Floats
    grouping: Grouping
    """Of the baseline's samples."""
    gap: Gap
    only_for: str | None
    elsewhere: Floats
    """The metric's change for each group outside this slice."""


def regressions(
    matches: Sequence[Match],
    pairs: Sequence[tuple[str, str]],
    metrics: Sequence[str],
    tolerance: float,
    ranked_by: Mapping[str, str],
) -> tuple[list[Check], list[str]]:
    """Test every condition, and every slice of either run. Also say what could not be tested.

    Each of those two families is corrected for its size and can fail in one direction only, so
    together they fail an unchanged system at most one time in twenty.
    """
    known = [m.name for match in matches for m in _directed(match)]
    for metric in (metric for metric in metrics if metric not in known):
        raise InputError(f"These runs have no metric {metric!r}. {suggest(metric, known)}")
    found = [
        case
        for match in matches
        for metric in _directed(match)
        for pair in pairs
        if metric.name in (metrics or _first(match, pair[0], ranked_by.get(match.part)))
        for case in _cases(match, pair, metric)
    ]
    cases = [case for case in found if isinstance(case, _Case)]
    if tolerance >= 1 and any(case.metric.unit == "rate" for case in cases):
        raise InputError(
            f"A tolerance of {tolerance:g} is {tolerance:.0%}, which would pass anything. "
            f"For {tolerance:g} in a hundred, write {tolerance / 100:g}."
        )
    wholes, slices = [c for c in cases if not c.slice], [c for c in cases if c.slice]
    checks = [
        _check(case, test, tolerance)
        for case, test in zip(wholes, corrected([c.gap for c in wholes], _SEED), strict=True)
    ]
    checks += _slice_checks(slices, tolerance)
    return checks, [reason for reason in found if isinstance(reason, str)]


def _slice_checks(cases: Sequence[_Case], tolerance: float) -> Iterator[Check]:
    """A slice of a few speakers must not be a place for a regression to hide.

    It is tested clip by clip. But any new model suits some voices less, so the slice fails only
    if its loss stands out from how the run's speakers vary.
    """
    judged = [_by_clip(case) if case.gap.least_p * len(cases) >= ALPHA else case for case in cases]
    for case, test in zip(judged, corrected([case.gap for case in judged], _SEED), strict=True):
        check = _check(case, test, tolerance)
        if check["status"] == "fail" and case.only_for and not _stands_out(case, len(cases)):
            check["status"] = "inconclusive"
        yield check


def _by_clip(case: _Case) -> _Case:
    groups = case.grouping.of(case.rows)
    found = Grouping().gap(case.metric, case.new, case.old, case.rows, _SEED)
    if groups is None or found is None:
        return case
    few = words.groups(count_groups(groups), case.grouping.column or "")
    return replace(case, gap=replace(found, shares={}), only_for=few)


def _stands_out(case: _Case, tests: int) -> bool:
    """Whether each of the slice's groups got worse, and by more than groups vary (Student's t)."""
    own = _changes(case.metric, case.old, case.new, case.grouping.of(case.rows))
    if np.any(own * case.gap.difference <= 0):
        return False
    sets = [changes for changes in (own, case.elsewhere) if len(changes) > 1]
    if len(case.elsewhere) < 2:  # Nothing shows how groups vary, so the clips must do.
        return True
    freedom = sum(len(changes) - 1 for changes in sets)
    variance = sum(len(changes) * changes.var() for changes in sets) / freedom
    return bool(abs(own.mean()) > student(freedom, ALPHA / tests) * np.sqrt(variance / len(own)))


def _changes(metric: Metric, old: Floats, new: Floats, groups: Ints | None) -> Floats:
    """The metric's change for each group in which it is defined."""
    if groups is None or not len(groups):
        return np.zeros(0)
    changes = metric.value(totals(new, groups)) - metric.value(totals(old, groups))
    return np.asarray(changes[np.isfinite(changes)])


def _first(match: Match, system: str, ranked_by: str | None) -> list[str]:
    """The metric that the run is ranked by or, if a baseline system lacks it, its first one."""
    own = [counts for (name, _), (counts, _) in match.baseline.counts.items() if name == system]

    def order(metric: Metric) -> tuple[bool, bool]:
        values = (metric.value(counts.of(metric).sum(axis=0)) for counts in own)
        return metric.partial and not any(map(np.isfinite, values)), metric.name != ranked_by

    return [metric.name for metric in sorted(_directed(match), key=order)[:1]]


def _directed(match: Match) -> list[Metric]:
    shared = {metric.name for metric in match.candidate.task.metrics}
    return [m for m in match.baseline.task.metrics if m.better != "neither" and m.name in shared]


def _grouping(match: Match) -> Grouping:
    """The baseline's groups or else the candidate's, for each of the baseline's samples."""
    old, new = match.baseline, match.candidate
    if old.groups is not None:
        return Grouping(old.cluster, np.array(old.groups), part=match.part)
    if new.groups is None:
        return Grouping(part=match.part)
    numbers = np.zeros(len(old.ids), np.intp)
    numbers[match.baseline_rows] = np.array(new.groups)[match.candidate_rows]
    return Grouping(new.cluster, numbers, part=match.part)


def _cases(match: Match, pair: tuple[str, str], metric: Metric) -> Iterator[_Case | str]:
    """The tests of one part, or in a test's place the reason that it cannot be made."""
    old, new, grouping = match.baseline, match.candidate, _grouping(match)
    everything = np.ones(len(match.baseline_rows), dtype=bool)
    members: dict[str, tuple[dict[str, Any], Mask]] = {"{}": ({}, everything)}
    for evidence, rows in ((new, match.candidate_rows), (old, match.baseline_rows)):
        members |= {str(values): (values, np.isin(rows, some)) for values, some in evidence.slices}

    for (system, condition), (old_counts, scored) in old.counts.items():
        if system != pair[0]:
            continue
        if (pair[1], condition) not in new.counts:
            raise InputError(
                f"The candidate has no {match.part} results for {pair[1]} ({condition})."
            )
        new_counts, new_scored = new.counts[pair[1], condition]
        both = scored[match.baseline_rows] & new_scored[match.candidate_rows]
        counts = old_counts.of(metric)
        sides = counts[match.baseline_rows[both]], new_counts.of(metric, match.candidate_rows[both])
        # What a live turn lacks is earmark's own doing, which `late_turns` reports.
        partial = metric.partial and not old.task.live_mode
        if lost := int(((sides[1][:, -1] > 0) & (sides[0][:, -1] == 0)).sum()) * partial:
            yield (
                f"In {match.part}, {condition}, {pair[1]} lacks what {metric.name} needs in "
                f"{counted(lost, 'sample')} in which the baseline has it."
            )
        both[both] = metric.comparable(*sides)
        rows = match.baseline_rows[both]
        candidates = new_counts.of(metric, match.candidate_rows[both])
        for values, member in members.values():
            inside = member[both]
            own, others = rows[inside], rows[~inside]
            before, after, among = counts[own], candidates[inside], grouping.within(own)
            if found := among.gap(metric, after, before, own, _SEED):
                yield _Case(
                    match,
                    pair,
                    condition,
                    values,
                    metric,
                    own,
                    before,
                    after,
                    grouping,
                    found,
                    only_for(among),
                    _changes(metric, counts[others], candidates[~inside], grouping.of(others)),
                )
            elif not values:
                yield (
                    f"In {match.part}, {condition}, {metric.name} is undefined on the samples "
                    "that both runs answered."
                )


def _check(case: _Case, test: Difference, tolerance: float) -> Check:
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


def _overall(metric: Metric, counts: Floats) -> float:
    if metric.level:
        return quantiles.value(metric.level, counts)
    return float(metric.value(counts.sum(axis=0)))


def _defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
