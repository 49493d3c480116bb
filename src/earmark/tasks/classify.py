"""Gives each clip one label: an intent, an emotion, a sound."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from earmark.data.sample import Sample
from earmark.stats.metric import Floats, Metric, divide, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import labels as labelling
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Score, Scored, Table, Task
from earmark.tasks.labels import RATES, Label, folded, rated
from earmark.text.label import longest_prefix, read_label
from earmark.text.outcome import visible

QUESTION = "Which label fits this recording best?"
PROMPT = "{question}\nLabels: {labels}\nReply with exactly one of these labels and nothing else."

_BOOLEAN = {"true": ["yes"], "false": ["no"]}


@dataclass
class Classify(Task):
    """The counts are `right`, `samples`, then each class's hits, truths and answers."""

    kind: ClassVar[str] = "classify"
    item_columns: ClassVar[tuple[str, ...]] = ("right",)

    target: str = "label"
    question: str | None = None
    labels: list[Label] | None = None
    """The allowed labels. Without it, a row's `options`, or else every label in the data."""
    synonyms: dict[str, list[str]] | None = None
    classes: list[str] = field(default_factory=list)
    """Learnt: every label that some row allows."""

    def prepare(self, samples: Sequence[Sample]) -> None:
        truths = [labelling.label_of(sample, self.target) for sample in samples]
        options = [[] if self.labels else _options(sample) for sample in samples]
        found = [*sorted({label for row in options for label in row}), *sorted(set(truths))]
        self.classes = labelling.distinct(self.labels or found)
        if not self.labels:
            self.classes.sort(key=lambda label: (len(label) * label.isdigit(), folded(label)))
        self.__dict__.pop("_places", None)
        for sample, truth, allowed in zip(samples, truths, options, strict=True):
            if allowed or folded(truth) not in self._places:
                labelling.require_among(sample, truth, allowed or self.classes)
        prompts.check(self.question, samples)
        prompts.check(self.prompt, samples, ("question", "labels", "options"))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {folded(label): place for place, label in enumerate(self.classes)}

    @property
    def columns(self) -> tuple[str, ...]:
        kinds = ("hits", "truths", "answers")
        return ("right", "samples", *(f"{kind}:{c}" for kind in kinds for c in self.classes))

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (
            ratio("accuracy", 0, 1, "higher"),
            Metric("f1_weighted", _weighted_f1, "higher"),
            Metric("f1_macro", _macro_f1, "higher"),
        )

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        question = prompts.question(sample, self.question) or QUESTION
        allowed = self._allowed(sample)
        text = prompts.render(
            self.prompt or PROMPT, sample, question=question, labels=allowed, options=allowed
        )
        return prompts.request(sample, text, self.target)

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        allowed, reply = self._allowed(sample), replies[0]
        if self.protocol == "paper":
            label = longest_prefix(visible(reply.text), allowed)
        else:
            known = self.synonyms or (_BOOLEAN if len(allowed) == 2 else None)
            label = read_label(reply.text, allowed, known and labelling.synonyms_of(allowed, known))
        counts = [0.0] * (2 + 3 * len(self.classes))
        self._count(counts, self.truth(sample), label, 1.0)
        outcome = outcomes.classify(reply, label is not None)
        return Score(outcome, tuple(counts), label, from_prose=outcomes.in_prose(reply, label))

    def truth(self, sample: Sample) -> str:
        return self._spelled(labelling.label_of(sample, self.target))

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        rows = Counter((self.truth(sample), tuple(self._allowed(sample))) for sample in samples)
        common = Counter(map(self.truth, samples))
        chance, majority = ([0.0] * len(self.columns) for _ in range(2))
        for (truth, allowed), times in rows.items():
            self._count(majority, truth, max(allowed, key=common.__getitem__), times)
            for label in allowed:
                self._count(chance, truth, label, times / len(allowed))
        return {
            "chance": labelling.figures(self.metrics, chance),
            "majority": labelling.figures(self.metrics, majority),
        }

    def details(self, scored: Sequence[Scored]) -> dict[str, Table]:
        pairs = self._pairs(scored)
        truths, answers = Counter(t for t, _ in pairs), Counter(a for _, a in pairs)
        hits = Counter(truth for truth, answer in pairs if truth == answer)
        rows = [
            [label, truths[label], *rated(hits[label], truths[label], answers[label])]
            for label in self.classes
            if truths[label] or answers[label]
        ]
        return {
            "classes": Table("By class", ["label", "samples", *RATES], rows, RATES),
            "confusion": labelling.confusion(pairs, self.classes),
        }

    def findings(self, scored: Sequence[Scored]) -> list[str]:
        if len(self.classes) == 1:
            return ["There is only one label, so naming it shows nothing. Set `labels`."]
        return labelling.favourite(self._pairs(scored))

    def _pairs(self, scored: Sequence[Scored]) -> list[tuple[str, str | None]]:
        return [(self.truth(sample), score.parsed) for sample, _, score in scored]

    def _spelled(self, label: str) -> str:
        return self.classes[self._places[folded(label)]]

    def _allowed(self, sample: Sample) -> list[str]:
        own = [] if self.labels else _options(sample)
        return list(dict.fromkeys(map(self._spelled, own))) or self.classes

    def _count(self, counts: list[float], truth: str, answer: str | None, weight: float) -> None:
        size, place = len(self.classes), 2 + self._places[folded(truth)]
        counts[1] += weight
        counts[place + size] += weight
        if answer is not None:
            counts[2 + self._places[folded(answer)] + 2 * size] += weight
        if answer == truth:
            counts[0] += weight
            counts[place] += weight


def _options(sample: Sample) -> list[str]:
    options = sample.fields.get("options") or []
    if not isinstance(options, list):
        raise sample.fault(f"`options` must be a list of labels, not {options!r:.60}.")
    return [label for label in map(labelling.as_label, options) if label]


def _class_f1(sums: Floats) -> tuple[Floats, Floats, Floats]:
    hits, truths, answers = np.split(sums[..., 2:], 3, axis=-1)
    return divide(2 * hits, truths + answers, 0.0), truths, answers


def _weighted_f1(sums: Floats) -> Floats:
    f1, truths, _ = _class_f1(sums)
    return divide((f1 * truths).sum(axis=-1), truths.sum(axis=-1))


def _macro_f1(sums: Floats) -> Floats:
    """The mean over the classes that occur, as truth or as answer. `unparsed` is not a class."""
    f1, truths, answers = _class_f1(sums)
    return divide(f1.sum(axis=-1), (truths + answers > 0).sum(axis=-1))
