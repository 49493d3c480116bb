"""Clean-read scoring: what a reader of the transcript would not miss is no error."""

import re
from collections.abc import Callable, Iterator

from earmark.text.normalizers.rewrite import Rewrite, same_speech
from earmark.text.scripts import has_digit, is_unspaced

_EVENTS = "laugh|music|applau|cough|sigh|inaudible|unintelligible|noise|silen|cross.?talk|pause"
_TAG = re.compile(
    rf"\[[^\[\]\n]{{1,40}}\]|<(?! )[^<>\n]{{1,40}}>|\{{[^{{}}/\n]{{1,40}}\}}"
    rf"|[(*](?:\w+ )?(?:{_EVENTS})[\w :]{{0,20}}[)*]",
    re.IGNORECASE,
)
# A word that breaks off, but not the first half of "short- and long-term".
_FRAGMENT = re.compile(r"(?<!\S)[^\W\d]{1,12}-(?=[,.]?(?:\s|$))(?!,? (?:and|or|to|und|oder) )")
_FALSE_START = re.compile(r"\b(?!(?:re|co|de)-)([^\W\d]{1,3})-(?=\1)", re.IGNORECASE)
_LONGEST_PHRASE = 3
_MOST_REPEATS = 4
"""More is a model's loop, which must go on counting."""
_MOST_PARTS = 3


def without_tags_and_fragments(text: str) -> str:
    return _FALSE_START.sub("", _FRAGMENT.sub(" ", _TAG.sub(" ", text)))


def without_stutters(tokens: list[str], is_numeral: Callable[[str], bool]) -> list[str]:
    """A word or a short phrase that is said again at once, only once. Numbers do repeat."""
    for length in range(1, _LONGEST_PHRASE + 1):
        kept, at = [], 0
        while at < len(tokens):
            phrase, times = tokens[at : at + length], 1
            while tokens[at + times * length : at + (times + 1) * length] == phrase:
                times += 1
            if times == 1:
                phrase, times = phrase[:1], 1
            meant = (is_numeral(word) or _repeats_for_a_reason(word) for word in phrase)
            stutter = 1 < times <= _MOST_REPEATS and not any(meant)
            kept += phrase * (1 if stutter else times)
            at += len(phrase) * times
        tokens = kept
    return tokens


def compounds(reference: list[str], reply: list[str]) -> Iterator[Rewrite]:
    """ "Health care" is "healthcare"."""
    for ref_span, hyp_span in same_speech(reference, reply, str.isalpha, lambda token: (token,)):
        shorter, longer = sorted((reference[ref_span], reply[hyp_span]), key=len)
        if len(shorter) == 1 and len(longer) <= _MOST_PARTS:
            yield hyp_span.start, hyp_span.stop, reference[ref_span]


def _repeats_for_a_reason(token: str) -> bool:
    """Spelled letters repeat, as do the characters of Chinese words."""
    return has_digit(token) or (len(token) == 1 and token not in "ai") or is_unspaced(token)
