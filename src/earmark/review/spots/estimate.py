"""Each pair's gap in WER, from the answers to some of the spots."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from earmark.report.document import Comparison
from earmark.report.wording import words
from earmark.review.spots.draw import Draw
from earmark.runner.grouping import Grouping
from earmark.stats import survey
from earmark.stats.family import holm
from earmark.stats.groups import FEWEST_GROUPS
from earmark.stats.intervals import ALPHA, Z, t_critical
from earmark.stats.metric import Floats
from earmark.stats.survey import Look


class Finding(NamedTuple):
    """What the answers say of one spot."""

    gaps: Floats
    """For each pair, the first system's errors less the second's."""
    words: float


@dataclass(frozen=True, slots=True)
class PairGap:
    comparison: Comparison
    pair: int
    words: float
    """An estimate of the words in the samples that both systems answered."""


class GapEstimator:
    """Estimates each pair's gap in WER from the spots that have been answered.

    `findings` are by turn in the draw, and the first `reached` turns count as drawn. A drawn spot
    with no finding is assumed to be like those that have one.
    """

    def __init__(
        self, draw: Draw, findings: Mapping[int, Finding], reached: int, grouping: Grouping
    ) -> None:
        self._spots, self._reached = draw.spots, reached
        self._drawn = cache(draw.order.chances)
        spots, self._turns = draw.spots, np.array(sorted(findings), np.intp)
        self._units = draw.order.units[self._turns]
        self._gaps = np.array([findings[turn].gaps for turn in self._turns])
        self._gaps = self._gaps.reshape(len(findings), len(spots.pairs))
        self._surprises = [findings[t].words for t in self._turns] - spots.lengths[self._units]
        first, second = spots.sides
        self._known = (spots.errors[:, first] - spots.errors[:, second]) * spots.shared
        self._column = grouping.column or "sample"
        alone = np.arange(len(spots.samples))
        self._groups = alone if grouping.numbers is None else grouping.numbers

    def gaps(self) -> list[PairGap]:
        """For each pair that has a sample in common. There are none before the first answer."""
        spots = self._spots
        if len(spots) and not len(self._turns):
            return []
        found = {
            pair: list(self._looks(pair))
            for pair in range(len(spots.pairs))
            if spots.shared[:, pair].any()
        }
        ps = [_p(taken) for taken in found.values()]
        judged = zip(found.items(), ps, holm(ps), strict=True)
        return [self._gap(pair, taken, p, factor) for (pair, taken), p, factor in judged]

    def _looks(self, pair: int) -> Iterator["_PairLook"]:
        """The planned looks so far, and lastly the present."""
        if not self._spots.bounds[:, pair].any():
            yield self._seen(pair, 0, 1.0)
            return
        for count, share in survey.looks(len(self._spots)).items():
            if count <= self._reached:
                yield self._seen(pair, count, share)
        yield self._seen(pair, self._reached, None)

    def _chances(self, count: int) -> tuple[int, Floats]:
        """How many of the first `count` turns have a finding, and each spot's chance of one."""
        answered = int(np.searchsorted(self._turns, count))
        return answered, self._drawn(count) * answered / max(count, 1)

    def _seen(self, pair: int, count: int, share: float | None) -> "_PairLook":
        spots, known = self._spots, self._known[:, pair]
        bounds, votes = spots.bounds[:, pair], spots.votes[:, pair]
        by_row, variance = known.copy(), float(known @ known)
        answered, chances = self._chances(count)
        units, gaps = self._units[:answered], self._gaps[:answered, pair]
        if answered:
            total = survey.total(gaps, votes[units], chances[units], votes.sum())
            residuals = (gaps - total.slope * votes[units]) / chances[units]
            np.add.at(by_row, spots.rows[units], residuals)
            by_row += total.slope * np.bincount(spots.rows, votes, len(by_row))
            # One more spot that wholly favours a side, since those so far may all be ties.
            variance += (bounds**2 / chances).sum() / chances[bounds > 0].sum()
            variance += total.variance + total.slope**2 * len(votes) * votes.var()
        look = Look(float(by_row.sum()), variance, answered if bounds.any() else math.inf, share)
        reviewed = spots.referenced & spots.shared[:, pair]
        reviewed[spots.rows[units[bounds[units] > 0]]] = True
        return _PairLook(look, self._by_group(by_row), len(np.unique(self._groups[reviewed])))

    def _by_group(self, by_row: Floats) -> Floats:
        return np.asarray(np.bincount(self._groups, by_row), float)

    def _words(self, pair: int) -> tuple[float, float]:
        """An estimate of the number of words that were said, and its margin of error."""
        spots, shared = self._spots, self._spots.shared[:, pair]
        chances = self._chances(self._reached)[1][self._units]
        terms = self._surprises * shared[spots.rows[self._units]] / chances
        reference_words = max(float(spots.words[shared].sum() + terms.sum()), 1.0)
        return reference_words, min(Z * math.sqrt(terms**2 @ (1 - chances)), reference_words / 2)

    def _gap(self, pair: int, taken: list["_PairLook"], p: float, factor: float) -> PairGap:
        spots, alpha, now = self._spots, ALPHA / factor, taken[-1].look.value
        kept = _consistent_looks(taken)
        low = max(seen.look.value - seen.look.reach(alpha) for seen in kept)
        high = min(seen.look.value + seen.look.reach(alpha) for seen in kept)
        reference_words, doubt = self._words(pair)
        real = p * factor < ALPHA
        shared = spots.shared[:, pair]
        sizes = self._by_group(spots.words * shared)
        groups = len(np.unique(self._groups[shared]))
        general = real and any(seen.holds_for_others(sizes, now, alpha) for seen in kept)
        comparison = Comparison(
            a=spots.pairs[pair][0],
            b=spots.pairs[pair][1],
            part=spots.trial.part.name,
            task=spots.task.kind,
            condition=spots.condition,
            slice={},
            metric="wer",
            difference=now / reference_words,
            low=low / (reference_words + math.copysign(doubt, low)) if math.isfinite(low) else None,
            high=high / (reference_words - math.copysign(doubt, high))
            if math.isfinite(high)
            else None,
            p=min(p * factor, 1.0),
            better=None if not real else "a" if now < 0 else "b",
            samples=int(shared.sum()),
            resampled=self._column if general else "spot",
            groups=groups if general else len(self._turns),
            only_for=None if general else words.groups(groups, self._column),
            enough=math.isfinite(low),
            samples_needed=None,
        )
        return PairGap(comparison, pair, reference_words)


