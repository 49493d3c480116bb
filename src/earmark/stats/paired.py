"""Is the gap between two systems real? A sign-flip test over groups, and its own interval.

If two systems were equal, each group's difference would be as likely to have the other sign. The
interval holds each gap that this test would not reject: its ends are quantiles of the gap on random
halves of the groups (Hartigan, 1969). It is then widened to allow for groups that were not drawn. A
real gap's interval is never widened across zero, so it agrees with the test.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from earmark.stats.groups import FEWEST_GROUPS, totals
from earmark.stats.intervals import ALPHA, Z, leave_one_out
from earmark.stats.metric import Floats, Ints, Metric, divide

_HALVES = 19_999
ENUMERATED = 14
"""Up to this many groups, every subset is tried."""
FLIPPED = 128
"""The groups that differ most are flipped one by one. The sum of the rest is as good as normal."""
_TAIL_BOUND = 3.18
"""A sum of flipped signs has at most this many times a normal tail (Bentkus and Dzindzalieva)."""
_LARGE = 0.05
_quantile = NormalDist().inv_cdf


@dataclass(frozen=True, slots=True)
class Difference:
    """a minus b. The interval excludes zero exactly when `p` is under 0.05."""

    difference: float
    low: float | None
    high: float | None
    p: float
    groups: int
    enough: bool
    """False when so few groups were drawn, or differ, that even a large gap cannot be real."""
    growth: float | None
    """When too close to call: how many times the data would probably settle a gap this size."""

    @property
    def real(self) -> bool:
        return self.p < ALPHA


@dataclass(frozen=True, slots=True)
class Draws:
    """The little that a test needs of its resampled values, since a family may have thousands."""

    size: int
    beyond: int
    """How many are at zero or on the far side of it."""
    tails: Floats
    """The lowest and the highest, sorted: as many as a 95% interval leaves out, and a few more."""

    @classmethod
    def of(cls, values: Floats) -> "Draws":
        ordered, kept = np.sort(values), math.ceil(ALPHA * (len(values) + 1) / 2) + 1
        beyond = int(min((ordered <= 0).sum(), (ordered >= 0).sum()))
        return cls(len(ordered), beyond, np.concatenate([ordered[:kept], ordered[-kept:]]))


@dataclass(frozen=True, slots=True)
class Gap:
    """A difference and its resampled values, before any correction for other tests."""

    difference: float
    draws: Draws
    groups: int
    error: float
    """The standard error of the difference."""
    null_error: float
    """The standard error if the systems were equal."""
    reach: float = 0.0
    """How far one more of the most different groups would move the gap. It widens the interval."""
    unseen: float = 0.0
    """How large a gap could hide in groups that happen not to differ."""
    widest: float = math.inf
    """The largest gap that the metric allows."""
    shares: Mapping[Hashable, float] = field(default_factory=dict)
    """Each group's part of the difference by its name, where the groups are few and named."""
    carriers: int = 0
    """For a gap of five points or more, the number of groups that differ at all."""
    dissent: float = 0.0
    """If every group has the same gap, how far unseen groups with the opposite could move it."""

    @property
    def p(self) -> float:
        p = 2 * (1 + self.draws.beyond) / (self.draws.size + 1)
        if not self.draws.beyond:
            # Draws alone stop at 0.0001, which a correction over 500 slices would swallow.
            p = min(p, _bound(abs(self.difference) / self.null_error))
        return min(1.0, max(p, 2.0 ** (1 - self.groups)))

    @property
    def least_p(self) -> float:
        """The p-value if every group agreed."""
        least = min(2 / (self.draws.size + 1), _bound(math.sqrt(self.groups)))
        return max(least, 2.0 ** (1 - self.groups))

    def judged(self, penalty: float = 1.0) -> Difference:
        """The verdict with the p-value multiplied by `penalty`, and the interval to match."""
        p = min(1.0, self.p * penalty)
        if p >= ALPHA and self.least_p * penalty >= ALPHA:
            return Difference(self.difference, None, None, p, self.groups, False, None)
        low, high = self._inverted(penalty)
        if self.dissent:
            low = min(low, self.difference - self.dissent)
            high = max(high, self.difference + self.dissent)
        wide_low = min(low - self.reach, self.difference - self.unseen)
        wide_high = max(high + self.reach, self.difference + self.unseen)
        growth = None
        if p >= ALPHA:
            low, high, growth = min(wide_low, 0.0), max(wide_high, 0.0), self._growth(penalty)
        elif self.difference > 0:
            low, high = min(low, self.difference), wide_high
        else:
            low, high = wide_low, max(high, self.difference)
        low, high = max(low, -self.widest), min(high, self.widest)
        # A large gap on which all but one of a few groups agree is "too few", not "too close".
        few = (
            p >= ALPHA
            and 1 < self.carriers <= FEWEST_GROUPS
            and self.p <= 2.0 ** (2 - self.carriers)
        )
        return Difference(
            self.difference, _finite(low), _finite(high), p, self.groups, not few, growth
        )

    def _inverted(self, penalty: float) -> tuple[float, float]:
        """The smallest and the largest gap that the test would not reject."""
        # The same arithmetic as `p`, so that rounding cannot make the two disagree.
        size = self.draws.size + 1
        tail = math.ceil(ALPHA * size / (2 * penalty)) + 1
        while tail and 2 * tail / size * penalty >= ALPHA:
            tail -= 1
        if tail:
            return float(self.draws.tails[tail - 1]), float(self.draws.tails[-tail])
        half = -_quantile(ALPHA / penalty / (2 * _TAIL_BOUND)) * self.null_error
        return self.difference - half, self.difference + half

    def _growth(self, penalty: float) -> float | None:
        """How many times the groups would find a gap of this size four times in five."""
        if abs(self.difference) < 1e-12:
            return None
        z = -_quantile(ALPHA / penalty / 2)
        shortfall = (z * self.null_error + _quantile(0.8) * self.error) / self.difference
        return max(1.5, shortfall**2)


