"""The tokens of one side of a conversation, each with its speaker and its time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.stats.metric import Floats, Ints
from earmark.tasks.conversation.turns import Turns
from earmark.text.align import opcodes

Split = Callable[[str], list[str]]

_BREATH = 0.3
"""Seconds. A speaker who goes on within this is in the same phrase, whoever else has spoken."""
_MOST_IN_A_WORD = 4
"""Tokens: "$5.20" has several, and so has a word of Chinese."""
_BY_WORD = 0.8
"""A side has word times if this share of its tokens come from segments of one word."""


@dataclass(frozen=True, slots=True)
class Words:
    """Tokens in the order of their segments. Without times, every time is 0."""

    tokens: list[str]
    speakers: Ints
    starts: Floats
    ends: Floats
    measured: NDArray[np.bool_]
    """Whether a token's time is its word's own, and not a share of a longer segment's."""

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def middles(self) -> Floats:
        return (self.starts + self.ends) / 2

    @property
    def has_word_times(self) -> bool:
        return bool(self.tokens) and bool(self.measured.mean() >= _BY_WORD)

    def take(self, places: Ints) -> Self:
        tokens = [self.tokens[place] for place in places.tolist()]
        arrays = self.speakers[places], self.starts[places], self.ends[places]
        return type(self)(tokens, *arrays, self.measured[places])

    def rewritten(self, tokens: list[str]) -> Self:
        """The same speech in other tokens, which take the places of those that they stand for."""
        if tokens == self.tokens or not self.tokens:
            return self
        sources = zip(tokens, _sources(self.tokens, tokens), strict=True)
        return self.standing_for([(token, *source) for token, source in sources])

    def standing_for(self, new: Sequence[tuple[str, int, int]]) -> Self:
        """Other tokens, each with the places of the first and the last that it stands for."""
        first, last = np.array([places for _, *places in new], np.intp).reshape(-1, 2).T
        times = self.starts[first], np.maximum(self.ends[first], self.ends[last])
        tokens = [token for token, _, _ in new]
        return type(self)(tokens, self.speakers[first], *times, self.measured[first])


def words_of(turns: Turns, texts: Sequence[str], split: Split, *, phrases: bool) -> Words:
    """The tokens of `texts`, which are what was said in each segment.

    With `phrases`, segments in a row are read together, so that "twenty" and "five" are 25 as
    they would be in one text. Otherwise a score would depend on how a system cuts its reply.
    """
    pieces = list(map(split, texts))
    offsets = [0, *accumulate(map(len, pieces))]
    words = _timed_tokens(turns, texts, list(chain.from_iterable(pieces)), np.array(offsets))
    changed: dict[int, list[tuple[str, int]]] = {}
    for run in _runs(turns) if phrases else ():
        old = [token for segment in run for token in pieces[segment]]
        if old and (new := split(" ".join(texts[segment] for segment in run))) != old:
            places = [place for n in run for place in range(offsets[n], offsets[n + 1])]
            changed |= {place: [] for place in places}
            for token, (first, last) in zip(new, _sources(old, new), strict=True):
                changed[places[first]].append((token, places[last]))
    if not changed:
        return words
    return words.standing_for(
        [
            (token, first, last)
            for first, own in enumerate(words.tokens)
            for token, last in changed.get(first, [(own, first)])
        ]
    )


def _timed_tokens(turns: Turns, texts: Sequence[str], tokens: list[str], offsets: Ints) -> Words:
    """A segment's tokens share its time by their lengths. `offsets` are where each one's begin."""
    counts = np.diff(offsets)
    owners = np.repeat(np.arange(len(counts)), counts)
    letters = np.concatenate([[0], np.cumsum(np.fromiter(map(len, tokens), np.intp))])
    before, start = letters[offsets][owners], turns.starts[owners]
    pace = (turns.ends[owners] - start) / np.diff(letters[offsets])[owners]
    alone = np.array([" " not in text.strip() for text in texts], bool)
    return Words(
        tokens,
        turns.speakers[owners],
        start + pace * (letters[:-1] - before),
        start + pace * (letters[1:] - before),
        (alone & (counts <= _MOST_IN_A_WORD) & turns.timed)[owners],
    )


def _runs(turns: Turns) -> list[list[int]]:
    """Each run of two or more segments in which one speaker goes on."""
    runs: list[list[int]] = []
    latest: dict[int, list[int]] = {}
    starts, ends = turns.starts.tolist(), turns.ends.tolist()
    for place, speaker in enumerate(turns.speakers.tolist()):
        run = latest.get(speaker)
        if run and (
            run[-1] == place - 1 or (turns.timed and starts[place] < ends[run[-1]] + _BREATH)
        ):
            run.append(place)
        else:
            runs.append([place])
            latest[speaker] = runs[-1]
    return [run for run in runs if len(run) > 1]


def _sources(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """For each new token, the first and the last of the old ones that it stands for."""
    at = new_at = 0
    same = [
        (b.src_start, b.dest_start, b.src_end - b.src_start)
        for b in opcodes(old, new)
        if b.tag == "equal"
    ]
    for start, new_start, size in [*same, (len(old), len(new), 0)]:
        gone, added = start - at, new_start - new_at
        for n in range(added):
            first = max(0, at + n * gone // added - (not gone))
            yield first, max(first, at + (n + 1) * gone // added - 1)
        yield from ((place, place) for place in range(start, start + size))
        at, new_at = start + size, new_start + size
