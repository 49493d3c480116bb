"""Lists the gate's tests of one part: a case for each condition and each slice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.errors import InputError
from earmark.report.analysis.entries import only_for
from earmark.report.gate.matching import MatchedPart
from earmark.runner.grouping import Grouping
from earmark.runner.scoring import Mask
from earmark.stats.groups import totals
from earmark.stats.metric import Floats, Ints, Metric
from earmark.stats.paired import Gap
from earmark.text.prose import counted

SEED = 42

Subset = tuple[dict[str, Any], Mask]
"""The values that define a slice, and which of the matched samples are in it."""


@dataclass(frozen=True, slots=True)
class Case:
    """One paired test: a metric, on some samples of one part under one condition."""

    match: MatchedPart
    systems: tuple[str, str]
    condition: str
    slice: dict[str, Any]
    metric: Metric
    rows: Ints
    """The places of the compared samples among the baseline's."""
    old: Floats
    new: Floats
    grouping: Grouping
    """The groups of all the baseline's samples."""
    gap: Gap
    only_for: str | None
    elsewhere: Floats
    """The metric's change for each group outside this slice."""


def group_changes(metric: Metric, old: Floats, new: Floats, groups: Ints | None) -> Floats:
    """The metric's change for each group in which it is defined."""
    if groups is None or not len(groups):
        return np.zeros(0)
    changes = metric.value(totals(new, groups)) - metric.value(totals(old, groups))
    return np.asarray(changes[np.isfinite(changes)])


def _grouping(match: MatchedPart) -> Grouping:
    """The baseline's groups or else the candidate's, for each of the baseline's samples."""
    old, new = match.baseline, match.candidate
    if old.groups is not None:
        return Grouping(old.cluster, np.array(old.groups), part=match.part)
    if new.groups is None:
        return Grouping(part=match.part)
    numbers = np.zeros(len(old.ids), np.intp)
    numbers[match.baseline_rows] = np.array(new.groups)[match.candidate_rows]
    return Grouping(new.cluster, numbers, part=match.part)


def subsets_of(match: MatchedPart) -> list[Subset]:
    """All the matched samples, and then each slice of either run."""
    found: dict[str, Subset] = {"{}": ({}, np.ones(len(match.baseline_rows), dtype=bool))}
    runs = (match.candidate, match.candidate_rows), (match.baseline, match.baseline_rows)
    for evidence, rows in runs:
        found |= {str(values): (values, np.isin(rows, some)) for values, some in evidence.slices}
    return list(found.values())


def cases_of(
    match: MatchedPart, pair: tuple[str, str], metric: Metric, subsets: Sequence[Subset]
) -> Iterator[Case | str]:
    """A case for each condition and subset, or a sentence on why its test cannot be made.

    Raises `InputError` if the candidate system lacks a condition that the baseline system has.
    """
    old, new, grouping = match.baseline, match.candidate, _grouping(match)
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
        # A live turn lacks its timings only if earmark was late, and `late_turns` reports that.
        partial = metric.partial and not old.task.live_mode
        if lost := int(((sides[1][:, -1] > 0) & (sides[0][:, -1] == 0)).sum()) * partial:
            yield (
                f"In {match.part}, {condition}, {pair[1]} lacks what {metric.name} needs in "
                f"{counted(lost, 'sample')} in which the baseline has it."
            )
        both[both] = metric.comparable(*sides)
        rows = match.baseline_rows[both]
        candidates = new_counts.of(metric, match.candidate_rows[both])
        for values, member in subsets:
            inside = member[both]
            own, others = rows[inside], rows[~inside]
            before, after, among = counts[own], candidates[inside], grouping.within(own)
            if found := among.gap(metric, after, before, own, SEED):
                yield Case(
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
                    group_changes(metric, counts[others], candidates[~inside], grouping.of(others)),
                )
            elif not values:
                yield (
                    f"In {match.part}, {condition}, {metric.name} is undefined on the samples "
                    "that both runs answered."
                )
