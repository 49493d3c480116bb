"""The tables of one part of a result, which the terminal, the page and every format show."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from earmark.report.analysis.slices import slice_name
from earmark.report.document import (
    CliffComparison,
    Comparison,
    Document,
    MetricInfo,
    PairedChange,
    PartInfo,
    Result,
)
from earmark.report.result.figures import (
    excluded_systems,
    few_groups,
    lacks_references,
    lead,
    sample_count,
)
from earmark.report.tables.cells import (
    faults_cell,
    latency_cell,
    price_cell,
    prose_cell,
    scored_cell,
    share_cell,
    slice_size,
    suspect_cell,
)
from earmark.report.tables.disagreement import disagreement_tables
from earmark.report.tables.grid import Grid, cell, task_grid
from earmark.report.verdict.gaps import other_gaps
from earmark.report.wording import glossary, words
from earmark.tasks.registry import traits
from earmark.tasks.transcription.live_figures import TIMINGS
from earmark.text.prose import counted

_CAUSES = {
    "mishearing": "lost by mishearing",
    "language model": "lost by the language model",
    "hearing the voice": "gained by hearing the voice",
    "hearing anything": "gained by having the audio",
}


class PartView:
    """One part of a result, with a method for each of its tables.

    A table with nothing to show has no rows, or is None.
    """

    noun = "system"
    beside_ranking = ""
    """A note under the ranking, for figures whose names do not explain them."""

    def __init__(self, document: Document, part: PartInfo) -> None:
        self.document, self.part = document, part
        self.traits = traits(part["task"])
        self.metric = part["metrics"][0]
        self.results = [r for r in document["results"] if r["part"] == part["name"]]
        self.tests = [
            c
            for c in document["comparisons"]
            if c["part"] == part["name"] and c["metric"] == self.metric["name"]
        ]
        self.condition = part["conditions"][0]
        whole = [r for r in self.results if not r["slice"] and r["condition"] == self.condition]
        self.ranked = sorted(whole, key=self._order) if part["ranks"] else whole
        """Each system's result over all samples in the first condition, the best first."""
        self.metrics = [
            m
            for m in part["metrics"]
            if m is self.metric or any(r["metrics"][m["name"]]["value"] is not None for r in whole)
        ]
        """Those that are defined on this data."""
        self.unreferenced = lacks_references(part)
        self.ranks = part["ranks"]
        self.headline = self.metrics[: self.traits.headline_metrics]

    def name_of(self, metric: MetricInfo) -> str:
        return words.metric_name(metric["name"], self.part["task"])

    def marked(self, result: Result) -> str:
        """The system's name, and why it cannot be shipped if that is so."""
        if (name := result["system"]) in excluded_systems(self.document.get("decision")):
            return f"{name} (ruled out)"
        return name + " (control)" * (result.get("role") == "control")

    def ranking(self) -> Grid | None:
        if not self.ranked:
            return None
        shown = self.headline
        counts = [
            self.counts(r) | {"from prose": prose_cell(r), "faults": faults_cell(r)}
            for r in self.ranked
        ]
        rows = [
            [self.marked(r), *(self.cell(r, m) for m in shown), *own.values()]
            for r, own in zip(self.ranked, counts, strict=True)
        ]
        for name, bar in self.references().items():
            cells = [self.reference(bar, m) for m in shown]
            rows += [[name, *cells, *[""] * len(counts[0])]] if any(cells) else []
        columns = [self.noun, *map(self.name_of, shown), *counts[0]]
        used = [n for n in range(len(columns)) if any(row[n] for row in rows)]
        columns, *rows = ([line[n] for n in used] for line in (columns, *rows))
        title = self.title
        if len(self.part["conditions"]) > 1:
            title += f", {self.condition}"
        notes = [self.beside_ranking, self.meanings, "95% intervals in brackets.", self.citation]
        note = " ".join(filter(None, notes))
        return Grid(title, columns, rows, "" if self.unreferenced else note)

    def cell(self, result: Result, metric: MetricInfo) -> str:
        if not sample_count(result, metric["name"]):
            return ""
        return words.figure(result["metrics"][metric["name"]], metric["unit"])

    def counts(self, result: Result) -> dict[str, str]:
        """The samples that are scored, and those that were answered and have no reference."""
        if "unreferenced" not in result:
            return {"scored": scored_cell(result), "no reference": ""}
        scored = f"{result['scored']:,}" if result["scored"] else ""
        return {"scored": scored, "no reference": f"{result['unreferenced']:,}"}

    @property
    def meanings(self) -> str:
        return glossary.meaning(self.metric["name"], self.part["task"])

    @property
    def title(self) -> str:
        def size(result: Result) -> int:
            return sample_count(result, self.metric["name"])

        fullest = max(self.ranked, key=size, default=None)
        data = counted(self.part["samples"], "sample")
        # The groups are those of the scored samples, which may be fewer than were asked for.
        if fullest and 0 < size(fullest) < self.part["samples"]:
            data = f"{size(fullest):,} of {data}"
        if fullest and size(fullest) and fullest["resampled"] != "sample":
            data += f" from {words.groups(fullest['groups'], fullest['resampled'])}"
        return f"{self.part['name']}: {data}"

    @property
    def citation(self) -> str:
        cite, caveat = self.part.get("cite"), self.part.get("caveat")
        if not (self.part["published"] and (cite or caveat)):
            return ""
        sentences = ["Published figures are not ranked.", cite and f"They are from {cite}.", caveat]
        return " ".join(filter(None, sentences))

    @property
    def direction(self) -> str:
        better = self.metric["better"]
        return "nearer 0 is better" if better == "neither" else f"{better} is better"

    def references(self) -> dict[str, dict[str, float]]:
        """The baselines and the published figures, which are shown beside the systems'."""
        fullest = max(self.ranked, key=lambda r: r["scored"], default=None)
        found = {
            f"({name})": bar for name, bar in (fullest["baselines"] if fullest else {}).items()
        }
        return found | {f"{name} (published)": bar for name, bar in self.part["published"].items()}

    def reference(self, bar: Mapping[str, float], metric: MetricInfo) -> str:
        """One of the `references` in a metric. A published figure keeps its own digits."""
        if (value := bar.get(metric["name"])) is None:
            return ""
        published = any(bar is figures for figures in self.part["published"].values())
        return (words.as_published if published else words.quantity)(value, metric["unit"])

    def own_tables(self) -> Iterator[Grid]:
        """The tables that a subclass shows straight after the ranking."""
        yield from ()

    def sweep(self) -> Grid | None:
        return None

    def others(self) -> list[MetricInfo]:
        return [metric for metric in self.metrics if metric not in self.headline]

    def gaps(self) -> list[Comparison]:
        return other_gaps(self.document, self.part)

    def other_metrics(self) -> Grid:
        metrics = self.others()
        bars = {
            name: bar
            for name, bar in self.references().items()
            if any(m["name"] in bar for m in metrics)
        }
        rows = [
            [
                self.name_of(m),
                *(self.cell(r, m) for r in self.ranked),
                *(self.reference(bar, m) for bar in bars.values()),
            ]
            for m in metrics
        ]
        return Grid("More metrics", ["metric", *self._systems, *bars], rows)

    def operations(self) -> Grid:
        unit, price = ("pair", "per_sample") if self.traits.pairwise else ("audio hour", "per_hour")
        timed = [result for result in self.ranked if result.get("cost")]
        rivals = {result["system"] for result in timed if result.get("role") != "control"}
        wins = Counter(
            (c[c["better"]], c["metric"])
            for c in self.document["comparisons"]
            if (c["part"], c["condition"]) == (self.part["name"], self.condition)
            and c["better"]
            and {c["a"], c["b"]} <= rivals
        )
        rows = []
        for result in timed:
            cost, latency, name = result["cost"], result["latency"], result["system"]
            assert cost is not None
            cells = {
                f"cost_{price}": price_cell(cost, price),
                "latency_p50": latency_cell(latency, "p50") if latency else "unknown",
                "latency_p95": latency_cell(latency, "p95") if latency else "unknown",
            }
            marks = ["*" * (0 < wins[name, metric] == len(rivals) - 1) for metric in cells]
            factor = latency["real_time_factor"] if latency else None
            shown = [mark + text for mark, text in zip(marks, cells.values(), strict=True)]
            rows.append([name, *shown, "" if factor is None else f"{factor:.3f}"])
        starred = any(text.startswith("*") for row in rows for text in row[1:])
        note = "* Really the lowest, by a paired test with each other system." * starred
        columns = ["system", f"per {unit}", "p50", "p95", "real-time factor"]
        return Grid("Cost and latency", columns, rows, note)

    def pairs(self) -> Grid:
        """The paired tests. It has no rows for two systems, since the verdict gives their one."""
        tests = [c for c in self.tests if not c["slice"] and c["condition"] == self.condition]
        rows = [self._pair(c, self.metric, c["better"]) for c in (tests if len(tests) > 1 else ())]
        columns = ["ahead", "behind", f"lead in {self._name}", "p", "gap"]
        note = "Corrected for the number of pairs."
        if few := few_groups(tests):
            note += f" They hold for these recordings of {few} only."
        return Grid("Pairs", columns, rows, note, labels=2)

    def disagreement(self) -> Iterator[Grid]:
        return disagreement_tables(self.document, self.part)

    def other_gaps(self) -> Grid:
        metrics = {metric["name"]: metric for metric in self.part["metrics"]}
        rows = []
        for test in self.gaps():
            ahead, behind, size, p, _ = self._pair(test, metrics[test["metric"]], test["better"])
            name = self.name_of(metrics[test["metric"]])
            rows.append([ahead, behind, test["condition"], name, size, p])
        columns = ["ahead", "behind", "condition", "metric", "lead", "p"]
        note = "Each condition and metric is corrected for its own pairs, and not for the others."
        return Grid("Other real gaps", columns, rows, note, labels=4)

    def repeats(self) -> Grid:
        unit, rows = self.metric["unit"], []
        for result in self.ranked:
            if (found := result.get("repeats")) and not self.unreferenced:
                each = ", ".join(words.quantity(value, unit) for value in found["values"])
                moves = words.either_way(found["deviation"], unit)
                rows.append([result["system"], each, words.quantity(found["changed"]), moves])
        columns = ["system", f"{self._name} in each repeat", "samples that varied", "own chance"]
        note = (
            "Own chance is how far 95% of single runs on these samples would lie from their mean. "
            "The other figures pool the repeats, and their intervals count each sample once."
        )
        return Grid("Repeats", columns, rows, note, labels=2)

    def conditions(self) -> Grid:
        own = [row for row in self.document["robustness"] if row["part"] == self.part["name"]]
        changes: dict[tuple[str, str, str], PairedChange] = {}
        for row in own:
            changes |= {(row["system"], "clean", x["condition"]): x for x in row["losses"]}
            if cliff := row.get("cliff"):
                changes[row["system"], cliff["start"], cliff["end"]] = cliff
        starts = dict.fromkeys(["clean", *(start for _, start, _ in changes)])
        rows = []
        several = len(self.part["conditions"]) > 1 and not self.unreferenced
        for system in self._systems if several else ():
            for r in (r for r in self.results if r["system"] == system and not r["slice"]):
                found = (changes.get((system, start, r["condition"])) for start in starts)
                lost = [self._change(change) if change else "" for change in found]
                name = system if r["condition"] == self.condition else ""
                rows.append([name, r["condition"], self.cell(r, self.metric), *lost])
        columns = ["system", "condition", self._name, *(f"change from {c}" for c in starts)]
        return Grid("Conditions", columns, rows, labels=2)

    def cliffs(self) -> Grid | None:
        every = self.document.get("cliff_comparisons", ())
        if not (tests := [c for c in every if c["part"] == self.part["name"]]):
            return None
        rows = [self._pair(c, self.metric, c["steeper"]) for c in tests]
        columns = ["loses less", "loses more", f"by, in {self._name}", "p", "gap"]
        note = "A paired test of how much each system loses, and not of which is better in noise."
        note += " Corrected for the number of pairs." * (len(tests) > 1)
        if few := few_groups(tests):
            note += f" It holds for these recordings of {few} only."
        title = f"Noise cliffs, from {tests[0]['start']} to {tests[0]['end']}"
        return Grid(title, columns, rows, note, labels=2)

    def attributions(self) -> Grid:
        rows = [
            [
                a["system"],
                _CAUSES[a["cause"]],
                a["control"],
                words.change(a["value"], a["low"], a["high"]).removeprefix("+"),
            ]
            for a in self.document["attributions"]
            if a["part"] == self.part["name"] and a["condition"] == self.condition
        ]
        columns = ["system", "cause", "control", f"points of {self._name}"]
        note = "Each interval stands alone, with no correction for the others."
        return Grid("Where the loss comes from", columns, rows, note, 3)

    def slices(self) -> Iterator[Grid]:
        families: dict[str, dict[str, dict[str, Result]]] = {}
        for r in self.results:
            if r["slice"] and r["condition"] == self.condition and not self.unreferenced:
                family = families.setdefault(" and ".join(r["slice"]), {})
                family.setdefault(slice_name(r["slice"]), {})[r["system"]] = r
        worded = self.metric["name"] not in TIMINGS
        for by, family in families.items():
            rows = []
            for name, results in family.items():
                fullest = max(results.values(), key=lambda r: r["scored"])
                bars = [bar.get(self.metric["name"]) for bar in fullest["baselines"].values()]
                sizes = {system: slice_size(r, worded) for system, r in results.items()}
                most = max(sizes.values())
                cells = []
                for system in self._systems:
                    figure = self.cell(results[system], self.metric)
                    fewer = figure and sizes[system][0] < most[0]
                    cells.append(f"{figure}, on {share_cell(*sizes[system])}" if fewer else figure)
                rows.append(
                    [
                        name,
                        share_cell(*most),
                        *cells,
                        " / ".join(words.quantity(bar) for bar in bars if bar is not None),
                        self._best(results),
                    ]
                )
            named = max((r["baselines"] for rs in family.values() for r in rs.values()), key=len)
            columns = [by, "samples", *self._systems, " / ".join(named), "best"]
            kept = [i for i in range(len(columns)) if any(row[i] for row in rows)]
            rows = [[row[i] for i in kept] for row in rows]
            yield Grid(f"{self._name} by {by}", [columns[i] for i in kept], rows)

    def task_tables(self, *styles: str) -> Iterator[dict[str, Any]]:
        """The task's own tables of these styles, each with its system in its title."""
        leading = self.document["assistants"]["judge"] if "assistants" in self.document else None
        for result in self.ranked:
            for key, table in result.get("details", {}).items():
                # The first judge's ranking is the assistants' own, which is shown before this.
                repeated = (result["system"], key) == (leading, "ranking")
                if table["style"] in styles and not repeated:
                    yield table | {"title": f"{table['title']}: {result['system']}"}

    def details(self, *styles: str) -> Iterator[Grid]:
        return map(task_grid, self.task_tables(*styles))

    def suspects(self) -> Grid:
        found = [s for s in self.document["suspects"] if s["part"] == self.part["name"]]
        rows = [[s["id"], suspect_cell(s), cell(s["agreed"])[:200]] for s in found[:10]]
        note = "The systems agree with each other and not with the reference. Listen to these."
        if self.part.get("more_suspects"):
            note += (
                f" The search stopped at its cap with {len(found):,} found, and there may be more."
            )
        elif len(found) > len(rows):
            note += f" These are the first {len(rows)} of {len(found):,}."
        return Grid(
            "Suspect references", ["id", "the reference has", "the systems wrote"], rows, note, 3
        )

    @property
    def _name(self) -> str:
        return self.name_of(self.metric)

    @property
    def _systems(self) -> list[str]:
        return [result["system"] for result in self.ranked]

    def _change(self, found: PairedChange) -> str:
        return words.change(found["difference"], found["low"], found["high"], self.metric["unit"])

    def _pair(
        self, test: Comparison | CliffComparison, metric: MetricInfo, real: str | None
    ) -> list[str]:
        """The system that is ahead, the other, the lead with its interval, p, and what it means."""
        ahead, behind, gap, low, high = lead(test, metric["better"])
        size = words.change(gap, low, high, metric["unit"]).removeprefix("+")
        meaning = "real" if real else "too close" if test["enough"] else "too few"
        return [ahead, behind, size, words.bare_p(test["p"]), meaning]

    def _order(self, result: Result) -> tuple[bool, float]:
        value = result["metrics"][self.metric["name"]]["value"]
        return value is None, (value or 0) * (1 if self.metric["better"] == "lower" else -1)

    def _best(self, results: dict[str, Result]) -> str:
        first = [system for system, result in results.items() if result["rank"] == 1]
        if (
            sum(1 for r in results.values() if sample_count(r, self.metric["name"])) < 2
            or not first
        ):
            return ""
        cell = results[first[0]]
        if len(first) == 1:
            few = cell.get("only_for")
            return f"{first[0]} (for {few} only)" if few else first[0]
        tied = (
            c
            for c in self.tests
            if (c["slice"], c["condition"]) == (cell["slice"], self.condition)
            and {c["a"], c["b"]} <= set(first)
        )
        return "too close" if any(c["enough"] for c in tied) else "too few"
