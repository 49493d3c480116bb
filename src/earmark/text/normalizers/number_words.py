"""English numbers as words, for counting characters.

The tokens hold every number in digits, where "seven" is one character and "heaven" for it would be
six errors. So each number is counted in one spoken form, however either side wrote it. Equal tokens
then give equal characters, and a reference counts the same in words as in digits.
"""

import re

from earmark.text import scripts
from earmark.text.normalizers.numbers import ORDINALS, SMALL

_NUMBER = re.compile(r"[0-9][0-9]*(?:\.[0-9]+)?(?:(?:st|nd|rd|th|s)\b)?")
_WORDS = {value: word for word, value in SMALL.items()}
_SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_AS_ORDINAL = {cardinal: ordinal for ordinal, cardinal in ORDINALS.items()}
_CODE = 7
"""So many digits that are not a round number are said one by one, as a telephone number is."""
_MOST_DIGITS = 15


def spell_numbers(text: str) -> str:
    """Normalised text, with its numbers in words."""
    return _NUMBER.sub(lambda found: _SPELLED[found[0]], text)


def _spell(number: str) -> str:
    digits = number.rstrip("stndrh")
    whole, _, fraction = digits.partition(".")
    words = _whole(whole) + (["point", *_one_by_one(fraction)] if fraction else [])
    if (ending := number[len(digits) :]) == "s":
        words[-1] = re.sub("y$", "ie", words[-1]) + "s"
    elif ending:
        words[-1] = _AS_ORDINAL[words[-1]]
    return " ".join(words)


def _whole(digits: str) -> list[str]:
    is_code = len(digits) >= _CODE and not digits.endswith("000")
    if is_code or digits[0] == "0" or len(digits) > _MOST_DIGITS:
        return _one_by_one(digits)
    century, rest = divmod(value := int(digits), 100)
    if 13 <= century <= 20 and rest >= 10:  # A year is said in halves.
        return _cardinal(century) + _cardinal(rest)
    return _cardinal(value)


def _cardinal(value: int) -> list[str]:
    if value in _WORDS:
        return [_WORDS[value]]
    if value < 100:
        return [_WORDS[value - value % 10], _WORDS[value % 10]]
    scale = next(scale for scale in _SCALES if scale <= value)
    count, rest = divmod(value, scale)
    return [*_cardinal(count), _SCALES[scale], *(_cardinal(rest) if rest else ())]


def _one_by_one(digits: str) -> list[str]:
    return [_WORDS[int(digit)] for digit in digits]


_SPELLED = scripts.Memo(_spell)
