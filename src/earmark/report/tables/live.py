"""A live part's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from earmark.report.analysis.slices import slice_name
from earmark.report.document import Comparison, Document, MetricInfo, PartInfo, Result
from earmark.report.result.figures import winner
from earmark.report.result.live import HEADLINE, P50, swept
from earmark.report.tables.grid import Grid
from earmark.report.tables.part import PartView
from earmark.report.verdict import live as verdict
from earmark.report.wording import glossary, words
from earmark.tasks.transcription.live_figures import NAMES, TIMINGS
from earmark.text.prose import counted, listed

_MODES = {
    "native": "Live, native: each system decides when the caller has finished.",
    "forced": "Live, forced: earmark tells each system when the caller has finished.",
}


class LiveView(PartView):
    """A live part, whose tables add the delays and the cut-offs."""

    def __init__(self, document: Document, part: PartInfo) -> None:
        # With no references, the tables that follow one figure follow the delay.
        bare = PartView(document, part).unreferenced
        metrics = sorted(part["metrics"], key=lambda metric: bare and metric["name"] != P50)
        super().__init__(document, part | {"metrics": metrics})
        self.ranks = part["ranks"] and not bare
        self._part = part
        self.curves = [c for c in document.get("curves", ()) if c["part"] == part["name"]]
        usual = [m for name in HEADLINE for m in self.metrics if m["name"] == name]
        self.headline = [self.metric, *(metric for metric in usual if metric is not self.metric)]
        self.beside_ranking = _MODES[part["live"]["mode"]]

    @property
    def title(self) -> str:
        name, _, data = super().title.rpartition(": ")
        return f"{name}, live ({self.part['live']['mode']}): {data}"

    @property
    def meanings(self) -> str:
        return self._meanings(self.headline)

    def counts(self, result: Result) -> dict[str, str]:
        """Adds the number of timed turns, unless that equals the number of scored samples."""
        same = all(r["turns"]["timed"] == r["scored"] for r in self.ranked)
        timed = "" if same else f"{result['turns']['timed']:,}"
        return super().counts(result) | {"turns timed": timed}

    def own_tables(self) -> Iterator[Grid]:
        metrics = [m for m in self.metrics if m["name"] in NAMES and m not in self.headline]
        rows = [[r["system"], *(self.cell(r, m) for m in metrics)] for r in self.ranked]
        columns = ["system", *map(self.name_of, metrics)]
        yield Grid("More live figures", columns, rows if metrics else [], self._meanings(metrics))

    def others(self) -> list[MetricInfo]:
        return [metric for metric in super().others() if metric["name"] not in NAMES]

    def operations(self) -> Grid:
        """The cost alone. A live request lasts as long as its audio, so it has no latency."""
        grid = super().operations()
        rows = [row[:2] for row in grid.rows]
        known = any(price != "unknown" for _, price in rows)
        return Grid("Cost", grid.columns[:2], rows if known else [], grid.note)

    def sweep(self) -> Grid | None:
        if not self.curves:
            return None
        metrics, rows = self._timings, []
        results = {(r["system"], r["condition"]): r for r in self.results if not r["slice"]}
        for curve in self.curves:
            lowest = curve["points"][0]["system"]
            for point in curve["points"]:
                name, condition = point["system"], curve["condition"]
                labels = [curve["system"], condition] if name == lowest else ["", ""]
                cells = [self.cell(results[name, condition], metric) for metric in metrics]
                tests = verdict.between(self.document, self.part, condition, name, lowest)
                rows.append([*labels, f"{point['setting']:g}", *cells, _against(name, tests)])
        columns = ["system", "condition", "setting", *map(self.name_of, metrics), "remarks"]
        units: dict[str, list[str]] = {}
        for curve in (curve for curve in self.curves if curve["condition"] == self.condition):
            units.setdefault(curve["unit"], []).append(curve["system"])
        note = " ".join(f"The setting of {listed(s)} is in {unit}." for unit, s in units.items())
        note += " A remark is a real gap from the system's lowest setting."
        return Grid("Delay against cut-offs", columns, rows, note, labels=3)

    def pairs(self) -> Grid:
        grid = super().pairs()
        if not self.ranks:  # The table of real gaps has them.
            return replace(grid, rows=[])
        if not self.curves:
            return grid
        real = [row for row in grid.rows if row[-1] == "real"]
        rest = len(grid.rows) - len(real)
        note = f" No gap is real in {counted(rest, 'other pair')}." * bool(rest)
        return replace(grid, rows=real, note=grid.note + note)

    def gaps(self) -> list[Comparison]:
        found = verdict.shown_gaps(self.document, self._part)
        return [*found, *(test for test in super().gaps() if test["metric"] not in TIMINGS)]

    def conditions(self) -> Grid:
        rows, metrics = [], self.headline
        for system in self._systems if len(self.part["conditions"]) > 1 else ():
            own = [r for r in self.results if r["system"] == system and not r["slice"]]
            for r in own:
                name = system if r is own[0] else ""
                rows.append([name, r["condition"], *(self.cell(r, m) for m in metrics)])
                if "changes" in r:
                    rows.append(["", "change", *(_change(r, m) for m in metrics)])
        columns = ["system", "condition", *map(self.name_of, metrics)]
        note = "A change is from clean audio, on the same turns, in points or seconds."
        return Grid("Conditions", columns, rows, note, labels=2)

    def slices(self) -> Iterator[Grid]:
        if self.ranks:
            yield from super().slices()
        families: dict[str, list[list[str]]] = {}
        for r in (r for r in self.results if r["slice"] and r["condition"] == self.condition):
            cells = [*(self.cell(r, m) for m in self._timings), f"{r['turns']['timed']:,}"]
            row = [slice_name(r["slice"]), r["system"], *cells]
            families.setdefault(" and ".join(r["slice"]), []).append(row)
        for by, rows in families.items():
            columns = [by, "system", *map(self.name_of, self._timings), "turns timed"]
            yield Grid(f"Timings by {by}", columns, rows, labels=2)

    def family(self, system: str) -> str:
        return swept(self.document).get(system, system)

    @property
    def _timings(self) -> list[MetricInfo]:
        return [m for name in HEADLINE[1:] for m in self.part["metrics"] if m["name"] == name]

    def _meanings(self, metrics: Sequence[MetricInfo]) -> str:
        found = (glossary.meaning(metric["name"], self.part["task"]) for metric in metrics)
        return " ".join(filter(None, found))


def _change(result: Result, metric: MetricInfo) -> str:
    if not (found := result["changes"].get(metric["name"])):
        return ""
    return words.change(found["difference"], found["low"], found["high"], metric["unit"])


def _against(system: str, tests: Sequence[Comparison]) -> str:
    """The real differences from the lowest setting, such as "slower, fewer cut-offs"."""
    remarks = (
        verdict.TOPICS[test["metric"]].remarks[winner(test) != system]
        for test in tests
        if test["better"]
    )
    return ", ".join(dict.fromkeys(remarks))
