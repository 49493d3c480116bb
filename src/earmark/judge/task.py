"""Judging pairs, as a task: how far a judge agrees with people, and with itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

from earmark.audio.clip import Clip
from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.judge import agreement, reliability, standings
from earmark.judge.agreement import human_labels, tally
from earmark.judge.fusion import DIMENSIONS, LABELS, QUESTIONS, check_rule, question_key
from earmark.judge.pairs import normalize_pair
from earmark.judge.rubric import EARLIER, QUESTION, RUBRIC, SCHEMA, Verdict, quoted, read_verdict
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Message, Reply, Request
from earmark.tasks import prompts
from earmark.tasks.base import Details, Score, Table, Task
from earmark.tasks.outcomes import outcome_of

_PAIR_FIELDS = (
    "prompt_id", "first_system", "second_system", "first_seconds", "second_seconds", *QUESTIONS,
)  # fmt: skip


@dataclass(slots=True)
class _PairScore(Score):
    verdicts: Sequence[Verdict | None] = ()


@dataclass
class Agreement(Task):
    """Asks about each pair in both orders. Each order's verdict counts as half of the pair.

    A sample's clips are the prompt (unless it is text only), the first reply and the second.
    """

    kind: ClassVar[str] = "judge"
    pairwise: ClassVar[bool] = True
    question_fields: ClassVar[tuple[str, ...]] = prompts.QUESTION_FIELDS
    later_reply: ClassVar[str] = "With the replies swapped"
    headline_metrics: ClassVar[int] = 3

    target: str = "overall"
    rule: str = "speakbench"
    """How three dimensions make one verdict."""
    swap: bool = True
    """Ask again with the replies in the other order."""
    seed: int = 42
    labelled: list[str] = field(default_factory=list)
    """The questions that people have answered, overall first. `prepare` finds them."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        check_rule(self.rule)
        answered = set[str]()
        for sample in samples:
            normalize_pair(sample)
            answered.update(question for question in QUESTIONS if human_labels(sample, question))
        for sample in samples if self.prompt else ():
            prompts.around("clips", self.prompt or "", sample)
        self.swap = self.swap and not self.rules.one_order
        self.labelled = [question for question in ("overall", *DIMENSIONS) if question in answered]

    @property
    def columns(self) -> tuple[str, ...]:
        agreed = (f"{q}_{column}" for q in self.labelled for column in agreement.COLUMNS)
        return (*agreed, *reliability.COLUMNS)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        agreed = [
            make(question_key(name, question), f"{question}_")
            for question in self.labelled
            for name, make in (("accuracy", agreement.accuracy), ("kappa", agreement.kappa))
        ]
        steady = [
            ratio("consistency", "consistent", "read", "higher"),
            ratio("position_bias", "earlier_lead", "wins", "neither", (-1.0, 1.0)),
        ]
        length = ratio("length_bias", "longer_lead", "unequal_wins", "neither", (-1.0, 1.0))
        return (*agreed[:2], *(steady if self.swap else ()), length, *agreed[2:])

    @property
    def ranks(self) -> bool:
        return bool(self.labelled)

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if len(replies) > self.swap:
            return None
        clips: Sequence[str | Clip] = sample.clips or ("", "")  # A stored run keeps no audio.
        *spoken, first, second = clips
        if replies:
            first, second = second, first
        # Beside a spoken prompt the text is not shown: it may name the tone that is under test.
        prompt = spoken[0] if spoken else quoted(sample.fields["prompt_text"])
        rubric, closing = (
            prompts.around("clips", self.prompt, sample) if self.prompt else (RUBRIC, None)
        )
        parts = ("The user's prompt:", prompt, "Reply 1:", first, "Reply 2:", second)
        return Request(
            (Message("user", (*parts, closing or QUESTION)),),
            instructions=rubric,
            schema=SCHEMA,
            earlier=None if closing else EARLIER,
            language=sample.language,
            row=sample.fields,
        )

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        verdicts = self._verdicts(replies)
        judged = reliability.JudgedPair(sample, verdicts)
        counts = reliability.tally(judged)
        for question in self.labelled:
            predicted = [verdict.labels[question] if verdict else None for verdict in verdicts]
            agreed = tally(human_labels(sample, question), predicted)
            counts |= {f"{question}_{name}": count for name, count in agreed.items()}
        outcomes = (outcome_of(r, v is not None) for r, v in zip(replies, verdicts, strict=False))
        outcome = next((outcome for outcome in outcomes if outcome != "ok"), None) or "ok"
        return _PairScore(outcome, counts, _parsed(judged.read), verdicts)

    def worst(self, sample: Sample) -> Score:
        return self.score(sample, [Reply(""), Reply("")])

    def truth(self, sample: Sample) -> Any:
        return {q: sample.fields[q] for q in QUESTIONS if human_labels(sample, q)} or None

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        chance: dict[str, float] = {}
        majority: dict[str, float] = {}
        rated = Counter[str]()
        agreed = {question: dict.fromkeys(LABELS, 0.0) for question in self.labelled}
        for sample in samples:
            for question, sums in agreed.items():
                if truth := human_labels(sample, question):
                    rated[question] += 1
                    for label in set(truth):
                        sums[label] += truth.count(label) / len(truth)
        for question, sums in agreed.items():
            if rated[question]:
                best = max(sums.values()) / rated[question]
                accuracy, kappa = (
                    question_key("accuracy", question),
                    question_key("kappa", question),
                )
                chance |= {accuracy: 1 / len(LABELS), kappa: 0.0}
                majority |= {accuracy: best, kappa: 0.0}
        raters = agreement.among_raters(samples, self.labelled)
        found = {"chance": chance, "majority": majority, "raters": raters}
        return {name: figures for name, figures in found.items() if figures}

    def details(self) -> Details:
        return Verdicts(self.rule, self.seed)

    def signature(self) -> dict[str, str]:
        return {"rule": self.rule, "orders": "both" if self.swap else "one"}

    def _verdicts(self, replies: Sequence[Reply]) -> list[Verdict | None]:
        """One for each order, all in the terms of the first: `1` is the sample's first reply."""
        if self.swap and len(replies) < 2:
            raise InputError("These pairs were asked in one order. Run `earmark judge` for both.")
        verdicts = [read_verdict(reply.text, self.rule) for reply in replies[: 1 + self.swap]]
        return [v.swapped() if v and order else v for order, v in enumerate(verdicts)]


