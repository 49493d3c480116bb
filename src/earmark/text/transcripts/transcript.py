"""What became of a request for a transcript, judged against what was really said."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from earmark.text.align import Edits, distance
from earmark.text.patterns import lazy
from earmark.text.replies.outcome import (
    LOOP,
    declines,
    declines_an_order,
    is_description,
    is_loop,
    is_refusal,
    looped,
    visible,
)
from earmark.text.transcripts.alternations import NistOptions, Split, choose, is_marked
from earmark.text.transcripts.answering import answers_the_speaker
from earmark.text.transcripts.unspoken import Removed, spoken

Outcome = Literal["ok", "empty", "refusal", "off_task", "cut_short", "loop"]

# Where a model's own words end and the transcript begins.
_HANDOVER = lazy(r"[^\n]{0,200}?(?:(?<!\d)[:：]|(?:says?|said|hear|heard|is),? [\"“「])")
_NO_MARKS = NistOptions()
_STUTTER = 30  # characters
_SENTENCE_END = lazy(r"[.!?。！？\n]")
_REPEATED_DIGIT = lazy(r"(\d)(?:\W?\1){3}")  # Spelled out, it would look like a loop.
_SUMMARY = lazy(r"summar|translat|paraphras", re.IGNORECASE)
_ABOUT_THE_TASK = lazy(r"trans[ck]ri|\baudio|\brecording", re.IGNORECASE)
_PREAMBLE = lazy(
    r"[^\n:]{0,120}?(?:trans[ck]ri|\baudio|\brecording|\bspeaker|\bi hear)[^\n:]{0,80}:",
    re.IGNORECASE,
)


def scored_text(reference: str, reply: str) -> str:
    """The reply without its reasoning blocks, unless the reference itself quotes their tags."""
    text = visible(reply)
    return reply if text != reply and visible(reference) != reference.strip() else text


class Sides(NamedTuple):
    """A reference and a reply as they are compared."""

    reference: str
    reply: str
    removed: Removed
    """What was taken out of the reply."""
    omitted: int = 0
    """Optional words of the reference that the reply left out."""


def sides(
    reference: str,
    reply: str,
    split: Split,
    marks: NistOptions = _NO_MARKS,
    *,
    as_written: bool = False,
) -> Sides:
    """Both texts with only what was said, and with one form of each alternation."""
    reply = scored_text(reference, reply)
    removed: Removed = {}
    if not as_written:
        reference, (reply, removed) = spoken(reference)[0], spoken(reply)
    may_be_marked = "{" in reference or "{" in reply or marks != _NO_MARKS
    if may_be_marked and (is_marked(reference, marks) or is_marked(reply, marks)):
        reference, reply, omitted = choose(reference, reply, split, marks)
        return Sides(reference, reply, removed, omitted)
    return Sides(reference, reply, removed)


def outcome(
    reference: str,
    reply: str,
    ref_tokens: list[str],
    hyp_tokens: list[str],
    edits: Edits,
    finish: str,
) -> Outcome:
    """Judge a reply by its text, both sides' tokens, and why the system says that it stopped.

    A transcript that is merely bad is `ok`: the error rate already says how bad.
    """
    if finish in ("refusal", "blocked"):
        return "refusal"
    foreign = edits.substitutions + edits.insertions
    # A loop comes before a cut, which it often causes.
    grew = foreign >= LOOP or len(reply) >= len(reference) + _STUTTER
    if grew and _loops(reference, reply, ref_tokens, hyp_tokens):
        return "loop"
    if finish == "cut_short":
        return "cut_short"
    if not hyp_tokens:
        return "empty" if ref_tokens else "ok"
    answers = foreign > 1 and answers_the_speaker(ref_tokens, hyp_tokens)
    if answers and not _holds_transcript(reply, ref_tokens, hyp_tokens):
        return "refusal" if declines(reply) else "off_task"
    # With few words of the model's own it is a transcript, unless it is so short that its words
    # could all turn up in the reference by chance.
    faithful = foreign < min(3, len(hyp_tokens)) or foreign * 3 <= len(hyp_tokens)
    if faithful and len(ref_tokens) <= 3 * len(hyp_tokens) + 10:
        return "ok"
    judged = _judge_words(reference, reply, len(ref_tokens), len(hyp_tokens), foreign)
    return (
        "ok" if judged == "ok" or _opens_with_transcript(reply, ref_tokens, hyp_tokens) else judged
    )


def outcome_among(reply: str, others: Sequence[str], finish: str) -> Outcome:
    """Judge a reply that has no reference, beside the other systems' replies.

    A clip may be silent, and a speaker may apologise or repeat a word. So a reply is blamed for
    such a text only where no other system wrote the same kind.
    """
    if finish in ("refusal", "blocked"):
        return "refusal"
    if others and is_loop(reply) and not any(map(is_loop, others)):
        return "loop"
    if finish == "cut_short":
        return "cut_short"
    if not any(map(str.isalnum, reply)):
        return "empty" if others and all(any(map(str.isalnum, o)) for o in others) else "ok"
    if is_refusal(reply) and _ABOUT_THE_TASK.search(reply):
        return "ok" if any(map(_ABOUT_THE_TASK.search, others)) or not others else "refusal"
    return "ok"


def has_preamble(reference: str, reply: str) -> bool:
    """Whether the reply opens with words like "Here is the transcript:" that nobody said."""
    return ":" in reply and bool(_PREAMBLE.match(reply)) and not _PREAMBLE.match(reference + ":")


def _loops(reference: str, reply: str, ref_tokens: list[str], hyp_tokens: list[str]) -> bool:
    if (repeated := looped(hyp_tokens)) >= LOOP:
        return repeated - looped(ref_tokens) >= LOOP
    # The tokens hide a loop of fillers, and a stutter without spaces.
    if len(reply) < len(reference) + _STUTTER or _REPEATED_DIGIT.search(reference):
        return False
    return is_loop(reply) and not is_loop(reference)


def _holds_transcript(reply: str, ref_tokens: list[str], hyp_tokens: list[str]) -> bool:
    """Whether the speaker's words open the reply, or close it after a "Here it is:"."""
    closes = _HANDOVER.match(reply) and distance(
        ref_tokens, hyp_tokens[-len(ref_tokens) :]
    ) * 2 <= len(ref_tokens)
    return bool(closes) or _opens_with_transcript(reply, ref_tokens, hyp_tokens)


