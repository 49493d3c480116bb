"""What a system's answers cost and how long they took, as figures like any other."""

import math

import numpy as np

from earmark.report.analysis.entries import as_figure
from earmark.report.document import Cost, RequestLatency
from earmark.report.result.figures import exact
from earmark.runner.grouping import Grouping
from earmark.runner.ledger import Ledger
from earmark.stats.metric import Floats, Ints, Metric, quantile, ratio

_UNCAPPED = (0.0, math.inf)
METRICS = (
    quantile("latency_p50", "latency", "calls", 0.5, "lower"),
    quantile("latency_p95", "latency", "calls", 0.95, "lower"),
    ratio("cost_per_hour", "cost", "hours", "lower", _UNCAPPED, "number"),
    ratio("cost_per_sample", "cost", "samples", "lower", _UNCAPPED, "number"),
)


def counts(ledger: Ledger, metric: Metric, rows: Ints) -> Floats:
    """The counts of one of `METRICS`, for some samples."""
    if metric.level:
        return ledger.latencies[rows]
    per = ledger.hours if metric.counts[1] == "hours" else ledger.called
    return np.stack([ledger.costs[rows], per[rows]], axis=1)


def figures(
    ledger: Ledger, grouping: Grouping, *, by_hour: bool
) -> tuple[Cost | None, RequestLatency | None]:
    """One system's cost and latency, or None for each if it made no request.

    Without `by_hour`, the figures that depend on the audio's length are left out.
    """
    if not len(rows := np.flatnonzero(ledger.called)):
        return None, None
    among = grouping.within(rows)
    estimates = (among.estimate(metric, counts(ledger, metric, rows), rows) for metric in METRICS)
    p50, p95, hour, sample = map(as_figure, estimates)
    if not by_hour:
        hour = exact(None)
    total, waited = float(ledger.costs.sum()), float(ledger.latencies[:, ::2].sum())
    return (
        Cost(
            total=None if math.isnan(total) else total,
            per_hour=hour["value"],
            per_sample=sample["value"],
            intervals={"per_hour": hour, "per_sample": sample},
        ),
        RequestLatency(
            p50=p50["value"] or 0.0,
            p95=p95["value"] or 0.0,
            real_time_factor=waited / ledger.seconds if by_hour and ledger.seconds else None,
            intervals={"p50": p50, "p95": p95},
        )
        # A job that an earlier run began has a cost, but no latency.
        if ledger.latencies[:, 1::2].any()
        else None,
    )


def at_price(cost: Cost | None, per_hour: float) -> Cost:
    """The cost with the user's own price for an hour, which replies in a file have too."""
    if cost is None or cost["per_hour"] is None:
        cost = Cost(total=None, per_hour=None, per_sample=None)
    intervals = cost.get("intervals", {}) | {"per_hour": exact(per_hour)}
    return cost | {"per_hour": per_hour, "intervals": intervals}
