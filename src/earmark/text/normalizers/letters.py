"""English that is said letter by letter or run together: acronyms, codes and addresses."""

import re
from collections.abc import Iterator
from itertools import groupby

from earmark.text.align import distance
from earmark.text.normalizers.english import Address
from earmark.text.normalizers.rewrite import LONGEST, Rewrite, same_speech

_CHARACTER = re.compile(r"[a-z](?:'s)?|\d+")
_WORDS = ("a", "i")


def spelled_out(reference: list[str], reply: list[str]) -> Iterator[Rewrite]:
    """ "u s b" is `USB`, "a b one two" is `AB12`, and "best buy dot com" is `bestbuy.com`."""
    for ref_span, hyp_span in same_speech(reference, reply, _may_start, lambda token: (token,)):
        if _joins(reference, ref_span) or _joins(reply, hyp_span):
            yield hyp_span.start, hyp_span.stop, reference[ref_span]
    # One wrong letter is one error, whichever side has joined the letters.
    for start, end in _letter_runs(reference):
        letters = "".join(reference[start:end])
        yield from (
            (at, at + 1, list(word)) for at, word in enumerate(reply) if _near(word, letters)
        )
    for start, end in _letter_runs(reply):
        letters = "".join(reply[start:end])
        if any(_near(word, letters) for word in reference):
            yield start, end, [letters]


def is_spelled(tokens: list[str], at: int) -> bool:
    """Whether an acronym, a code or an address may be at this place."""
    near = tokens[max(0, at - 1) : at + 2]
    characters = [token for token in near if len(token) == 1]
    # "I, I" and "a 5" are everyday speech.
    letters = set(filter(str.isalpha, characters))
    if len(characters) > 1 and (len(letters) > 1 or not letters.issubset(_WORDS)):
        return True
    return Address in map(type, near)


def _may_start(token: str) -> bool:
    return type(token) is Address or bool(_CHARACTER.fullmatch(token))


def _joins(tokens: list[str], span: slice) -> bool:
    """Whether the span is written in a way whose spaces mean nothing."""
    own = tokens[span]
    if any(type(token) is Address for token in own):
        return True
    if len(own) < 2 or not all(map(_CHARACTER.fullmatch, own)):
        return False
    if not all(map(str.isdigit, own)):
        return True
    # "Two, three" is not 23, except in a code.
    around = tokens[max(0, span.start - 1) : span.stop + 1]
    return any(len(token) == 1 and token.isalpha() and token not in _WORDS for token in around)


def _letter_runs(tokens: list[str]) -> Iterator[tuple[int, int]]:
    """Each run of three letters or more, and the same without an "a" that may be the article."""
    start = 0
    for single, run in groupby(tokens, lambda token: len(token) == 1 and token.isalpha()):
        end = start + len(list(run))
        for first in {start, start + (tokens[start] in _WORDS)} if single else ():
            if 3 <= end - first <= LONGEST:
                yield first, end
        start = end


def _near(word: str, letters: str) -> bool:
    return word.isalpha() and distance(word, letters) <= len(letters) // 3
