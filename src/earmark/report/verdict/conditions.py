"""The verdict's sentences on what each system loses to noise and the other conditions."""

from collections.abc import Iterator

from earmark.report.analysis.robustness import BREAK, snr_of
from earmark.report.document import Document, MetricInfo, PartInfo, Robustness
from earmark.report.result.figures import (
    few_groups_clause,
)
from earmark.report.wording import words
from earmark.stats.intervals import ALPHA
from earmark.text.prose import listed


def noise(
    document: Document, part: PartInfo, guessing: set[str], controls: set[str]
) -> Iterator[str]:
    """One sentence on the noise level at which each system breaks.

    `guessing` are the systems that do no better than chance on clean audio.
    """
    metric = part["metrics"][0]
    if metric["unit"] != "rate" or metric["better"] == "neither":
        return
    clauses, unsure = [], []
    for row in document["robustness"]:
        system, snr = row["system"], row["breaks_at"]
        levels = [loss["snr"] for loss in row["losses"] if loss["snr"] is not None]
        if row["part"] != part["name"] or not levels or system in controls:
            continue
        if snr is None and system in guessing:
            continue
        if snr is None:
            clauses.append(f"{system} holds down to {min(levels):g} dB")
        elif row["broken_throughout"]:
            clauses.append(f"{system} is already broken at {snr:g} dB")
        else:
            clauses.append(f"{system} breaks at about {round(snr)} dB")
        if not _sure(row, metric, min(levels)):
            unsure.append(system)
    if clauses:
        doubt = f" More samples are needed to be sure of that for {listed(unsure)}."
        yield (
            f"In noise, {listed(clauses)} (broken means {BREAK * 100:.0f} points worse "
            f"than on clean audio).{doubt if unsure else ''}"
        )


def collapses(document: Document, part: PartInfo, controls: set[str]) -> Iterator[str]:
    """The real losses of at least `BREAK` that the sentence on noise does not already report."""
    metric = part["metrics"][0]
    if metric["unit"] != "rate" or metric["better"] == "neither":
        return
    sign, found = 1 if metric["better"] == "lower" else -1, dict[str, list[str]]()
    for row in document["robustness"]:
        if row["part"] != part["name"] or row["system"] in controls:
            continue
        for loss in row["losses"]:
            told = loss["snr"] is not None and row["breaks_at"] is not None
            if not told and loss["p"] < ALPHA and round(sign * loss["difference"], 12) >= BREAK:
                size = words.size(loss["difference"], metric)
                found.setdefault(loss["condition"], []).append(f"{size} for {row['system']}")
    name = words.metric_name(metric["name"], part["task"])
    for condition, losses in found.items():
        yield (
            f"{words.capitalised(name)} collapses {words.where(condition)}: "
            f"it is worse than on clean audio by {listed(losses)}."
        )


def cliffs(document: Document, part: PartInfo, guessing: set[str]) -> Iterator[str]:
    """The systems that really lose more to noise than others do."""
    tests = [c for c in document.get("cliff_comparisons", ()) if c["part"] == part["name"]]
    flatter: dict[str, list[str]] = {}
    for test in tests:
        steep, flat = (test["a"], test["b"]) if test["steeper"] == "a" else (test["b"], test["a"])
        if test["steeper"] and flat not in guessing:
            flatter.setdefault(steep, []).append(flat)
    if flatter:
        snrs = (snr_of(tests[0]["start"]), snr_of(tests[0]["end"]))
        start, end = ("clean audio" if snr is None else f"{snr:g} dB" for snr in snrs)
        clauses = "; ".join(f"{s} loses more than {listed(f)}" for s, f in flatter.items())
        scope = few_groups_clause(tests)
        yield f"From {start} to {end}, {clauses} (by a paired test{scope})."


def _sure(row: Robustness, metric: MetricInfo, snr: float) -> bool:
    """Whether the loss's interval in the loudest noise supports "breaks" or "holds"."""
    loss = next(loss for loss in row["losses"] if loss["snr"] == snr)
    if loss["low"] is None or loss["high"] is None:
        return False
    sign = 1 if metric["better"] == "lower" else -1
    least, most = sorted((sign * loss["low"], sign * loss["high"]))
    return most < BREAK if row["breaks_at"] is None else least > 0
