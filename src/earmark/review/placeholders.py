"""What people type in place of words, which must not be scored as words that were said."""

import re

from earmark.review.spots.answers import CANNOT_TELL

_BLANK = re.compile(r"[-‐-―−_.…/\\*'\s]+|[(\[<]?#?n ?[/.\\] ?a\.?[)\]>]?", re.IGNORECASE)
_BLANK_WORDS = ("na", "nan", "nil", "none", "null")
"""These can be said, so they are placeholders only beside a letter."""
_UNHEARD = "inaudible|unintelligible|indiscernible|x{3,}"
_UNSURE = re.compile(
    rf"\[[^\[\]]*\]|<[^<>]*>|\{{[^{{}}]*\}}|\(\(.*\)\)|^\([^()]*\)$|\?{{2,}}|^(?:{_UNHEARD})\.?$"
    rf"|\((?:\?|{_UNHEARD}|unclear|unk|crosstalk)[^()]*\)",
    re.IGNORECASE,
)
_SOUND = re.compile(
    r"[(\[<{](?:nothing|silence|no speech|pause|noise|music|(?:laugh|cough|sigh|breath)\w*)[)\]>}]",
    re.IGNORECASE,
)


def meaning(typed: str, picked: str | None = None) -> str:
    """The words that were said, or `CANNOT_TELL`. `picked` is a reading that was chosen too."""
    if _BLANK.fullmatch(typed) or (picked is not None and typed.casefold() in _BLANK_WORDS):
        return CANNOT_TELL if picked is None else picked
    words, sounds = _SOUND.subn(" ", typed)
    if _UNSURE.search(words):
        return CANNOT_TELL
    return " ".join(words.split()) if sounds else typed


def stands_alone(typed: str) -> bool:
    """Whether a text says only that its words are not known."""
    return meaning(typed) == CANNOT_TELL and not any(
        map(str.isalnum, _BLANK.sub("", _UNSURE.sub("", typed)))
    )
