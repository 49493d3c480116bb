"""`--repeats`: several askings of each sample, pooled so that every statistic counts it once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.report.document import Repeats
from earmark.runner.ledger import Ledger
from earmark.runner.scoring import Sheet
from earmark.stats.metric import Counts, Floats, Ints, Metric, divide

_DRAWS = 400


class RepeatSheet:
    """One repeat's sheet, read in the order of the first repeat's samples."""

    def __init__(self, sheet: Sheet, places: Ints) -> None:
        """`places` has each sample's row in the sheet, or -1 if this repeat lacks the sample."""
        self.sheet, self.places = sheet, places
        self.scored = self.rows(sheet.scored)
        self.counts = Counts(sheet.counts.names, self.rows(sheet.counts.values))

    def rows(self, values: NDArray[Any], absent: int = 0) -> NDArray[Any]:
        taken = values[self.places]
        taken[self.places < 0] = absent
        return taken


def pooled(askings: Sequence[RepeatSheet], metrics: Sequence[Metric]) -> Sheet:
    """One sheet with each sample's mean counts, in which `outcomes` has a column for each repeat.

    Use it for figures only. The replies stay in each repeat's own sheet.
    """
    sheet = copy(askings[0].sheet)
    sheet.counts = _PooledCounts(askings, metrics)
    sheet.scored = np.any([asking.scored for asking in askings], axis=0)
    sheet.unreferenced = np.any([a.rows(a.sheet.unreferenced) for a in askings], axis=0)
    sheet.outcomes = np.stack([a.rows(a.sheet.outcomes, -1) for a in askings], axis=1)
    sheet.ledger = _pooled_ledger(askings)
    sheet.failures = defaultdict(list)
    for asking in askings:
        for failure, indices in asking.sheet.failures.items():
            sheet.failures[failure] += np.flatnonzero(np.isin(asking.places, indices)).tolist()
    gathered = [a.sheet.details for a in askings if a.sheet.details is not None]
    sheet.details = gathered[0].with_repeats(gathered[1:]) if gathered else None
    return sheet


class _PooledCounts(Counts):
    """The repeats' mean counts. A quantile reads every repeat, since a mean hides slow ones."""

    def __init__(self, askings: Sequence[RepeatSheet], metrics: Sequence[Metric]) -> None:
        self._each = [asking.counts for asking in askings]
        scored = np.array([asking.scored for asking in askings])
        total = np.sum([counts.values for counts in self._each], axis=0)
        super().__init__(self._each[0].names, divide(total, scored.sum(axis=0)[:, None], 0.0))
        # The gate reads `values` alone, where a time is that of the first repeat that has one.
        for name in {name for metric in metrics if metric.level for name in metric.counts}:
            columns = np.array([counts.column(name) for counts in self._each])
            self.column(name)[:] = columns[scored.argmax(axis=0), np.arange(len(total))]

    def of(self, metric: Metric, rows: Ints | None = None) -> Floats:
        if metric.level:
            return np.hstack([counts.of(metric, rows) for counts in self._each])
        return super().of(metric, rows)


def _pooled_ledger(askings: Sequence[RepeatSheet]) -> Ledger:
    """Every call's latency, and what it costs on average to ask once."""
    ledger = Ledger(len(askings[0].places))
    calls = np.sum([a.rows(a.sheet.ledger.called) for a in askings], axis=0)
    ledger.called = calls > 0
    ledger.costs = divide(np.sum([a.rows(a.sheet.ledger.costs) for a in askings], 0), calls, 0.0)
    ledger.hours = divide(np.sum([a.rows(a.sheet.ledger.hours) for a in askings], 0), calls, 0.0)
    ledger.latencies = np.hstack([a.rows(a.sheet.ledger.latencies) for a in askings])
    ledger.seconds = sum(asking.sheet.ledger.seconds for asking in askings)
    ledger.models = sum((asking.sheet.ledger.models for asking in askings), Counter[str]())
    ledger.unread_words = askings[0].sheet.ledger.unread_words
    return ledger


class Variation:
    """How far one system's figure moves from one asking to the next, on the same samples."""

    def __init__(self, askings: Sequence[RepeatSheet], metric: Metric, seed: int) -> None:
        self._metric, self._seed = metric, seed
        self._counts = np.array([asking.counts.of(metric) for asking in askings])
        self._always = np.all([asking.scored for asking in askings], axis=0)

    def summary(self) -> Repeats:
        values = self._metric.value(self._counts.sum(axis=1))
        changed = (self._counts != self._counts[0]).any(axis=(0, 2))[self._always]
        return Repeats(
            values=[float(value) if np.isfinite(value) else None for value in values],
            changed=float(changed.mean()) if len(changed) else None,
            deviation=self._deviation(self._reruns(self._always)),
        )

    def deviation_of_gap(self, other: "Variation") -> float | None:
        """The gap's standard deviation from one run to the next.

        Both systems draw the same repeats, because one assistant's win is the other's loss.
        """
        both = self._always & other._always
        return self._deviation(self._reruns(both) - other._reruns(both))

    def _reruns(self, kept: NDArray[np.bool_]) -> Floats:
        """The figure in many simulated runs, each of which takes one repeat of each sample."""
        random, rows = np.random.default_rng(abs(self._seed)), np.flatnonzero(kept)
        picks = (random.integers(len(self._counts), size=len(rows)) for _ in range(_DRAWS))
        return self._metric.value(np.array([self._counts[p, rows].sum(axis=0) for p in picks]))

    def _deviation(self, reruns: Floats) -> float | None:
        if not np.isfinite(reruns).all():
            return None
        # Drawing from n repeats understates their variance by (n - 1) / n.
        repeats = len(self._counts)
        return float((reruns - reruns[0]).std() * np.sqrt(repeats / (repeats - 1)))
