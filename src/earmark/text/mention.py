"""Reads which classes a free description says are there."""

import re
from collections.abc import Sequence
from functools import lru_cache

from earmark.text import cues
from earmark.text.label import Synonyms, phrases
from earmark.text.lexicon import Lexicon, Wording
from earmark.text.outcome import visible
from earmark.text.stance import Claim, Reading, Stance

_NOTHING = re.compile(
    r"^(?:none|no)(?: [.,¶]|$)|\b(?:nothing|(?<!not )silen(?:ce|t)|(?:only|just) (?:\w+ ){0,3}"
    r"(?:speech|voice|speaker|speaking|talking)|(?:speech|voice) (?:only|alone)"
    r"|(?:no|without|not (?:\w+ ){0,2}any) (?:\w+ ){0,3}(?:sounds?|noises?|background)"
    r"|not (?:\w+ ){0,2}anything else)\b"
)


def read_mentions(reply: str, labels: Sequence[str], synonyms: Synonyms | None = None) -> list[str]:
    """The labels that `reply` affirms, by name or synonym, in any regular form ("barks").

    A mention does not count if it is negated, unsure, one of several alternatives, taken back, or
    inside quoted speech.
    """
    wording = Wording(cues.SPEECH.sub(r"\1", visible(reply)))
    reading = Reading(wording, _lexicon(phrases(labels, synonyms)).find(wording))
    affirmed: set[int] = set()
    at = 0
    for claim in reading.claims():
        since = reading.between(at, claim.start)
        if cues.RETRACTION.search(f"{since} ¶"):
            affirmed.clear()
        if claim.stance == Stance.DENIED and cues.CORRECTION.search(since):
            affirmed -= claim.answers
        elif _affirms(reading, claim):
            affirmed |= claim.answers
        at = claim.end
    return [labels[index] for index in sorted(affirmed)]


def hears_nothing(reply: str) -> bool:
    """Whether a description says that there is nothing to hear, or nothing but speech."""
    words = " ".join(Wording(visible(reply)).words)
    return bool(_NOTHING.search(words)) and not cues.INDECISION.search(words)


def _affirms(reading: Reading, claim: Claim) -> bool:
    if claim.stance in (Stance.DENIED, Stance.UNSURE):
        return False
    if claim.either:
        return len(claim.answers) == 1
    # The other alternative need not be a class: "rain or static".
    before = reading.between(claim.start - 3, claim.start)
    after = reading.between(claim.end, claim.end + 12)
    return not (cues.OR_BEFORE.search(before) or cues.OR_AFTER.match(after))


@lru_cache(maxsize=64)
def _lexicon(named: tuple[tuple[str, int], ...]) -> Lexicon:
    # The label "crying_baby" is as likely to be written "baby crying".
    turned = [
        (f"{words[1]}{link}{words[0]}", index)
        for phrase, index in named
        if len(words := re.split(r"[ _]", phrase)) == 2 and words[0].endswith("ing")
        for link in (" ", " is ")
    ]
    return Lexicon([*named, *turned])
