"""Places the tokens of a text among the words, turns and times of another version of it."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.text.align import matches
from earmark.text.segment import Segment

_SENTENCE = re.compile(r"(?<=[.?!…])\s+|(?<=[。？！])|\n+")


def sentences(text: str) -> list[Segment]:
    return [Segment(piece) for piece in _SENTENCE.split(text) if piece.strip()]


class SegmentPlacement:
    """Where some segments lie among `tokens`. `split` gives a text's tokens."""

    def __init__(
        self, tokens: Sequence[str], segments: Sequence[Segment], split: Callable[[str], list[str]]
    ) -> None:
        self._size, self._segments = len(tokens), segments
        self._pieces = [split(segment.text) for segment in segments]
        owners = [(n, at) for n, piece in enumerate(self._pieces) for at in range(len(piece))]
        joined = [token for piece in self._pieces for token in piece]
        self._matched = [
            (place, *owners[joined_place]) for place, joined_place in matches(tokens, joined)
        ]
        """For each token that both have: its place, its segment, and its place in that."""

    def starts(self) -> dict[int, Segment]:
        """The segments by the place of their first token."""
        found, last, floor = {}, -1, 0
        for place, owner, at in self._matched:
            if owner != last:
                found[max(place - at, floor)], last = self._segments[owner], owner
            floor = place + 1
        return found

    def times(self) -> NDArray[np.float64] | None:
        """When each token starts, or None without times. A segment's tokens share it evenly."""
        places, times = [], []
        for place, owner, at in self._matched:
            if (start := (segment := self._segments[owner]).start) is not None:
                length = 0.0 if segment.end is None else segment.end - start
                places.append(place)
                times.append(start + length * at / len(self._pieces[owner]))
        return np.interp(np.arange(self._size), places, times) if places else None
