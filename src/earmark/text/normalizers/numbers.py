"""English numbers, amounts and times, spelled or in digits, brought to one form."""

import re
from collections.abc import Iterable
from decimal import Decimal


class Number(str):
    """A token that is a number: `25`, `1.5`, `007`, `21st`, `1990s`."""

    __slots__ = ()


class Spelled(Number):
    """A number that was written in words."""

    __slots__ = ()


def _counted(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * at for at, word in enumerate(words.split())}


_DIGITS = _counted("zero one two three four five six seven eight nine", 0)
_TEENS = _counted(
    "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10
)
_TENS = _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
SMALL = _DIGITS | _TEENS | _TENS
_LARGE = {
    "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7, "billion": 10**9,
    "trillion": 10**12,
}  # fmt: skip
_SCALES = {"hundred": 100} | _LARGE
_IRREGULAR = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth",
}  # fmt: skip
ORDINALS = {_IRREGULAR.get(word, re.sub("y$", "ie", word) + "th"): word for word in SMALL | _SCALES}
_DECADES = {word[:-1] + "ies": f"{value}s" for word, value in _TENS.items()}
_ZEROS = frozenset({"oh", "o", "nought", "naught"})
_REPEATS = {"double": 2, "triple": 3, "treble": 3}
_PHRASE = frozenset({*SMALL, *_SCALES, *_ZEROS, "and", "a", "half", "point"})
# After these, "point" is the noun.
_DETERMINERS = frozenset(
    "a the this that which what some any my your his her our their no each every good".split()
)

SYMBOLS = {
    "$": "dollars", "€": "euros", "£": "pounds", "¥": "yen", "₹": "rupees", "¢": "cents",
    "₩": "won", "₽": "rubles", "₺": "lira", "₦": "naira", "₱": "pesos", "₪": "shekels", "฿": "baht",
}  # fmt: skip
_CENTS = {"dollars": "cents", "euros": "cents", "pounds": "pence", "rupees": "paise"}
# What follows a number takes its plural, since `$5` is "five dollar" as well as "five dollars".
_PLURALS = {
    "dollar": "dollars", "euro": "euros", "pound": "pounds", "rupee": "rupees", "cent": "cents",
    "penny": "pence", "degree": "degrees",
}  # fmt: skip
_SINGULARS = {plural: singular for singular, plural in _PLURALS.items()}
_SPLIT = {
    ("per", "cent"): "percent", ("a", "m"): "am", ("p", "m"): "pm", ("o", "clock"): "o'clock",
}  # fmt: skip
_MEASURES = frozenset({*_PLURALS, *_SINGULARS}).union(
    "percent per ounces times seconds minutes hours days weeks months years people".split()
)

CUES = frozenset({*SMALL, *_SCALES, *ORDINALS, *_DECADES, *SYMBOLS, "dollar", "mm"} - {"second"})
"""Text that has none of these words, and no `Number`, needs no reading."""
_STARTS = CUES | _ZEROS | {*_REPEATS, "a", "point"}
CONTEXT = frozenset(
    {*_STARTS, *_PHRASE, *ORDINALS, *_MEASURES, *_DETERMINERS, *_CENTS.values()}
    | {word for pair, joined in _SPLIT.items() for word in (*pair, joined)}
    | {"negative", "hundreds", *SYMBOLS.values()}
)
"""No other word changes how a number is read."""
_QUANTITY = re.compile(r"(?:0|[1-9]\d{0,11})(?:\.\d{1,12})?")
_ROUND = frozenset(map(str, _SCALES.values()))
_LONGEST_PHRASE = 40
_PADDING = ("",) * 4

_Read = tuple[Decimal, int]
"""A value, and the position after its last word."""


def read_numbers(words: Iterable[str]) -> list[str]:
    """Replace each number phrase by its digits. Neighbouring numbers stay apart."""
    out: list[str] = []
    padded, at = [*words, *_PADDING], 0
    while word := padded[at]:
        if word in _STARTS or type(word) is Number:
            at = _read(padded, at, out)
        else:
            # "3:00 pm" is "three pm".
            out += [word] * (word != "o'clock" or padded[at + 1] not in ("am", "pm"))
            at += 1
    return out


def _read(words: list[str], at: int, out: list[str]) -> int:
    """Put what starts at `at` in `out`, and return the position after it."""
    word, after = words[at], words[at + 1]
    follows_number = bool(out) and isinstance(out[-1], Number)
    if word == "a" and after not in _SCALES and after not in ("dollar", "euro"):
        if after not in _ROUND and not (after in SYMBOLS and words[at + 2] in _ROUND):
            out.append(word)  # Otherwise it is the "a" of "a hundred".
    elif word == "mm":
        out += [word] * follows_number  # Millimetres, or else a filler.
    elif word in _DECADES:
        out.append(Spelled(_DECADES[word]))
    elif word in _REPEATS and _is_digit(after) and (follows_number or _is_number(words[at + 2])):
        out += [Spelled(SMALL.get(after, 0 if after in _ZEROS else after))] * _REPEATS[word]
        return at + 2
    elif word in _ZEROS and after != "point":
        out.append(Spelled("0") if _is_zero(words, at, out) else word)
    elif word == "point" and out and out[-1] in _DETERMINERS:
        out.append(word)
    elif (end := _amount(words, at, out)) is not None:
        return end
    elif word not in SYMBOLS:
        out.append(word)
    elif follows_number:
        out.append(_agree(SYMBOLS[word], out[-1]))
    return at + 1


