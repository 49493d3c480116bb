"""Normalisers turn a text into the tokens that are compared."""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from earmark.errors import InputError, suggest
from earmark.hashing import digest
from earmark.text import scripts
from earmark.text.language import canonical, primary
from earmark.text.normalizers import clean, english
from earmark.text.normalizers.number_words import spell_numbers
from earmark.text.normalizers.reconcile import reconcile
from earmark.text.normalizers.rewrite import rewrite
from earmark.text.patterns import lazy
from earmark.text.scripts import has_digit

if TYPE_CHECKING:
    from earmark.text.normalizers.numerals import Numerals

NORMALIZERS = ("standard", "clean", "whisper-basic", "whisper-english", "leaderboard", "none")
VERSION = 2
"""Of the rules of `standard` and `clean`. Raise it with any change that moves a figure."""

WHISPERS = ("whisper-basic", "whisper-english")

_LONG, _MOST_KEPT = 100_000, 16
"""The characters from which a reply's tokens are kept, and for how many replies."""
_OWN_NORMALIZERS = ("standard", "clean")
_MINUS = ("minus", "−")
_DECIMAL_POINT = ("es-MX", "es-US")
_HAN, _KANA = lazy("[\u3400-\u9fff]"), lazy("[\u3040-\u30ff]")


class _Rules(NamedTuple):
    split: Callable[[str], list[str]]
    reconcile: Callable[[list[str], list[str]], list[str]] = lambda reference, reply: reply
    numerals: "Numerals | None" = None
    """For a language whose spelled numbers stay words."""
    spell: Callable[[str], str] = str
    """For a language whose spelled numbers become digits: it turns them into words again."""


class Normalizer:
    """One of `NORMALIZERS`, after a user's own replacements.

    Text without a language gets the rules for English, unless it is mostly Chinese or Japanese.
    """

    def __init__(
        self,
        name: str = "standard",
        replacements: Mapping[str, str] | None = None,
        *,
        split_on_spaces: bool = False,
    ):
        """With `split_on_spaces`, Whisper's normalisers take a run of Chinese as one word."""
        if name not in NORMALIZERS:
            raise InputError(f"Unknown normalizer {name!r}. {suggest(str(name), NORMALIZERS)}")
        self.name = name
        self.splits_on_spaces = name == "leaderboard" or (split_on_spaces and name in WHISPERS)
        self._replacements_digest: str | None = None
        # One reference meets the replies of several systems in a row.
        self._last: tuple[str, str | None, list[str]] = ("", None, [])
        # Hours of speech take seconds to reconcile, and the page asks for each pair again.
        self._kept: dict[tuple[str, str, str | None], list[str]] = {}
        self._replace: Callable[[str], str] = str
        if replacements:
            from earmark.text.normalizers.replace import Replacer

            self._replace = Replacer(replacements)
            self._replacements_digest = digest(sorted(replacements.items()))[:8]

    def signature(self) -> dict[str, str]:
        """What two figures must share for their texts to have been normalised alike."""
        signature = {"normalizer": self.name}
        if self.name in _OWN_NORMALIZERS:
            signature["normalizer_version"] = str(VERSION)
        if self.splits_on_spaces:
            signature["split"] = "spaces"
        if self._replacements_digest:
            signature["replacements"] = self._replacements_digest
        return signature

    def tokens(self, text: str, language: str | None = None) -> list[str]:
        """The text's words; in scripts without spaces, its characters."""
        return self._rules(language, text).split(self._replace(text))

    def pair(
        self, reference: str, reply: str, language: str | None = None
    ) -> tuple[list[str], list[str]]:
        """The tokens of both sides. Unlike `tokens`, it also matches forms such as "he's"."""
        rules = self._rules(language, reference)
        last = self._last
        if last[0] != reference or last[1] != language:
            last = self._last = reference, language, rules.split(self._replace(reference))
        ref_tokens = last[2].copy()
        if reply == reference:
            return ref_tokens, ref_tokens
        if len(reply) >= _LONG and (kept := self._kept.get((reference, reply, language))):
            return ref_tokens, kept.copy()
        hyp_tokens = rules.split(self._replace(reply))
        hyp_tokens = (
            hyp_tokens if ref_tokens == hyp_tokens else rules.reconcile(ref_tokens, hyp_tokens)
        )
        if len(reply) >= _LONG:
            if len(self._kept) >= _MOST_KEPT:
                self._kept.clear()
            self._kept[reference, reply, language] = hyp_tokens.copy()
        return ref_tokens, hyp_tokens

    def splitter(self, language: str) -> Callable[[str], list[str]]:
        """`tokens` for many short texts in one language."""
        split = self._rules(language, "").split
        return (lambda text: split(self._replace(text))) if self._replacements_digest else split

    def settled(
        self, ref_tokens: list[str], hyp_tokens: list[str], language: str | None
    ) -> list[str]:
        """The reply's side of `pair`, from tokens that were made a segment at a time."""
        rules = self._rules(language, "" if language else " ".join(ref_tokens))
        return hyp_tokens if ref_tokens == hyp_tokens else rules.reconcile(ref_tokens, hyp_tokens)

    def numbers(self, tokens: list[str], language: str | None) -> list[range]:
        """The places of each number. Neighbours are one: "four six two" is as `462` is."""
        places = [at for at, word in enumerate(tokens) if not word.isalpha() and has_digit(word)]
        if numerals := self._rules(language, "" if language else " ".join(tokens)).numerals:
            spelled = (at for span in numerals.spelled(tokens) for at in range(*span))
            places = sorted({*places, *spelled})
        found: list[range] = []
        for at in places:
            start = found.pop().start if found and found[-1].stop == at else at
            found.append(range(start - (start == at > 0 and tokens[at - 1] in _MINUS), at + 1))
        return found

    def characters(self, tokens: list[str], language: str | None, reference: str) -> str:
        """What a character error rate compares, for either side of a `pair` with `reference`."""
        return self._rules(language, reference).spell(self.join(tokens))

    def join(self, tokens: list[str]) -> str:
        """The tokens as one text, with the spaces between words."""
        return " ".join(tokens) if self.name == "none" else scripts.join(tokens)

    def _rules(self, language: str | None, text: str) -> _Rules:
        if self.splits_on_spaces and self.name in WHISPERS:
            return _whisper(self.name == "whisper-english", str.split)
        return _rules(self.name, likely_language(text) if language is None else language)


