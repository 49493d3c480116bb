"""Counts pairs of tokens exactly, in eight bytes a pair. A `Counter` takes over a hundred."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from earmark.stats.metric import Ints

_PAIRS_AT_ONCE = 32_768


class TokenPairs:
    """Each token is kept once, and each pair as the numbers of its two tokens."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._pairs = array("I")

    def extend(self, tokens: Iterable[str]) -> None:
        """Add pairs, given flat: a first token, its second, the next first, and so on."""
        self._pairs.extend(map(self._numbers.__getitem__, tokens))

    def merge(self, other: "TokenPairs") -> None:
        renumbered = np.fromiter(map(self._numbers.__getitem__, other._numbers), np.uint32)
        self._pairs.frombytes(renumbered[np.frombuffer(other._pairs, np.uint32)].tobytes())

    def __getstate__(self) -> tuple[list[str], "array[int]"]:
        """The counter that numbers the tokens cannot be pickled."""
        return list(self._numbers), self._pairs

    def __setstate__(self, state: tuple[list[str], "array[int]"]) -> None:
        tokens, self._pairs = state
        self._numbers = defaultdict(count(len(tokens)).__next__, zip(tokens, count()))

    def commonest(
        self, most: int, having: Callable[[str], object] | None = None
    ) -> list[tuple[str, str, int]]:
        """The commonest pairs with their counts, and equals in the order of their tokens.

        With `having`, only the pairs in which it holds for a token.
        """
        tokens = list(self._numbers)
        wanted = np.array([having is None or bool(having(token)) for token in tokens])
        if not wanted.any():
            return []
        ranks = np.argsort(np.array(tokens, dtype=object).argsort())
        best: list[tuple[str, str, int]] = []
        for pairs, times in self._distinct():
            kept = wanted[pairs[:, 0]] | wanted[pairs[:, 1]]
            (first, second), counts = pairs[kept].T, times[kept]
            top = np.lexsort((ranks[second], ranks[first], -counts))[:most]
            best += [(tokens[first[at]], tokens[second[at]], int(counts[at])) for at in top]
        return sorted(best, key=lambda pair: (-pair[2], pair))[:most]

    def _distinct(self) -> Iterator[tuple[NDArray[np.uint32], Ints]]:
        """Each pair once with its count, some at a time, so that nothing large is copied."""
        keys = np.frombuffer(self._pairs, np.uint64)
        keys.sort()
        while len(keys):
            end = np.searchsorted(keys, keys[:_PAIRS_AT_ONCE][-1], side="right")
            distinct, counts = np.unique(keys[:end], return_counts=True)
            yield distinct.view(np.uint32).reshape(-1, 2), counts
            keys = keys[end:]
