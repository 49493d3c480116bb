"""What the answers mean in plain words, and whether to go on listening."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earmark.report.document import Comparison
from earmark.report.result.figures import lead
from earmark.report.wording import words
from earmark.stats import survey
from earmark.stats.intervals import ALPHA
from earmark.text.prose import counted, listed

SLIGHT = 0.002
"""A gap in WER that is too small to go on listening for."""


class Advice(NamedTuple):
    stop: bool
    next_look: int | None
    sentence: str


def shortlist(systems: Sequence[str], tests: Sequence[Comparison]) -> list[str]:
    """The systems that no other really beats, the best first."""
    beaten = {lead(test)[1] for test in tests if test["better"]}
    wins = Counter(lead(test)[0] for test in tests if test["difference"])
    return sorted((name for name in systems if name not in beaten), key=lambda name: -wins[name])


def sentences(
    best: Sequence[str],
    tests: Sequence[Comparison],
    at_risk: Sequence[Comparison],
    group: str | None,
) -> Iterator[str]:
    """The verdict. `best` is the shortlist, and `group` the column that names the speakers."""
    real = [test for test in tests if test["better"]]
    if not tests:
        yield "There is no verdict yet."
    elif len(best) == 1 and (own := [test for test in real if lead(test)[0] == best[0]]):
        nearest = min(own, key=lambda test: abs(test["difference"]))
        rank = "more accurate" if len(tests) == 1 else "the most accurate"
        yield f"{best[0]} is {rank}: {_lead(nearest, 'its WER is')}."
        real = own
    elif close := _among(best, tests):
        if all(test["low"] == test["high"] == 0 for test in close):
            yield f"{listed(best)} say the same words, so their WER is the same."
        else:
            yield from _undecided(best[0], close)
        if behind := list(dict.fromkeys(lead(test)[1] for test in real)):
            yield f"Really less accurate than another system: {listed(behind)}."
    else:
        yield "No system is best, since the pairs were compared on different samples."
    if real:
        yield _scope(real, group)
    if any(test in real for test in at_risk):
        yield (
            "This takes the spots that got no answer to be like the rest. If they all went the "
            "other way, the lead would not stand."
        )


def advice(
    best: Sequence[str], tests: Sequence[Comparison], reached: int, spots: int, answered: int
) -> Advice:
    """Whether to stop listening, and if not, how many spots to aim for.

    Of the first `reached` spots, `answered` have words for an answer.
    """
    if tests and len(best) == 1:
        return Advice(True, None, "You can stop listening.")
    if reached >= spots:
        return Advice(True, None, _at_the_end(spots, answered))
    ends = [end for test in _among(best, tests) for end in (test["low"], test["high"])]
    if ends and all(end is not None and abs(end) < SLIGHT for end in ends):
        slight = f"{words.amount(SLIGHT)} points"
        return Advice(True, None, f"You can stop listening: any gap is under {slight}.")
    if look := next((count for count in survey.looks(spots) if count > reached), None):
        return Advice(False, look, _going_on(look, spots, max(len(tests), 1)))
    sentence = "You can stop listening: so small a gap narrows slowly. Choose by cost and speed."
    return Advice(True, None, sentence)


def _at_the_end(spots: int, answered: int) -> str:
    if spots and not answered:
        return 'Every answer is "cannot tell". Check that the audio plays, or ask another listener.'
    if answered < spots:
        return (
            f"The last spot is reached, with no words for {spots - answered:,} of them. Another "
            "listener may tell those. Otherwise only more recordings could settle it."
        )
    return "No spot is left. Only more recordings could settle it."


def _going_on(look: int, spots: int, pairs: int) -> str:
    """The advice to go on. It promises a narrower interval only up to the main look."""
    goal, shares = counted(look, "spot"), survey.looks(spots)
    if math.isinf(survey.Look(0.0, 1.0, look, shares[look]).reach(ALPHA / pairs)):
        return f"Go on to {goal} for the size of the gap. So few may give no interval."
    if look > max(shares, key=shares.__getitem__):
        return f"Go on to {goal} for another chance of a verdict. The interval may be no narrower."
    return f"Go on to {goal}, where the interval narrows."


def _among(systems: Sequence[str], tests: Sequence[Comparison]) -> list[Comparison]:
    """The tests of the first system against the others."""
    pairs = [{systems[0], other} for other in systems[1:]]
    return [test for test in tests if {test["a"], test["b"]} in pairs]


def _undecided(first: str, tests: Sequence[Comparison]) -> Iterator[str]:
    """Every gap of the first system, under the table's heading for it: too close, or too few."""
    for enough, opening in ((True, "Too close to call"), (False, "Too few spots to judge")):
        own = [test for test in tests if test["enough"] == enough]
        own.sort(key=lambda test: abs(test["difference"]))
        if rivals := [test["b"] if test["a"] == first else test["a"] for test in own]:
            gaps = "; ".join(_lead(test, f"the WER of {lead(test)[0]} is") for test in own)
            yield f"{opening} between {listed([first, *rivals])}: {gaps}."


def _lead(test: Comparison, subject: str) -> str:
    _, behind, size, low, high = lead(test)
    gap = f"about {words.amount(size)} points under" if size else "about the same as"
    interval = f" ({words.confidence(low, high, 'rate')})" if test["enough"] else ""
    return f"{subject} {gap} that of {behind}{interval}"


def _scope(real: Sequence[Comparison], group: str | None) -> str:
    others = "other speakers" if group == "speaker" else f"other values of {group}"
    others = others if group else "other recordings"
    narrow = [test for test in real if test["only_for"]]
    if not narrow:
        unknown = "" if group else ", if no speaker is in many of them"
        return f"That holds for these recordings, and for {others} like them{unknown}."
    pairs = listed([f"{lead(test)[0]} over {lead(test)[1]}" for test in narrow[:3]])
    subject = "That" if len(narrow) == len(real) else f"The lead of {pairs}"
    subject += " and others" * (3 < len(narrow) < len(real))
    return (
        f"{subject} holds for these recordings ({narrow[0]['only_for']}), "
        f"and is not shown for {others}."
    )