def likely_language(text: str) -> str | None:
    """Chinese or Japanese, for a text that is mostly in their scripts."""
    if text.isascii() or len(_HAN.findall(text)) <= _latin(text):
        return None
    return "ja" if _KANA.search(text) else "zh"


@lru_cache(maxsize=4096)
def lacks_number_rules(normalizer: str, language: str) -> bool:
    """Whether a spelled number differs from its digits only for want of rules."""
    numerals = _rules(normalizer, language).numerals
    return numerals is not None and not numerals.known


def has_decimal_comma(language: str | None) -> bool:
    if not language or primary(language) not in scripts.DECIMAL_COMMA:
        return False
    return canonical(language) not in _DECIMAL_POINT


def _latin(text: str) -> int:
    return len(re.findall("[A-Za-z]+", text))


@lru_cache(maxsize=4096)
def _rules(name: str, language: str | None) -> _Rules:
    if name == "none":
        return _Rules(str.split)
    if name == "clean":
        return _clean(_rules("standard", language))
    code = primary(language) if language else None
    if name == "leaderboard":
        return _leaderboard(code or "en")
    if name != "standard":
        return _whisper(name == "whisper-english", scripts.units)
    if language is None or code is None or code == "en":
        return _Rules(english.tokens, reconcile, spell=spell_numbers)
    from earmark.text.normalizers import multilingual

    own = multilingual.language(code, has_decimal_comma(language))
    return _Rules(own.tokens, own.reconcile, own.numerals)


def _clean(standard: _Rules) -> _Rules:
    is_numeral = standard.numerals.is_numeral if standard.numerals else str.isdigit

    def split(text: str) -> list[str]:
        tokens = standard.split(clean.without_tags_and_fragments(text))
        return clean.without_stutters(tokens, is_numeral)

    def settle(reference: list[str], reply: list[str]) -> list[str]:
        return rewrite(reference, standard.reconcile(reference, reply), clean.compounds)

    return standard._replace(split=split, reconcile=settle)


@cache
def _whisper(for_english: bool, split: Callable[[str], list[str]]) -> _Rules:
    from earmark.text.normalizers.whisper import whisper_normalizer

    normalize = whisper_normalizer(for_english)
    return _Rules(lambda text: split(normalize(text)))


@cache
def _leaderboard(code: str) -> _Rules:
    from earmark.text.normalizers import leaderboard

    normalize = leaderboard.english() if code == "en" else leaderboard.multilingual(code)
    return _Rules(lambda text: normalize(text).split())