@dataclass(frozen=True, slots=True)
class GroupedDifference:
    """A difference, group by group: it is the sum of `shares` over the sum of `weights`."""

    difference: float
    shares: Floats
    weights: Floats
    differs: NDArray[np.bool_]
    units: float
    """How many things were counted, such as words. One over this is a rate's smallest step."""


def compare(
    metric: Metric, a: Floats, b: Floats, groups: Ints | None = None, seed: int = 42
) -> Difference | None:
    """Test one pair on the same samples. None when the metric is undefined for either."""
    found = gap(metric, a, b, groups, seed)
    return None if found is None else found.judged()


def gap(
    metric: Metric,
    a: Floats,
    b: Floats,
    groups: Ints | None,
    seed: int,
    names: Sequence[Hashable] = (),
) -> Gap | None:
    """Resample a minus b, from counts with a row for each sample. None if it is undefined.

    `names` identify the groups, in the order of their numbers, so that tests on the same groups can
    be corrected together.
    """
    found = by_group(metric, a, b, groups)
    return None if found is None else sign_flip_gap(metric, found, seed, names)


def by_group(metric: Metric, a: Floats, b: Floats, groups: Ints | None) -> GroupedDifference | None:
    """The difference a minus b, split by group. None if the metric is undefined for either."""
    if not len(a):
        return None
    difference = float(metric.value(a.sum(axis=0)) - metric.value(b.sum(axis=0)))
    if not math.isfinite(difference):
        return None
    sizes = totals(np.ones((len(a), 1)), groups)[:, 0]
    a, b = totals(a, groups), totals(b, groups)
    if metric.over and np.array_equal(a[:, metric.over[1]], b[:, metric.over[1]]):
        top, bottom = metric.over
        shares, weights = a[:, top] - b[:, top], a[:, bottom]
        differs = shares != 0
    else:
        # Any other metric, made linear: each group's share of the difference, by the jackknife.
        weights = sizes / sizes.sum()
        pull = np.nan_to_num(difference - leave_one_out(metric, a) + leave_one_out(metric, b))
        shares = weights * difference + (1 - weights) * pull
        shares += weights * (difference - shares.sum())
        differs = (a != b).any(axis=1)
    units = weights.sum() if metric.over else sizes.sum()
    return GroupedDifference(difference, shares, weights, differs, float(units))


