"""What a reader must be told beside the figures: what is missing, and what was assumed."""

from collections.abc import Sequence

from earmark.report.document import Document
from earmark.text.prose import counted


def notes(document: Document) -> list[str]:
    """The result's notes, after one for each system that could not do a part."""
    unfit = [
        f"{system} is not applicable to {part['name']}: {reason}"
        for part in document["parts"]
        for system, reason in part["not_applicable"].items()
    ]
    return unfit + document["notes"]


def remarks(document: Document) -> list[str]:
    """The faults and the notes, which every format prints with its tables."""
    return [f"Incomplete: {line}" for line in fault_lines(document)] + notes(document)


def fault_lines(document: Document, most: int = 10) -> Sequence[str]:
    """What is missing from an incomplete run, and why."""
    lines = []
    for fault in document["faults"][:most]:
        ids = ", ".join(fault["ids"][:3]) + (", ..." if len(fault["ids"]) > 3 else "")
        if fault["system"] is None:
            lines.append(f"unreadable ({ids}): {fault['cause']}")
        else:
            number = counted(len(fault["ids"]), "sample")
            lines.append(f"{fault['system']} has no answer for {number} ({ids}): {fault['cause']}")
    if rest := document["faults"][most:]:
        number = counted(sum(len(fault["ids"]) for fault in rest), "more sample")
        lines.append(f"... and {number}, which --json and --items list.")
    return lines
