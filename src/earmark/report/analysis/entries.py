"""Converts estimates and paired tests into the entries of the result document."""

import math

from earmark.report.document import Cell, Comparison, Figure
from earmark.report.wording import words
from earmark.runner.grouping import Grouping
from earmark.stats import intervals, paired
from earmark.stats.metric import Metric


def comparison(
    cell: Cell,
    pair: tuple[str, str],
    metric: Metric,
    test: paired.Difference,
    samples: int,
    resampled: str,
    few: str | None,
) -> Comparison:
    """The entry for a paired test of a minus b. `few` is what `only_for` gave."""
    a_wins = (test.difference > 0) == (metric.better == "higher")
    return {
        "a": pair[0],
        "b": pair[1],
        "part": cell["part"],
        "task": cell["task"],
        "condition": cell["condition"],
        "slice": cell["slice"],
        "metric": metric.name,
        "difference": test.difference,
        "low": test.low,
        "high": test.high,
        "p": test.p,
        "better": None if not test.real else "a" if a_wins else "b",
        "samples": samples,
        "resampled": resampled,
        "groups": test.groups,
        "only_for": few,
        "enough": test.enough,
        "samples_needed": round_up_estimate(samples * test.growth) if test.growth else None,
    }


def only_for(among: Grouping) -> str | None:
    """Such as "3 speakers", if the groups are too few to resample. Otherwise None."""
    return words.groups(*among.too_few) if among.too_few else None


def plain_number(count: float) -> float:
    """A whole count as an integer, so that JSON shows 240 and not 240.0."""
    return int(count) if count == int(count) else float(count)


def as_figure(estimate: intervals.Estimate) -> Figure:
    return Figure(value=estimate.value, low=estimate.low, high=estimate.high)


def round_up_estimate(number: float) -> int:
    """Rounded up to two significant digits."""
    step = int(10 ** max(0, math.floor(math.log10(number)) - 1))
    return math.ceil(number / step) * step
