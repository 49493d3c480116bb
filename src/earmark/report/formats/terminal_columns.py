"""Fits a table to a terminal without breaking a name or a figure."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rich.cells import cell_len

from earmark.report.tables.grid import Grid
from earmark.report.wording.printable import printable

_GAP = 2
_LONGEST_WORD = 32
"""A longer word is broken, or a sentence in a script without spaces would fill the line."""


@dataclass(slots=True)
class FittedColumn:
    """A column's text, with the width that it wants and the least that it can take."""

    name: str
    cells: list[str]
    is_label: bool
    width: int
    least: int


def fit(grid: Grid, room: int) -> Iterator[list[FittedColumn]]:
    """One or more tables, each at most `room` characters wide.

    To make room, intervals first move under their figures, then text wraps, and then columns move
    to another table.
    """
    columns = [_column(grid, index, stacked=False) for index in range(len(grid.columns))]
    if _span(column.width for column in columns) > room:
        columns = [_column(grid, index, stacked=True) for index in range(len(grid.columns))]
    labels = columns[: grid.labels]
    shown: list[FittedColumn] = []
    for column in columns[grid.labels :]:
        if shown and _span(c.least for c in (*labels, *shown, column)) > room:
            yield _narrowed([*labels, *shown], room)
            shown = []
        shown.append(column)
    yield _narrowed([*labels, *shown], room)


def _column(grid: Grid, index: int, *, stacked: bool) -> FittedColumn:
    name, is_label = printable(grid.columns[index]), grid.is_label(index)
    cells = [printable(row[index]) for row in grid.rows]
    if stacked and not is_label:
        cells = [cell.replace(" (", "\n(") for cell in cells]
    lines = [line for cell in cells for line in cell.splitlines()]
    whole = [word for line in lines for word in line.split()] if is_label else lines
    least = min(_LONGEST_WORD, _widest([*name.split(), *whole]))
    return FittedColumn(name, cells, is_label, _widest([name, *lines]), least)


def _narrowed(columns: list[FittedColumn], room: int) -> list[FittedColumn]:
    columns = [replace(column, width=min(column.width, room)) for column in columns]
    while _span(column.width for column in columns) > room:
        if not (loose := [column for column in columns if column.width > column.least]):
            break
        max(loose, key=lambda column: column.width).width -= 1
    return columns


def _widest(texts: Iterable[str]) -> int:
    return max(map(cell_len, ["-", *texts]))


def _span(widths: Iterable[int]) -> int:
    return sum(width + _GAP for width in widths) - _GAP
