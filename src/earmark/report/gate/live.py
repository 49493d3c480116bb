"""What the gate must say of live runs, beside its checks."""

from collections.abc import Iterator, Sequence

from earmark.report.document import Document
from earmark.report.gate.matching import MatchedPart
from earmark.report.gate.regression import Check, regressions
from earmark.report.result.live import DECISIVE, MISSING
from earmark.report.wording import words
from earmark.text.prose import counted

_TOO_MANY_LATE = 0.1


def ungated_regressions(
    matches: Sequence[MatchedPart], pairs: Sequence[tuple[str, str]], checks: Sequence[Check]
) -> Iterator[str]:
    """The live figures that really got worse, although the gate was not asked to hold them."""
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
    """A delay that rests on the wait may be any amount longer, so it cannot be shown no worse."""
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
    """What to say of the turns that were set aside, and whether they are too many to pass."""
    whole = (r for r in run["results"] if r["system"] in systems and not r["slice"])
    turns = [result["turns"] for result in whole if "turns" in result]
    late, timed = sum(t["late"] for t in turns), sum(t["timed"] for t in turns)
    sentence = (
        f"The {role}'s timings leave out {late:,} of {counted(late + timed, 'turn')}, for which "
        "earmark was itself late. Run it again with --fresh and a lower --concurrency."
    )
    return [sentence] * bool(late), late > _TOO_MANY_LATE * (late + timed)
