"""References that were corrected from the systems' own draft, and the bias that this gives."""

from collections.abc import Sequence
from operator import countOf

from earmark.data.sample import Sample
from earmark.data.samples import values
from earmark.text.prose import counted

ORIGIN = "reference_from"
"""The column in which `earmark review` says how it came by a reference."""
DRAFT, REVIEWED = "draft", "review"

LEAN = (
    "A corrected draft leans towards the systems that made it, since a mistake that the person "
    "misses counts as right for them. In a simulation, missing one mistake in ten hid 4% to 7% of "
    "their errors, and checking only the marked places hid 23% to 50%."
)
"""The figures are from benchmarks/drafts.py."""


def notes(samples: Sequence[Sample]) -> list[str]:
    number = countOf(values(samples, ORIGIN), DRAFT)
    return [f"{counted(number, 'reference')} began as the systems' draft. {LEAN}"] * bool(number)