def sign_flip_gap(
    metric: Metric, found: GroupedDifference, seed: int, names: Sequence[Hashable] = ()
) -> Gap:
    """Resample a difference on random halves of its groups. `names` are as for `gap`."""
    difference, shares, weights = found.difference, found.shares, found.weights
    differs = found.differs
    named = dict(zip(names, (shares / weights.sum()).tolist(), strict=False))
    counted = differs | (weights != 0)
    shares, weights, differs = shares[counted], weights[counted], differs[counted]
    scaled = shares / weights.sum()
    residuals = scaled - difference * weights / weights.sum()
    variance = float(residuals @ residuals)
    if differs.any():
        step = float(np.abs(scaled[differs]).mean())
    else:
        # No group differs, so use the smallest possible step, which is one count.
        step = (metric.unit == "rate") / found.units
    unanimous = metric.unit == "rate" and variance <= 1e-24
    return Gap(
        difference,
        Draws.of(_half_sample_gaps(shares, weights, differs, seed)),
        groups=len(shares),
        carriers=int(differs.sum()) if metric.unit == "rate" and abs(difference) >= _LARGE else 0,
        error=math.sqrt(variance),
        null_error=math.sqrt(scaled @ scaled),
        reach=float(residuals**2 @ np.abs(residuals)) / variance if variance > 1e-24 else 0.0,
        # Something that was never seen may yet happen about Z² times (Wilson).
        unseen=Z * Z * step * float(1 - differs.mean()),
        widest=metric.bounds[1] - metric.bounds[0],
        shares=named,
        dissent=2 * abs(difference) * Z * Z / (len(shares) + Z * Z) if unanimous else 0.0,
    )


def _half_sample_gaps(
    shares: Floats, weights: Floats, differs: NDArray[np.bool_], seed: int
) -> Floats:
    """The difference on many subsets of the groups."""
    # Sorted, so that the order of a file's rows cannot move a p-value.
    order = np.lexsort((shares * (np.sign(shares.sum()) or 1), weights, np.abs(shares), differs))[
        ::-1
    ]
    table = np.stack([shares, weights, differs])[:, order]
    if len(order) <= ENUMERATED:
        subsets = np.arange(1, 2 ** len(order))
        sums = table @ ((subsets >> np.arange(len(order))[:, None]) & 1)
    else:
        tosses, normal = random_flips(seed)
        sums = table[:, :FLIPPED] @ tosses[: len(order)]
        if len(order) > FLIPPED:
            sums[:2] += _half_sums(table[0, FLIPPED:], table[1, FLIPPED:], normal)
    # A subset on which the systems agree is a tie, whatever rounding has left of it.
    tied = (sums[2] == 0) | (np.abs(sums[0]) <= 1e-12 * np.abs(shares).sum())
    draws = np.copysign(divide(np.abs(sums[0]), np.abs(sums[1]), np.inf), sums[0])
    return np.where(tied, 0.0, draws)


def _half_sums(shares: Floats, weights: Floats, normal: Floats) -> Floats:
    """Draws of the two sums over a random half of many groups."""
    size = math.sqrt(weights @ weights)
    along = shares @ weights / size if size else 0.0
    across = math.copysign(math.sqrt(max(0.0, float(shares @ shares - along**2))), shares.sum())
    share = shares.sum() + along * normal[0] + across * normal[1]
    return np.stack([share / 2, (weights.sum() + size * normal[0]) / 2])


@lru_cache(maxsize=1)
def random_flips(seed: int) -> tuple[Floats, Floats]:
    """A toss for each flipped group in each random half, and two normal draws for the rest."""
    random = np.random.default_rng(abs(seed))
    tosses = random.integers(0, 2, (FLIPPED, _HALVES), dtype=np.uint8).astype(np.float64)
    return tosses, random.standard_normal((2, _HALVES))


def _bound(z: float) -> float:
    """The most that a two-sided p-value can be, `z` null errors from zero. It is never 0."""
    return max(_TAIL_BOUND * math.erfc(z / math.sqrt(2)), 1e-12)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