class Verdicts(Details):
    """Keeps each pair's labels, without the reasons, so that rankings can resample them."""

    def __init__(self, rule: str, seed: int) -> None:
        self._rule, self._seed = rule, seed
        self._judged: list[reliability.JudgedPair] = []
        self.forfeits: Sequence[standings.Match] = ()
        """The pairs that silence decided without a judge. Set them before reading `tournament`."""

    @cached_property
    def tournament(self) -> standings.Tournament:
        return standings.Tournament(self._judged, self.forfeits, self._seed)

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        assert isinstance(score, _PairScore)
        pair = Sample(sample.id, (), {name: sample.fields.get(name) for name in _PAIR_FIELDS})
        verdicts = [verdict and replace(verdict, reason="") for verdict in score.verdicts]
        self._judged.append(reliability.JudgedPair(pair, verdicts))

    def with_repeats(self, later: Sequence["Verdicts"]) -> "Verdicts":
        """All the repeats' verdicts together. That is sound because whole prompts are resampled."""
        whole = Verdicts(self._rule, self._seed)
        whole._judged = [pair for verdicts in (self, *later) for pair in verdicts._judged]
        return whole

    def tables(self) -> dict[str, Table]:
        return self.tournament.tables() | reliability.tables(self._judged, self._rule)

    def findings(self) -> list[str]:
        return [*self.tournament.findings(), *reliability.findings(self._judged)]


def _parsed(verdicts: Sequence[Verdict]) -> dict[str, str] | None:
    if not verdicts:
        return None
    first, last = verdicts[0].labels, verdicts[-1].labels
    labels = {q: first[q] if first[q] == last[q] else "inconsistent" for q in QUESTIONS}
    return labels | {"reason": verdicts[0].reason}
