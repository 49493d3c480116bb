"""The Open ASR Leaderboard's normalisers of August 2026, as changes to Whisper's.

Its list of some 150 spellings of names is left out, so "Jon" for "John" is still an error here.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import groupby

from earmark.extras import require
from earmark.text.normalizers.whisper import (
    published_english,
    whisper_normalizer,
    without_slow_runs,
)

_MORE_FILLERS = r"\b(?:a(?:h[ahm]?)|e(?:h|hehe|m)|h(?:m|uh|um)|mhum|u(?:hm|huh|mm))\b"
_PRONOUN_IS = r"\b(s?he|it|this|that|t?here|wh(?:o|at|en|ere|y)|how)'s\b"
"""After any other word, `'s` is taken for a possessive."""
_PHRASES = {
    re.compile(r"\ball?\s+right\b"): "alright",
    re.compile(r"\bet\s*cetera\b"): "etc",
    re.compile(r"\b(?:o\s*k|kay)\b"): "okay",
    re.compile(r"\b([ap])\s+m\b"): r"\1m",
    re.compile(r"\be\s+(?=(?:mail|commerce)\b)"): "e",
}
_THOUSANDS = re.compile(r"(?<=\d)\s+(?=\d{3}\b)")
_ALSO_WORDS = frozenset("ai")


def english() -> Callable[[str], str]:
    """Whisper's, with more fillers, fewer contractions, and spelled letters as one word."""
    rules = published_english()
    rules.ignore_patterns += f"|{_MORE_FILLERS}"
    rules.replacers = dict(
        (_PRONOUN_IS, r"\1 is") if pattern == r"'s\b" else (pattern, words)
        for pattern, words in rules.replacers.items()
    )
    numbers, spellings = rules.standardize_numbers, rules.standardize_spellings
    # Whisper's list has a stray tag in this entry.
    spellings.mapping = spellings.mapping | {"archaeology": "archeology"}

    def phrases(text: str) -> str:
        for pattern, word in _PHRASES.items():
            text = pattern.sub(word, text)
        return text

    rules.standardize_numbers = lambda text: numbers(phrases(text))
    rules.standardize_spellings = lambda text: _with_letters_joined(spellings(text))
    # A reference is read to see whether it is empty, and again for each system.
    return lru_cache(maxsize=8)(lambda text: rules(without_slow_runs(text)))


def multilingual(code: str) -> Callable[[str], str]:
    """Whisper's basic one, with digits then spelled out, hyphens and all."""
    basic = whisper_normalizer(english=False)
    library = require("num2words", "leaderboard", "The leaderboard's scoring outside English")

    def spelled(digits: re.Match[str]) -> str:
        # The library fails in many ways on a language that it lacks, or on a huge number.
        with suppress(Exception):
            return str(library.num2words(int(digits[0]), lang=code))
        return digits[0]

    def normalize(text: str) -> str:
        text = re.sub(r"[^\w\s]", "", basic(text))
        return re.sub(r"\d+", spelled, _THOUSANDS.sub("", text))

    return normalize


def _with_letters_joined(text: str) -> str:
    """ "b b c" is "bbc". A pair with "a" or "i" in it is more likely two words."""
    words: list[str] = []
    for single, group in groupby(text.split(), lambda word: len(word) == 1 and word.isalnum()):
        run = list(group)
        spelled = single and (len(run) > 2 or _ALSO_WORDS.isdisjoint(run))
        words += ["".join(run)] if spelled else run
    return " ".join(words)
