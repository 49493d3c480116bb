"""Corrects a family of tests, so that the chance of any false winner among them stays at 5%.

Holm's correction multiplies a p-value by the number of tests. But n groups cannot give a p-value
under 2 ** (1 - n), so with nine calls and seven systems no gap could survive it, however large.
Where the groups are few, all the tests therefore share the same sign flips, and a gap is held
against the most extreme test of each flip (Westfall and Young's step-down, 1993).
"""

from collections.abc import Sequence

import numpy as np

from earmark.stats.intervals import ALPHA
from earmark.stats.metric import Floats
from earmark.stats.paired import ENUMERATED, FLIPPED, Difference, Gap, random_flips

_DIGITS = 12
"""Sums are rounded to this many decimals, so that equal ones tie."""
_FAR = 2
"""How many times larger a gap must be to win a tie. A system with rare bad groups looks a little
better than it is in most small samples, and this margin keeps that from making a winner."""


def corrected(
    gaps: Sequence[Gap], seed: int, penalties: Sequence[float] | None = None
) -> list[Difference]:
    """The corrected test of each gap. Each p-value is first multiplied by its penalty."""
    own = list(penalties or [1.0] * len(gaps))
    factors = _holm_factors(gaps, own)
    if len(gaps) > 1 and (shares := _shares(gaps)) is not None:
        shared = own * _step_down(shares, seed)
        # Holm's is never the smaller, except where random flips cannot resolve a tiny p-value.
        factors = np.minimum(factors, shared).tolist()
    return [gap.judged(factor) for gap, factor in zip(gaps, factors, strict=True)]


def holm(ps: Sequence[float]) -> list[float]:
    """What to multiply each p-value by, so that the chance of any false finding stays at 5%.

    Equal p-values get equal factors, so that no interval depends on the order of the systems.
    """
    factors, highest = dict[float, float](), 0.0
    for rank, p in enumerate(sorted(ps)):
        factors.setdefault(p, max(len(ps) - rank, highest / p))
        highest = min(1.0, p * factors[p])
    return [factors[p] for p in ps]


def _holm_factors(gaps: Sequence[Gap], penalties: Sequence[float]) -> list[float]:
    """The penalties times Holm's factors. A test that could never succeed is not counted."""
    factors = list(penalties)
    ps = [gap.p * factor for gap, factor in zip(gaps, factors, strict=True)]
    tested = [i for i, gap in enumerate(gaps) if min(ps[i], gap.least_p * factors[i]) < ALPHA]
    for index, factor in zip(tested, holm([ps[i] for i in tested]), strict=True):
        factors[index] *= factor
    return factors


def _shares(gaps: Sequence[Gap]) -> Floats | None:
    """Each group's share of each gap, a row for a gap. None if there are too many to flip."""
    groups = list(dict.fromkeys(group for gap in gaps for group in gap.shares))
    if len(groups) > FLIPPED or not all(gap.shares for gap in gaps):
        return None
    table = np.array([[gap.shares.get(group, 0.0) for group in groups] for gap in gaps])
    # Sorted by content, so that the order of a file's rows cannot move a p-value.
    leads = table * np.where(table.sum(axis=1, keepdims=True) < 0, -1, 1)
    keys = np.vstack([leads, leads.sum(axis=0), np.abs(table).sum(axis=0)])
    return np.asarray(table[:, np.lexsort(keys.round(_DIGITS))])


def _step_down(shares: Floats, seed: int) -> Floats:
    """What to multiply each p-value by, from sign flips that all the tests share.

    Under a flip, the most extreme test is the one whose own p-value would be smallest. With few
    groups many of those are equal, and a far larger gap then breaks the tie. So a system that is
    far worse in every group comes first, however many other tests there are.
    """
    signs = _signs(shares.shape[1], seed)
    sizes = np.abs(shares.sum(axis=1)).round(_DIGITS)
    own = np.array(
        [(_flipped(row, signs) >= size).sum() for row, size in zip(shares, sizes, strict=True)]
    ).clip(1)
    # A size becomes a fraction under one, which only settles ties between equal counts.
    scale = 2 * _FAR * np.abs(shares).sum(axis=1).max() or 1.0
    observed = own - sizes / scale
    order = np.argsort(observed, kind="stable")
    extreme = np.full(signs.shape[1], np.inf)
    beaten = np.zeros(len(shares))
    for test in order[::-1]:
        flipped = _flipped(shares[test], signs)
        _, places, ties = np.unique(-flipped, return_inverse=True, return_counts=True)
        np.minimum(extreme, ties.cumsum()[places] - _FAR * flipped / scale, out=extreme)
        beaten[test] = (extreme <= observed[test] + 1e-9).sum()
    beaten[order] = np.maximum.accumulate(beaten[order])
    return np.asarray(np.maximum(beaten / own, 1.0))


def _flipped(shares: Floats, signs: Floats) -> Floats:
    return np.asarray(np.abs(shares @ signs).round(_DIGITS))


def _signs(groups: int, seed: int) -> Floats:
    """A column for each flip, and the first flips nothing. A flip's mirror image adds nothing."""
    if groups <= ENUMERATED:
        bits = (np.arange(2 ** (groups - 1)) >> np.arange(groups)[:, None]) & 1
    else:
        bits = np.hstack([np.zeros((groups, 1)), random_flips(seed)[0][:groups]])
    return np.asarray(1.0 - 2 * bits)
