"""A table of text, which each format only has to lay out."""

from dataclasses import dataclass
from heapq import nlargest
from itertools import compress
from typing import Any

from earmark.report.wording import words

_MOST_LABELS = 30
"""A matrix with more is too wide to read as text."""
_CONFUSIONS = 20
_WORDS = ("faults", "best", "gap", "remarks")
"""The columns that hold words, although they stand among the figures."""


@dataclass(frozen=True, slots=True)
class Grid:
    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""
    labels: int = 1
    """How many columns, from the left, hold names and not figures."""

    def is_label(self, column: int) -> bool:
        return column < self.labels or self.columns[column] in _WORDS


def task_grid(table: dict[str, Any]) -> Grid:
    """One of a task's own tables."""
    if table["style"] == "matrix" and matrix_size(table) > _MOST_LABELS:
        return commonest_confusions(table)
    rates = [column in table["rates"] for column in table["columns"]]
    rows = [list(map(cell, row, rates)) for row in table["rows"]]
    first = table["rows"][0] if rows else ()
    labels = next((i for i, v in enumerate(first) if not isinstance(v, str)), 1)
    return Grid(table["title"], table["columns"], rows, table["note"], max(1, labels))


def matrix_size(table: dict[str, Any]) -> int:
    """A confusion matrix's number of labels. Two columns, truth and unparsed, are not labels."""
    return len(table["columns"]) - 2


def commonest_confusions(table: dict[str, Any]) -> Grid:
    """The largest cells of a matrix, apart from its right answers."""
    first, *answers = table["columns"]
    cells = (
        (truth, answers[at], counts[at])
        for truth, *counts in table["rows"]
        for at in compress(range(len(counts)), counts)
        if answers[at] != truth
    )
    rows = [list(map(cell, row)) for row in nlargest(_CONFUSIONS, cells, key=lambda row: row[2])]
    note = (
        f"With {matrix_size(table):,} labels, only the commonest confusions are shown. "
        "--json has the whole matrix."
    )
    return Grid(table["title"], [first, "answer", "count"], rows, note, labels=2)


def cell(value: Any, rate: bool = False) -> str:
    """A value of a task's own table, as text."""
    if value is None:
        return ""
    if isinstance(value, bool | str) or not isinstance(value, int | float):
        return str(value)
    if rate:
        return words.quantity(value)
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3g}"
