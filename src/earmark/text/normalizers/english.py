"""The rules for English alone: numbers, contractions, abbreviations, spelling and fillers."""

import re
import sys
from collections.abc import Iterator

from earmark.text import scripts
from earmark.text.normalizers.numbers import CONTEXT, CUES, SYMBOLS, Number, read_numbers
from earmark.text.normalizers.orthography import one_spelling
from earmark.text.normalizers.spelling import american
from earmark.text.patterns import lazy


class ShortForm(str):
    """A token from a short form that has other readings: the "is" of "he's" may be "has"."""

    readings: list[list[str]]


class Address(str):
    """A word of an e-mail or web address, which may be several words run together."""

    __slots__ = ()


def _short(token: str, *readings: str) -> ShortForm:
    short = ShortForm(token)
    short.readings = [reading.split() for reading in readings]
    return short


_FILLER = lazy("u+m+|u+h+m*|erm+|h+m+|m+h+m+|mmm+")
_LONG_FORMS = {
    "won't": "will not", "can't": "can not", "cannot": "can not", "shan't": "shall not",
    "ain't": "ain't", "let's": "let us", "y'all": "you all", "gonna": "going to",
    "wanna": "want to", "gotta": "got to", "kinda": "kind of", "sorta": "sort of",
    "lemme": "let me", "gimme": "give me", "dunno": "do not know", "woulda": "would have",
    "coulda": "could have", "shoulda": "should have", "c'mon": "come on", "ok": "okay",
    "alright": "all right", "oclock": "o'clock", "mr": "mister", "mrs": "missus",
    "prof": "professor", "jr": "junior", "sr": "senior", "capt": "captain", "sgt": "sergeant",
    "lt": "lieutenant", "vs": "versus", "etc": "et cetera", "etcetera": "et cetera",
}  # fmt: skip
_AMBIGUOUS = {
    "dr": _short("doctor", "drive"),
    "mph": _short("mph", "miles per hour", "miles an hour"),
    **{
        token: _short(token, *readings.split())
        for token, readings in {
            "st": "saint street", "ms": "miss miz milliseconds", "mt": "mount", "ave": "avenue",
            "rd": "road", "blvd": "boulevard", "dept": "department", "inc": "incorporated",
            "ltd": "limited", "km": "kilometer kilometers", "cm": "centimeter centimeters",
            "mm": "millimeter millimeters", "kg": "kilogram kilograms kilo kilos",
            "mg": "milligram milligrams", "ml": "milliliter milliliters", "lb": "pound pounds",
            "lbs": "pounds", "oz": "ounce ounces", "ft": "foot feet", "gb": "gigabyte gigabytes",
            "mb": "megabyte megabytes", "apt": "apartment", "ste": "suite", "ln": "lane",
            "hwy": "highway", "pkwy": "parkway", "ct": "court", "pl": "place", "sq": "square",
            "jan": "january", "feb": "february", "apr": "april", "aug": "august", "oct": "october",
            "sep": "september", "sept": "september", "nov": "november", "dec": "december",
        }.items()
    },
}  # fmt: skip
_ENDINGS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'m": "am"}
_CONTRACTED = lazy(r"(.+?)(n't|'re|'ve|'ll|(?<=^i)'m|'d|'s)")
# These have no possessive in 's, so theirs is always a verb.
_PRONOUNS = frozenset("he she it that there here this".split())
_QUESTIONS = frozenset("who what where when why how".split())
_IS, _IS_OR_DOES = _short("is", "has"), _short("is", "has", "does")
_WOULD, _WOULD_OR_DID = _short("would", "had"), _short("would", "had", "did")

