"""How firmly a reply stands behind each answer that it names."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

import regex

from earmark.text.replies import cues
from earmark.text.replies.lexicon import Answers, Mention, Wording

# Cues are sought this many words either side, which keeps reading linear in a reply's length.
_WINDOW = 18
_OPENERS = ("¶", ".", "option")


class Stance(IntEnum):
    """From the weakest to the firmest."""

    DENIED = 0  # "not sad", "D would be louder", "is it B?"
    ASIDE = 1  # "although the words are happy", an echo of the options
    UNSURE = 2  # "it might be sad"
    NAMED = 3  # "a sad voice"
    STATED = 4  # "she sounds sad"
    CONCLUDED = 5  # "Sad.", "so C"
    DECLARED = 6  # "the answer is C", "C is correct"


@dataclass(slots=True)
class Claim:
    """One mention, or a list of them that share a stance: "not A or B"."""

    start: int
    end: int
    answers: Answers
    stance: Stance
    either: bool
    """The list offers alternatives."""


class MaskedReply:
    """A reply's words with its mentions masked, so that the words of an answer are never cues."""

    def __init__(self, wording: Wording, mentions: Sequence[Mention]) -> None:
        self.wording = wording
        self.mentions = _merged(wording, mentions)
        self._masked = list(wording.words)
        for mention in self.mentions:
            self._masked[mention.start : mention.end] = ["@"] + [""] * (
                mention.end - mention.start - 1
            )

    def between(self, start: int, end: int | None = None) -> str:
        return " ".join(filter(None, self._masked[max(start, 0) : end]))

    def claims(self, *, items: bool = False) -> list[Claim]:
        """With `items`, each item of a list is a claim, as where several answers may be right."""
        listed, quoted, bold = map(self._within, (cues.LIST, cues.SPEECH, cues.BOLD))
        claims = []
        for run in self._runs():
            first, last, after = run[0], run[-1], self._after(run[-1])
            stance = _stance(self._before(first), after)
            answers = Answers().union(*(mention.answers for mention in run))
            # A list goes through the options, or through something else, one by one.
            heading = self.wording.word(first.start - 1) in _OPENERS or after.startswith(" :")
            if first.start in listed and heading and not (items or cues.AFFIRMATION.match(after)):
                continue
            if len(answers) > 2 or first.start in quoted:
                stance = min(stance, Stance.ASIDE)
            elif Stance.NAMED <= stance < Stance.CONCLUDED and first.start in bold:
                stance = Stance.CONCLUDED
            links = (self.between(a.end, b.start) for a, b in pairwise(run))
            either = any(map(cues.ALTERNATIVE.fullmatch, links))
            claims.append(Claim(first.start, last.end, answers, stance, either))
        return claims

    def other_answer(self) -> int | None:
        """Where the reply last declares an answer that is none of those on offer."""
        text = " ".join(word or "@" for word in self._masked) + " ¶"
        found = [match.start() for match in cues.OTHER_ANSWER.finditer(text)]
        return text.count(" ", 0, found[-1]) if found else None

    def _within(self, cue: regex.Pattern[str]) -> set[int]:
        """The places of the words that a pattern finds in the text as it is written."""
        spans, places = self.wording.spans, set[int]()
        for match in cue.finditer(self.wording.text):
            places.update(range(*(bisect_left(spans, (at, 0)) for at in match.span())))
        return places

    def _before(self, mention: Mention) -> str:
        return f"¶ {self.between(mention.start - _WINDOW, mention.start)}".rstrip() + " "

    def _after(self, mention: Mention) -> str:
        return f" {self.between(mention.end, mention.end + _WINDOW)}".rstrip()

    def _runs(self) -> list[list[Mention]]:
        """Mentions that are joined in a list."""
        runs: list[list[Mention]] = []
        named: set[int] = set()
        for mention in self.mentions:
            if not runs or not self._joined(runs[-1][-1], mention, mention.answers <= named):
                runs.append([])
                named = set()
            runs[-1].append(mention)
            named |= mention.answers
        said = (run for run in runs if not cues.ECHO.search(self._before(run[0])))
        return [part for run in said for part in self._parted(run)]

    def _joined(self, first: Mention, second: Mention, again: bool) -> bool:
        link, after = self.between(first.end, second.start), self._after(second)
        if cues.ALTERNATIVE.fullmatch(link):
            return True
        if again:
            return False
        if cues.ADDITION.fullmatch(link):
            # In "it is B and A is wrong", the "and" starts a new clause.
            singular = after.startswith((" is ", " does ", " would ", " was "))
            return not singular or _stance(self._before(first), "") < Stance.STATED
        if link in (".", ":") and first.lettered and not second.lettered:
            # "B. trumpet", where B is the violin.
            return bool(cues.ENDS_SENTENCE.match(after))
        ends = cues.ENDS_CLAUSE.match(after) or after.startswith((" @", " or ", " nor ", " and "))
        return bool(ends and cues.ENUMERATION.fullmatch(link))

    def _parted(self, run: list[Mention]) -> list[list[Mention]]:
        """A comma may end a clause instead: "not A, B", or "it is B, A and C are wrong"."""
        if len(run) < 2 or not cues.ENUMERATION.fullmatch(self.between(run[0].end, run[1].start)):
            return [run]
        alone = _stance(self._before(run[0]), "")
        rejected = alone >= Stance.STATED and cues.REJECTION.match(self._after(run[-1]))
        return [run[:1], run[1:]] if rejected or (alone, len(run)) == (Stance.DENIED, 2) else [run]


