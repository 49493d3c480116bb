"""Intervals and paired tests for a quantile, such as the latency that 95% of calls stay under.

A quantile does not add up, but the number of values above a threshold does. So both questions
are turned into questions about that number, which are answered over whole groups as usual.

The counts come in pairs of columns: a value, then 1 if the sample has that value and else 0.
"""

import math
from dataclasses import dataclass, fields, replace
from statistics import NormalDist

import numpy as np

from earmark.stats import paired
from earmark.stats.groups import count_groups
from earmark.stats.intervals import ALPHA, Estimate, Z, t_critical
from earmark.stats.metric import Floats, Ints, ratio

_SHARE = ratio("share", "part", "whole", "lower")
_HALVINGS = 24


@dataclass(frozen=True, slots=True)
class _Observed:
    """The values that were observed, and the group of each."""

    values: Floats
    groups: Ints
    width: int
    """One more than the highest number that a group may have."""

    @classmethod
    def of(cls, counts: Floats, groups: Ints | None) -> "_Observed":
        rows, slots = np.nonzero(counts[:, 1::2])
        width = len(counts) if groups is None else int(groups.max(initial=0)) + 1
        return cls(counts[rows, 2 * slots], rows if groups is None else groups[rows], width)

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.groups, minlength=self.width).astype(np.float64)

    def above(self, threshold: float, shift: float = 0.0) -> Floats:
        """How many of each group's values, less `shift`, are above it. A tie counts half."""
        signs = np.sign(self.values - shift - threshold)
        return np.asarray(np.bincount(self.groups, (signs + 1) / 2, self.width), np.float64)


def value(level: float, counts: Floats) -> float:
    """The quantile of the observed values, or NaN if there are none."""
    values = counts[:, ::2][counts[:, 1::2] != 0]
    return float(np.quantile(values, level)) if len(values) else math.nan


def estimate(level: float, counts: Floats, groups: Ints | None) -> Estimate:
    """Woodruff's interval (1952). An end is None where it lies beyond every value seen."""
    seen = _Observed.of(counts, groups)
    if not (size := len(seen.values)):
        return Estimate(None)
    found = value(level, counts)
    if (drawn := count_groups(seen.groups)) < 2:
        return Estimate(found)
    above = seen.above(found)
    residuals = above - seen.sizes * above.sum() / size
    # A few groups can look alike by luck, so the margin is at least that of single samples.
    reach = max(
        t_critical(drawn - 1) * math.sqrt(residuals @ residuals * drawn / (drawn - 1)),
        Z * math.sqrt(size * level * (1 - level)),
    )
    ordered = np.sort(seen.values)
    places = round(size * level - reach) - 1, round(size * level + reach)
    low, high = (float(ordered[place]) if 0 <= place < size else None for place in places)
    return Estimate(found, low, high)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Gap(paired.Gap):
    """The test is of the share of values above the common quantile; the interval is in units."""

    level: float
    a: _Observed
    b: _Observed

    def judged(self, penalty: float = 1.0) -> paired.Difference:
        test = paired.Gap.judged(self, penalty)
        a, b = self.a.values, self.b.values
        found = float(np.quantile(a, self.level) - np.quantile(b, self.level))
        if not found:  # Only ties can give a different share above the same quantile.
            test = replace(test, p=1.0)
        z = NormalDist().inv_cdf(1 - ALPHA / penalty / 2)
        reach = 2 * float(np.ptp(a) + np.ptp(b)) + 1e-9
        low, high = (self._edge(found, found + side * reach, z) for side in (-1, 1))
        # The ends come from a normal approximation, so they are moved to agree with the test.
        if not test.real:
            low, high = low and min(low, 0.0), high and max(high, 0.0)
        elif found > 0:
            low = max(low or 0.0, found * 1e-6)
        else:
            high = min(high or 0.0, found * 1e-6)
        enough = test.real or (test.enough and None not in (low, high))
        return replace(test, difference=found, low=low, high=high, enough=enough)

    def _edge(self, inside: float, outside: float, z: float) -> float | None:
        """The furthest shift of `a` that the test would not reject. None if it rejects none."""
        if not self._rejects(outside, z):
            return None
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (inside, middle) if self._rejects(middle, z) else (middle, outside)
        return outside

    def _rejects(self, shift: float, z: float) -> bool:
        threshold = _common(self.level, self.a.values - shift, self.b.values)
        shares = self.a.above(threshold, shift) / len(self.a.values)
        shares -= self.b.above(threshold) / len(self.b.values)
        if not len(shares := shares[shares != 0]):
            return False
        return bool(abs(shares.sum()) - np.abs(shares).mean() > z * math.sqrt(shares @ shares))


def gap(level: float, a: Floats, b: Floats, groups: Ints | None, seed: int) -> paired.Gap | None:
    """The paired test of a's quantile minus b's. None if either has no value.

    If two systems were equal, each would have half of the values above their common quantile.
    """
    first, second = _Observed.of(a, groups), _Observed.of(b, groups)
    if not len(first.values) or not len(second.values):
        return None
    threshold = _common(level, first.values, second.values)
    present = first.sizes + second.sizes > 0
    ours, theirs = (np.stack([s.above(threshold), s.sizes], 1)[present] for s in (first, second))
    shares = paired.gap(_SHARE, ours, theirs, None, seed)
    assert shares is not None
    common = {field.name: getattr(shares, field.name) for field in fields(shares)}
    return _Gap(**common, level=level, a=first, b=second)


def _common(level: float, a: Floats, b: Floats) -> float:
    """The quantile of all the values, as the middle between two of them."""
    pooled = np.concatenate([a, b])
    place = min(max(round(len(pooled) * level), 1), len(pooled) - 1)
    pooled.partition([place - 1, place])
    return float(pooled[place - 1] + pooled[place]) / 2