_INITIALS = lazy(r"(?<![^\W\d])(?<!['.])[a-z](?:\.[a-z](?![^\W\d]))+")
_ADDRESS = lazy(
    r"""(?<![\w.+-])(?:https?://)?(?:
      [\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+ | www(?:\.[\w-]+)+
    | [\w.-]{0,99}\.(?:com|org|net|edu|gov|info|biz|io|ai|co|tv|uk|ca|de|fr|eu)(?:\.[a-z]{2})?\b
    )(?:/[\w/.-]*\w)?""",
    re.ASCII | re.VERBOSE,
)
_IN_ADDRESS = {
    "@": "at", ".": "dot", "/": "slash", ":": "colon", "_": "underscore", "+": "plus",
    "-": _short("dash", "hyphen"),
}  # fmt: skip
# Letters before digits make a code, in which "dr" and "mm" are only letters.
_CODE = lazy(r"(?:[a-z]+\d|\d+[a-z]{2,}\d)[a-z\d]*")
# TED-LIUM writes "we 're", and tokenisers "did n't". A letter in quotes is no such ending.
_DETACHED = lazy(
    r"(?<=[a-z]) (?=n['’]t\b)"
    r"|(?<=[a-z]) (['’]) ?(?=(?:s|d|re|ve|ll|clock|(?<=\bi .)m|(?<=n .)t)\b(?![.,]?['’](?!\w)))",
    re.IGNORECASE,
)
# Inside a sentence only, since "No. 5 is enough" may be an answer.
_NUMBER_SIGN = lazy(r"(?<=\w )No\. (?=\d)")
_WRITTEN = lazy(
    r"""(?P<minus>(?<![^\s(\["'“:=])[-−–](?=MONEY?\.?\d))
    | (?<![\d:])(?P<hour>[01]?\d|2[0-4]):(?P<minutes>[0-5]\d)(?![\d:])
    | (?<![\d/.])(?P<fraction>1[/⁄]2|[12][/⁄]3|[13][/⁄]4|[1357][/⁄]8)(?![\d/]|\.\d)
    | (?P<dotted>\d+(?:\.\d+){2,})
    | (?P<digits>(?:[1-9]\d{0,2}(?:,\d{2,3}){0,6},\d{3}(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+)
      (?:(?P<ending>st|nd|rd|th|'?s|k|m|mn|b|bn)(?![a-z])|(?P<symbol>MONEY)(?!\d))?
    | °(?P<scale>[cf])(?![a-z])
    | (?P<sign>(?!¢)MONEY|[%&°+])""".replace("MONEY", f"[{''.join(SYMBOLS)}]"),
    re.ASCII | re.VERBOSE,
)
_SIGNS = {"%": "percent", "&": "and", "°": "degrees", "+": "plus"}
_SCALES = {"c": _short("celsius", "centigrade"), "f": "fahrenheit"}
_PARTS = {"2": "half", "3": "third", "4": "quarter", "8": "eighth"}
_MULTIPLES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}
# Never a token. It stands before each word that may be a number, where `list.index` finds it.
_CUE = " "
_NEAR_NUMBERS = CONTEXT | {_CUE}


def tokens(text: str) -> list[str]:
    """The words of English text, in the one form that all their spellings share.

    Words and number phrases recur, so each is worked out once and then looked up.
    """
    # A search for one character is much quicker than a search for two.
    if ("'" in text and (" '" in text or " n'" in text or " N'" in text)) or " ’" in text:
        text = _DETACHED.sub(r"\1", text)
    if "N" in text and "No. " in text:
        text = _NUMBER_SIGN.sub("number ", text)
    words: list[str] = []
    for chunk in text.split():
        words += _CHUNKS[chunk]
    cues = words.count(_CUE)
    if not cues:
        return words
    out: list[str] = []
    done, last = 0, len(words)
    while cues:
        start = end = words.index(_CUE, done)
        while start > done and words[start - 1] in _NEAR_NUMBERS:
            start -= 1
        while end < last and (words[end] in _NEAR_NUMBERS or type(words[end]) is Number):
            end += 1
        phrase = tuple(words[start:end])
        out += words[done:start]
        out += _PHRASES[phrase]
        done, cues = end, cues - phrase.count(_CUE)
    return out + words[done:]


