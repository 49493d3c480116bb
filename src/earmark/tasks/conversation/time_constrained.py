"""tcpWER's edit distance, for every pair of speakers at once.

Write each word as two symbols: a mark that all words share, then the word. The longest common
subsequence of two such texts gains 2 for a match and 1 for a substitution, so the edit distance is
their number of words less its length (Tiskin's blow-up). That still holds if only words near in
time may pair. A common subsequence is found a row at a time in the bits of one integer, whatever
the rule for what matches (Crochemore and others, 2001).

The system's speakers lie side by side in that integer, each followed by a 0 that stops carries.
The reference is taken in blocks, and a block's integer holds only the words near it in time. So
the work grows with the length of the recording, and not with its square.
"""

from collections.abc import Iterator
from itertools import accumulate, compress
from operator import or_, xor
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from earmark.stats.metric import Floats, Ints

_BLOCK = 1024
_ROUNDING = 1e-9
"""Seconds. Words that only touch do not overlap, whatever floating point makes of their times."""


class Timed(NamedTuple):
    """One side's words, as numbers."""

    words: Ints
    speakers: Ints
    starts: Floats
    ends: Floats

    def take(self, places: Ints) -> Self:
        return type(self)(
            self.words[places], self.speakers[places], self.starts[places], self.ends[places]
        )


def gains(reference: Timed, system: Timed, shape: tuple[int, int], collar: float) -> Floats:
    """For each reference speaker and system speaker: their words, less the edits between them.

    A system's word is a point, its middle. It may pair with a reference word within the collar.
    """
    # Each speaker's words stay in their order, even where the speaker overlaps themselves.
    reached = _by_speaker(np.maximum, reference.starts, reference.speakers)
    rows, reach = np.argsort(reached, kind="stable"), collar - _ROUNDING
    reference = reference._replace(starts=reference.starts - reach, ends=reference.ends + reach)
    system = system.take(np.argsort(system.speakers, kind="stable"))
    times = (system.starts + system.ends) / 2
    system = system._replace(starts=times, ends=times)
    latest = _by_speaker(np.maximum, times, system.speakers)
    earliest = _by_speaker(np.minimum, times[::-1], system.speakers[::-1])[::-1]

    # Two bits for each pair of a reference speaker and a system word. Each 0 is a gain.
    state = np.ones((shape[0], len(times), 2), np.uint8)
    horizon = -np.inf
    for first in range(0, len(rows), _BLOCK):
        block = reference.take(rows[first : first + _BLOCK])
        # Later words that an earlier block has reached hold zeros, which a carry must meet.
        horizon = max(horizon, block.ends.max())
        if len(near := np.flatnonzero((latest > block.starts.min()) & (earliest < horizon))):
            state[:, near] = _advance(state[:, near], block, system.take(near))
    found = np.zeros(shape)
    for row, bits in zip(found, state, strict=True):
        row[:] = np.bincount(system.speakers, 2 - bits[:, 0] - bits[:, 1], shape[1])
    return found


def _by_speaker(extreme: np.ufunc, times: Floats, speakers: Ints) -> Floats:
    """The running maximum or minimum of each speaker's times."""
    order = np.argsort(speakers, kind="stable")
    pieces = np.split(times[order], np.flatnonzero(np.diff(speakers[order])) + 1)
    found = np.empty_like(times)
    found[order] = np.concatenate([extreme.accumulate(piece) for piece in pieces])
    return found


def _advance(state: NDArray[np.uint8], reference: Timed, system: Timed) -> NDArray[np.uint8]:
    """The state after these reference words, each of which may pair within its own times."""
    marks = 2 * np.arange(len(system.words)) + np.cumsum(np.diff(system.speakers, prepend=-1) > 0)
    places = marks[:, None] + np.arange(2)
    bits = np.zeros((len(state) + 1, places.max() + 1), np.uint8)
    bits[:-1, places], bits[-1, places] = state, 1
    packed = np.packbits(bits, axis=1, bitorder="little")
    *vectors, valid = (int.from_bytes(row.tobytes(), "little") for row in packed)

    equal = dict.fromkeys(ref_words := reference.words.tolist(), 0)
    for word, mark in zip(system.words.tolist(), marks.tolist(), strict=True):
        if word in equal:
            equal[word] |= 1 << mark
    windows = _windows(reference, system.starts, marks)
    for word, speaker, window in zip(ref_words, reference.speakers.tolist(), windows, strict=True):
        vector = vectors[speaker]
        met = vector & window
        vector = ((vector + met) | (vector ^ met)) & valid
        if (same := equal[word] & window) and (met := vector & (same << 1)):
            vector = ((vector + met) | (vector ^ met)) & valid
        vectors[speaker] = vector

    data = b"".join(vector.to_bytes(packed.shape[1], "little") for vector in vectors)
    rows = np.frombuffer(data, np.uint8).reshape(len(state), -1)
    return np.unpackbits(rows, axis=1, bitorder="little")[:, places]


def _windows(reference: Timed, times: Floats, marks: Ints) -> Iterator[int]:
    """For each reference word, the marks of the system's words that lie within its times."""
    order = np.argsort(times, kind="stable")
    lows = np.searchsorted(times[order], reference.starts, "right")
    highs = np.maximum(lows, np.searchsorted(times[order], reference.ends, "left"))
    # The marks of the first so many words in time. Only those that are needed are kept.
    needed = np.zeros(len(times) + 1, bool)
    needed[lows] = needed[highs] = True
    every = accumulate(map((1).__lshift__, marks[order].tolist()), or_, initial=0)
    kept, ranks = list(compress(every, needed.tolist())), np.cumsum(needed) - 1
    return map(xor, *(map(kept.__getitem__, ranks[side].tolist()) for side in (lows, highs)))
