"""Questions whose answer is one number, which a reply may reach by reasoning aloud."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar

from earmark.data.sample import Sample
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import labels, outcomes, prompts
from earmark.tasks.base import Score, Task
from earmark.text.replies.final_number import exact_number, read_final_number

QUESTION = "Answer the question that is asked in this recording."
PROMPT = '{question}\nEnd your reply with "Answer:" and one number.'


@dataclass
class FinalNumber(Task):
    """Numbers are equal by their value, so 18 is "eighteen" and "$18.00"."""

    kind: ClassVar[str] = "number"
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
        return ("right", "samples")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (ratio("accuracy", "right", "samples", "higher"),)

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        question = prompts.question(sample, self.question) or QUESTION
        text = prompts.render(self.prompt or PROMPT, sample, question=question)
        return prompts.request(sample, text, self.target)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        reply = replies[0]
        number = read_final_number(reply.text, finished=reply.finish != "cut_short")
        given = None if number is None else _written(number)
        counts = {"right": given == self.truth(sample), "samples": 1}
        outcome = outcomes.outcome_of(reply, given is not None)
        # A sum such as 1 + 1 + 1 + 1 + 1 + 1 repeats itself, and is no loop.
        outcome = "ok" if outcome == "loop" and given and reply.finish == "stop" else outcome
        return Score(outcome, counts, given, from_prose=outcomes.in_prose(reply, given))

    def truth(self, sample: Sample) -> str:
        cell = sample.fields.get(self.target)
        written = labels.label_of(sample, self.target)
        number = Decimal(written) if type(cell) in (int, float) else exact_number(written)
        if number is None or not number.is_finite():
            raise sample.fault(
                f"the truth in column {self.target!r} must be one number, such as 12 or -0.5, "
                f"not {written!r:.60}."
            )
        return _written(number)

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        truths = Counter(map(self.truth, samples))
        return {"majority": {"accuracy": max(truths.values()) / len(samples)}} if truths else {}


def _written(number: Decimal) -> str:
    text = f"{number:f}" if number else "0"
    return text.rstrip("0").rstrip(".") if "." in text else text
