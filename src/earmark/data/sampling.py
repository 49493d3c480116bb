"""Seeded samples of a data set."""

from collections.abc import Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray

from earmark.data.sample import Sample
from earmark.data.samples import PackedSamples, ids, select, values
from earmark.errors import InputError
from earmark.hashing import draw


@overload
def take(
    samples: list[Sample], n: int | None, seed: int, strata: Sequence[str] = (), equal: bool = False
) -> list[Sample]: ...
@overload
def take(
    samples: Sequence[Sample],
    n: int | None,
    seed: int,
    strata: Sequence[str] = (),
    equal: bool = False,
) -> Sequence[Sample]: ...
def take(
    samples: Sequence[Sample],
    n: int | None,
    seed: int,
    strata: Sequence[str] = (),
    equal: bool = False,
) -> Sequence[Sample]:
    """`n` of the samples, in the data's order. All of them when `n` is None or too large.

    The choice depends on ids and not on row order, and a smaller sample is part of a larger one,
    so raising `--limit` reuses every stored reply. Each combination of the `strata` columns keeps
    its share of the data, or with `equal` gets the same number while it lasts.
    """
    if n is not None and n < 1:
        raise InputError(f"The limit must be 1 or more, not {n}.")
    if n is None or n >= len(samples):
        return samples if isinstance(samples, PackedSamples) else list(samples)
    lots = np.fromiter((draw(seed, name) for name in ids(samples)), np.uint64)
    groups = _groups(samples, strata)
    sizes = np.bincount(groups)
    # A sample's rank is its place, by lot, in its group.
    ranks = np.argsort(np.lexsort((lots, groups))) - (np.cumsum(sizes) - sizes)[groups]
    # One queue for every n. Its order is the Sainte-Laguë rule for sharing out seats.
    queue = np.lexsort((lots, (ranks + 0.5) / (1 if equal else sizes[groups])))
    return select(samples, np.sort(queue[:n]).tolist())


def _groups(samples: Sequence[Sample], strata: Sequence[str]) -> NDArray[np.intp]:
    """A number for each sample's combination of the `strata` columns."""
    if not strata:
        return np.zeros(len(samples), np.intp)
    numbers: dict[tuple[str, ...], int] = {}
    keys = zip(*(map(str, values(samples, name)) for name in strata), strict=True)
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.intp)
