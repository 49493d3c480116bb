"""The gate's tests of a suite's unweighted means.

A small loss in every part can be real in their mean although it is real in none of them.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.errors import InputError
from earmark.report.document import Document, of_means
from earmark.report.gate.cases import SEED, Case, cases_of
from earmark.report.gate.matching import MatchedPart
from earmark.report.result.evidence import TermEvidence, unpack_terms
from earmark.stats import means
from earmark.stats.metric import Metric
from earmark.stats.paired import FLIPPED, Gap


@dataclass(frozen=True, slots=True)
class MeanCase:
    """The test of one mean, for one pair of systems under one condition."""

    name: str
    metric: Metric
    terms: list[Case]
    factors: list[float]
    gap: Gap


def mean_cases(
    baseline: Document,
    candidate: Document,
    matches: Sequence[MatchedPart],
    pairs: Sequence[tuple[str, str]],
    metrics: Sequence[str],
) -> tuple[list[MeanCase], list[str]]:
    """The tests of the means that both runs have, and a note for each mean that gets no test.

    `metrics` are those that the user named. If there are any, a mean of another is not tested.
    Raises `InputError` if the baseline's record of a mean is damaged.
    """
    old, new = (
        {part["name"]: part for part in of_means(run)["parts"]} for run in (baseline, candidate)
    )
    by_name = {match.part: match for match in matches}
    found, notes = list[MeanCase](), []
    for name, part in (old | new).items():
        metric = part["metrics"][0]["name"]
        if name not in old or name not in new or old[name]["terms"] != new[name]["terms"]:
            cause = "the runs do not have the same terms for it"
        elif metrics and metric not in metrics:
            cause = f"it is a mean of {metric}, which --metric does not name"
        else:
            try:
                terms = unpack_terms(old[name]["evidence"])
                cases = [case for pair in pairs for case in _cases(name, terms, by_name, pair)]
            except (IndexError, KeyError, TypeError, ValueError) as error:
                raise InputError(
                    f"The baseline's evidence for the mean {name} is missing or damaged. "
                    "Give the gate the output of --json as it was written."
                ) from error
            found += cases
            cause = "" if cases else "one of its terms is undefined"
        if cause:
            notes.append(f"The mean {name} was not tested, since {cause}. Only its parts were.")
    return found, notes


def _cases(
    name: str, terms: Sequence[TermEvidence], matches: dict[str, MatchedPart], pair: tuple[str, str]
) -> Iterator[MeanCase]:
    """A case for each condition under which both systems have every term."""
    by_condition: dict[str, list[Case]] = {}
    for term in terms:
        match = matches[term.part]
        member = np.isin(match.baseline_rows, term.rows)
        for metric in (m for m in match.baseline.task.metrics if m.name == term.metric):
            for case in cases_of(match, pair, metric, [({}, member)]):
                if isinstance(case, Case):
                    by_condition.setdefault(case.condition, []).append(case)
    factors = [term.factor for term in terms]
    for cases in (cases for cases in by_condition.values() if len(cases) == len(terms)):
        resampled = [
            means.Term(case.metric, term.factor, term.groups[np.searchsorted(term.rows, case.rows)])
            for term, case in zip(terms, cases, strict=True)
        ]
        metric = means.metric_of([case.metric for case in cases], factors)
        counts = [(case.new, case.old) for case in cases]
        if gap := means.gap(metric, resampled, counts, SEED, _group_names(resampled, cases)):
            yield MeanCase(name, metric, cases, factors, gap)


def _group_names(terms: Sequence[means.Term], cases: Sequence[Case]) -> list[Hashable]:
    """Each group's name in its part's own test, so that both tests can share their sign flips."""
    if (size := 1 + max(int(term.groups.max()) for term in terms)) > FLIPPED:
        return []
    names: dict[int, Hashable] = {}
    for term, case in zip(terms, cases, strict=True):
        among = case.grouping.within(case.rows)
        own = case.rows if among.numbers is None else among.numbers[case.rows]
        for group, number in zip(term.groups.tolist(), own.tolist(), strict=True):
            names.setdefault(group, (among.part, among.column, number))
    return [names.get(group, group) for group in range(size)]
