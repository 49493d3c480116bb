"""Counts a user's key terms in a reference and in a reply."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earmark.text.normalize import Normalizer
from earmark.text.scripts import Memo

TermCount = tuple[str, int, int]
"""A term, and how often it is in the reference and in the reply."""


class _Index(NamedTuple):
    """Terms by their tokens, so that the time for a text does not grow with their number."""

    terms: dict[tuple[str, ...], tuple[int, str]]
    """Each term's place in the list, and its first spelling there."""
    lengths: dict[str, set[int]]
    """For a token, how many tokens the terms that start with it have."""


class Terms:
    """A term is matched as whole tokens, after the same normalising as the transcripts."""

    def __init__(self, terms: Sequence[str], normalizer: Normalizer) -> None:
        self._terms = terms
        self._normalizer = normalizer
        self._twins: dict[str, set[str]] = defaultdict(set)
        self._indexes = Memo(self._index)

    def count(
        self, reference: list[str], reply: list[str], language: str | None
    ) -> tuple[TermCount, ...]:
        index = self._indexes[language]
        if index.lengths.keys().isdisjoint(reference) and index.lengths.keys().isdisjoint(reply):
            return ()
        ref_counts, hyp_counts = _find(index, reference), _find(index, reply)
        return tuple((term, ref_counts[term], hyp_counts[term]) for term in ref_counts | hyp_counts)

    def has(self, term: str, language: str | None) -> bool:
        """Whether the list holds this term, however it is spelled there."""
        known = self._indexes[language].terms
        return bool(known) and tuple(self._normalizer.tokens(term, language)) in known

    def spans(self, tokens: list[str], language: str | None) -> Iterator[range]:
        index = self._indexes[language]
        for at, token in enumerate(tokens):
            for length in sorted(index.lengths.get(token, ())):
                if tuple(tokens[at : at + length]) in index.terms:
                    yield range(at, min(at + length, len(tokens)))

    def spellings_in(self, tokens: list[str], language: str | None) -> set[str]:
        """The terms that are in a text, with their other spellings in the list."""
        found = _find(self._indexes[language], tokens)
        return {other for term in found for other in self._twins[term]}

    def _index(self, language: str | None) -> _Index:
        index = _Index({}, {})
        for place, term in enumerate(self._terms):
            if tokens := tuple(self._normalizer.tokens(term, language)):
                # Two spellings of one term must not count twice.
                _, first = index.terms.setdefault(tokens, (place, term))
                index.lengths.setdefault(tokens[0], set()).add(len(tokens))
                self._twins[first].add(term)
        return index


def _find(index: _Index, tokens: list[str]) -> Counter[str]:
    found = Counter[str]()
    for at, token in enumerate(tokens):
        if lengths := index.lengths.get(token):
            phrases = {tuple(tokens[at : at + length]) for length in lengths}
            found.update(term for _, term in sorted(filter(None, map(index.terms.get, phrases))))
    return found
