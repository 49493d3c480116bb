"""DER and JER: who spoke when, in one sweep over the times at which anything changes."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from earmark.stats.metric import Floats, Ints, divide
from earmark.tasks.conversation.assignment import Pairs, assign, total
from earmark.tasks.conversation.regions import Regions, covering
from earmark.tasks.conversation.turns import Turns

Kind = Literal["missed", "false alarm", "confusion"]
_TICKS = 1e6
"""Ticks in a second. Times are whole numbers of ticks, so sums are exact in any order."""


class Stretch(NamedTuple):
    """A time in which a system's speakers differ from the reference's."""

    start: float
    end: float
    kind: Kind


class _Speech(NamedTuple):
    """The spans in which each speaker talks. None of one speaker's spans overlap."""

    starts: Floats
    ends: Floats
    speakers: Ints
    size: int
    """The number of speakers."""


class Diarization:
    """A system's speakers against the reference's. The edges cut the time into stretches."""

    def __init__(
        self,
        reference: Turns,
        system: Turns,
        regions: Regions,
        *,
        collar: float = 0.0,
        skip_overlap: bool = False,
        pause: float = 0.0,
    ) -> None:
        self._reference, self._system = ref, hyp = _speech(reference, pause), _speech(system, pause)
        near = _boundaries(reference, ref, pause) if collar else np.zeros(0)
        before, after = near - _ticks(collar), near + _ticks(collar)
        times = np.concatenate([*ref[:2], *hyp[:2], before, after, _ticks(regions.edges)])
        times.sort()
        self._edges = times[np.diff(times, prepend=-np.inf) > 0]
        starts, lengths = self._edges[:-1], np.diff(self._edges)
        self._ref_counts, self._hyp_counts = (
            covering(s.starts, s.ends, starts) for s in (ref, hyp)
        )
        self._within = lengths * regions.hold((starts + lengths / 2) / _TICKS)
        left_out = (covering(before, after, starts) > 0) | (skip_overlap & (self._ref_counts > 1))
        self._scored = self._within * ~left_out
        self._shared = self._shared_time(self._scored)
        self.pairs: Pairs = assign(self._shared)
        """The speakers that share the most scored time."""

    def seconds(self) -> tuple[float, float, float, float]:
        """The reference's speech, and what was missed, a false alarm and confused."""
        missed, false_alarm, confusion = (self._weigh(n) for n in self._errors().values())
        return self._weigh(self._ref_counts), missed, false_alarm, confusion

    def jaccard(self) -> tuple[float, int]:
        """The sum of the reference speakers' errors, and their number. No collar applies."""
        plain = np.array_equal(self._within, self._scored)
        shared = self._shared if plain else self._shared_time(self._within)
        ref, hyp = (self._time_of(side, self._within) for side in (self._reference, self._system))
        overlaps = divide(shared, ref[:, None] + hyp - shared, 0.0)
        # DER's pairs. Overlaps add less than a tick in all, so they only settle its ties.
        pairs = assign(shared + overlaps / (len(ref) + 1))
        speakers = int(np.count_nonzero(ref))
        return speakers - total(overlaps, pairs), speakers

    def stretches(self) -> list[Stretch]:
        """In order of time. Where several people talk, stretches of two kinds may overlap."""
        return sorted(self._stretches())

    def _stretches(self) -> Iterator[Stretch]:
        for kind, errors in self._errors().items():
            wrong = (errors > 0) & (self._scored > 0)
            changes = np.flatnonzero(np.diff(wrong, prepend=False, append=False))
            for start, end in (self._edges[changes] / _TICKS).reshape(-1, 2).tolist():
                yield Stretch(start, end, kind)

    def _errors(self) -> dict[Kind, Ints]:
        """The number of speakers that are wrong in each way, in each stretch."""
        ref_counts, hyp_counts = self._ref_counts, self._hyp_counts
        right = sum(
            self._talks(self._reference, r) & self._talks(self._system, s) for r, s in self.pairs
        )
        both = np.minimum(ref_counts, hyp_counts)
        return {
            "missed": ref_counts - both,
            "false alarm": hyp_counts - both,
            "confusion": both - right,
        }

    def _weigh(self, speakers: Ints) -> float:
        return float((speakers * self._scored).sum() / _TICKS)

    def _talks(self, side: _Speech, speaker: int) -> Ints:
        own = side.speakers == speaker
        return covering(side.starts[own], side.ends[own], self._edges[:-1])

    def _time_of(self, side: _Speech, lengths: Floats) -> Floats:
        """How much of `lengths` each speaker talks for."""
        so_far = np.concatenate([[0.0], np.cumsum(lengths)])
        first, last = (np.searchsorted(self._edges, times) for times in (side.starts, side.ends))
        return np.bincount(side.speakers, so_far[last] - so_far[first], side.size).astype(float)

    def _shared_time(self, lengths: Floats) -> Floats:
        shared = np.zeros((self._reference.size, self._system.size))
        for speaker, row in enumerate(shared):
            row[:] = self._time_of(self._system, lengths * self._talks(self._reference, speaker))
        return shared


def _ticks(seconds: Floats | float) -> Floats:
    return np.asarray(np.rint(seconds * _TICKS))


def _speech(turns: Turns, pause: float) -> _Speech:
    """Each speaker's turns, joined where they overlap or are parted by `pause` at most."""
    order = np.argsort(turns.speakers, kind="stable")
    order = order[turns.ends[order] > turns.starts[order]]
    starts, ends = _ticks(turns.starts[order]), _ticks(turns.ends[order])
    speakers = turns.speakers[order]
    opens = np.diff(speakers, prepend=-1) > 0
    reach = np.concatenate(
        [np.maximum.accumulate(own) for own in np.split(ends, np.flatnonzero(opens))]
    )
    opens[1:] |= starts[1:] > reach[:-1] + _ticks(pause)
    return _Speech(starts[opens], reach[np.roll(opens, -1)], speakers[opens], len(turns.names))


def _boundaries(reference: Turns, speech: _Speech, pause: float) -> Floats:
    """Where collars lie: at the ends of each turn as it is written, unless turns were joined."""
    if pause:
        return np.concatenate([speech.starts, speech.ends])
    real = reference.ends > reference.starts
    return _ticks(np.concatenate([reference.starts[real], reference.ends[real]]))
