"""Which samples are resampled together."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.data.samples import ids, values
from earmark.errors import InputError
from earmark.runner.scoring import Sheet
from earmark.stats import bootstrap, intervals, paired, quantiles
from earmark.stats.groups import FEWEST_GROUPS, count_groups, linked, number_groups
from earmark.stats.metric import Counts, Floats, Ints, Metric
from earmark.tasks.part import Part


@dataclass(frozen=True, slots=True)
class Grouping:
    """A group's number for each sample of a part. Without numbers, each sample stands alone."""

    column: str | None = None
    numbers: Ints | None = None
    places: Ints | None = None
    """Each sample's place in the order of the ids. It is set only for a paper's bootstrap."""
    too_few: tuple[int, str] | None = None
    """The number of groups and their column, where samples stand alone for lack of groups."""
    part: str = ""
    """Tells these groups from another part's, where tests of both are corrected together."""

    def of(self, rows: Ints) -> Ints | None:
        return None if self.numbers is None else self.numbers[rows]

    def within(self, rows: Ints) -> "Grouping":
        """The grouping of some samples.

        Fewer than six groups are too few to generalise from. Their samples are then resampled one
        by one, and the result holds for those recordings only.
        """
        if self.numbers is None or self.column is None:
            return self
        count = count_groups(self.numbers[rows])
        if count >= FEWEST_GROUPS:
            return self
        return Grouping(too_few=(count, self.column) if count < len(rows) else None, part=self.part)

    def resample(self, sheet: Sheet, rows: Ints, seed: int) -> Counts | None:
        """The bootstrap's sums, if it is wanted. The order of a file's rows cannot move them."""
        if self.places is None:
            return None
        ordered = sheet.counts.values[rows[np.argsort(self.places[rows])]]
        return Counts(sheet.counts.names, bootstrap.resample(ordered, seed))

    def gaps(
        self, a: Sheet, b: Sheet, rows: Ints, metrics: Sequence[Metric], seed: int
    ) -> list[paired.Gap | None]:
        """a minus b in each metric, on those of `rows` that both answered."""
        both = rows[a.scored[rows] & b.scored[rows]]
        sums_a, sums_b = self.resample(a, both, seed), self.resample(b, both, seed)
        among = self.within(both)

        def gap(metric: Metric) -> paired.Gap | None:
            if (metric.partial or metric.censored) and len(
                own := compared(a, b, rows, metric)
            ) < len(both):
                return self.gaps(a, b, own, [metric], seed)[0] if len(own) else None
            first, second = a.counts.of(metric, both), b.counts.of(metric, both)
            if sums_a is None or sums_b is None or metric.level:
                return among.gap(metric, first, second, both, seed)
            return bootstrap.gap(metric, first, second, sums_a.of(metric), sums_b.of(metric))

        return list(map(gap, metrics))

    def estimate(self, metric: Metric, counts: Floats, rows: Ints) -> intervals.Estimate:
        """The metric and its interval, where `counts` are the metric's for `rows`."""
        if metric.level:
            return quantiles.estimate(metric.level, counts, self.of(rows))
        if metric.partial and not (held := metric.comparable(counts, counts)).all():
            return self.within(rows[held]).estimate(metric, counts[held], rows[held])
        return intervals.estimate(metric, counts, self.of(rows))

    def gap(self, metric: Metric, a: Floats, b: Floats, rows: Ints, seed: int) -> paired.Gap | None:
        """a minus b, where each holds the metric's counts for `rows`."""
        groups = self.of(rows)
        if metric.level:
            return quantiles.gap(metric.level, a, b, groups, seed)
        present = rows if groups is None else np.flatnonzero(np.bincount(groups))
        few = present.tolist() if len(present) <= paired.FLIPPED else []
        names = [(self.part, self.column, number) for number in few]
        return paired.gap(metric, a, b, groups, seed, names)


def compared(a: Sheet, b: Sheet, rows: Ints, metric: Metric) -> Ints:
    """Those of `rows` that both systems answered, with all that the metric needs."""
    both = rows[a.scored[rows] & b.scored[rows]]
    if not (metric.partial or metric.censored):
        return both
    return both[metric.comparable(a.counts.of(metric, both), b.counts.of(metric, both))]


def grouping(part: Part) -> Grouping:
    """By the part's `cluster` column, or else by speaker."""
    column = part.cluster or "speaker"
    if part.task.rules.bootstrap and part.cluster in (None, "id"):
        return Grouping(places=np.argsort(np.argsort(list(ids(part.samples)))))
    if column == "id":
        return Grouping()
    cells = values(part.samples, column)
    if all(cell is None or cell == "" for cell in cells):
        if part.cluster:
            raise InputError(f"--cluster {column}: that column is empty in every sample.")
        return Grouping()
    names: Iterable[Hashable | None] = (None if c is None or c == "" else str(c) for c in cells)
    if list in set(map(type, cells)):
        names = linked([_members(cell) for cell in cells])
    return Grouping(column, number_groups(names))


def _members(cell: object) -> list[str]:
    cells = cell if isinstance(cell, list) else [cell]
    return [str(member) for member in cells if member is not None and member != ""]
