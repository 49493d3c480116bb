"""The result in a terminal."""

import io
from collections.abc import Sequence

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from earmark.report.analysis.part import Analysis
from earmark.report.document import Document
from earmark.report.formats.diffs import worst_lines
from earmark.report.formats.terminal_columns import fit
from earmark.report.result.figures import (
    signatures,
)
from earmark.report.tables.grid import Grid
from earmark.report.tables.layout import grids
from earmark.report.wording.printable import printable
from earmark.report.wording.remarks import fault_lines, notes
from earmark.text.prose import counted

_PIPED_WIDTH = 200


def console(*, stderr: bool = False) -> Console:
    """Lines are wrapped for a person's terminal, and left whole for a file or a pipe."""
    made = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    if not made.is_terminal:
        made.width = _PIPED_WIDTH
    return made


def print_result(
    document: Document, to: Console, detailed: Sequence[Analysis] | None = None
) -> None:
    """Print the tables, notes and verdict. With `detailed`, also the worst transcripts."""

    def say(line: str, style: str = "") -> None:
        to.print(Text(printable(line), style), soft_wrap=not to.is_terminal)

    for grid in grids(document, details=detailed is not None):
        print_grid(grid, to)
    firsts = (analysis.each[0] for analysis in detailed or ())
    for title, lines in (found for analysis in firsts for found in worst_lines(analysis)):
        say(title, "bold")
        say("\n".join(f"  {line}" for line in lines) + "\n")
    for note in notes(document):
        say(f"Note: {note}", "dim")
    if not document["complete"]:
        say("Incomplete:", "bold yellow")
        for line in fault_lines(document):
            say(f"  {line}", "yellow")
    if document["created"]:
        made, reused = document["calls"]["made"], document["calls"]["reused"]
        line = f"Run {document['run']}: {counted(made, 'request')} made, {reused:,} reused."
        if lost := document["calls"].get("lost"):
            line += f" {counted(lost, 'other request')} gave no reply, and may have been billed."
        say(line, "dim")
    for signature in signatures(document):
        to.print(Text(printable(signature), "dim"), soft_wrap=True)
    to.print()
    for sentence in document["verdict"]:
        say(sentence, "bold")


def print_grid(grid: Grid, to: Console) -> None:
    to.print(Text(printable(grid.title), "bold"))
    for index, columns in enumerate(fit(grid, to.width)):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column in columns:
            side: JustifyMethod = "left" if column.is_label else "right"
            table.add_column(
                Text(column.name), justify=side, overflow="fold", max_width=column.width
            )
        for row in zip(*(column.cells for column in columns), strict=True):
            table.add_row(*map(Text, row))
        if index:
            to.print()
        to.print(table)
    if grid.note:
        to.print(Text(printable(grid.note), "dim"))
    to.print()


def plain_text(document: Document) -> str:
    text = io.StringIO()
    to = Console(file=text, width=_PIPED_WIDTH, force_terminal=False, force_jupyter=False)
    print_result(document, to)
    return text.getvalue()
