"""VoicePro-Bench's percentile bootstrap over single samples, for `--protocol paper`.

It takes one speaker's clips to be independent, so its intervals are too narrow when they are not.
"""

import math

import numpy as np

from earmark.stats.intervals import ALPHA, Estimate, is_one_recording
from earmark.stats.metric import Floats, Metric
from earmark.stats.paired import Draws, Gap

RESAMPLES = 10_000
_DRAWS_AT_ONCE = 2**16


def resample(counts: Floats, seed: int) -> Floats:
    """The summed counts of each resample. One seed draws the same samples for every system."""
    random = np.random.default_rng(abs(seed))
    size = len(counts)
    sums = np.zeros((RESAMPLES, counts.shape[1]))
    at_once = max(_DRAWS_AT_ONCE // max(size, 1), 1)
    for start in range(0, RESAMPLES if size else 0, at_once):
        rows = sums[start : start + at_once]
        drawn = random.integers(0, size, (len(rows), size)) + size * np.arange(len(rows))[:, None]
        rows[:] = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape) @ counts
    return sums


def estimate(metric: Metric, counts: Floats, sums: Floats) -> Estimate:
    """The metric and its percentile interval. `sums` are from `resample`."""
    value = float(metric.value(counts.sum(axis=0))) if len(counts) else math.nan
    if not math.isfinite(value):
        return Estimate(None)
    if len(counts) < 2 or is_one_recording(metric, counts):  # Every resample is the same.
        return Estimate(value)
    low, high = np.nanquantile(metric.value(sums), [ALPHA / 2, 1 - ALPHA / 2])
    return Estimate(value, float(low), float(high))


def gap(metric: Metric, a: Floats, b: Floats, sums_a: Floats, sums_b: Floats) -> Gap | None:
    """a minus b, from their counts and their sums under one seed. None if it is undefined."""
    if not len(a):
        return None
    difference = float(metric.value(a.sum(axis=0)) - metric.value(b.sum(axis=0)))
    if not math.isfinite(difference):
        return None
    draws = metric.value(sums_a) - metric.value(sums_b)
    draws = draws[np.isfinite(draws)]
    error = float(draws.std())
    null_error = math.hypot(error, difference / math.sqrt(len(a)))
    return Gap(difference, Draws.of(draws), len(a), error, null_error)
