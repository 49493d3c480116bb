"""The rules that hold in every language: what a letter is, and where a word ends."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

from earmark.text.patterns import lazy

Key = TypeVar("Key")
Value = TypeVar("Value")

UNSPACED = (
    "\u0e00-\u0fff"  # Thai, Lao, Tibetan
    "\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaadf"  # Myanmar, Tai Viet
    "\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf"  # Khmer, Tai Le, New Tai Lue, Tai Tham
    "\u1b00-\u1b7f\ua980-\ua9df\ua000-\ua4cf"  # Balinese, Javanese, Yi
    "\u3005-\u3007\u3021-\u312f\u31a0-\u31ff\uff66-\uff9f\U0001aff0-\U0001b16f"  # kana, Bopomofo
    "\u2e80-\u2fdf\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
"""The scripts that are written without spaces, as the inside of a character class."""

DOTLESS_I = frozenset({"tr", "az", "crh", "gag", "tt", "kk"})
DECIMAL_COMMA = frozenset(
    "af az be bg bs ca cs da de el es et eu fi fr gl hr hu hy id is it ka kk lt lv mk nb nl nn no "
    "pl pt ro ru sk sl sq sr sv tr uk uz vi".split()
)

_UNSPACED = lazy(f"([{UNSPACED}])")
_GAP = lazy(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")
_APOSTROPHES = "’‘‛ʼ`´′＇׳"
# Selectors and joiners that Unicode files under marks, though they show nothing.
_INVISIBLE = lazy("[\u034f\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_ARABIC_OPTIONAL = lazy("[\u0640\u064b-\u0652\u0670]")
# Punctuation that belongs inside a word: in Hebrew acronyms, Armenian questions and Catalan l·l.
_INNER = lazy("(?<=[א-ת])(?:[\"״”]|'')(?=[א-ת])|[\u055b\u055c\u055e]|(?<=l)·(?=l)")
# NFKC would make it the comma of 1,000. Unless it is used as that, it parts two numbers.
_WIDE_COMMA = lazy(r"，(?![０-９]{3}|0\d\d)")
_ARABIC_MARKS = {"\u066b": ".", "\u066c": ",", "\u066a": "%"}
# Letters that Unicode once built from parts, often with a joiner, and later gave a code or a rule.
_OLD_FORMS = {
    **{f"{old}\u0d4d\u200d": chillu for old, chillu in zip("ണനരലളക", "ൺൻർൽൾൿ", strict=True)},
    "ൻ്റ": "ന്റ",
    "ত্\u200d": "ৎ",
    "र्\u200d": "ऱ्",
    "ஶ்ரீ": "ஸ்ரீ",
    "เเ": "แ",
}
_OLD_FORM = lazy("|".join(_OLD_FORMS))
_COLOUR = lazy(r"\x1b\[[\d;]{0,30}m")  # As whisper.cpp and others print them.
_MARKS = lazy(r"[^\w\s]{200}")
_LOOSE = lazy(r"(?<![^\s.,'])'|'(?![^\s.,'])|(?<!\d)[.,]|[.,](?!\d)")
_GROUPED = {
    mark: lazy(rf"(?<![\d.,])[1-9]\d{{0,2}}(?:[{mark}]\d{{2,3}})*[{mark}]\d{{3}}(?!\d)")
    for mark in ".,"
}


class Memo(dict[Key, Value]):
    """A function's results as a bounded dict, which `map` and `str.translate` read at C speed."""

    def __init__(self, function: Callable[[Key], Value]) -> None:
        self._function = function

    def __missing__(self, key: Key) -> Value:
        value = self._function(key)
        if len(self) >= 300_000:
            self.clear()
        # A long key, such as a sentence without spaces, will not come again.
        if not isinstance(key, (str, tuple)) or len(key) <= 32:
            self[key] = value
        return value


def fold(text: str, dotless_i: bool = False) -> str:
    """One spelling for all the ways to encode and capitalise the same text."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if text.isascii() and not dotless_i:
        return text.lower().replace("`", "'")
    text = _OLD_FORM.sub(lambda found: _OLD_FORMS[found[0]], text)
    text = _WIDE_COMMA.sub(" ", break_marks(text)).translate(_BEFORE_NFKC)
    text = unicodedata.normalize("NFKC", text).replace("İ", "i")
    if dotless_i:
        text = text.replace("I", "ı")
    text = _ARABIC_OPTIONAL.sub("", text.casefold()).replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", _INNER.sub("", text))


def break_marks(text: str) -> str:
    """Break up a run of hundreds of combining marks, which NFKC would sort in quadratic time."""
    return _MARKS.sub(r"\g<0> ", text) if len(text) > 1000 else text


def words(folded: str, thousands: str = ",") -> list[str]:
    """The words of folded text. An apostrophe inside a word stays, as does a decimal point."""
    if folded.isascii() and folded.isalnum():
        return [folded]
    text = _LOOSE.sub(" ", folded.translate(_PUNCTUATION))
    text = _GROUPED[thousands].sub(lambda number: number[0].replace(thousands, ""), text)
    return text.replace(",", "." if thousands == "." else " ").split()


def units(text: str) -> list[str]:
    """Split at white space, and between the characters of scripts that have none."""
    return (text if text.isascii() else " ".join(_UNSPACED.split(text))).split()


def is_unspaced(token: str) -> bool:
    return not token.isascii() and _UNSPACED.match(token) is not None


def has_unspaced(text: str) -> bool:
    return not text.isascii() and _UNSPACED.search(text) is not None


def join(tokens: Sequence[str]) -> str:
    """Tokens as running text, with spaces only where the script has them."""
    text = " ".join(tokens)
    return text if text.isascii() else _GAP.sub("", text)


def _before_nfkc(code: int) -> str:
    character = chr(code)
    if character in _APOSTROPHES:
        return "'"
    if character in _ARABIC_MARKS:
        return _ARABIC_MARKS[character]
    if character.isdecimal():
        return str(int(character))
    if unicodedata.category(character) == "Cf" or _INVISIBLE.match(character):
        return ""
    if unicodedata.decomposition(character).startswith("<fraction>"):
        return f" {character}"  # Or else 2½ would become 21/2.
    # NFKC would spell a trade mark sign as letters, and make a loose accent a combining one.
    return " " if character in "™℠" or unicodedata.category(character) == "Sk" else character


def _punctuation(code: int) -> str:
    character = chr(code)
    category = unicodedata.category(character)
    # An unassigned code point may be a letter that is newer than this Python.
    if category[0] in "LMN" or category == "Cn":
        return f" {character} " if _UNSPACED.match(character) else character
    return character if character in "'.," else " "


_BEFORE_NFKC = Memo(_before_nfkc)
_PUNCTUATION = Memo(_punctuation)
has_digit = Memo[str, bool](lambda token: any(map(str.isdecimal, token))).__getitem__