def _is_digit(word: str) -> bool:
    return word in _DIGITS or word in _ZEROS or (type(word) is Number and len(word) == 1)


def _is_number(word: str) -> bool:
    return word in SMALL or word in _ZEROS or word in _REPEATS or type(word) is Number


def _is_zero(words: list[str], at: int, out: list[str]) -> bool:
    """Whether this "oh" is a digit, which it is only among digits."""
    before = [isinstance(token, Number) for token in ["", "", *out[-2:]][-2:]]
    ahead = words[at + 1 : at + 3]
    if before[1]:
        return before[0] or _is_digit(ahead[0]) or ahead[0] in _REPEATS
    digits = all(_is_digit(word) or word in _REPEATS for word in ahead)
    return digits and not _ZEROS.issuperset(ahead)


def _amount(words: list[str], at: int, out: list[str]) -> int | None:
    """A number with its sign and unit. None if no number starts here."""
    symbol = SYMBOLS.get(words[at])
    start = at + bool(symbol)
    phrase, ordinal = _phrase(words, start)
    if not (read := _cardinal(phrase)):
        return None
    value, length = read
    end = start + length
    kind = Number if type(words[start]) is Number else Spelled
    if out and out[-1] == "negative":
        out[-1] = "minus"
    if out and out[-1] == "half" and phrase[0] == "a" and length == 2 and value >= 10**6:
        out.pop()
        value /= 2
    if length == ordinal:
        out.append(kind(_ordinal(int(value))))
    elif length == 1 and not symbol and (year := _year(words, start)):
        out.append(Spelled(year[0]))
        return year[1]
    else:
        return _measure(value, kind, symbol, words, end, out)
    return end


def _measure(
    value: Decimal, kind: type[Number], unit: str | None, words: list[str], at: int, out: list[str]
) -> int:
    """Append a value and its unit to `out`, and return the position after them."""
    joined, start = _SPLIT.get((words[at], words[at + 1])), at
    word = joined or _PLURALS.get(words[at], words[at])
    if (joined or word in _SINGULARS or word in ("am", "pm")) and unit in (None, word):
        unit, at = word, at + (2 if joined else 1)
    if unit in ("am", "pm") and value.as_tuple().exponent == -2:
        hour, minutes = str(value).split(".")
        out += [kind(hour), unit] if minutes == "00" else [kind(hour), kind(minutes), unit]
        return at
    if unit in _CENTS:
        value, at = _with_cents(value, _CENTS[unit], words, at, bare=at > start)
        if 0 < value < 1 and value * 100 % 1 == 0:
            value, unit = value * 100, _CENTS[unit]
    out.append(kind(format(value.normalize(), "f")))
    if unit:
        out.append(_agree(unit, out[-1]))
    return at


def _agree(unit: str, number: str) -> str:
    return _SINGULARS.get(unit, unit) if number == "1" else unit


def _with_cents(value: Decimal, cents: str, words: list[str], at: int, bare: bool) -> _Read:
    """Add the "and fifty cents" that may follow. A `bare` "fifty" follows "dollars", but not $5."""
    start = at + (words[at] == "and")
    phrase, ordinal = _phrase(words, start)
    read = _cardinal(phrase) if value % 1 == 0 and phrase[0] != "a" else None
    if not read or read[0] >= 100 or read[0] % 1 or read[1] == ordinal:
        return value, at
    end = start + read[1]
    if _PLURALS.get(words[end], words[end]) == cents:
        return value + read[0] / 100, end + 1
    counts_other = words[end] in _MEASURES or words[end] in SMALL
    if bare and start == at and read[0] >= 10 and not counts_other:
        return value + read[0] / 100, end
    return value, at


def _phrase(words: list[str], at: int) -> tuple[list[str], int]:
    """The words that may be part of a number, and their count if the last is an ordinal."""
    phrase: list[str] = []
    for word in words[at : at + _LONGEST_PHRASE]:
        # "Second" is a unit of time too, and "thirty second" and "30 second" sound the same.
        if word == "second":
            tens = [name for name, value in _TENS.items() if phrase[-1:] in ([name], [str(value)])]
            if not tens and phrase[-1:] != ["and"]:
                break
            phrase[-1] = tens[0] if tens else "and"
        if word in ORDINALS:
            return [*phrase, ORDINALS[word], *_PADDING], len(phrase) + 1
        if word not in _PHRASE and type(word) is not Number:
            if word in ("dollar", "euro") and phrase == ["a"]:
                phrase = ["one"]
            break
        phrase.append(word)
    return [*phrase, *_PADDING], 0


