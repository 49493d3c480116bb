"""Letters that one language writes in two ways. Rules for a whole script are in `scripts`."""

import re
from collections.abc import Callable
from functools import cache, partial

from earmark.text.scripts import Memo

CHINESE = frozenset({"zh", "yue"})

_TAIWAN = {"著": "着", "妳": "你", "牠": "它"}
"""Taiwan writes these where the mainland has another character for the same word."""
_PERSIAN = {"ي": "ی", "ى": "ی", "ك": "ک"}
_STRESS = {"\u0301": ""}
_TWINS = {
    "ar": {"ی": "ي", "ک": "ك", "ٱ": "ا"},
    "fa": _PERSIAN | {"ۀ": "هٔ"},
    "ur": _PERSIAN | {"ه": "ہ"},
    "ckb": _PERSIAN,
    "ku": _PERSIAN,
    "ps": {"ك": "ک", "گ": "ګ"},
    "ro": {"ş": "ș", "ţ": "ț"},
    "tr": {"ș": "ş"},
    "az": {"ș": "ş", "ǝ": "ə", "ә": "ə"},
    "fr": {"œ": "oe", "æ": "ae"},
    "ru": _STRESS | {"ё": "е"},
    "uk": _STRESS,
    "be": _STRESS,
    "hy": {"եւ": "եվ"},
    "yi": {"װ": "וו", "ױ": "וי", "ײ": "יי"},
    "yo": {"e\u0329": "ẹ", "o\u0329": "ọ", "s\u0329": "ṣ"},
    "uz": {"o'": "oʻ", "g'": "gʻ"},
    **{code: {"ʻ": "'"} for code in ("haw", "sm", "to")},
    **{code: {"ð": "đ"} for code in ("bs", "hr", "sr")},
    "vi": {"ð": "đ"}
    # The tone mark of a last oa, oe or uy is put on either vowel.
    | dict(
        zip(
            "oà oá oả oã oạ oè oé oẻ oẽ oẹ uỳ uý uỷ uỹ uỵ".split(),
            "òa óa ỏa õa ọa òe óe ỏe õe ọe ùy úy ủy ũy ụy".split(),
            strict=True,
        )
    ),
}


@cache
def one_spelling(code: str) -> Callable[[str], str]:
    """A function that gives folded text of this language one spelling for each such letter."""
    if code in CHINESE:
        return lambda text: text.translate(_SIMPLIFIED)
    if not (twins := _TWINS.get(code)):
        return str
    end = r"\b" if code == "vi" else ""
    pattern = re.compile("|".join(re.escape(twin) + end * (len(twin) > 1) for twin in twins))
    return partial(pattern.sub, lambda found: twins[found[0]])


@cache
def _converter(variant: str) -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC(variant).convert
    return convert


def _simplified(code: int) -> str:
    """By character and not by phrase, so that spaces and errors beside it cannot change it."""
    character = chr(code)
    if code < 0x3400 or 0xD800 <= code < 0xE000:
        return character
    # Taiwan's and Hong Kong's tables would change some characters that are already simplified.
    for variant in ("t2s", "tw2s", "hk2s"):
        if variant == "t2s" or not character.encode("gb2312", "ignore"):
            character = _converter(variant)(character)
    return _TAIWAN.get(character, character)


_SIMPLIFIED = Memo(_simplified)
