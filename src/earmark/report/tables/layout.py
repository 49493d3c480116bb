"""Which tables a result has, and their order, in every format."""

from collections.abc import Iterator

from earmark.report.document import Document, of_assistants, of_means
from earmark.report.tables.assistants import AssistantsView
from earmark.report.tables.decision import decision_table
from earmark.report.tables.grid import Grid
from earmark.report.tables.history import history_tables
from earmark.report.tables.live import LiveView
from earmark.report.tables.means import MeanView
from earmark.report.tables.part import PartView
from earmark.report.tables.review import review_table
from earmark.report.wording import words


def views(document: Document) -> list[PartView]:
    """A view of each of a suite's means, then of the assistants, and then of each part."""
    theirs, means = of_assistants(document), of_means(document)
    return [
        *(MeanView(means, part) for part in means["parts"]),
        *(AssistantsView(theirs, part) for part in theirs["parts"]),
        *((LiveView if "live" in part else PartView)(document, part) for part in document["parts"]),
    ]


def grids(document: Document, *, details: bool = False) -> Iterator[Grid]:
    """The tables that have something to show. `details` adds those that explain the errors."""
    if "plan" in document:
        from earmark.systems.hosted.prices import table_date

        rows = [
            [row["system"], f"{row['calls']:,}", f"{row['reused']:,}", words.dollars(row["cost"])]
            for row in document["plan"]
        ]
        note = f"At list prices of {table_date()}, unless earmark.toml gives others."
        yield Grid("Plan", ["system", "requests to make", "reused", "estimated cost"], rows, note)
    if "review" in document and document["comparisons"]:
        yield review_table(document)
    if decision := decision_table(document):
        yield decision
    for view in views(document):
        found = [
            view.ranking(),
            view.sweep(),
            *view.own_tables(),
            view.other_metrics() if details or not view.traits.brief else None,
            view.operations(),
            view.pairs(),
            *view.disagreement(),
            view.repeats(),
            view.conditions(),
            view.other_gaps(),
            view.cliffs(),
            view.attributions(),
            *view.slices(),
            *view.details("headline", *(("matrix", "detail") if details else ())),
            view.suspects() if details else None,
        ]
        yield from (grid for grid in found if grid and grid.rows)
    yield from history_tables(document)
