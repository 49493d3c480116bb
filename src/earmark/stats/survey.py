"""Estimates a total from units that are drawn one by one, with known and unequal probabilities.

Each unit arrives after an exponential time whose rate is its weight. So the first n are a sample
for every n, and a unit's chance of being among them is known (Rosén's order sampling, 1997).

The variance has no correction for a finite population. It therefore stays above zero when every
unit is drawn, and covers mistaken answers and the luck of the units themselves.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from earmark.stats.metric import Floats, Ints

LOOKS = {50: 0.08, 100: 0.76, 200: 0.04, 400: 0.02}
"""The planned looks, each with its share of the 5%. They are fixed before anything is seen."""
ANY_TIME = 1 - sum(LOOKS.values())
"""The share of all other moments together, which Robbins's normal mixture covers."""
_MIXING = 10
"""That bound is tightest near 100 units."""
_SMALLEST_P = 1e-12


def weights(bounds: Floats) -> Floats:
    """How much to favour each unit, given the most that it can add to each of several totals.

    Each total gets a like share, so one that is large does not take the draws from the rest.
    """
    if not (sums := bounds.sum(axis=0)).any():
        return np.ones(len(bounds))
    return np.asarray(np.linalg.norm(bounds / np.maximum(sums, sums.mean() / 2), axis=1))


@dataclass(frozen=True, slots=True)
class Order:
    """One random order of all the units."""

    weights: Floats
    units: Ints

    @classmethod
    def drawn(cls, weights: Floats, seed: int) -> Self:
        # NumPy promises that a generator's raw bits never change, and not so of its distributions.
        uniform = ((np.random.PCG64(seed).random_raw(len(weights)) >> 12) + 0.5) / 2.0**52
        return cls(weights, np.argsort(-np.log(uniform) / weights, kind="stable"))

    def chances(self, count: int) -> Floats:
        """Each unit's probability of being among the first `count`.

        That is very nearly its chance of arriving by the time at which so many are expected.
        """
        if count >= len(self.units):
            return np.ones(len(self.units))
        time = count / self.weights.sum()
        while True:  # Newton's method, which rises to the root of a concave function.
            chances = np.asarray(-np.expm1(-self.weights * time))
            if (lacking := count - chances.sum()) < 1e-6:
                return chances
            time += lacking / (self.weights @ (1 - chances))


def looks(units: int) -> dict[int, float]:
    """The planned looks. Those past the last unit are taken at the last unit."""
    planned: dict[int, float] = {}
    for count, share in LOOKS.items():
        planned[min(count, units)] = planned.get(min(count, units), 0.0) + share
    return planned


@dataclass(frozen=True, slots=True)
class Total:
    """An estimated total, and its variance."""

    value: float
    variance: float
    slope: float
    """The weight that the guesses got, from 0 to 1."""


def total(values: Floats, guesses: Floats, chances: Floats, guessed: float) -> Total:
    """A regression estimate from the drawn units, where all the units' guesses sum to `guessed`.

    Good guesses narrow the interval, and bad ones get no weight. Each unit's residual is from the
    slope of the others, so the variance pays for the fit.
    """
    if (count := len(values)) < 2:
        return Total(float((values / chances).sum()), 0.0, 0.0)
    y, x = values / chances, guesses / chances
    dy, dx = y - y.mean(), x - x.mean()
    scale = count / (count - 1)
    spread, joint = float(dx @ dx), float(dx @ dy)
    # A twentieth of the guesses' square keeps a slope from resting on one unit.
    ridge = float(x @ x) / 20 + 1e-12
    slope = min(max(joint / (spread + ridge), 0.0), 1.0)
    others = ((joint - scale * dx * dy) / (spread - scale * dx * dx + ridge)).clip(0, 1)
    residuals = dy - others * dx
    return Total(float(y.sum() + slope * (guessed - x.sum())), float(residuals @ residuals), slope)


@dataclass(frozen=True, slots=True)
class Look:
    """An estimate at one moment. Its test takes the variance about the value under test."""

    value: float
    variance: float
    count: float
    """The units that it rests on. Infinite where none had to be drawn."""
    share: float | None
    """A planned look's share of the 5% chance of error. None for any other moment."""

    @property
    def p(self) -> float:
        """The p-value against a total of zero, corrected for all the other looks."""
        if not self.value or not self.count:
            return 1.0
        z = abs(self.value) / math.sqrt(self.variance + self.value**2 / self.count)
        if self.share is not None:
            p = math.erfc(z / math.sqrt(2)) / self.share
        else:
            growth = 1 + self.count / _MIXING
            p = math.sqrt(growth) * math.exp(-z * z / 2 * (1 - 1 / growth)) / ANY_TIME
        return min(max(p, _SMALLEST_P), 1.0)

    def z(self, alpha: float) -> float:
        """The standard errors that this look needs, if all of them together may err by `alpha`."""
        if self.share is not None:
            return -NormalDist().inv_cdf(alpha * self.share / 2)
        growth = 1 + self.count / _MIXING
        return math.sqrt(2 * math.log(math.sqrt(growth) / (alpha * ANY_TIME)) / (1 - 1 / growth))

    def reach(self, alpha: float) -> float:
        """Half the interval, which is infinite while the units are too few."""
        if not self.count or (z := self.z(alpha)) ** 2 >= self.count:
            return math.inf
        return z * math.sqrt(self.variance / (1 - z * z / self.count))
