"""Writes prices, latencies, counts and suspect references as the cells of a table."""

from collections.abc import Callable, Mapping
from typing import Any

from earmark.report.document import MODEL_FAULTS, Result, Suspect
from earmark.report.tables.grid import cell
from earmark.report.wording import words


def suspect_cell(suspect: Suspect) -> str:
    if "span" not in suspect:
        return cell(suspect["reference"])[:200]
    return f"… {suspect['before']} [{suspect['reference']}] {suspect['after']} …"


def price_cell(cost: Mapping[str, Any], key: str) -> str:
    if cost[key] is None:
        return "unknown" if cost["total"] is None else ""
    return words.dollars(cost[key]) + _range(cost, key, words.dollars)


def latency_cell(latency: Mapping[str, Any], key: str) -> str:
    return f"{latency[key]:.2f} s" + _range(latency, key, "{:.2f}".format)


def _range(figures: Mapping[str, Any], key: str, write: Callable[[float], str]) -> str:
    return with_range(figures.get("intervals", {}).get(key, {}), write)


def with_range(found: Mapping[str, Any], write: Callable[[float], str]) -> str:
    """The interval in brackets, unless it is too narrow to show."""
    low, high = (None if found.get(end) is None else write(found[end]) for end in ("low", "high"))
    if low == high:
        return ""
    if low and high:
        return f" ({low} to {high})"
    return f" ({low} or more)" if low else f" (up to {high})"


def scored_cell(result: Result) -> str:
    if result["coverage"] == 1:
        return f"{result['scored']:,}"
    return f"{round(result['coverage'] * result['samples']):,} of {result['samples']:,}"


def slice_size(result: Result, needs_reference: bool) -> tuple[int, int]:
    """The samples that a figure rests on, and those that it would had no request failed."""
    if needs_reference:
        return result["scored"], result["samples"] - result.get("unreferenced", 0)
    return round(result["coverage"] * result["samples"]), result["samples"]


def share_cell(some: int, whole: int) -> str:
    return f"{some:,} of {whole:,}" if some < whole else f"{whole:,}"


def prose_cell(result: Result) -> str:
    return words.quantity(result["from_prose"]) if result.get("from_prose") else ""


def faults_cell(result: Result) -> str:
    rates = result["outcome_rates"]
    return ", ".join(
        f"{words.quantity(rates[name]['value'])} {name.replace('_', ' ')}"
        for name in MODEL_FAULTS
        if name in rates
    )
