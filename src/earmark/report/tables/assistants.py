"""The assistants' figures as tables, which come before the judges'."""

from collections import Counter

from earmark.judge.standings import STRENGTH
from earmark.report.document import Document, PartInfo, Result
from earmark.report.tables.cells import with_range
from earmark.report.tables.grid import Grid
from earmark.report.tables.part import PartView
from earmark.report.wording import words
from earmark.text.prose import counted

_TIMES = (
    "First sound is the wait until a listener hears something. A whole reply is the wait for its "
    "last sample."
)


class AssistantsView(PartView):
    """`document` holds the assistants' figures in the place of the judges'."""

    noun = "assistant"
    beside_ranking = "The figures are win rates, with a tie as half a win."

    def __init__(self, document: Document, part: PartInfo) -> None:
        super().__init__(document, part)
        self.metrics = [m for m in self.metrics if not m["name"].startswith("first_sound")]

    @property
    def title(self) -> str:
        judge = self.document["assistants"]["judge"]
        title = f"{self.part['name']}: {counted(self.part['samples'], 'prompt')}"
        return f"{title}, judged by {judge}" if judge else title

    def other_metrics(self) -> Grid:
        shown = self.metrics[len(self.headline) :]
        rows = [
            [r["system"], *(words.figure(r["metrics"][m["name"]], m["unit"]) for m in shown)]
            for r in self.ranked
            if shown and r["scored"]
        ]
        return Grid("Strength", [self.noun, *map(self.name_of, shown)], rows, STRENGTH)

    def operations(self) -> Grid:
        made = [result for result in self.ranked if result.get("cost")]
        wins = Counter(
            (test[test["better"]], test["metric"])
            for test in self.document["comparisons"]
            if test["better"] and test["part"] == self.part["name"]
        )
        rows = []
        for result in made:
            cells = _operations(result)
            rows.append([result["system"]])
            for metric, text in cells.items():
                lowest = 0 < wins[result["system"], metric] == len(made) - 1
                rows[-1].append("*" * lowest + text)
        starred = any(text.startswith("*") for row in rows for text in row[1:])
        note = _TIMES + " * Really the lowest, by a paired test with each other one." * starred
        columns = [self.noun, "per reply", "first sound p50", "first sound p95", "whole reply p50"]
        return Grid("Cost and time to first sound", columns, rows, note)

    def pairs(self) -> Grid:
        grid = super().pairs()
        note = "Each row rests on the pairs of those two alone, and is corrected for the others."
        return Grid("Head to head", grid.columns, grid.rows, note, grid.labels)

    def _order(self, result: Result) -> tuple[bool, float]:
        """By strength, which allows for whom each assistant met."""
        strength = result["metrics"]["strength"]["value"]
        return super()._order(result) if strength is None else (False, -strength)


def _operations(result: Result) -> dict[str, str]:
    cost, latency = result["cost"], result.get("latency")
    assert cost is not None
    price = cost.get("intervals", {})["per_sample"]
    times = {name: result["metrics"][name] for name in ("first_sound_p50", "first_sound_p95")}
    if latency:
        times["latency_p50"] = latency.get("intervals", {})["p50"]
    cells = {"cost_per_sample": words.dollars(price["value"]) + with_range(price, words.dollars)}
    for name in ("first_sound_p50", "first_sound_p95", "latency_p50"):
        value = times[name]["value"] if name in times else None
        interval = "" if value is None else with_range(times[name], "{:.2f}".format)
        cells[name] = "" if value is None else f"{value:.2f} s{interval}"
    return cells
