"""Joins a model's timed tokens into words."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from earmark.text.scripts import is_unspaced
from earmark.text.segment import Segment


class Token(NamedTuple):
    """Part of a word, in whole characters. A space before it starts a new word."""

    text: str
    start: float
    end: float


def grouped(tokens: Iterable[Token]) -> Iterator[list[Token]]:
    """The tokens of each word. In a script without spaces, each token is a word."""
    word: list[Token] = []
    for token in tokens:
        if word and _starts_word(token.text, word):
            yield word
            word = []
        if token.text.strip() or (word and token.text):
            word.append(token)
    if word:
        yield word


def voiced(word: Sequence[Token]) -> Sequence[Token]:
    """The tokens that are heard. Punctuation is not, so its time is no part of the word's."""
    return [token for token in word if any(map(str.isalnum, token.text))] or word


def written(word: Sequence[Token]) -> str:
    return "".join(token.text for token in word).strip()


def spelled_as(text: str, words: Sequence[Segment]) -> tuple[Segment, ...]:
    """The words as the transcript writes them, or none if the two differ in their letters.

    Whisper's servers list "$3.50" as "3" and "50", and some list the pieces of words. Scored like
    that, the words would have errors that the transcript does not.
    """
    places = [place for place, letter in enumerate(text) if letter.isalnum()]
    words = [word for word in words if _letters(word.text)]
    same = "".join(_letters(word.text) for word in words) == _letters(text)
    if not same or not words:
        return ()
    edges = [0]
    for count in accumulate(len(_letters(word.text)) for word in words[:-1]):
        space = text.rfind(" ", places[count - 1], places[count])
        edges.append(places[count] if space < 0 else space)
    # Each token's `start` is the number of its word, which keeps a missing time missing.
    tokens = (Token(text[a:b], n, n) for n, (a, b) in enumerate(pairwise([*edges, len(text)])))
    return tuple(
        Segment(written(group), first.start, last.end, first.speaker)
        for group in grouped(tokens)
        for first, last in [(words[int(group[0].start)], words[int(group[-1].start)])]
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _starts_word(text: str, word: Sequence[Token]) -> bool:
    if text[:1].isspace() or word[-1].text[-1].isspace():
        return True
    if not text or unicodedata.category(text[0])[0] not in "LN":
        return False
    letters = [letter for letter in written(word) if letter.isalnum()]
    return bool(letters) and (is_unspaced(text) or is_unspaced(letters[-1]))