def _chunk(chunk: str) -> tuple[str, ...]:
    """The tokens of what lies between two spaces."""
    text = scripts.fold(chunk)
    if not text.isascii():  # Chinese inside English, as where a speaker switches language.
        text = one_spelling("zh")(text)
    bare = text.rstrip(".,?!")
    if bare.isascii() and bare.isalpha():
        words = _word(bare)
    elif _CODE.fullmatch(bare):
        words = tuple(Number(p) if p.isdigit() else p for p in re.findall(r"\d+|\D+", bare))
    elif address := "." in bare and _ADDRESS.search(text):
        before, after = text[: address.start()], text[address.end() :]
        words = (*_pieces(before), *_address(address[0]), *_pieces(after))
    else:
        words = tuple(_pieces(_INITIALS.sub(lambda letters: letters[0].replace(".", ""), text)))
    marked: list[str] = []
    for word in words:
        if word in CUES or type(word) is Number:
            marked.append(_CUE)
        marked.append(sys.intern(word) if type(word) is str else word)  # To compare by address.
    return tuple(marked)


def _address(text: str) -> Iterator[str]:
    """An address as it is said."""
    for part in re.findall(r"[a-z]+|\d+|.", text):
        if part.isalpha():
            yield Address(american(part))
        else:
            yield Number(part) if part.isdigit() else _IN_ADDRESS[part]


def _pieces(text: str) -> Iterator[str]:
    at = 0
    for written in _WRITTEN.finditer(text):
        for word in scripts.words(text[at : written.start()]):
            yield from _word(word)
        yield from _written(written)
        at = written.end()
    for word in scripts.words(text[at:]):
        yield from _word(word)


def _written(match: re.Match[str]) -> list[str]:
    """A sign, a time, a fraction, or digits with what clings to them."""
    if match["minus"]:
        return ["minus"]
    if match["sign"]:
        return [_SIGNS.get(match["sign"], match["sign"])]
    if match["scale"]:
        return ["degrees", _SCALES[match["scale"]]]
    if match["hour"]:
        minutes = "o'clock" if match["minutes"] == "00" else Number(match["minutes"])
        return [Number(int(match["hour"])), minutes]
    if match["fraction"]:
        count, part = match["fraction"][0], match["fraction"][-1]
        return [Number(count), _PARTS[part] + "s" * (count != "1")]
    if match["dotted"]:
        return [Number(part) for part in match["dotted"].split(".")]
    digits = match["digits"].replace(",", "")
    number = Number(f"0{digits}" if digits[0] == "." else digits)
    ending = (match["ending"] or "").lstrip("'")
    if match["symbol"]:
        return [number, SYMBOLS[match["symbol"]]]
    if ending in _MULTIPLES:
        # Only money makes 5m five million. Otherwise it may be metres, or a seat.
        money = match.string[match.start() - 1 : match.start()] in SYMBOLS
        return [number, _MULTIPLES[ending] if money or ending == "bn" else ending]
    return ["second" if number + ending == "2nd" else Number(number + ending)]


def _word(word: str) -> tuple[str, ...]:
    if word in _LONG_FORMS:
        return tuple(_LONG_FORMS[word].split())
    if word in _AMBIGUOUS:
        return (_AMBIGUOUS[word],)
    if _FILLER.fullmatch(word):
        return ()
    contracted = "'" in word and word.count("'") <= 3 and _CONTRACTED.fullmatch(word)
    if not contracted:
        return (american(word),)
    stem, ending = contracted.groups()
    if ending == "'d":
        return (*_word(stem), _WOULD_OR_DID if stem in _QUESTIONS else _WOULD)
    if ending != "'s":
        return (*_word(stem), _ENDINGS[ending])
    if stem in _PRONOUNS or stem in _QUESTIONS:
        return (stem, _IS_OR_DOES if stem in _QUESTIONS else _IS)
    noun = american(stem)
    return (_short(f"{noun}'s", f"{noun} is", f"{noun} has"),)


_CHUNKS = scripts.Memo(_chunk)
_PHRASES = scripts.Memo[tuple[str, ...], list[str]](
    lambda phrase: read_numbers(word for word in phrase if word != _CUE)
)
