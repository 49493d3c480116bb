"""Looks up figures, winners and systems in a result."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from earmark.report.document import (
    MODEL_FAULTS,
    CliffComparison,
    Comparison,
    Decision,
    Document,
    Figure,
    MetricInfo,
    PartInfo,
    Result,
)
from earmark.stats.intervals import ALPHA
from earmark.tasks.transcription.live_figures import TIMINGS

OPERATING = {
    "latency_p50": MetricInfo(name="latency_p50", better="lower", unit="seconds"),
    "latency_p95": MetricInfo(name="latency_p95", better="lower", unit="seconds"),
    "cost_per_hour": MetricInfo(name="cost_per_hour", better="lower", unit="number"),
    "cost_per_sample": MetricInfo(name="cost_per_sample", better="lower", unit="number"),
}
"""The figures of latency and cost that have paired tests, so that systems can be ranked by them."""
SHARES = (*MODEL_FAULTS, "coverage")
COMMON = (*SHARES, *OPERATING, "real_time_factor", "cost", "monthly_cost")
"""The figures that every task has."""


def figures(result: Result, volume: float | None = None) -> dict[str, Figure]:
    """Every figure of one result by name: metrics, fault rates, coverage, latency and cost.

    `volume` is the hours of audio in a month.
    """
    cost: Mapping[str, Any] = result.get("cost") or {}
    latency: Mapping[str, Any] = result.get("latency") or {}
    seen = result["scored"] + result.get("unreferenced", 0)
    never = Figure(value=0.0, low=0.0, high=1 - (ALPHA / 2) ** (1 / (seen or 1)))
    hour = _ranged(cost, "per_hour")
    month = (None if x is None or volume is None else x * volume for x in _ends(hour))
    return {
        **{name: result["outcome_rates"].get(name, never) for name in MODEL_FAULTS},
        "coverage": exact(result["coverage"]),
        "latency_p50": _ranged(latency, "p50"),
        "latency_p95": _ranged(latency, "p95"),
        "real_time_factor": exact(latency.get("real_time_factor")),
        "cost_per_hour": hour,
        "cost_per_sample": _ranged(cost, "per_sample"),
        "cost": exact(cost.get("total")),
        "monthly_cost": Figure(value=next(month), low=next(month), high=next(month)),
        **result["metrics"],
    }


def exact(value: float | None) -> Figure:
    """A figure with no uncertainty, whose interval is the value itself."""
    return Figure(value=value, low=value, high=value)


def winner(test: Comparison) -> str:
    """The system that is really better. Empty if it is too close to call."""
    return test[test["better"]] if test["better"] else ""


def opponent(test: Comparison, system: str) -> str:
    return test["b"] if test["a"] == system else test["a"]


def lead(
    test: Comparison | CliffComparison, better: str = "lower"
) -> tuple[str, str, float, float | None, float | None]:
    """The system that is ahead, the one behind, and the lead with its interval. `a` wins a tie."""
    difference, low, high = test["difference"], test["low"], test["high"]
    b_leads = difference > 0 if better == "lower" else difference < 0
    if b_leads != (better == "lower"):
        low, high = (None if end is None else -end + 0.0 for end in (high, low))
    ahead, behind = (test["b"], test["a"]) if b_leads else (test["a"], test["b"])
    return ahead, behind, abs(difference), low, high


def few_groups(tests: Iterable[Comparison | CliffComparison]) -> str | None:
    """Such as "3 speakers", if any of the tests holds for their recordings alone."""
    return next(filter(None, (test.get("only_for") for test in tests)), None)


def few_groups_clause(tests: Iterable[Comparison | CliffComparison]) -> str:
    """The end of a sentence on tests that hold only for a few groups. Empty for other tests."""
    return f", on these recordings of {few} only" if (few := few_groups(tests)) else ""


def control_systems(document: Document) -> set[str]:
    return {r["system"] for r in document["results"] if r.get("role") == "control"}


def excluded_systems(decision: Decision | None) -> set[str]:
    """The systems that are past one of the user's limits."""
    return {entry["system"] for entry in decision["excluded"]} if decision else set()


def overall_results(document: Document, part: PartInfo) -> list[Result]:
    """A part's results over all its samples, for each system and condition."""
    return [r for r in document["results"] if r["part"] == part["name"] and not r["slice"]]


def signatures(document: Document) -> list[str]:
    return list(dict.fromkeys(result["signature"] for result in document["results"]))


def shippable(results: Sequence[Result]) -> Sequence[Result]:
    """The results that are not of controls, or all of them where there are no others."""
    return [result for result in results if result.get("role") != "control"] or results


def has_no_references(part: PartInfo) -> bool:
    """Whether no sample of the part has a reference."""
    return 0 < part.get("unreferenced", 0) == part["samples"]


def lacks_references(part: PartInfo, metric: str = "") -> bool:
    """Whether a figure, by default the first, needs references and the part has none."""
    name = metric or part["metrics"][0]["name"]
    return has_no_references(part) and name not in (*OPERATING, *TIMINGS)


def sample_count(result: Result, metric: str) -> int:
    """The samples that a metric rests on or, for a live timing, the turns."""
    return result["turns"]["timed"] if "turns" in result and metric in TIMINGS else result["scored"]


def has_sections(document: Document) -> bool:
    """Whether the result has several parts or a mean, so that each sentence must name one."""
    return len(document["parts"]) > 1 or "means" in document


def defeats(tests: Iterable[Comparison]) -> dict[tuple[str, ...], Counter[str]]:
    """For each part, condition, slice and metric that was tested, how often each system lost."""
    found: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for test in tests:
        lost = found[test["part"], test["condition"], str(test["slice"]), test["metric"]]
        lost.update([opponent(test, winner(test))] if test["better"] else ())
    return dict(found)


def _ranged(group: Mapping[str, Any], key: str) -> Figure:
    found: Figure = group.get("intervals", {}).get(key) or exact(group.get(key))
    return found


def _ends(figure: Figure) -> tuple[float | None, ...]:
    return figure["value"], figure["low"], figure["high"]
