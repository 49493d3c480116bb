"""The unweighted mean of several figures, each of which is resampled within its own data.

Terms may share groups, as two slices share a speaker. Such a group moves all its terms at once.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.stats import paired
from earmark.stats.groups import FEWEST_GROUPS, totals
from earmark.stats.intervals import Estimate, Z, degrees_of_freedom, leave_one_out, t_critical
from earmark.stats.metric import Floats, Ints, Metric


@dataclass(frozen=True, slots=True)
class Term:
    """One figure of a mean."""

    metric: Metric
    factor: float
    groups: Ints
    """Each sample's group, by a number that means the same in every term."""


def metric_of(metrics: Sequence[Metric], factors: Sequence[float]) -> Metric:
    """The mean's name, unit and bounds. It is a `score` unless its terms are one plain metric."""
    first = metrics[0]
    if all(metric.name == first.name for metric in metrics) and set(factors) == {1}:
        return first
    bounds = np.mean(np.array([m.bounds for m in metrics]) * np.array(factors)[:, None], axis=0)
    is_rate = any(metric.unit == "rate" for metric in metrics) or bounds[1] <= 1
    unit = "rate" if is_rate else first.unit
    return replace(first, name="score", bounds=tuple(bounds), unit=unit)


def estimate(terms: Sequence[Term], counts: Sequence[Floats], own: Sequence[Estimate]) -> Estimate:
    """The mean's interval from the terms' `own`, which keeps their skew (Zou and Donner, 2008)."""
    if any(found.value is None for found in own):
        return Estimate(None)
    factors = np.array([term.factor for term in terms]) / len(terms)
    values, lows, highs = np.array([(e.value, e.low, e.high) for e in own], np.float64).T * factors
    mean = float(values.sum())
    if np.isnan([lows, highs]).any():
        return Estimate(mean)
    together = _correlations(terms, counts)
    below, above = (math.sqrt(max(0.0, x @ together @ x)) for x in (values - lows, highs - values))
    return Estimate(mean, mean - below, mean + above)


def _correlations(terms: Sequence[Term], counts: Sequence[Floats]) -> Floats:
    """How the terms move together, by the jackknife over the groups that they share."""
    members = [np.unique(term.groups) for term in terms]
    shared = np.flatnonzero(np.bincount(np.concatenate(members)) > 1)
    pulls = np.zeros((len(terms), len(shared)))
    for row, term, groups, table in zip(pulls, terms, members, counts, strict=True):
        left_out = leave_one_out(term.metric, totals(table, term.groups))
        pull = np.nan_to_num(left_out - term.metric.value(table.sum(axis=0)))
        if (size := math.sqrt(pull @ pull)) > 1e-12:
            kept = np.isin(groups, shared)
            row[np.searchsorted(shared, groups[kept])] = pull[kept] / size
    together = pulls @ pulls.T
    np.fill_diagonal(together, 1.0)
    return together


def gap(
    metric: Metric,
    terms: Sequence[Term],
    pairs: Sequence[tuple[Floats, Floats]],
    seed: int,
    names: Sequence[Hashable] = (),
) -> paired.Gap | None:
    """a minus b in the mean, which `metric` describes. Each term has the counts of both.

    The terms are fixed and not drawn at random, so the differences between their gaps are not
    noise. Each term with enough groups is therefore centred on its own gap, and its variance is
    widened as Student's t would widen it (Banerjee, 1961). `names` are as for `paired.gap`.
    """
    size = 1 + max(int(term.groups.max(initial=0)) for term in terms)
    shares, weights, levelled, differs = np.zeros((4, size))
    level = 0.0
    for term, (a, b) in zip(terms, pairs, strict=True):
        if (split := paired.by_group(term.metric, a, b, term.groups)) is None:
            return None
        weight = split.weights / split.weights.sum() / len(terms)
        share = term.factor * split.shares / split.weights.sum() / len(terms)
        groups = np.unique(term.groups)
        if (count := np.count_nonzero(weight)) >= FEWEST_GROUPS:
            level += share.sum()
            levelled[groups] += weight
            share -= term.factor * split.difference * weight
            share *= t_critical(degrees_of_freedom(weight)) / Z * math.sqrt(count / (count - 1))
        shares[groups] += share
        weights[groups] += weight
        differs[groups] += split.differs
    if levelled.any():
        shares += level * levelled / levelled.sum()
    difference = round(float(shares.sum()), 15)
    samples = sum(len(term.groups) for term in terms)
    return paired.sign_flip_gap(
        metric,
        paired.GroupedDifference(difference, shares, weights, differs > 0, samples),
        seed,
        names,
    )
