"""The tables that need no references."""

from collections.abc import Iterator

from earmark.report.document import Document, Figure, PartInfo, TextDistance
from earmark.report.tables.grid import Grid
from earmark.report.wording import words


def disagreement_tables(document: Document, part: PartInfo) -> Iterator[Grid]:
    if pairs := [row for row in document.get("disagreement", ()) if row["part"] == part["name"]]:
        rows = [[row["a"], row["b"], *_cells(row)] for row in pairs]
        note = (
            "Wrong, missing and added words between two transcripts, as a share of the longer. "
            "It does not say which is right."
        )
        columns = ["system", "against", "words that differ", "samples"]
        yield Grid("Disagreement", columns, rows, note, labels=2)
    if drift := [row for row in document.get("drift", ()) if row["part"] == part["name"]]:
        rows = [[row["system"], row["condition"], *_cells(row)] for row in drift]
        note = "Each system against its own text for the clean audio, which may itself be wrong."
        columns = ["system", "condition", "words that change", "samples"]
        yield Grid("What each condition changes", columns, rows, note, labels=2)


def _cells(row: TextDistance) -> list[str]:
    figure = Figure(value=row["rate"], low=row["low"], high=row["high"])
    return [words.figure(figure), f"{row['samples']:,}"]
