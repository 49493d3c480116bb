"""Gives each clip one label: an intent, an emotion, a sound."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import ClassVar, Literal

import numpy as np

from earmark.data.sample import Sample
from earmark.stats.metric import Floats, Metric, divide, ratio
from earmark.systems.base import Reply, Request
from earmark.tasks import labels as labelling
from earmark.tasks import outcomes, prompts
from earmark.tasks.base import Details, Score, Table
from earmark.tasks.constrained import Constrainable
from earmark.tasks.labels import RATES, Confusions, Label, Reader, class_rates, folded
from earmark.text.replies.label import LabelReader, longest_prefix
from earmark.text.replies.outcome import visible

QUESTION = "Which label fits this recording best?"
PROMPT = "{question}\nLabels: {labels}\nReply with exactly one of these labels and nothing else."

_BOOLEAN = {"true": ["yes"], "false": ["no"]}


@dataclass
class Classify(Constrainable):
    """The counts are `right`, `samples`, then each class's hits, truths and answers."""

    kind: ClassVar[str] = "classify"
    guessable: ClassVar[bool] = True
    picks_one: ClassVar[bool] = True
    item_columns: ClassVar[tuple[str, ...]] = ("right",)
    metric_names: ClassVar[Mapping[str, str]] = {
        "f1_weighted": "weighted F1",
        "f1_macro": "macro F1",
    }
    headline_metrics: ClassVar[int] = 3

    target: str = "label"
    question: str | None = None
    labels: list[Label] | None = None
    """The allowed labels. Without it, a row's `options`, or else every label in the data."""
    synonyms: dict[str, list[str]] | None = None
    reader: Reader = field(default="protocol", kw_only=True)
    classes: list[str] = field(default_factory=list)
    """Learnt: every label that some row allows."""
    rank_by: Literal["protocol", "accuracy", "f1_weighted", "f1_macro"] = "protocol"

    def prepare(self, samples: Sequence[Sample]) -> None:
        truths, options = set[str](), set[str]()
        if self.labels:
            self.classes = labelling.distinct(self.labels)
        listed = set(map(folded, self.classes))
        for sample in samples:
            truths.add(truth := labelling.label_of(sample, self.target))
            if self.labels and folded(truth) not in listed:
                labelling.require_among(sample, truth, self.classes)
            if not self.labels and (own := _options(sample)):
                labelling.require_among(sample, truth, own)
                options.update(own)
        if not self.labels:
            self.classes = labelling.distinct([*sorted(options), *sorted(truths)])
            self.classes.sort(key=lambda label: (len(label) * label.isdigit(), folded(label)))
        for cached in ("_spellings", "_read_any"):
            self.__dict__.pop(cached, None)
        prompts.check(self.question, samples)
        prompts.check(self.prompt, samples, ("question", "labels", "options"))

    @property
    def columns(self) -> tuple[str, ...]:
        return ("right", "samples", *self._class_counts)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        metrics = (
            ratio("accuracy", "right", "samples", "higher"),
            Metric("f1_weighted", self._class_counts, _weighted_f1, "higher"),
            Metric("f1_macro", self._class_counts, _macro_f1, "higher"),
        )
        leading = self.rules.leading_metrics if self.rank_by == "protocol" else (self.rank_by,)
        return tuple(sorted(metrics, key=lambda metric: metric.name not in leading))

    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        if replies:
            return None
        question = prompts.question(sample, self.question) or QUESTION
        allowed = self._allowed(sample)
        text = prompts.render(
            self.prompt or PROMPT, sample, question=question, labels=allowed, options=allowed
        )
        return prompts.request(sample, text, self.target, choices=self.choices(allowed))

    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        allowed, reply, truth = self._allowed(sample), replies[0], self.truth(sample)
        read = self._read_any if allowed is self.classes else self._reader(allowed)
        label = read(reply.text)
        counts = {"samples": 1, f"truths:{truth}": 1}
        if label is not None:
            counts[f"answers:{label}"] = 1
        if label == truth:
            counts["right"] = counts[f"hits:{truth}"] = 1
        outcome = outcomes.outcome_of(reply, label is not None)
        return Score(outcome, counts, label, from_prose=outcomes.in_prose(reply, label))

    def truth(self, sample: Sample) -> str:
        return self._spelled(labelling.label_of(sample, self.target))

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        common = Counter(map(self.truth, samples))
        given = {"samples": len(samples)} | {f"truths:{c}": n for c, n in common.items()}
        chance, majority = (defaultdict[str, float](float, given) for _ in range(2))
        # Rows that allow the same labels are counted together, so the labels are walked once.
        for allowed, rows in groupby(samples, self._allowed):
            truths = Counter(map(self.truth, rows))
            size, commonest = truths.total(), max(allowed, key=common.__getitem__)
            for label in allowed:
                _guess(chance, label, size / len(allowed), truths[label] / len(allowed))
            _guess(majority, commonest, size, truths[commonest])
        return {
            "chance": labelling.figures(self.metrics, chance),
            "majority": labelling.figures(self.metrics, majority),
        }

    def details(self) -> Details:
        return _ByClass(self)

    def signature(self) -> dict[str, str]:
        prose = self.rules.label_by_prefix and self.reader == "prose"
        return ({"reader": "prose"} if prose else {}) | super().signature()

    @property
    def _class_counts(self) -> tuple[str, ...]:
        return tuple(f"{kind}:{c}" for kind in ("hits", "truths", "answers") for c in self.classes)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {folded(label): label for label in self.classes}

    @cached_property
    def _read_any(self) -> Callable[[str], str | None]:
        return self._reader(self.classes)

    def _reader(self, allowed: Sequence[str]) -> Callable[[str], str | None]:
        if self.rules.label_by_prefix and self.reader == "protocol":
            return lambda reply: longest_prefix(visible(reply), allowed)
        known = self.synonyms or (_BOOLEAN if len(allowed) == 2 else None)
        return LabelReader(allowed, known and labelling.synonyms_of(allowed, known))

    def _spelled(self, label: str) -> str:
        return self._spellings[folded(label)]

    def _allowed(self, sample: Sample) -> list[str]:
        own = [] if self.labels else _options(sample)
        return list(dict.fromkeys(map(self._spelled, own))) or self.classes


