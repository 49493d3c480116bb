"""Counts a user's key terms in a reference and in a reply."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from earmark.text.normalize import Normalizer
from earmark.text.scripts import Memo

_Index = dict[str, list[tuple[str, list[str]]]]
"""A first token, to the terms that start with it and their tokens."""

TermCount = tuple[str, int, int]
"""A term, and how often it is in the reference and in the reply."""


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
        if index.keys().isdisjoint(reference) and index.keys().isdisjoint(reply):
            return ()
        said, heard = _find(index, reference), _find(index, reply)
        return tuple((term, said[term], heard[term]) for term in said | heard)

    def spellings_in(self, tokens: list[str], language: str | None) -> set[str]:
        """The terms that are in a text, with their other spellings in the list."""
        found = _find(self._indexes[language], tokens)
        return {other for term in found for other in self._twins[term]}

    def _index(self, language: str | None) -> _Index:
        index: _Index = {}
        for term in self._terms:
            if tokens := self._normalizer.tokens(term, language):
                entries = index.setdefault(tokens[0], [])
                # Two spellings of one term must not count twice.
                first = next((name for name, other in entries if other == tokens), term)
                if first == term and (term, tokens) not in entries:
                    entries.append((term, tokens))
                self._twins[first].add(term)
        return index


def _find(index: _Index, tokens: list[str]) -> Counter[str]:
    return Counter(
        term
        for at, token in enumerate(tokens)
        for term, words in index.get(token, ())
        if tokens[at : at + len(words)] == words
    )