def at_risk(
    draw: Draw,
    findings: Mapping[int, Finding],
    reached: int,
    grouping: Grouping,
    gaps: list[PairGap],
) -> list[Comparison]:
    """The real gaps that would not be, if each spot with no finding went against the winner."""
    if len(findings) == reached or not any(gap.comparison["better"] for gap in gaps):
        return []
    against = np.zeros(len(draw.spots.pairs))
    against[[gap.pair for gap in gaps]] = [-np.sign(gap.comparison["difference"]) for gap in gaps]
    worst = {
        turn: Finding(against * draw.spots.bounds[unit], draw.spots.lengths[unit])
        for turn, unit in enumerate(draw.order.units[:reached])
    }
    again = GapEstimator(draw, {**worst, **findings}, reached, grouping).gaps()
    both = ((gap.comparison, other.comparison) for gap, other in zip(gaps, again, strict=True))
    return [test for test, other in both if test["better"] not in (None, other["better"])]


class _PairLook(NamedTuple):
    """One pair's estimate at one look."""

    look: Look
    by_group: Floats
    """Each speaker's part of the total."""
    groups: int
    """The number of speakers with an answered spot or a reference."""

    def holds_for_others(self, sizes: Floats, value: float, alpha: float) -> bool:
        """The same test with whole speakers as the units. `sizes` are their words."""
        if self.groups < FEWEST_GROUPS or self.look.value * value <= 0 or not sizes.any():
            return False
        residuals = self.by_group - self.look.value * sizes / sizes.sum()
        error = math.sqrt(residuals @ residuals * self.groups / (self.groups - 1))
        level = math.erfc(self.look.z(alpha) / math.sqrt(2))
        return abs(self.look.value) > t_critical(self.groups - 1, level) * error


def _consistent_looks(taken: list[_PairLook]) -> list[_PairLook]:
    """The looks whose intervals hold the present estimate. Dropping one only widens the result."""
    now = taken[-1].look.value
    return [seen for seen in taken if abs(seen.look.value - now) <= seen.look.reach(ALPHA)]


def _p(taken: list[_PairLook]) -> float:
    now = taken[-1].look.value
    return min((s.look.p for s in _consistent_looks(taken) if s.look.value * now > 0), default=1.0)
