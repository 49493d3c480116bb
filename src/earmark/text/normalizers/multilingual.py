"""The rules for languages other than English: letters, signs, and numbers in words or digits."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain

import regex

from earmark.text import scripts
from earmark.text.align import editops
from earmark.text.normalizers.numbers import Number
from earmark.text.normalizers.numerals import MINUS, Numerals, Ordinal, is_written
from earmark.text.normalizers.orthography import one_spelling
from earmark.text.normalizers.regroup import regroup
from earmark.text.normalizers.rewrite import LONGEST, Rewrite, rewrite, same_speech

_PERCENT_FIRST = frozenset("zh yue tr eu sw".split())
_ELIDING = frozenset("fr it ca".split())

_DETACHED_ELISION = re.compile(r"\b([cdjlmnst]|\w*qu|\w*ll|un)['’] (?=\w)", re.IGNORECASE)
_AMOUNT = r"\d++(?:[.,]\d++)*+"
_CURRENCY_FIRST = regex.compile(rf"(?<!\d ?)((?:\bR|\bUS)?\p{{Sc}}) ?(-?{_AMOUNT})")
_PERCENT_BEFORE = re.compile(rf"(?<!\d)(?<!\d )([%％٪‰]) ?({_AMOUNT})")
_PERCENT_AFTER = re.compile(rf"(?<![\d.,])({_AMOUNT}) ?([%％‰])")
_SIGN = regex.compile(
    rf"""( (?<![^(\["'„“«:=，{scripts.UNSPACED}])(?<!\d.)[-−–](?=\d)
         | °[cf](?![a-z]) | (?:\br|\bus)?\$ | [\p{{Sc}}%‰°] )""",
    regex.VERBOSE,
)
_SIGNS = {"-": MINUS, "–": MINUS, "us$": "$"}
_MIXED_FRACTION = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞])")
_CASE_ENDING = re.compile(r"(?<=\d)-(?=[а-яіїє]{1,3}\b)")
_DIGIT = re.compile(r"\d")
_WHOLE = re.compile(r"\d+(?:\.\d+)?")


class Language:
    """Splits one language's text, and settles a reply's numbers against the reference's."""

    def __init__(self, code: str, decimal_comma: bool) -> None:
        self._code, self._thousands = code, "." if decimal_comma else ","
        # A plain space parts thousands only where that is the custom. These never part words.
        gap = "[\u00a0\u202f\u2009'’ ]" if decimal_comma else "[\u00a0\u202f\u2009]"
        self._grouped = re.compile(rf"(?<![\d.,])(?<!\d )[1-9]\d{{0,2}}(?:{gap}\d{{3}})+(?!\d| \d)")
        self._chunks = scripts.Memo(self._chunk)
        self.numerals = Numerals(code, self._plain_words)

    def tokens(self, text: str) -> list[str]:
        """The words, with each sign as a word on the side of its number where it is said."""
        if self._code in _ELIDING:
            text = _DETACHED_ELISION.sub(r"\1'", text)
        if _DIGIT.search(text):
            text = self._grouped.sub(lambda found: "".join(_DIGIT.findall(found[0])), text)
            text = _MIXED_FRACTION.sub(" ", text)
            text = _CURRENCY_FIRST.sub(r"\2 \1 ", text)
            moved = _PERCENT_AFTER if self._code in _PERCENT_FIRST else _PERCENT_BEFORE
            text = moved.sub(r"\2\1", text)
        return list(chain.from_iterable(map(self._chunks.__getitem__, text.split())))

    def reconcile(self, reference: list[str], reply: list[str]) -> list[str]:
        """The reply, with its numbers and signs in the reference's form."""
        if not any(map(_written, chain(reference, reply))):
            return reply
        reply = rewrite(reference, reply, self._same_number)
        return regroup(reference, rewrite(reference, reply, self._wrong_number))

    def _same_number(self, reference: list[str], reply: list[str]) -> Iterator[Rewrite]:
        for ref_span, hyp_span in same_speech(reference, reply, _written, self.numerals.readings):
            # Digits that are only cut at other places are for `regroup` to judge.
            if not all(map(str.isdigit, reference[ref_span] + reply[hyp_span])):
                yield hyp_span.start, hyp_span.stop, reference[ref_span]
        for tag, at, reply_at in editops(reference, reply):
            if tag != "insert" and reference[at].isdigit():
                for start, end in self._spelling_of(reference[at], reply):
                    yield start, end, [reference[at]]
            if tag != "delete" and reply[reply_at].isdigit():
                for start, end in self._spelling_of(reply[reply_at], reference):
                    yield reply_at, reply_at + 1, reference[start:end]

    def _spelling_of(self, digits: str, tokens: list[str]) -> Iterator[tuple[int, int]]:
        for start in range(len(tokens)):
            for end in range(start + 1, min(len(tokens), start + 2 * len(digits)) + 1):
                if self.numerals.value(tokens[start:end]) == digits:
                    yield start, end

    def _wrong_number(self, reference: list[str], reply: list[str]) -> Iterator[Rewrite]:
        """A wrong number costs the same in words as in digits: what it does in the reference's."""
        changes = editops(reference, reply)
        for at in (at for tag, _, at in changes if tag != "delete" and _written(reply[at])):
            yield from ((at, at + 1, words) for words in self.numerals.spellings(reply[at]))
        missed = [reference[at] for tag, at, _ in changes if tag == "replace"]
        lengths = [len(words) for token in missed for words in self.numerals.spellings(token)]
        for start, end in self.numerals.spelled(reply) if lengths else ():
            if end - start <= min(LONGEST, 2 * max(lengths) + 2):
                yield start, end, [Number("".join(reply[start:end]))]

    def _chunk(self, chunk: str) -> list[str]:
        """The tokens of what lies between two spaces."""
        text = self._folded(chunk)
        if text.isalpha():
            return scripts.words(text)
        tokens: list[str] = []
        for at, piece in enumerate(_SIGN.split(_CASE_ENDING.sub("", text))):
            tokens += (
                [_SIGNS.get(piece, piece)] if at % 2 else scripts.words(piece, self._thousands)
            )
        if text.endswith(".") and text[:-1].isdigit() and tokens:
            return [Ordinal(tokens[0])]
        return [Number(token) if _WHOLE.fullmatch(token) else token for token in tokens]

    def _plain_words(self, text: str) -> list[str]:
        return scripts.words(self._folded(text))

    def _folded(self, text: str) -> str:
        return one_spelling(self._code)(scripts.fold(text, self._code in scripts.DOTLESS_I))


_written = scripts.Memo(is_written).__getitem__


@cache
def language(code: str, decimal_comma: bool) -> Language:
    return Language(code, decimal_comma)
