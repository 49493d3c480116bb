"""WER, cpWER, tcpWER, WDER and the word-time error of one recording."""

from functools import cached_property
from itertools import count

import numpy as np
from rapidfuzz.distance import Levenshtein

from earmark.stats.metric import Floats, Ints
from earmark.tasks.conversation import time_constrained
from earmark.tasks.conversation.assignment import Pairs, assign, total
from earmark.tasks.conversation.words import Words
from earmark.text.align import Edits, editops
from earmark.text.replies.outcome import LOOP, looped


class WordErrors:
    """A system's words against the reference's. `shape` is the number of speakers on each side."""

    def __init__(self, reference: Words, system: Words, shape: tuple[int, int]) -> None:
        self.reference, self.system, self._shape = reference, system, shape
        numbers = dict(zip(dict.fromkeys(reference.tokens + system.tokens), count()))
        self._ref_ids, self._hyp_ids = (
            np.fromiter(map(numbers.__getitem__, side.tokens), np.intp, len(side))
            for side in (reference, system)
        )
        changes = editops(reference.tokens, system.tokens)
        deleted = [at for tag, at, _ in changes if tag == "delete"]
        inserted = [at for tag, _, at in changes if tag == "insert"]
        self.edits = Edits(len(changes) - len(deleted) - len(inserted), len(deleted), len(inserted))
        """With the speakers ignored."""
        # The places, on both sides, of the words that are matched or substituted.
        self._ref_places = np.delete(np.arange(len(reference)), deleted)
        self._hyp_places = np.delete(np.arange(len(system)), inserted)
        self._equal = self._ref_ids[self._ref_places] == self._hyp_ids[self._hyp_places]

    @cached_property
    def pairs(self) -> Pairs:
        """The speakers that cpWER pairs."""
        return assign(self._gains)

    def cpwer_errors(self) -> int:
        """cpWER's errors."""
        return self._left_after(total(self._gains, self.pairs))

    def tcpwer_errors(self, collar: float) -> int:
        """tcpWER's errors."""
        ref, hyp = (
            time_constrained.Timed(words, side.speakers, side.starts, side.ends)
            for words, side in ((self._ref_ids, self.reference), (self._hyp_ids, self.system))
        )
        gains = time_constrained.gains(ref, hyp, self._shape, collar)
        return self._left_after(total(gains, assign(gains)))

    def wder_counts(self) -> tuple[int, int]:
        """WDER's counts: the aligned words that are under the wrong speaker, and all of them."""
        agreed = np.zeros(self._shape)
        np.add.at(
            agreed,
            (self.reference.speakers[self._ref_places], self.system.speakers[self._hyp_places]),
            1,
        )
        return len(self._ref_places) - int(total(agreed, assign(agreed))), len(self._ref_places)

    def with_right_speakers(self) -> int:
        """The errors of cpWER that are left once the system's words go to those who said them.

        Plain WER says that where one person talks at a time. Where people overlap it also counts
        the order of their words, so the words are moved and each speaker is scored again.
        """
        streams = _streams(self._hyp_ids, self._owners(), self._shape[0] + 1)
        moved = sum(map(Levenshtein.distance, [*self._ref_streams, []], streams))
        return min(moved, self.edits.errors, self.cpwer_errors())

    def shifts(self) -> Floats:
        """For each equal word with times of its own, how late the system's start and end are."""
        ref, hyp = self._ref_places[self._equal], self._hyp_places[self._equal]
        kept = self.reference.measured[ref] & self.system.measured[hyp]
        ref, hyp = ref[kept], hyp[kept]
        starts = self.system.starts[hyp] - self.reference.starts[ref]
        return np.stack([starts, self.system.ends[hyp] - self.reference.ends[ref]], axis=1)

    def loops(self) -> bool:
        """Whether the system repeats itself where the speakers did not."""
        # A loop is among the wrong words, which are far fewer to search.
        wrong = np.delete(np.arange(len(self.system)), self._hyp_places[self._equal])
        if looped(self.system.take(wrong).tokens) < LOOP:
            return False
        return looped(self.system.tokens) - looped(self.reference.tokens) >= LOOP

    def _owners(self) -> Ints:
        """The reference speaker of each system word. One past the last is nobody.

        An equal word shows its speaker, and the words after it in the same turn follow it.
        Any other word stays with the speaker that its own is paired with.
        """
        speakers = self.system.speakers
        paired = np.full(self._shape[1], self._shape[0])
        for ref, hyp in self.pairs:
            paired[hyp] = ref
        owners, known = paired[speakers], np.diff(speakers, prepend=-1) != 0
        equal = self._hyp_places[self._equal]
        owners[equal], known[equal] = self.reference.speakers[self._ref_places[self._equal]], True
        return np.asarray(owners[np.maximum.accumulate(np.arange(len(known)) * known)])

    @cached_property
    def _ref_streams(self) -> list[list[int]]:
        return _streams(self._ref_ids, self.reference.speakers, self._shape[0])

    @cached_property
    def _gains(self) -> Floats:
        """The errors that pairing two speakers saves, against leaving both unpaired."""
        streams = _streams(self._hyp_ids, self.system.speakers, self._shape[1])
        gains = [
            len(ref) + len(hyp) - Levenshtein.distance(ref, hyp)
            for ref in self._ref_streams
            for hyp in streams
        ]
        return np.array(gains, np.float64).reshape(self._shape)

    def _left_after(self, gain: float) -> int:
        return len(self.reference) + len(self.system) - int(gain)


def _streams(words: Ints, speakers: Ints, size: int) -> list[list[int]]:
    """Each speaker's words, in order."""
    ends = np.cumsum(np.bincount(speakers, minlength=size))
    return [own.tolist() for own in np.split(words[np.argsort(speakers, kind="stable")], ends)[:-1]]
