"""Signs in a reply that the model did not do the task: it declined, described, or got stuck."""

import re
from collections.abc import Sequence
from functools import cache

from earmark.text.replies.phrases import CANNOT, DESCRIPTIONS, REFUSALS

_REASONING = re.compile(
    r"(?P<close></(?:think|thinking|thought|reasoning)>|\[/think\]|◁/think▷"
    r"|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>)"
    r"|<(?:think|thinking|thought|reasoning)>|\[think\]|◁think▷"
    r"|<\|begin_of_thought\|>|<\|channel\|>analysis<\|message\|>",
    re.IGNORECASE,
)

_INABILITY = re.compile(rf"\W*+(?:\w++, )?{CANNOT} ", re.I)
_MODAL = re.compile(r"\b(?:i|we)\W+(?:\w+ )?(?:can|could|w[io]|ll|a?m |a?re )|n['’]?t\b", re.I)

# A model declines or describes at the start of its reply, and a bound keeps the search quick.
_OPENING = 400

LOOP = 8
"""The fewest repeated units that make a loop."""


def visible(reply: str) -> str:
    """The reply without its reasoning blocks.

    A block that is never closed runs to the end. One that is never opened began in the chat
    template, so it runs from the start.
    """
    if "<" not in reply and "[" not in reply and "◁" not in reply:
        return reply.strip()
    kept: list[str] = []
    start: int | None = 0
    for tag in _REASONING.finditer(reply):
        if tag["close"]:
            if start:
                kept.append(reply[start : tag.start()])
            start = tag.end()
        elif start is not None:
            kept.append(reply[start : tag.start()])
            start = None
    if start is not None:
        kept.append(reply[start:])
    return " ".join(kept).strip()


def is_refusal(text: str) -> bool:
    """Whether the text declines a request. Doubt ("I cannot tell") is not a refusal."""
    return _opens_with(REFUSALS, text)


def declines_an_order(reply: str, speech: str) -> bool:
    """Whether a reply opens with an "I can't" of the model's own, as in "I can't set alarms"."""
    return bool(_INABILITY.match(reply.replace("’", "'"))) and not _MODAL.search(speech)


def declines(reply: str) -> bool:
    """Whether a reply that is known to be the model's own words says that it cannot."""
    return is_refusal(reply) or _opens_with((rf"\b{CANNOT}\b",), reply)


def is_description(text: str) -> bool:
    """Whether the text talks about a recording, or back to its speaker."""
    return _opens_with(DESCRIPTIONS, text)


def is_loop(text: str) -> bool:
    """Whether the text is stuck on a word, a phrase or a run of characters."""
    units: list[str] = []
    for word in re.findall(r"[^\s,.;!?]+", text.casefold()):
        # So long a word is a stutter, or text in a script without spaces.
        units += word if len(word) > 30 and not word.isdigit() else [word]
    return looped(units) >= LOOP


def looped(units: Sequence[str]) -> int:
    """How many units the longest loop adds, in linear time.

    A loop says the same thing at least four times running, or three times if it is long.
    """
    last_seen: dict[tuple[str, ...], int] = {}
    longest = period = run = 0
    for at, trigram in enumerate(zip(units, units[1:], units[2:], strict=False), 2):
        if period and units[at] == units[at - period]:
            run += 1
        else:
            period, run = at - last_seen.get(trigram, at), len(trigram)
        last_seen[trigram] = at
        if period and run >= period * (2 if period >= LOOP else 3):
            longest = max(longest, run)
    return longest


def _opens_with(patterns: tuple[str, ...], text: str) -> bool:
    opening = " ".join(text[:_OPENING].lower().replace("’", "'").replace("*", "").split())
    return _compiled(patterns, opening.isascii()).search(opening) is not None


@cache
def _compiled(patterns: tuple[str, ...], latin: bool) -> re.Pattern[str]:
    """One pattern for all. It tests for a word's edge once, which halves the time."""
    if latin:
        patterns = tuple(p for p in patterns if re.search("[a-z]{3}", p))
    at_edge = "|".join(p.removeprefix(r"\b") for p in patterns if p.startswith(r"\b"))
    return re.compile(
        "|".join([rf"\b(?=\w)(?:{at_edge})", *(p for p in patterns if not p.startswith(r"\b"))])
    )
