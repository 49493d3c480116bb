"""Reads which classes a free description says are there."""

import re
from collections.abc import Sequence
from functools import lru_cache

from earmark.text.replies import cues
from earmark.text.replies.label import Synonyms, phrases
from earmark.text.replies.lexicon import Lexicon, Wording
from earmark.text.replies.outcome import visible
from earmark.text.replies.stance import Claim, MaskedReply, Stance

_SPEECH = r"(?:\w+ ){0,3}(?:speech|voices?|speakers?|speaking|talking)"
_BUT = r"(?:but|except|besides|other than|apart from|aside from|beyond)"
_NOTHING = re.compile(
    r"^(?:none|no)(?: [.,¶]|$)|\b(?:(?<!not )silen(?:ce|t)"
    r"|(?:speech|voice) (?:is the )?(?:only|alone)"
    rf"|(?:only|just) {_SPEECH}|background is (?:(?!not )\w+ )?(?:quiet|clean)"
    r"|(?:nothing|not (?:\w+ ){0,2}anything"
    r"|(?:no|without|not (?:\w+ ){0,2}any) (?:\w+ ){0,3}(?:sounds?|noises?|background))"
    # "Nothing but a hum" is something.
    rf"(?! (?:else )?{_BUT} (?!{_SPEECH})))\b"
)
_NOUN_TO_VERB = (" ", " being ")
_VERB_TO_NOUN = (" ", " of ", " his ", " her ", " their ")


def read_mentions(
    reply: str, labels: Sequence[str], synonyms: Synonyms | None = None, plain: str | None = None
) -> list[str]:
    """The labels that `reply` affirms, by name or synonym, in any regular form ("barks").

    A mention does not count if it is negated, unsure, one of several alternatives, taken back, or
    only what the speaker talks about. The label `plain` counts only if no other is even suggested:
    "speaks in a whisper" is no plain speech.
    """
    wording = Wording(cues.SPEECH.sub(r"\1", visible(reply)))
    reading = MaskedReply(wording, _lexicon(phrases(labels, synonyms)).find(wording))
    affirmed: set[int] = set()
    claims, at = reading.claims(items=True), 0
    for claim in claims:
        since = reading.between(at, claim.start)
        if cues.RETRACTION.search(f"{since} ¶"):
            affirmed.clear()
        if claim.stance == Stance.DENIED and cues.CORRECTION.search(since):
            affirmed -= claim.answers
        elif _affirms(reading, claim):
            affirmed |= claim.answers
        at = claim.end
    suggested = {labels[n] for c in claims if c.stance != Stance.DENIED for n in c.answers}
    overruled = plain if suggested != {plain} else None
    return [labels[index] for index in sorted(affirmed) if labels[index] != overruled]


def hears_nothing(reply: str) -> bool:
    """Whether a description says that there is nothing to hear, or nothing but speech."""
    words = " ".join(Wording(visible(reply)).words)
    return bool(_NOTHING.search(words)) and not cues.INDECISION.search(words)


def _affirms(reading: MaskedReply, claim: Claim) -> bool:
    if claim.stance in (Stance.DENIED, Stance.UNSURE):
        return False
    if cues.TOPIC.search(reading.between(claim.start - 6, claim.start)):
        return False
    if claim.either:
        return len(claim.answers) == 1
    # The other alternative need not be a class: "rain or static".
    before = reading.between(claim.start - 3, claim.start)
    after = reading.between(claim.end, claim.end + 12)
    return not (cues.OR_BEFORE.search(before) or cues.OR_AFTER.match(after))


@lru_cache(maxsize=64)
def _lexicon(named: tuple[tuple[str, int], ...]) -> Lexicon:
    return Lexicon(
        [*named, *((form, index) for phrase, index in named for form in _reordered(phrase))]
    )


def _reordered(phrase: str) -> list[str]:
    """The label "crying_baby" is as likely to be written "baby is crying" or "cry of a baby"."""
    words = sorted(re.split(r"[ _]", phrase), key=lambda word: word.endswith("ing"))
    if [word.endswith("ing") for word in words] != [False, True]:
        return []
    noun, verb = words
    return [noun + link + verb for link in _NOUN_TO_VERB] + [
        verb + link + noun for link in _VERB_TO_NOUN
    ]