def _cardinal(phrase: list[str]) -> _Read | None:
    """The longest number at the start of the phrase."""
    if not (read := _group(phrase, 0)):
        return None
    total = Decimal(0)
    value, at = read
    while scale := _LARGE.get(phrase[at]):
        total, at = total + value * scale, at + 1
        start = at + (phrase[at] == "and")
        spelled = phrase[start] in SMALL or bool(_after_and(phrase, at) and scale == 1000)
        if not (rest := (spelled or type(phrase[start]) is Number) and _group(phrase, start)):
            return total, at
        multiple = _LARGE.get(phrase[rest[1]], 1)
        # "Two thousand three thousand" is two numbers, as is "a five million one-time charge".
        loose = multiple == 1 and (not spelled or (scale > 1000 and start == at and rest[0] == 1))
        if loose or not 0 < rest[0] * multiple < scale:
            return total, at
        value, at = rest
    return total + value, at


def _group(phrase: list[str], at: int) -> _Read | None:
    """What a word like "thousand" may multiply: "twelve hundred and five", "two point five"."""
    word = phrase[at]
    if word in _SCALES or (word == "a" and phrase[at + 1] in _SCALES):
        value, at = Decimal(1), at + (word == "a")
    elif word == "point" or word in _ZEROS:
        read = _fraction(Decimal(0), phrase, at + (word != "point"))
        return read if read[1] > at + 1 else None
    elif type(word) is Number and _QUANTITY.fullmatch(word):
        value, at = Decimal(word), at + 1
    elif small := _small(phrase, at):
        value, at = small
    else:
        return None
    if phrase[at] == "hundred" and 0 < value < 100:
        value, at = value * 100, at + 1
        rest = _after_and(phrase, at) or _small(phrase, at + (phrase[at] == "and"))
        # "Eight hundred five five five" is the start of a telephone number.
        dictated = all(map(_is_digit, phrase[at : at + 3]))
        if rest and rest[0] and phrase[rest[1]] != "hundred" and not dictated:
            value, at = value + rest[0], rest[1]
    return _fraction(value, phrase, at)


def _after_and(phrase: list[str], at: int) -> _Read | None:
    """The digits that end a number in words: "a hundred and 40"."""
    digits = phrase[at + 1] if phrase[at] == "and" else ""
    if type(digits) is Number and digits.isdigit() and len(digits) <= 2:
        return Decimal(digits), at + 2
    return None


def _small(words: list[str], at: int) -> _Read | None:
    """A spelled number below a hundred."""
    if words[at] in _TENS and (digit := _DIGITS.get(words[at + 1])):
        return Decimal(_TENS[words[at]] + digit), at + 2
    return (Decimal(SMALL[words[at]]), at + 1) if words[at] in SMALL else None


def _fraction(whole: Decimal, phrase: list[str], at: int) -> _Read:
    """Add "and a half", ½, "point two five" or "point twenty five"."""
    if phrase[at] not in ("point", "and", "1") or "." in str(whole):
        return whole, at
    if phrase[at] != "point":
        end = at + 2 + (phrase[at] == "and")
        half = phrase[end - 1] == "half" and phrase[end - 2] in ("a", "one", "1")
        return (whole + Decimal("0.5"), end) if half else (whole, at)
    digits, end = "", at + 1
    while (phrase[end] in _DIGITS or phrase[end] in _ZEROS) and len(digits) < 12:
        digits, end = digits + str(_DIGITS.get(phrase[end], 0)), end + 1
    if not digits and (small := _small(phrase, end)):
        digits, end = str(small[0]), small[1]
    elif not digits and phrase[end].isdigit() and len(phrase[end]) <= 12:
        digits, end = phrase[end], end + 1
    return (Decimal(f"{whole}.{digits}"), end) if digits else (whole, at)


def _year(words: list[str], at: int) -> tuple[str, int] | None:
    """A year said in halves: "nineteen eighty four", "twenty oh five", "nineteen nineties"."""
    century, after = SMALL.get(words[at], 0), words[at + 1]
    if not 13 <= century <= 20:
        return None
    if after in _DECADES or after == "hundreds":
        return f"{century}{_DECADES.get(after, '00s')}", at + 2
    if after in _ZEROS and _DIGITS.get(words[at + 2]):
        return f"{century}0{_DIGITS[words[at + 2]]}", at + 3
    rest = _small(words, at + 1)
    if rest and rest[0] >= 10 and words[rest[1]] not in _SCALES and words[rest[1]] != "point":
        return f"{century}{rest[0]}", rest[1]
    return None


def _ordinal(value: int) -> str:
    ending = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10)
    return f"{value}{ending or 'th'}"
