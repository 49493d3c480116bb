"""The live figures that a choice rests on, and the names of swept systems."""

from collections.abc import Iterable

from earmark.report.document import Document
from earmark.text.prose import listed

P50, P95, CUT_OFFS = "final_latency_p50", "final_latency_p95", "cut_off_rate"
MISSING = "missing_final_rate"
HEADLINE = ("wer", P50, P95, CUT_OFFS)
DECISIVE = (*HEADLINE, MISSING)
"""A real gap in one of these reaches the verdict, whatever the ranking goes by."""


def swept(document: Document) -> dict[str, str]:
    """For each setting of a sweep, the system that it is of."""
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
