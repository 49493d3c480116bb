"""A free description, with follow-ups: ask openly, hint after a miss, then offer choices."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from earmark.data.sample import Sample
from earmark.errors import InputError
from earmark.hashing import draw
from earmark.stats.metric import Metric, ratio
from earmark.systems.base import Message, Reply, Request
from earmark.tasks import labels as labelling
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Table, Task
from earmark.tasks.closed.options import listing
from earmark.tasks.labels import Label, folded
from earmark.text.replies.choice import LETTERS, read_choice
from earmark.text.replies.mention import hears_nothing, read_mentions
from earmark.text.replies.outcome import is_refusal, visible

QUESTION = "Describe what you hear in this recording, in a sentence or two."
HINT = (
    "Listen once more, and set aside any words that are spoken. "
    "Name the one thing that you notice most, or say that there is nothing."
)
OFFER = "Which of these is it?\n{options}\nReply with the letter of one option and nothing else."

_ROUNDS = ("accuracy", "accuracy_hinted", "accuracy_choice")
_RIGHT_BY_ROUND = ("right", "right_by_hint", "right_by_choice")


@dataclass(slots=True)
class _Description(Score):
    is_list: bool = False
    """It names too many classes to count."""


@dataclass
class Describe(Task):
    """A hit in one round counts for the later ones, and every rate is over all the clips."""

    kind: ClassVar[str] = "describe"
    guessable: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = _RIGHT_BY_ROUND
    headline_metrics: ClassVar[int] = 3

    target: str = "label"
    question: str | None = None
    hint: str = HINT
    """The same for every clip, so that it cannot give the answer away."""
    rounds: Literal[1, 2, 3] = 3
    choices: int = 4
    labels: list[Label] | None = None
    synonyms: dict[str, list[str]] | None = None
    none_label: str | None = None
    """The label of clips with nothing to hear. It is among the choices for every clip."""
    plain_label: str | None = field(default=None, kw_only=True)
    """A class that means the lack of the others, such as neutral. Naming another overrules it."""
    seed: int = 42
    classes: list[str] = field(default_factory=list)
    """Learnt: every label but `none_label`."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        if not 2 <= self.choices <= len(LETTERS):
            raise InputError(f"`choices` must be from 2 to {len(LETTERS)}, not {self.choices}.")
        truths = {labelling.label_of(sample, self.target) for sample in samples}
        found = labelling.distinct(self.labels or sorted(truths))
        self.classes = [label for label in found if folded(label) != folded(self.none_label or "")]
        if len(self._answers) < 2 and self.rounds == 3:
            raise InputError("One label leaves nothing to choose. Set `labels`, or `rounds` to 2.")
        if not set(map(folded, truths)) <= set(map(folded, self._answers)):
            for sample in samples:
                truth = labelling.label_of(sample, self.target)
                labelling.require_among(sample, truth, self._answers)
        prompts.check(self.question, samples)
        prompts.check(self.prompt, samples, ("question",))
        prompts.check(self.hint, samples)
        if self.target in prompts.placeholders(self.hint):
            raise InputError(f"The hint names {{{self.target}}}, which gives the answer away.")

    @property
    def columns(self) -> tuple[str, ...]:
        return (*_RIGHT_BY_ROUND, "samples", "chosen_right", "offered", "invented", "silent")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        rounds = zip(_ROUNDS[: self.rounds], _RIGHT_BY_ROUND, strict=False)
        metrics = [ratio(name, right, "samples", "higher") for name, right in rounds]
        if self.rounds == 3:
            metrics.append(ratio("choice_round", "chosen_right", "offered", "higher"))
        if self.none_label:
            metrics.append(ratio("invented", "invented", "silent", "lower"))
        return tuple(metrics)

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        question = prompts.question(sample, self.question) or QUESTION
        opening = prompts.render(self.prompt or "{question}", sample, question=question)
        request = prompts.request(sample, opening, self.target)
        if not replies:
            return request
        hit = self._first_hit(sample, replies)
        if len(replies) >= (self.rounds if hit is None else hit + 1 + self._always_offers):
            return None
        offer = prompts.render(OFFER, sample, options=listing(self._options(sample)))
        if hit is not None:
            return None if hit == 2 else prompts.request(sample, offer, self.target)
        messages = list(request.messages)
        follow_ups = (prompts.render(self.hint, sample), offer)
        for reply, follow_up in zip(replies, follow_ups, strict=False):
            # Some services refuse an empty turn.
            messages.append(Message("assistant", (visible(reply.text) or "(no reply)",)))
            messages.append(Message("user", (follow_up,)))
        return replace(request, messages=tuple(messages))

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        truth, first, hit = self.truth(sample), replies[0], self._first_hit(sample, replies)
        named = self._named(first.text)
        offered = len(replies) > (2 if hit is None else min(hit + 1, 2))
        silent = truth == self.none_label
        counts = {
            **{name: hit is not None and hit <= turn for turn, name in enumerate(_RIGHT_BY_ROUND)},
            "samples": 1,
            "chosen_right": offered and self._chosen(sample, replies[-1]) == truth,
            "offered": offered,
            "invented": silent and bool(set(named) - {truth}),
            "silent": silent,
        }
        # A description that names no class is a plain miss, not an unreadable reply.
        text = visible(first.text)
        outcome = outcomes.outcome_of(first, bool(named or (text and not is_refusal(text))))
        parsed = truth if hit == 0 else ", ".join(named) or None
        return _Description(outcome, counts, parsed, is_list=len(named) > self._most_named)

    def truth(self, sample: Sample) -> str:
        written = folded(labelling.label_of(sample, self.target))
        return next(label for label in self._answers if folded(label) == written)

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        """Chance names a class at random in each round. The majority names the commonest."""
        if not samples:
            return {}
        miss, choice = 1 - 1 / len(self._answers), 1 / min(self.choices, len(self._answers))
        chance = [1 - miss, 1 - miss**2, 1 - miss**2 * (1 - choice)]
        commonest = max(Counter(map(self.truth, samples)).values()) / len(samples)
        names = _ROUNDS[: self.rounds]
        return {
            "chance": dict(zip(names, chance, strict=False))
            | ({"choice_round": choice} if self.rounds == 3 else {}),
            "majority": dict.fromkeys(names, commonest),
        }

    def details(self) -> Details:
        return _HitsByClass(self)

    def signature(self) -> dict[str, str]:
        return {"rounds": str(self.rounds), "choices": str(self.choices)}

    @property
    def _answers(self) -> list[str]:
        return [*self.classes, self.none_label] if self.none_label else self.classes

    @property
    def _most_named(self) -> int:
        """How many classes one may name: rain comes with thunder, but a list is a guess."""
        return min(max(len(self.classes) // 5, 1), 3)

    @property
    def _always_offers(self) -> bool:
        """SCENEBench offers the choices for every clip, even after a hit."""
        return self.rules.always_offers_choices and self.rounds == 3

    def _named(self, reply: str) -> list[str]:
        synonyms = labelling.synonyms_of(self._answers, self.synonyms)
        plain = next((c for c in self.classes if folded(c) == folded(self.plain_label or "")), None)
        named = read_mentions(reply, self.classes, synonyms, plain)
        if named or not self.none_label or is_refusal(visible(reply)):
            return named
        if hears_nothing(reply):
            return [self.none_label]
        return read_mentions(reply, [self.none_label], synonyms)

    def _first_hit(self, sample: Sample, replies: Sequence[Reply]) -> int | None:
        """The first round that was right, counted from 0."""
        truth = self.truth(sample)
        for turn, reply in enumerate(replies[:2]):
            if truth in (named := self._named(reply.text)) and len(named) <= self._most_named:
                return turn
        return 2 if len(replies) > 2 and self._chosen(sample, replies[2]) == truth else None

    def _options(self, sample: Sample) -> list[str]:
        """The truth among others. `none_label` is always there, or its presence would be a clue."""
        sure = (self.truth(sample), self.none_label)
        drawn = sorted(self._answers, key=lambda c: (c not in sure, draw(self.seed, sample.id, c)))
        shown = sorted(drawn[: self.choices], key=lambda c: draw("order", self.seed, sample.id, c))
        return [label.replace("_", " ") for label in shown]

    def _chosen(self, sample: Sample, reply: Reply) -> str | None:
        options = self._options(sample)
        if (index := read_choice(reply.text, options)) is None:
            return None
        return next(label for label in self._answers if folded(label) == folded(options[index]))


class _HitsByClass(Details):
    def __init__(self, task: Describe) -> None:
        self._task, self._lists = task, 0
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._heard_as: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        assert isinstance(score, _Description)
        truth = self._task.truth(sample)
        self._lists += score.is_list
        self._sums[truth].update(name for name, count in score.counts.items() if count)
        if score.parsed and not score.counts["right"]:
            self._heard_as[truth][score.parsed] += 1

    def tables(self) -> dict[str, Table]:
        rates = ["asked openly", "after the hint", "after the choices"][: self._task.rounds]
        rows = []
        for label, sums in sorted(self._sums.items()):
            hits = [sums[name] / sums["samples"] for name in _RIGHT_BY_ROUND[: len(rates)]]
            instead = self._heard_as[label]
            commonest = max(instead, key=instead.__getitem__, default=None)
            rows.append([label, sums["samples"], *hits, commonest])
        return {"classes": Table("By class", ["label", "samples", *rates, "heard as"], rows, rates)}

    def findings(self) -> list[str]:
        if not self._lists:
            return []
        samples = sum(sums["samples"] for sums in self._sums.values())
        return [f"{self._lists} of its {samples} descriptions name too many classes to count."]