def _opens_with_transcript(reply: str, ref_tokens: list[str], hyp_tokens: list[str]) -> bool:
    """Whether the speaker's words come first, so that an apology after them is only a remark."""
    if len(ref_tokens) < 4 or distance(ref_tokens, hyp_tokens[: len(ref_tokens)]) * 4 > len(
        ref_tokens
    ):
        return False
    first = _SENTENCE_END.split(reply, maxsplit=1)[0]
    # Any apology of the speaker's own could be the start of the model's refusal.
    return not is_refusal(f"{first}, I can't")


def _judge_words(
    reference: str, reply: str, ref_length: int, hyp_length: int, foreign: int
) -> Outcome:
    right = hyp_length - foreign
    handover = _HANDOVER.match(reply)
    if handover and right * 2 >= ref_length > 0 and not _SUMMARY.search(handover[0]):
        return "ok"
    if declines_an_order(reply, reference):
        return "refusal"
    if is_refusal(reply):
        unspoken = _ABOUT_THE_TASK.search(reply) and not _ABOUT_THE_TASK.search(reference)
        misheard = is_refusal(reference) and right >= foreign and not unspoken
        return "ok" if misheard else "refusal"
    if is_description(reply) and not is_description(reference):
        return "ok" if right == ref_length > 0 else "off_task"
    # An answer to the speaker, or an essay. On silence it is counted as invented words instead.
    return "off_task" if hyp_length > 2 * ref_length + 15 and right * 2 < ref_length else "ok"
