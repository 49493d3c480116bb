"""The 95% interval of one system's figure: a jackknife over whole groups."""

import math
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import numpy as np

from earmark.stats.groups import totals
from earmark.stats.metric import Floats, Ints, Metric

ALPHA = 0.05
Z = 1.959963984540054
_ROWS_AT_ONCE = 16_384
_UNITS_A_TRIAL = 30
"""A long recording's units do not all fail together, so this many count as one trial."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure and its interval. Each is None where the data cannot define it."""

    value: float | None
    low: float | None = None
    high: float | None = None


def estimate(metric: Metric, counts: Floats, groups: Ints | None = None) -> Estimate:
    """The metric over `counts`, which have a row for each sample, and its 95% interval.

    `groups` has each sample's group. Without it, each sample is a group of its own.
    """
    value = float(metric.value(counts.sum(axis=0))) if len(counts) else math.nan
    if not math.isfinite(value):
        return Estimate(None)
    if 0 < metric.bounds[0] < metric.bounds[1] < math.inf:
        return _on_scale(metric, value, counts, groups)
    if is_one_recording(metric, counts):
        return Estimate(value)
    left_out = leave_one_out(metric, totals(counts, groups))
    if groups is not None and len(left_out) < 2 <= len(counts):
        return Estimate(value)
    error = _standard_error(left_out)
    if groups is not None:
        # A few groups can look alike by luck, so the error is at least that of single samples.
        error = max(error, _standard_error(leave_one_out(metric, counts)))

    floor, ceiling = metric.bounds
    trials = int(np.count_nonzero(counts[:, metric.over[1]])) if metric.over else len(counts)
    if metric.over and metric.bounds == (0, 1):
        trials = max(trials, int(counts[:, metric.over[1]].sum() / _UNITS_A_TRIAL))
    if error < 1e-12:
        # No error in 20 clips does not prove that there will never be one.
        if metric.over and ceiling == math.inf:
            # By word, or a flawless system would get a wider interval than one with one error.
            trials = max(trials, int(counts[:, metric.over[1]].sum()))
        if metric.bounds == (-1, 1):
            unseen = _wilson(0, trials, Z)[1]  # So large a share could lie at either bound.
            low, high = (value + unseen * (bound - value) for bound in metric.bounds)
        elif metric.unit == "rate" and 0 <= value <= 1:
            low, high = _wilson(value, trials, Z)
        else:
            return Estimate(value, value, value) if len(counts) > 1 else Estimate(value)
    else:
        sizes = counts[:, [metric.over[1]]] if metric.over else np.ones((len(counts), 1))
        t = t_critical(degrees_of_freedom(totals(sizes, groups)[:, 0]))
        low, high = _interval(metric, value, error, t, left_out)
        if metric.bounds == (0, 1):
            # A few samples with nearly the same score do not prove that all would have it.
            unseen = _wilson(0, trials, Z)[1]
            low, high = min(low, value * (1 - unseen)), max(high, value + (1 - value) * unseen)
    return Estimate(value, min(max(low, floor), value), max(min(high, ceiling), value))


def is_one_recording(metric: Metric, counts: Floats) -> bool:
    """Whether all the units are in one sample, which cannot show how much samples differ.

    Its words share a voice and a line, so they are no independent trials. A sample that is one
    trial, such as a question, gets the wide interval of one trial.
    """
    if not metric.over:
        return False
    units = counts[:, metric.over[1]]
    return bool(np.count_nonzero(units) < 2 and (metric.bursty or units.sum() > 1))


def _on_scale(metric: Metric, value: float, counts: Floats, groups: Ints | None) -> Estimate:
    """The interval of a mean rating, computed as a share of its scale."""
    floor, span = metric.bounds[0], metric.bounds[1] - metric.bounds[0]
    share = replace(
        metric, value=lambda sums: (metric.value(sums) - floor) / span, bounds=(0, 1), unit="rate"
    )
    found = estimate(share, counts, groups)
    if found.low is None or found.high is None:
        return Estimate(value)
    return Estimate(value, floor + span * found.low, floor + span * found.high)


def leave_one_out(metric: Metric, rows: Floats) -> Floats:
    """The metric without each row in turn."""
    total = rows.sum(axis=0)
    starts = range(0, len(rows), _ROWS_AT_ONCE)
    return np.concatenate([metric.value(total - rows[i : i + _ROWS_AT_ONCE]) for i in starts])


def degrees_of_freedom(sizes: Floats) -> int:
    """One less than the effective number of groups, which uneven sizes lower (Kish)."""
    return max(1, round(sizes.sum() ** 2 / (sizes @ sizes)) - 1)


def _interval(
    metric: Metric, value: float, error: float, t: float, left_out: Floats
) -> tuple[float, float]:
    # Widen the interval on the side to which the groups are skewed (Johnson, 1978).
    per_skew = (2 * t * t + 1) / (6 * math.sqrt(len(left_out)))
    lean = _skew(-left_out) * per_skew
    low, high = value - t * error, value + t * error
    if metric.bounds == (0, 1) and 0 < value < 1:
        low, high = _wilson(value, value * (1 - value) / error**2, t)
        if len(left_out) > 100:
            return low, high
    elif metric.bounds[0] == 0 and value > 0:
        # Error rates are as skewed as a log-normal, even when no bad speaker was drawn to show it.
        variation = error / value * math.sqrt(len(left_out))
        high += min((3 * variation + variation**3) * per_skew, 2 * t) * error
        low = value * max(0.0, 1 - t * error / value / 2) ** 2
    return min(low, value + (lean - t) * error), max(high, value + (lean + t) * error)


def _standard_error(left_out: Floats) -> float:
    defined = left_out[np.isfinite(left_out)]
    return math.sqrt((len(defined) - 1) * defined.var()) if len(defined) > 1 else 0.0


def _skew(values: Floats) -> float:
    defined = values[np.isfinite(values)]
    if len(defined) < 3 or (spread := defined.std()) < 1e-15:
        return 0.0
    scaled = (defined - defined.mean()) / spread
    return float(np.mean(scaled * scaled * scaled))


def _wilson(rate: float, trials: float, z: float) -> tuple[float, float]:
    pull = z * z / trials
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return centre - half, centre + half


@cache
def t_critical(degrees: int, alpha: float = ALPHA) -> float:
    """The two-sided critical value of Student's t. SciPy would cost a second to import."""
    if degrees > 200:
        z = NormalDist().inv_cdf(1 - alpha / 2)
        return z + (z**3 + z) / (4 * degrees)
    # With t = sqrt(degrees) tan(angle), the density of the angle is cos(angle)^(degrees - 1).
    angles = np.linspace(0, math.pi / 2, 20_001)
    density = np.cos(angles) ** (degrees - 1)
    mass = np.concatenate([[0], np.cumsum(density[1:] + density[:-1])])
    return math.sqrt(degrees) * math.tan(np.interp((1 - alpha) * mass[-1], mass, angles))