def _merged(wording: Wording, mentions: Sequence[Mention]) -> list[Mention]:
    """Makes one mention of "(B)", and of a letter beside its own text: "B. violin"."""
    merged: list[Mention] = []
    for mention in mentions:
        start, end = mention.start, mention.end
        last = merged[-1] if merged else None
        if wording.word(end) == ")" and (mention.lettered or wording.word(start - 1) == "("):
            start, end = start - (wording.word(start - 1) == "("), end + 1
        if last and (last.end, last.answers) == (start, mention.answers):
            last.end = end
        elif (
            last
            and last.lettered != mention.lettered
            and last.answers & mention.answers
            and start - last.end < 3
            and set(wording.words[last.end : start]) <= {".", ":", ",", "(", "a", "an", "the"}
            and (last.lettered or "." not in wording.words[last.end : start])
        ):
            merged[-1] = Mention(last.start, end, last.answers & mention.answers, last.lettered)
        else:
            merged.append(Mention(start, end, mention.answers, mention.lettered))
    return merged


@lru_cache(maxsize=4096)
def _stance(before: str, after: str) -> Stance:
    clause = _clause(before, after)
    negated = cues.NEGATION.search(cues.SPENT_NEGATION.sub("", clause))
    if negated or cues.UNREAL.search(before) or cues.REJECTION.match(after):
        return Stance.DENIED
    affirmed = cues.AFFIRMATION.match(after)
    if cues.ASKS.match(after) and not affirmed and not cues.DECLARATION.search(before):
        return Stance.DENIED if cues.QUESTION.search(before) else Stance.UNSURE
    accent = clause.endswith(("@ with a ", "@ with an ")) and after.startswith(" accent")
    if accent or cues.CONCESSION.search(clause) or cues.RUNNER_UP.search(before):
        return Stance.ASIDE
    if cues.DOUBT.search(clause) or cues.LATE_DOUBT.match(after):
        return Stance.UNSURE
    if affirmed or cues.DECLARATION.search(before):
        return Stance.DECLARED
    ends = cues.ENDS_CLAUSE.match(after)
    if ends and cues.CONCLUSION.search(before):
        return Stance.CONCLUDED
    if (ends or after.startswith(" and ")) and cues.PREDICATE.search(before):
        return Stance.STATED
    return Stance.NAMED


def _clause(before: str, after: str) -> str:
    """The words of the mention's own clause that come before it."""
    clause = cues.CLAUSE_START.split(before.replace(" , i think ,", ""))[-1]
    # In "no music, traffic or dogs", the commas do not end what "no" covers.
    listed = (
        clause.startswith((" or ", " nor "))
        or " or " in clause
        or cues.GOES_ON_WITH_OR.match(after)
    )
    if listed and len(clause.split()) <= 3:
        return cues.CLAUSE_START.split(before.replace(" , ", " "))[-1]
    return clause