class _ByClass(Details):
    def __init__(self, task: Classify) -> None:
        self._task, self._seen = task, Confusions()

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        self._seen.add(self._task.truth(sample), score.parsed)

    def tables(self) -> dict[str, Table]:
        seen, classes = self._seen, self._task.classes
        rows = [
            [c, seen.truths[c], *class_rates(seen.hits(c), seen.truths[c], seen.answers[c])]
            for c in classes
            if seen.truths[c] or seen.answers[c]
        ]
        return {
            "classes": Table("By class", ["label", "samples", *RATES], rows, RATES),
            "confusion": seen.matrix(classes),
        }

    def findings(self) -> list[str]:
        if len(self._task.classes) == 1:
            return ["There is only one label, so naming it shows nothing. Set `labels`."]
        return self._seen.favourite()


def _guess(counts: defaultdict[str, float], label: str, answers: float, hits: float) -> None:
    counts[f"answers:{label}"] += answers
    counts[f"hits:{label}"] += hits
    counts["right"] += hits


def _options(sample: Sample) -> list[str]:
    options = sample.fields.get("options") or []
    if not isinstance(options, list):
        raise sample.fault(f"`options` must be a list of labels, not {options!r:.60}.")
    return [label for label in map(labelling.as_label, options) if label]


def _class_f1(sums: Floats) -> tuple[Floats, Floats, Floats]:
    hits, truths, answers = np.split(sums, 3, axis=-1)
    return divide(2 * hits, truths + answers, 0.0), truths, answers


def _weighted_f1(sums: Floats) -> Floats:
    f1, truths, _ = _class_f1(sums)
    return divide((f1 * truths).sum(axis=-1), truths.sum(axis=-1))


def _macro_f1(sums: Floats) -> Floats:
    """The mean over the classes that occur, as truth or as answer. `unparsed` is not a class."""
    f1, truths, answers = _class_f1(sums)
    return divide(f1.sum(axis=-1), (truths + answers > 0).sum(axis=-1))
