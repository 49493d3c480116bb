"""Open questions about a recording, scored by their words and, if wanted, by a grading model."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import regex

from earmark.data.sample import Sample
from earmark.stats.metric import Floats, Metric, divide, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Task
from earmark.tasks.labels import references_of
from earmark.tasks.open_ended import grading
from earmark.text.normalize import Normalizer
from earmark.text.replies.outcome import visible
from earmark.text.replies.structured import read_json

QUESTION = "Answer the question that is asked in this recording."
PROMPT = "{question}\nReply with the answer alone, in as few words as you can."

_HEADING = re.compile(
    r"[*#\s]{0,8}(?:the )?(?:final )?answer(?:\**:| is\b(?! not\b):?)[*\s]*", re.I
)


@dataclass
class Answer(Task):
    """Where several answers are right, the one nearest to the reply is used."""

    kind: ClassVar[str] = "answer"
    guessable: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("token_f1", "exact_match")
    question_fields: ClassVar[tuple[str, ...]] = prompts.QUESTION_FIELDS

    question: str | None = None
    normalizer: str = "standard"
    replacements: dict[str, str] | None = None
    grader: str | None = None
    """A system that reads each answer beside the right ones."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            self._tokens(references_of(sample, self.target)[0], "", sample)
        prompts.check(self.question, samples)
        prompts.check(self.prompt, samples, ("question",))

    @property
    def columns(self) -> tuple[str, ...]:
        return ("token_f1", "exact_match", "samples", "graded_right", "ungraded")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        words = tuple(
            ratio(name, name, "samples", "higher") for name in ("token_f1", "exact_match")
        )
        if not self.grader:
            return words
        counts = ("graded_right", "samples", "ungraded")
        graded = Metric("graded", counts, _share_right, "higher", reported=counts[:2])
        return (graded, *words, ratio("ungraded", "ungraded", "samples", "lower"))

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        question = prompts.question(sample, self.question)
        if not replies:
            text = prompts.render(self.prompt or PROMPT, sample, question=question or QUESTION)
            return prompts.request(sample, text, self.target)
        if self.grader and len(replies) == 1 and (answer := self._answer(replies[0])):
            accepted = references_of(sample, self.target)
            return grading.request(self.grader, question, accepted, answer)
        return None

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        answer, references = self._answer(replies[0]), references_of(sample, self.target)
        pairs = [self._tokens(reference, answer, sample) for reference in references]
        grade = grading.read_grade(replies[1].text, answer) if len(replies) > 1 else None
        counts = {
            "token_f1": max(_f1(given, wanted) for wanted, given in pairs),
            "exact_match": any(wanted == given for wanted, given in pairs),
            "samples": 1,
            "graded_right": grade is True,
            "ungraded": bool(self.grader and answer) and grade is None,
        }
        return Score(outcomes.of_free_text(replies[0], answer, references), counts, answer or None)

    def details(self) -> Details:
        return _Grades()

    def helpers(self) -> tuple[str, ...]:
        return (self.grader,) if self.grader else ()

    def signature(self) -> dict[str, str]:
        plain = self.rules.plain_answers
        signature = {"normalizer": self.protocol} if plain else self._normalizer.signature()
        return signature | ({"grader": self.grader} if self.grader else {})

    @cached_property
    def _normalizer(self) -> Normalizer:
        return Normalizer(self.normalizer, self.replacements)

    def _answer(self, reply: Reply) -> str:
        """The reply without its wrapping: reasoning, a JSON object, an "Answer:" heading."""
        text = visible(reply.text)
        if self.rules.plain_answers:
            return text
        if isinstance(found := read_json(text), dict):
            fields = {key.lower(): value for key, value in found.items()}
            if (value := fields.get("answer")) is not None:
                return prompts.as_text(value).strip()
        heading = _HEADING.match(text)
        return text[heading.end() :] if heading else text

    def _tokens(self, reference: str, answer: str, sample: Sample) -> tuple[list[str], list[str]]:
        if self.rules.plain_answers:
            wanted, given = (
                regex.sub(r"\p{P}", "", t.lower()).split() for t in (reference, answer)
            )
        else:
            wanted, given = self._normalizer.pair(reference, answer, sample.language)
        # An answer such as "?" must not vanish, or an empty reply would match it.
        return wanted or reference.split(), given or answer.split()


class _Grades(Details):
    def __init__(self) -> None:
        self._answers = self._ungraded = self._passed = self._unlike = 0

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        self._answers += 1
        self._ungraded += bool(score.counts["ungraded"])
        self._passed += bool(score.counts["graded_right"])
        self._unlike += bool(score.counts["graded_right"]) and not score.counts["token_f1"]

    def findings(self) -> list[str]:
        if self._passed == self._answers and self._unlike > 1:
            return [
                f"The grader passed all {self._answers} of its answers, though {self._unlike} "
                "share no word with a right one. Check that it can fail a wrong answer."
            ]
        if not self._ungraded:
            return []
        return [
            f"{self._ungraded} of its {self._answers} answers have no readable grade, "
            "and are left out of its graded share."
        ]


def _share_right(sums: Floats) -> Floats:
    """The share graded right. An unreadable grade is the grader's fault, so it is left out."""
    return divide(sums[..., 0], sums[..., 1] - sums[..., 2])


def _f1(given: Sequence[str], wanted: Sequence[str]) -> float:
    return 2 * (Counter(given) & Counter(wanted)).total() / (len(given) + len(wanted))
