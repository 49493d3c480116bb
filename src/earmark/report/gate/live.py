"""The gate's notes and doubts on live runs."""

from collections.abc import Iterator, Sequence

from earmark.report.document import Document
from earmark.report.gate.matching import MatchedPart
from earmark.report.gate.regression import Check, regressions
from earmark.report.result.live import DECISIVE, MISSING, turn_totals
from earmark.report.wording import words
from earmark.text.prose import counted


def ungated_regressions(
    matches: Sequence[MatchedPart], pairs: Sequence[tuple[str, str]], checks: Sequence[Check]
) -> Iterator[str]:
    """A note for each live figure that really got worse, but was not among those gated."""
    live = [match for match in matches if match.baseline.task.live_mode]
    known = {metric.name for match in live for metric in match.baseline.task.metrics}
    if names := known.intersection(DECISIVE) - {check["metric"] for check in checks}:
        for check in regressions(live, pairs, sorted(names), 0.0, {})[0]:
            if check["status"] == "fail" and not check["slice"]:
                unit = check["unit"]
                yield (
                    f"{check['candidate_system']} really got worse in "
                    f"{words.metric_name(check['metric'], check['task'])} ({check['part']}, "
                    f"{check['condition']}), from {words.quantity(check['baseline'], unit)} to "
                    f"{words.quantity(check['candidate'], unit)}. To fail on that, add --metric "
                    f"{check['metric']}."
                )


def lower_bounds(run: Document, checks: Sequence[Check]) -> Iterator[str]:
    """A doubt for each gated delay that is only a lower bound, and so may hide a regression."""
    gated = {(c["part"], c["condition"], c["candidate_system"], c["metric"]) for c in checks}
    for r in (result for result in run["results"] if not result["slice"]):
        for name, figure in r["metrics"].items():
            if figure.get("at_least") and (r["part"], r["condition"], r["system"], name) in gated:
                yield (
                    f"The candidate's {words.metric_name(name, r['task'])} ({r['system']}, "
                    f"{r['condition']}) is only a lower bound, since some turns outlasted the "
                    f"wait. Run both again with a longer `wait`, or hold {MISSING} instead."
                )


def late_turns(run: Document, role: str, systems: Sequence[str]) -> tuple[list[str], bool]:
    """A sentence on the late turns, if there are any, and whether they are too many to pass."""
    whole = (r for r in run["results"] if r["system"] in systems and not r["slice"])
    turns = turn_totals(whole)
    sentence = (
        f"The {role}'s timings leave out {turns.late:,} of {counted(turns.total, 'turn')}, for "
        "which earmark was itself late. Run it again with --fresh and a lower --concurrency."
    )
    return [sentence] * bool(turns.late), turns.too_many_late
