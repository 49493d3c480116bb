"""What can be measured with no reference: how far texts differ between systems and conditions."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from earmark.report.analysis.part import Analysis, SheetKey
from earmark.report.document import Disagreement, Drift, TextDistance
from earmark.stats.metric import Floats, ratio
from earmark.tasks.base import AlignedTask
from earmark.text.align import distance

_RATE = ratio("rate", "edits", "units", "lower")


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
    """Each two tested systems, apart from two settings of one swept system."""
    profiles = analysis.trial.systems
    tested = (system for system in analysis.under(condition) if profiles[system].role == "tested")
    return [
        ((a, condition), (b, condition))
        for a, b in combinations(tested, 2)
        if (profiles[a].swept or a) != (profiles[b].swept or b)
    ]


def differences(analysis: Analysis, pairs: Sequence[tuple[SheetKey, SheetKey]]) -> list[Floats]:
    """For each pair, a row for each sample: the edits, and the length of the longer text.

    A row is NaN where either text is missing. Each pair is aligned only once in an analysis.
    """
    task, samples, known = analysis.task, analysis.part.samples, analysis.text_distances
    new = {pair: np.full((len(samples), 2), np.nan) for pair in pairs if pair not in known}
    if new and isinstance(task, AlignedTask):
        sheets = {key: analysis.sheets[key] for pair in new for key in pair}
        for index, sample in enumerate(samples):
            replies = {key: own[-1] for key, s in sheets.items() if (own := s.replies(index))}
            for (a, b), counts in new.items():
                if a in replies and b in replies:
                    first, second = task.compared(sample, replies[a], replies[b])
                    counts[index] = distance(first, second), max(len(first), len(second))
    known |= new
    return [known[pair] for pair in pairs]


def summed_distances(texts: Sequence[Sequence[str]]) -> list[int]:
    """For each text, the sum of its edit distances to all the others."""
    sums = [0] * len(texts)
    for a, b in combinations(range(len(texts)), 2):
        edits = distance(texts[a], texts[b])
        sums[a], sums[b] = sums[a] + edits, sums[b] + edits
    return sums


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
