"""Questions whose answer is yes or no."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from earmark.data.sample import Sample
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import labels, outcomes, prompts
from earmark.tasks.base import Details, Score, Table
from earmark.tasks.constrained import Constrainable
from earmark.text.replies.yesno import read_yesno

QUESTION = "Answer the question that is asked in this recording."
PROMPT = "{question}\nReply with yes or no and nothing else."

_TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "1"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0"), "no"),
}


@dataclass
class YesNo(Constrainable):
    """An unreadable reply is wrong. Where the truth is yes it is a miss, but it invents nothing."""

    kind: ClassVar[str] = "yesno"
    guessable: ClassVar[bool] = True
    picks_one: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("right",)
    question_fields: ClassVar[tuple[str, ...]] = prompts.QUESTION_FIELDS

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
            ratio("accuracy", "right", "samples", "higher"),
            ratio("false_yes", "false_yes", "truly_no", "lower"),
            ratio("miss", "missed", "truly_yes", "lower"),
        )

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        question = prompts.question(sample, self.question) or QUESTION
        text = prompts.render(self.prompt or PROMPT, sample, question=question)
        return prompts.request(sample, text, self.target, choices=self.choices(("yes", "no")))

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        answer = read_yesno(replies[0].text)
        outcome = outcomes.outcome_of(replies[0], answer is not None)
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
        yes, no = Counter[str](), Counter[str]()
        for always, sums in (("yes", yes), ("no", no)):
            for truth, times in truths.items():
                sums.update({name: times * n for name, n in _counts(truth, always).items()})
        return {
            "chance": labels.figures(self.metrics, yes + no),
            "majority": labels.figures(self.metrics, yes if truths["yes"] >= truths["no"] else no),
        }

    def details(self) -> Details:
        return _ByAnswer(self)


class _ByAnswer(Details):
    def __init__(self, task: YesNo) -> None:
        self._task, self._seen = task, labels.Confusions()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        self._seen.add(self._task.truth(sample), score.parsed)

    def tables(self) -> dict[str, Table]:
        return {"confusion": self._seen.matrix(("yes", "no"))}

    def findings(self) -> list[str]:
        if len(truths := list(self._seen.truths)) == 1:
            return [f"Every right answer is {truths[0]}, so always saying it scores 100%."]
        return self._seen.favourite()


def _counts(truth: str, answer: str | None) -> dict[str, int]:
    counts = {"right": answer == truth, "samples": 1}
    if truth == "yes":
        return counts | {"truly_yes": 1, "missed": answer != "yes"}
    return counts | {"truly_no": 1, "false_yes": answer == "yes"}
