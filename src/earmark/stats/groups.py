"""Samples of one speaker or call are not independent, so statistics work on whole groups."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from earmark.stats.metric import Floats, Ints

FEWEST_GROUPS = 6
"""The fewest groups that can show a real gap. Five all agree by luck once in 16 times."""


def number_groups(names: Iterable[Hashable | None]) -> Ints:
    """A number for each sample's group. A sample that names none is a group of its own."""
    numbers: dict[Hashable, int] = {}
    return np.array(
        [
            numbers.setdefault((index,) if name is None else name, len(numbers))
            for index, name in enumerate(names)
        ],
        dtype=np.intp,
    )


def linked(memberships: Sequence[Iterable[Hashable]]) -> list[int]:
    """A name for each sample's group, where samples that share any member are one group."""
    leaders = list(range(len(memberships)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    first: dict[Hashable, int] = {}
    for index, members in enumerate(memberships):
        for member in members:
            leaders[leader(index)] = leader(first.setdefault(member, index))
    return [leader(index) for index in range(len(memberships))]


def count_groups(groups: Ints) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def totals(counts: Floats, groups: Ints | None) -> Floats:
    """One row for each group, holding the sum of its samples' counts."""
    if groups is None:
        return counts
    present = np.bincount(groups) > 0
    return np.stack([np.bincount(groups, column)[present] for column in counts.T], axis=1)
