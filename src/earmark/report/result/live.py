"""The names of the live figures and of swept systems, and the counts of timed turns."""

from collections.abc import Iterable
from typing import NamedTuple

from earmark.report.document import Document, Result
from earmark.text.prose import listed

P50, P95, CUT_OFFS = "final_latency_p50", "final_latency_p95", "cut_off_rate"
MISSING = "missing_final_rate"
HEADLINE = ("wer", P50, P95, CUT_OFFS)
DECISIVE = (*HEADLINE, MISSING)
"""The verdict reports a real gap in any of these, whichever metric ranks the systems."""


class TurnTotals(NamedTuple):
    timed: int
    late: int
    """The turns that were set aside, because earmark itself was late with their audio."""

    @property
    def total(self) -> int:
        return self.timed + self.late

    @property
    def too_many_late(self) -> bool:
        """Whether over a tenth are late, so that the timings cannot be trusted."""
        return self.late > 0.1 * self.total


def turn_totals(results: Iterable[Result]) -> TurnTotals:
    turns = [result["turns"] for result in results if "turns" in result]
    return TurnTotals(sum(t["timed"] for t in turns), sum(t["late"] for t in turns))


def swept(document: Document) -> dict[str, str]:
    """Maps the name of each setting of a sweep, `NAME@VALUE`, to the system's own name."""
    curves = document.get("curves", ())
    return {point["system"]: curve["system"] for curve in curves for point in curve["points"]}


def named(document: Document, systems: Iterable[str]) -> str:
    """A list of systems, in which the settings of one are together: "acme (at 0.2 and 0.5)"."""
    bases, families = swept(document), dict[str, list[str]]()
    for system in systems:
        families.setdefault(bases.get(system, system), []).append(system)

    def name(base: str, own: list[str]) -> str:
        settings = [system.removeprefix(f"{base}@") for system in bases if system in own]
        return f"{base} (at {listed(settings)})" if len(own) > 1 else own[0]

    return listed([name(*family) for family in families.items()])
