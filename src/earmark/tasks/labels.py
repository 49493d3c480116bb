"""What the tasks with a fixed set of answers share: spelling labels, and counting confusions."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from earmark.data.sample import Sample
from earmark.errors import InputError, suggest
from earmark.stats.metric import Metric
from earmark.tasks.base import Table

Label = str | bool | int | float
Reader = Literal["protocol", "prose"]
"""Whether replies are read as the protocol has it, or as prose under any protocol. A suite says
`prose` for a part that the paper's own reader was not written for."""
MOST_CLASSES = 1000
RATES = ["precision", "recall", "f1"]


def as_label(value: Any) -> str | None:
    """A cell as text: 3.0 gives "3" and True gives "true". None if it is empty or not one value."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip() or None if isinstance(value, str | int | float) else None


@lru_cache(maxsize=8192)
def folded(label: str) -> str:
    """What the spellings of one label share: "Car horn" is "car_horn"."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", label).casefold())


def label_of(sample: Sample, target: str) -> str:
    value = sample.fields.get(target)
    if (label := as_label(value)) is None:
        cause = f"must be one value, not {value!r:.60}" if value else "is empty"
        raise sample.fault(f"the truth in column {target!r} {cause}.")
    return label


def distinct(labels: Iterable[Label | None]) -> list[str]:
    """Each label once, in its first spelling."""
    found: dict[str, str] = {}
    for label in filter(None, map(as_label, labels)):
        found.setdefault(folded(label), label)
    if len(found) > MOST_CLASSES:
        raise InputError(
            f"There are {len(found):,} different labels, and the limit is {MOST_CLASSES:,}. "
            "Is --target the right column? For free text, use --task answer."
        )
    return list(found.values())


def require_among(sample: Sample, label: str, allowed: Sequence[str]) -> None:
    if folded(label) not in map(folded, allowed):
        raise sample.fault(f"{label!r} is not one of the labels. {suggest(label, allowed)}")


def synonyms_of(
    labels: Sequence[str], synonyms: Mapping[str, Sequence[str]] | None
) -> dict[str, Sequence[str]]:
    """The synonyms of these labels. One table can so serve sets that each have part of it."""
    by_label = {folded(label): words for label, words in (synonyms or {}).items()}
    return {label: by_label[folded(label)] for label in labels if folded(label) in by_label}


def figures(metrics: Iterable[Metric], sums: Mapping[str, float]) -> dict[str, float]:
    """The metrics that are defined on summed counts: a baseline's, say."""
    values = {metric.name: metric.of(sums) for metric in metrics}
    return {name: value for name, value in values.items() if not math.isnan(value)}


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def class_rates(hits: int, truths: int, answers: int) -> list[float | None]:
    """One class's precision, recall and F1. An undefined one is None."""
    return [share(hits, answers), share(hits, truths), share(2 * hits, truths + answers)]


class Confusions:
    """How often each truth was given each answer. None is a reply that could not be read."""

    def __init__(self) -> None:
        self._pairs = Counter[tuple[str, str | None]]()
        self.truths, self.answers = Counter[str](), Counter[str | None]()

    def add(self, truth: str, answer: str | None, times: int = 1) -> None:
        self._pairs[truth, answer] += times
        self.truths[truth] += times
        self.answers[answer] += times

    def hits(self, label: str) -> int:
        return self._pairs[label, label]

    def renamed(self, names: Mapping[str, str]) -> "Confusions":
        other = Confusions()
        for (truth, answer), count in self._pairs.items():
            other.add(names[truth], answer and names[answer], count)
        return other

    def matrix(self, order: Sequence[str]) -> Table:
        shown = [label for label in order if label in self.truths or label in self.answers]
        places = {answer: place for place, answer in enumerate([*shown, None], 1)}
        rows: dict[str, list[Any]] = {t: [t] + [0] * len(places) for t in shown if t in self.truths}
        for (truth, answer), count in self._pairs.items():
            rows[truth][places[answer]] = count
        # A label may itself be called "truth" or "unparsed".
        first, last = (f"({name})" if name in shown else name for name in ("truth", "unparsed"))
        return Table("Confusion matrix", [first, *shown, last], list(rows.values()), style="matrix")

    def favourite(self, noun: str = "") -> list[str]:
        """A sentence on the answer that is given far more often than it is right, if any is."""
        given, right = Counter[str](), Counter[str]()
        for (truth, answer), count in self._pairs.items():
            if answer is not None:
                given[answer] += count
                right[truth] += count
        if not (read := given.total()):
            return []
        answer = max(given, key=lambda answer: given[answer] - right[answer])
        excess, rate = given[answer] - right[answer], (given[answer] + right[answer]) / (2 * read)
        # A tenth of the replies, and three standard errors of a difference between two shares.
        if excess < max(0.1 * read, 3 * (2 * read * rate * (1 - rate)) ** 0.5):
            return []
        return [
            f"It leans to {noun}{answer!r}: {given[answer] / read:.0%} of its readable replies, "
            f"where {right[answer] / read:.0%} would be right."
        ]


def references_of(sample: Sample, target: str) -> list[str]:
    """A truth that is one text, or a list of texts that are all right."""
    value = sample.fields.get(target)
    cells = value if isinstance(value, list) else [value]
    if any(isinstance(cell, list | dict) for cell in cells):
        raise sample.fault(f"the truth in column {target!r} must be a text or a list of texts.")
    if not (references := [text for text in map(as_label, cells) if text]):
        raise sample.fault(f"the truth in column {target!r} is empty.")
    return references
