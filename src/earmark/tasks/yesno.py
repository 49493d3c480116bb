"""Questions whose answer is yes or no."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earmark.data.sample import Sample
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import labels, outcomes, prompts
from earmark.tasks.base import Score, Scored, Table, Task
from earmark.text.yesno import read_yesno

QUESTION = "Answer the question that is asked in this recording."
PROMPT = "{question}\nReply with yes or no and nothing else."

_TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "1"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0"), "no"),
}


@dataclass
class YesNo(Task):
    """An unreadable reply is wrong. Where the truth is yes it is a miss, but it invents nothing."""

    kind: ClassVar[str] = "yesno"
    item_columns: ClassVar[tuple[str, ...]] = ("right",)

    question: str | None = None

    def prepare(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            self.truth(sample)
        prompts.check(self.question, samples)
        prompts.check(self.prompt, samples, ("question",))

    @property
    def columns(self) -> tuple[str, ...]:
        return ("right", "samples", "false_yes", "truly_no", "missed", "truly_yes")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            ratio("accuracy", 0, 1, "higher"),
            ratio("false_yes", 2, 3, "lower"),
            ratio("miss", 4, 5, "lower"),
        )

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        question = prompts.question(sample, self.question) or QUESTION
        text = prompts.render(self.prompt or PROMPT, sample, question=question)
        return prompts.request(sample, text, self.target)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        answer = read_yesno(replies[0].text)
        outcome = outcomes.classify(replies[0], answer is not None)
        prose = outcomes.in_prose(replies[0], answer)
        return Score(outcome, _counts(self.truth(sample), answer), answer, from_prose=prose)

    def worst(self, sample: Sample) -> Score:
        truth = self.truth(sample)
        return Score("empty", _counts(truth, "no" if truth == "yes" else "yes"))

    def truth(self, sample: Sample) -> str:
        written = labels.label_of(sample, self.target)
        if truth := _TRUTHS.get(written.lower().removesuffix(".")):
            return truth
        raise sample.fault(f"the truth must be yes, no, true, false, 1 or 0, not {written!r:.60}.")

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        truths = Counter(map(self.truth, samples))
        yes, no = (
            sum(truths[truth] * np.array(_counts(truth, always)) for truth in ("yes", "no"))
            for always in ("yes", "no")
        )
        return {
            "chance": labels.figures(self.metrics, yes + no),
            "majority": labels.figures(self.metrics, yes if truths["yes"] >= truths["no"] else no),
        }

    def details(self, scored: Sequence[Scored]) -> dict[str, Table]:
        return {"confusion": labels.confusion(self._pairs(scored), ("yes", "no"))}

    def findings(self, scored: Sequence[Scored]) -> list[str]:
        pairs = self._pairs(scored)
        if len(truths := {truth for truth, _ in pairs}) == 1:
            return [f"Every right answer is {truths.pop()}, so always saying it scores 100%."]
        return labels.favourite(pairs)

    def _pairs(self, scored: Sequence[Scored]) -> list[tuple[str, str | None]]:
        return [(self.truth(sample), score.parsed) for sample, _, score in scored]


def _counts(truth: str, answer: str | None) -> tuple[float, ...]:
    yes, said_yes = truth == "yes", answer == "yes"
    flags = (answer == truth, True, said_yes and not yes, not yes, yes and not said_yes, yes)
    return tuple(map(float, flags))
