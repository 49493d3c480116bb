"""How a language other than English says its numbers and signs, by Unicode's CLDR."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property
from itertools import accumulate, product
from typing import Any

from earmark.text import scripts
from earmark.text.normalizers.numbers import Number

MINUS = "−"


class Ordinal(Number):
    """Digits before a full stop, which may be said as an ordinal: "am 3. Mai"."""

    __slots__ = ()


_CURRENCIES = {
    "$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY CNY", "₹": "INR", "₽": "RUB", "₩": "KRW",
    "₺": "TRY", "₴": "UAH", "₪": "ILS", "฿": "THB", "₫": "VND", "₱": "PHP", "₦": "NGN", "r$": "BRL",
}  # fmt: skip
_UNITS = {
    "%": "concentr-percent", "‰": "concentr-permille", "°": "angle-degree",
    "°c": "temperature-celsius", "°f": "temperature-fahrenheit", "km": "length-kilometer",
    "cm": "length-centimeter", "mm": "length-millimeter", "kg": "mass-kilogram",
}  # fmt: skip
# Everyday words that CLDR lacks.
_SAID = {
    "zh": {"%": "百分之", "‰": "千分之", MINUS: "零下", "¥": "元 块", "$": "美金", "°c": "度"},
    "ja": {"°c": "度"},
    "ko": {"%": "퍼센트 프로", "°c": "도", MINUS: "영하"},
    "ar": {"%": "بالمئة في_المائة", MINUS: "سالب"},
    "hi": {"%": "फीसदी परसेंट", MINUS: "माइनस", "₹": "रुपये", "°": "डिग्री"},
}
_POINTS = {"es": "punto", "fr": "point", "it": "punto", "pt": "ponto", "hi": "पॉइंट"}
_SAID["yue"] = _SAID["zh"]
# These write a date or a year in bare digits, and say it as an ordinal.
_BARE_ORDINALS = frozenset("be bg lt pl ru uk".split())
# Spellings that differ inside a number's words, where they cannot mean anything else.
_LOOSE = {
    "两": "二", "〇": "零", "幺": "一", "\u093c": "", "\u0901": "\u0902", "أ": "ا", "إ": "ا",
    "آ": "ا", "مائ": "مئ", "ة": "", "ين": "ون", "ان": "ون",
}  # fmt: skip
_LOOSELY = re.compile("|".join(_LOOSE))
_PIECES = re.compile(r"\d+(?:\.\d+)?|[^\d']+")
_MOST_DIGITS = 15
# unicode-rbnf spells some of these as another number. Years in digits are read one by one anyway.
_WRONG_YEARS = frozenset("ak ja yue zh".split())
_WRONG_THOUSANDS = frozenset("ff ga ky lt sl zu".split())
_TEXT2NUM = frozenset("da de es fr it nl pt".split())


class Numerals:
    """One language's readings. `words` splits and folds its text, as the normaliser does."""

    def __init__(self, code: str, words: Callable[[str], list[str]]) -> None:
        self._code, self._words = code, words
        self._known_spellings = scripts.Memo(self._spellings)
        self._known_readings = scripts.Memo(self._readings)
        self._begins = scripts.Memo(self._begins_a_number)

    @property
    def known(self) -> bool:
        """Whether CLDR has rules for this language's numbers."""
        return bool(_engines(self._code))

    def spellings(self, token: str) -> list[list[str]]:
        """The ways to spell a token that has digits or is a sign, each as its words."""
        return self._known_spellings[_as_written(token)]

    def readings(self, token: str) -> frozenset[str]:
        """The same without spaces. Any other token is read as its own letters."""
        return self._known_readings[_as_written(token)]

    def value(self, tokens: list[str]) -> str | None:
        """The digits of a spelled number. text2num knows everyday forms that CLDR leaves out."""
        if self._code in _TEXT2NUM:
            from text_to_num import text2num

            with suppress(ValueError):
                return str(text2num(" ".join(tokens), self._code))
        return None

    def is_numeral(self, token: str) -> bool:
        """Whether a word is a number, or could be a part of one."""
        return _loose(token) in self._atoms[1]

    def spelled(self, tokens: list[str]) -> Iterator[tuple[int, int]]:
        """The start and end of each run of number words. A lone "one" is often an article."""
        starts = [at for at, token in enumerate(tokens) if self._begins[token]]
        if not starts:
            return
        letters = list(map(_loose, tokens))
        text, edges = "".join(letters), [0, *accumulate(map(len, letters))]
        tokens_before = {edge: count for count, edge in enumerate(edges)}
        pattern, outer, end = *self._atoms, 0
        for start in starts:
            if start < end:
                continue
            at, end = edges[start], start
            while atom := pattern.match(text, at, self._reach(tokens, edges, at)):
                at = atom.end()
                end = tokens_before.get(at, end) if atom[0] in outer else end
            if end > start and text[edges[start] : edges[end]] not in self.readings("1"):
                yield start, end

    @staticmethod
    def _reach(tokens: list[str], edges: list[int], at: int) -> int:
        """How far a number's part may go: to the end of its word, if the script has spaces."""
        index = min(bisect_right(edges, at), len(tokens))
        return edges[-1] if scripts.is_unspaced(tokens[index - 1]) else edges[index]

    def _readings(self, token: str) -> frozenset[str]:
        spelled = {_loose("".join(words)) for words in self.spellings(token)}
        if re.fullmatch(r"\d+\.\d+", token):  # 12.50 is 12.5.
            token = token.rstrip("0")
        return frozenset(spelled if token.isdigit() else {*spelled, _loose(token)})

    def _spellings(self, token: str) -> list[list[str]]:
        if not is_written(token) or not self.known:
            texts = self._sign(token) if is_written(token) else set()
        elif token.endswith("."):
            texts = self._number(token[:-1], ordinal=True)
        elif token[0].isdigit() and _PIECES.fullmatch(token):
            texts = self._number(token, self._code in _BARE_ORDINALS)
        elif any(map(str.isdigit, token)):
            texts = self._with_letters(token)
        else:
            texts = self._sign(token)
        return [words for text in sorted(texts) if (words := self._words(text))]

    def _number(self, digits: str, ordinal: bool = False) -> set[str]:
        whole, point, fraction = digits.partition(".")
        if len(digits) > 2 * _MOST_DIGITS or "." in fraction:
            return set()
        found = set()
        # "Two, three" is not 23, but a longer string may well be said digit by digit.
        if not point and (len(whole) > 2 or whole[0] == "0"):
            found |= self._one_by_one(whole)
        if len(whole) > _MOST_DIGITS or (whole[0] == "0" and len(whole) > 1):
            return found
        wholes = self._say(int(whole), ordinal)
        if re.fullmatch(r"1\d{2,}", whole):  # The "one" of "one hundred" is often left out.
            wholes |= {w.removeprefix(one) for w in wholes for one in self._say(1)}
        if not point:
            return found | wholes | self._compact(int(whole))
        zeros = self._one_by_one(fraction[: len(fraction) - len(fraction.lstrip("0"))])
        parts = self._one_by_one(fraction) | {
            f"{zero} {rest}" for zero in zeros for rest in self._say(int(fraction))
        }
        return {" ".join(words) for words in product(wholes, self._points, parts)}

    def _compact(self, number: int) -> set[str]:
        """A large number with a decimal mark: 35000 is "3.5万", and 2500000 "2,5 Millionen"."""
        from babel import UnknownLocaleError
        from babel.numbers import format_compact_decimal

        if number < 10_000 or not 1 < len(str(number).rstrip("0")) <= 3:
            return set()
        with suppress(UnknownLocaleError, ValueError):
            text = format_compact_decimal(
                number, format_type="long", locale=self._code, fraction_digits=2
            )
            if found := re.fullmatch(r"(\d+)[.,](\d+)\s?(\D+)", text):
                return {f"{said} {found[3]}" for said in self._number(f"{found[1]}.{found[2]}")}
        return set()

    def _with_letters(self, token: str) -> set[str]:
        """Digits with an ending or a prefix: `3e`, `80er`, `5-й`, `3개`."""
        pieces = _PIECES.findall(token)
        if len(pieces) > 3 or sum(piece[0].isdigit() for piece in pieces) > 1:
            return set()
        said = [self._number(piece) if piece[0].isdigit() else {piece} for piece in pieces]
        found = {"".join(words) for words in product(*said)}
        if len(pieces) == 2 and pieces[0].isdigit():  # The ending may only hint at the form.
            forms = self._number(pieces[0], ordinal=True)
            found |= {form for form in forms if "".join(self._words(form)).endswith(pieces[1])}
        return found

    def _sign(self, token: str) -> set[str]:
        from babel import UnknownLocaleError
        from babel.numbers import get_currency_name
        from babel.units import format_unit

        found = set(_SAID.get(self._code, {}).get(token, "").split())
        if token == MINUS:
            found |= {a.removesuffix(b) for a, b in product(self._say(-7), self._say(7))}
        locale = {"tl": "fil"}.get(self._code, self._code)
        with suppress(UnknownLocaleError, ValueError):
            for count in (1, 2, 5, 100):  # Enough for each plural form.
                if unit := _UNITS.get(token):
                    found.add(re.sub(r"\d", "", format_unit(count, unit, locale=locale)))
                for currency in _CURRENCIES.get(token, "").split():
                    # Of "US dollars", people mostly say the one word.
                    name = get_currency_name(currency, count, locale)
                    found |= {name, *(w for w in re.split(r"[\s-]", name) if len(w) > 3)}
                    found.add(name.rpartition(" ")[2])
        return found | (self._sign("°") if token in ("°c", "°f") else set())

    def _one_by_one(self, digits: str) -> set[str]:
        return {
            " ".join(_format(engine, int(digit), "spellout-numbering") for digit in digits)
            for engine in _engines(self._code)
        }

    def _say(self, number: int | Decimal, ordinal: bool = False) -> set[str]:
        """The number in every gender and case."""
        if number >= 1000 and self._code in _WRONG_THOUSANDS:
            return set()
        kinds = ("cardinal", "numbering", *["ordinal"] * ordinal)
        years = number >= 1000 and self._code not in _WRONG_YEARS
        return {
            text
            for engine in _engines(self._code)
            for name, rules in engine.rulesets.items()
            if not rules.is_private and name.startswith(tuple(f"spellout-{k}" for k in kinds))
            if "days" not in name and ("year" not in name or years)
            if (text := _format(engine, number, name)) and not re.search(r"\d", text)
        }

    @cached_property
    def _points(self) -> set[str]:
        """The word for the decimal mark."""
        sevens = self._say(7)
        return set(_POINTS.get(self._code, "").split()) | {
            text[len(a) : -len(b)]
            for text, a, b in product(self._say(Decimal("7.7")), sevens, sevens)
            if text.startswith(a) and text.endswith(b)
        }

    @cached_property
    def _atoms(self) -> tuple[re.Pattern[str], set[str]]:
        """A pattern for the parts of spelled numbers, and those that are not a mere "and"."""
        large = [k * 10**power for power in range(2, 10) for k in (1, 2, 3, 4, 5, 6, 7, 8, 9)]
        texts = set().union(*map(self._say, [*range(102), 121, 1001, 1100, *large]))
        numbers = [self._parts(text) for text in texts]
        outer = {part for parts in numbers for part in (*parts[:1], *parts[-1:])}
        every = {part for parts in [*numbers, *map(self._parts, self._points)] for part in parts}
        longest_first = sorted(every, key=lambda part: (-len(part), part))
        return re.compile("|".join(map(re.escape, longest_first)) or "(?!)"), outer

    def _parts(self, text: str) -> list[str]:
        pieces = re.split(r"[\s\u00ad\u200b-]|(?=[\u4e00-\u9fff\uac00-\ud7a3])", text)
        return [part for piece in pieces if (part := _loose("".join(self._words(piece))))]

    def _begins_a_number(self, token: str) -> bool:
        pattern, outer = self._atoms
        letters = _loose(token)
        if atom := pattern.match(letters):
            return atom[0] in outer
        # In Thai, each letter of a word is a token.
        return scripts.is_unspaced(token) and any(part.startswith(letters) for part in outer)


def is_written(token: str) -> bool:
    """Whether a token is digits or a sign, and so is said in other letters than its own."""
    return token in _UNITS or token in _CURRENCIES or token == MINUS or scripts.has_digit(token)


def _as_written(token: str) -> str:
    return f"{token}." if type(token) is Ordinal else token


def _loose(letters: str) -> str:
    return letters if letters.isascii() else _LOOSELY.sub(lambda found: _LOOSE[found[0]], letters)


@cache
def _engines(code: str) -> list[Any]:
    """The rules of the language, and of its regions: Belgian French has "septante"."""
    from unicode_rbnf import RbnfEngine

    code = {"tl": "fil", "nb": "no"}.get(code, code)
    names = [name for name in RbnfEngine.get_supported_languages() if name.split("_")[0] == code]
    return [RbnfEngine.for_language(name) for name in names]


def _format(engine: Any, number: int | Decimal, rules: str) -> str:
    try:
        return "".join(engine.iter_format_number(number, rules))
    except Exception:  # Some sets of rules lack fractions or large numbers, and each fails anyhow.
        return ""
