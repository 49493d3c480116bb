"""Which answer a reply settles on."""

import re
from collections.abc import Callable
from typing import Any

from earmark.text.replies import cues
from earmark.text.replies.lexicon import Answers, Mention, Wording
from earmark.text.replies.outcome import is_refusal, visible
from earmark.text.replies.stance import Claim, MaskedReply, Stance
from earmark.text.replies.structured import json_values

Finder = Callable[[Wording], list[Mention]]
Exact = Callable[[str], Answers]

_MARGIN = 50
"""An answer that is not declared must stand within so many words of the reply's start or end."""
_CUT_OFF = re.compile(r"(?=.*?\w{3}\.\s).*[a-z,]\s*", re.S)
"""A text that stops in mid-sentence. It was cut off, so `_MARGIN` does not apply to it."""
_CONCLUSION = re.compile(
    r"(?<=[.\n])\s{0,9}((?:Therefore|Thus|Hence), (?:[^.\n]|\.\d){1,300}+\.)(?:\s*+</\w+>)*+\s*+\Z"
)
"""A finished last sentence that sums up the reasoning before it."""
_ANSWER_KEYS = (
    "finalanswer", "answer", "correctanswer", "choice", "option", "letter", "label", "prediction",
    "grade", "verdict", "class", "category", "result", "response", "output",
)  # fmt: skip
_REMARK_KEY = re.compile(
    r"reason|expla|rationale|thought|think|analysis|justif|evidence|confiden|note|comment"
    r"|transcri|question|options|choices|labels|alternative|score|probab|why"
)
_LATEX = re.compile(r"\\(?:text|math)[a-z]{0,4}\s?\{([^{}]*)\}|\\[()\[\]]")
_BOXED = re.compile(r"\\(?:boxed|fbox)\s?\{+([^{}]*)\}|<(?:final_)?answer>([^<]*)(?:</|\Z)", re.I)
_TAG = re.compile(r"</?(?:b|i|p|em|strong|u|br|code) ?/?>|<\|[a-z_]{1,30}\|>|</s>")


def decide(reply: str, find: Finder, exactly: Exact) -> Answers:
    """The answer that `reply` settles on. There are none, or several, if it does not settle."""
    text = visible(reply)
    if answers := exactly(text):
        return answers
    # A field that names no answer is beside the point, but one that wavers is not.
    found = {exactly(part) or _settle(part, find) for part in answer_parts(text)} - {None}
    return (len(found) == 1 and found.pop()) or Answers()


def answer_parts(text: str) -> list[str]:
    """What a reply marks as its answer with JSON, a LaTeX box or a tag; else all of it."""
    text = _LATEX.sub(lambda match: match[1] or " ", _TAG.sub(" ", text))
    if boxes := list(_BOXED.finditer(text)):
        last = boxes[-1]
        # Boxes with only "or" between them are one hedge.
        if len(boxes) == 1 or last.start() - boxes[-2].end() > len("$, or $"):
            return [last[1] or last[2] or ""]
        return [box[1] or box[2] or "" for box in boxes[-2:]]
    objects = [value for value in json_values(text) if isinstance(value, dict) and value]
    if objects or (text.startswith("{") and _REMARK_KEY.match(text.lstrip('{" \n'))):
        return _fields(objects[-1:])  # Nothing, if it was cut off in its reasoning.
    # A model may run on, into a question of its own making.
    return re.split(r"\n(?=Q(?:uestion)?:)", text)


def _fields(value: Any) -> list[str]:
    if isinstance(value, list):
        return [part for item in value for part in _fields(item)]
    if not isinstance(value, dict):
        return [] if value is None else [str(value)]
    keys = {re.sub(r"[\W_]", "", key.lower()): key for key in value}
    if named := [keys[key] for key in _ANSWER_KEYS if key in keys]:
        return _fields(value[named[0]])
    kept = {key: value[key] for plain, key in keys.items() if not _REMARK_KEY.search(plain)}
    if len(kept) > 1 and all(isinstance(item, bool) for item in kept.values()):
        return [key for key, item in kept.items() if item]
    return _fields(list(kept.values()))


def _settle(text: str, find: Finder) -> Answers | None:
    """The answer that one text settles on: empty if it wavers, and None if it names none."""
    wording = Wording(text)
    if not (mentions := find(wording)):
        return None
    reading = MaskedReply(wording, mentions)
    claims = _standing(reading)
    if (other := reading.other_answer()) is not None:
        claims = [c for c in claims if c.start > other and c.stance >= Stance.CONCLUDED]
    if not claims:
        return Answers()
    firmest = max(claim.stance for claim in claims)
    *earlier, last = (claim for claim in claims if claim.stance == firmest)
    rest = reading.between(claims[-1].end) + " ¶"
    weak = firmest in (Stance.ASIDE, Stance.NAMED)
    margin = 0 if _CUT_OFF.fullmatch(text) else _MARGIN
    in_passing = len(wording.words) - last.end > margin and (weak or last.start > max(margin, 9))
    disputed = any(claim.answers != last.answers for claim in earlier)
    unsettled = (
        cues.RETRACTION.search(rest)
        or (firmest <= Stance.UNSURE and cues.INDECISION.search(rest))
        or (firmest < Stance.DECLARED and (in_passing or disputed))
        or (weak and is_refusal(text))  # "I cannot play audio" does not pick the label "play".
    )
    if not unsettled:
        return last.answers
    # Reasoning that weighs several options may still end by choosing one.
    conclusion = _CONCLUSION.search(text)
    return (conclusion and _settle(conclusion[1], find)) or Answers()


def _standing(reading: MaskedReply) -> list[Claim]:
    """The claims that the reply has neither denied nor taken back."""
    standing: list[Claim] = []
    correcting, at = False, 0
    for claim in reading.claims():
        correcting = correcting or bool(cues.CORRECTION.search(reading.between(at, claim.start)))
        at = claim.end
        if claim.stance == Stance.DENIED:
            if correcting and standing and standing[-1].answers <= claim.answers:
                standing = []
            continue
        if correcting and standing and claim.answers != standing[-1].answers:
            # A firm correction replaces what went before. A weak one leaves both in doubt.
            doubted = standing[-1]
            doubted.stance = claim.stance
            standing = [] if claim.stance >= Stance.STATED else [doubted]
        # "A or B? It is B."
        if standing and claim.stance >= Stance.STATED and claim.answers < standing[-1].answers:
            standing.pop()
        correcting = False
        standing.append(claim)
    return standing
