"""A metric's change between two conditions, as a metric of its own.

So the usual paired test can ask whether two systems change by different amounts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.stats.metric import Floats, Metric


def as_change(
    metric: Metric, counts: Sequence[tuple[Floats, Floats]]
) -> tuple[Metric, list[Floats]]:
    """The metric "after minus before", and each system's counts for it.

    `counts` has each system's counts for `metric`, before and after, on the same samples.
    None of them may lack what a partial metric needs.
    """
    span = metric.bounds[1] - metric.bounds[0]
    change = replace(metric, bounds=(-span, span), reported=None, partial=False)
    if metric.is_ratio and all(np.array_equal(old[:, 1], new[:, 1]) for old, new in counts):
        change = replace(change, counts=metric.counts[:2])
        return change, [np.column_stack([new[:, 0] - old[:, 0], new[:, 1]]) for old, new in counts]

    def value(sums: Floats) -> Floats:
        before, after = np.split(sums, 2, axis=-1)
        # Rounded, or the last bit of two equal changes would differ alike in every group.
        return np.round(metric.value(after) - metric.value(before), 12)

    names = tuple(f"{when}:{name}" for when in ("before", "after") for name in metric.counts)
    change = replace(change, counts=names, value=value, is_ratio=False)
    return change, [np.hstack(pair) for pair in counts]
