"""What the page shows of one part, made ready for the template."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from earmark.report.document import MODEL_FAULTS
from earmark.report.plots.part import Plots
from earmark.report.plots.svg import colour, span
from earmark.report.tables.cells import faults_cell
from earmark.report.tables.grid import Grid, commonest_confusions, matrix_size
from earmark.report.tables.part import PartView
from earmark.report.wording import words

_MOST_LABELS = 100
"""A matrix with more is shown as its commonest confusions."""


@dataclass(frozen=True, slots=True)
class RankingRow:
    """A row of the ranking."""

    rank: str
    name: str
    figures: list[tuple[str, str]]
    """Each headline metric's value and interval."""
    bar: tuple[float, float, float] | None
    """The first metric's low end, value and high end, in percent of the column's width."""
    colour: str | None
    """None for a baseline or a published figure."""
    faults: str = ""


@dataclass(frozen=True, slots=True)
class Matrix:
    title: str
    columns: list[str]
    rows: list[tuple[str, list[tuple[str, float]]]]
    """The truth, then each count with its share of the row."""
    note: str
    confusions: Grid
    """What is shown in its place on a screen that is too narrow for it."""


class Section:
    """The plots, ranking rows and matrices of one part."""

    def __init__(self, view: PartView) -> None:
        self.view = view
        self.plots = Plots(view).all()
        self.metric_names = list(map(view.name_of, view.headline))

    def curves(self) -> list[str]:
        return [svg for name, svg in self.plots.items() if name.startswith("curve")]

    def verdict(self) -> list[str]:
        """This part's sentences in the verdict of a suite."""
        label = f"{self.view.part['name']}: "
        sentences = self.view.document["verdict"]
        return [text.removeprefix(label) for text in sentences if text.startswith(label)]

    def standings(self) -> list[RankingRow]:
        view = self.view
        key = view.metric["name"]
        keys = {metric["name"] for metric in view.headline}
        references = {name: bar for name, bar in view.references().items() if keys & set(bar)}
        ends = [end for result in view.ranked for end in span(result["metrics"][key])]
        ends += [bar[key] for bar in references.values() if key in bar]
        least, most = min([0.0, *ends]), max([1e-9, *ends])

        def place(low: float, value: float, high: float) -> tuple[float, float, float]:
            low, value, high = (
                round(100 * (v - least) / (most - least), 1) for v in (low, value, high)
            )
            return low, value, high

        ranks = [result["rank"] for result in view.ranked]
        rows = []
        for index, result in enumerate(view.ranked):
            rank, first = result["rank"], result["metrics"][key]
            figures = [
                (
                    words.value_of(f, m["unit"]),
                    words.interval(f["low"], f["high"], m["unit"]),
                )
                for m in view.headline
                for f in [result["metrics"][m["name"]]]
            ]
            shown = "" if rank is None else f"{rank}{'=' if ranks.count(rank) > 1 else ''}"
            bar = None if first["value"] is None else place(*span(first))
            rows.append(
                RankingRow(
                    shown, view.marked(result), figures, bar, colour(index), faults_cell(result)
                )
            )
        for name, values in references.items():
            figures = [(view.reference(values, m), "") for m in view.headline]
            bar = place(*[values[key]] * 3) if key in values else None
            rows.append(RankingRow("", name, figures, bar, None))
        return rows

    def outcomes(self) -> Grid:
        results = [result for result in self.view.results if not result["slice"]]
        every = ("ok", *MODEL_FAULTS, "error", "unreadable")
        kinds = [kind for kind in every if any(kind in r["outcomes"] for r in results)]
        rows = [
            [r["system"], r["condition"], words.quantity(r["coverage"])]
            + [f"{r['outcomes'].get(kind, 0):,}" for kind in kinds]
            for r in results
        ]
        columns = ["system", "condition", "coverage", *(kind.replace("_", " ") for kind in kinds)]
        if any(r.get("from_prose") for r in results):
            columns.append("read from prose")
            for row, result in zip(rows, results, strict=True):
                row.append(words.quantity(result.get("from_prose")))
        note = (
            "A failed request (error) and broken audio (unreadable) are not the model's doing, and "
            "lower the coverage. Every other outcome is scored as given."
        )
        return Grid("Outcomes and coverage", columns, rows, note, labels=2)

    def matrices(self) -> Iterator[Matrix]:
        for table in self.view.task_tables("matrix"):
            if matrix_size(table) <= _MOST_LABELS:
                rows = list(map(_shaded, table["rows"]))
                yield Matrix(
                    table["title"],
                    table["columns"],
                    rows,
                    table["note"],
                    commonest_confusions(table),
                )

    def confusions(self) -> list[Grid]:
        """In place of the matrices that are too large to draw."""
        tables = self.view.task_tables("matrix")
        return [commonest_confusions(t) for t in tables if matrix_size(t) > _MOST_LABELS]


def _shaded(row: list[Any]) -> tuple[str, list[tuple[str, float]]]:
    total = sum(count or 0 for count in row[1:]) or 1
    return str(row[0]), [(f"{n:g}" if n else "", round((n or 0) / total, 2)) for n in row[1:]]
