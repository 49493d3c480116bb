"""What can be measured with no reference: how far texts differ between systems and conditions."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from earmark.report.analysis.part import Analysis
from earmark.report.document import Disagreement, Drift, TextDistance
from earmark.stats.metric import Floats, ratio
from earmark.tasks.base import AlignedTask
from earmark.text.align import distance

_RATE = ratio("rate", "edits", "units", "lower")
SheetKey = tuple[str, str]
"""A system and a condition."""


def disagreement(analysis: Analysis) -> Iterator[Disagreement]:
    """For each two systems under test, in the first condition."""
    pairs = rivals(analysis, analysis.part.conditions[0].name)
    for (a, b), counts in zip(pairs, differences(analysis, pairs), strict=True):
        yield {"a": a[0], "b": b[0], **_rate(analysis, a[1], counts)}


def drift(analysis: Analysis) -> Iterator[Drift]:
    """For each system and condition, against the system's own text for the clean audio."""
    pairs = [
        ((system, "clean"), (system, condition))
        for system, condition in analysis.sheets
        if condition != "clean" and (system, "clean") in analysis.sheets
    ]
    for (_, (system, condition)), counts in zip(pairs, differences(analysis, pairs), strict=True):
        yield {"system": system, **_rate(analysis, condition, counts)}


def rivals(analysis: Analysis, condition: str) -> list[tuple[SheetKey, SheetKey]]:
    """Two settings of one swept system are no rivals."""
    profiles = analysis.trial.systems
    tested = (system for system in analysis.under(condition) if profiles[system].role == "tested")
    return [
        ((a, condition), (b, condition))
        for a, b in combinations(tested, 2)
        if (profiles[a].swept or a) != (profiles[b].swept or b)
    ]


def differences(analysis: Analysis, pairs: Sequence[tuple[SheetKey, SheetKey]]) -> Floats:
    """For each pair and sample: the edits, and the longer text's tokens. NaN without both texts."""
    task, cells = analysis.task, {cell for pair in pairs for cell in pair}
    counts = np.full((len(pairs), len(analysis.part.samples), 2), np.nan)
    if not pairs or not isinstance(task, AlignedTask):
        return counts
    for index, sample in enumerate(analysis.part.samples):
        replies = {cell: own[-1] for cell in cells if (own := analysis.sheets[cell].replies(index))}
        for number, (a, b) in enumerate(pairs):
            if a in replies and b in replies:
                first, second = task.compared(sample, replies[a], replies[b])
                counts[number, index] = distance(first, second), max(len(first), len(second))
    return counts


def _rate(analysis: Analysis, condition: str, counts: Floats) -> TextDistance:
    rows = np.flatnonzero(np.isfinite(counts[:, 0]))
    found = analysis.grouping.within(rows).estimate(_RATE, counts[rows], rows)
    edits, units = map(int, counts[rows].sum(axis=0))
    return TextDistance(
        part=analysis.part.name,
        condition=condition,
        rate=found.value,
        low=found.low,
        high=found.high,
        edits=edits,
        units=units,
        samples=len(rows),
    )
