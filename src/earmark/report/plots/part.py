"""The plots: the ranking, accuracy against cost and latency, and noise curves."""

import re
from collections.abc import Callable

from earmark.report.analysis.robustness import snr_of
from earmark.report.document import Document, Figure, Result
from earmark.report.plots.live import curve_plot
from earmark.report.plots.svg import WIDTH, Drawing, Scale, span
from earmark.report.result.live import P50
from earmark.report.tables.layout import views
from earmark.report.tables.live import LiveView
from earmark.report.tables.part import PartView

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, WIDTH - 22, 32, 212


def all_plots(document: Document) -> dict[str, str]:
    """The SVG of every plot of every part, by a name that is safe as a file name."""
    plots = {}
    for view in views(document):
        for name, svg in Plots(view).all().items():
            plots[f"{_stem(view.part['name'])}-{name}"] = svg
    return plots


def _stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")


class Plots:
    """One part's plots of its first metric. A system has the same colour and shape in each."""

    def __init__(self, view: PartView) -> None:
        self._view = view
        self._name = view.name_of(view.metric)
        self._results = [r for r in view.ranked if self._figure(r)["value"] is not None]
        self.series = {result["system"]: index for index, result in enumerate(view.ranked)}

    def all(self) -> dict[str, str]:
        if not self._results:
            return {}
        plots = {
            "ranking": self.ranking(),
            "cost": self._against("cost", "US dollars per audio hour", _price),
            "latency": self._against("latency", "median seconds per request", _median),
            "noise": self.noise(),
        }
        if self._view.traits.spoken:
            plots["cost"] = self._against("cost", "US dollars per reply", _price_of_one)
            plots["latency"] = self._against("time to first sound", "median seconds", _first_sound)
        if isinstance(view := self._view, LiveView):
            if view.metric["unit"] != "seconds":
                plots["latency"] = self._against("final delay p50", "seconds", _final_delay)
            for condition in view.part["conditions"]:
                name = "curve" if condition == "clean" else f"curve-{_stem(condition)}"
                plots[name] = curve_plot(view, condition, self.series)
        return {name: svg for name, svg in plots.items() if svg}

    def ranking(self) -> str:
        drawing = Drawing(f"{self._name} with 95% intervals ({self._view.direction})")
        key = self._view.metric["name"]
        bars = {name: bar[key] for name, bar in self._results[0]["baselines"].items() if key in bar}
        x = Scale.over([*self._ends(self._results), *bars.values()], 14, _RIGHT)
        bottom = _TOP + 40 * len(self._results)
        for tick in x.ticks:
            drawing.rule(x(tick), _TOP, x(tick), bottom)
            drawing.text(x(tick), bottom + 15, self._tick(tick), "middle", faint=True)
        for row, (name, value) in enumerate(bars.items(), 1):
            drawing.rule(x(value), _TOP, x(value), bottom, dashed=True)
            drawing.text(x(value), bottom + 15 + 15 * row, name, "middle", faint=True)
        for row, result in enumerate(self._results):
            low, value, high = self._span(result)
            y, series = _TOP + 40 * row + 28, self.series[result["system"]]
            drawing.text(18, y - 13, result["system"])
            drawing.line([(x(low), y), (x(high), y)], series)
            drawing.marker(x(value), y, series)
        return drawing.finish(bottom + 22 + 15 * len(bars))

    def noise(self) -> str | None:
        conditions = [
            c for c in self._view.part["conditions"] if c == "clean" or snr_of(c) is not None
        ]
        results = [
            r
            for r in self._view.results
            if not r["slice"]
            and r["condition"] in conditions
            and self._figure(r)["value"] is not None
        ]
        if len(conditions) < 2 or not results:
            return None
        drawing = Drawing(f"{self._name} as the noise grows")
        y = self._y_axis(drawing, results)
        step = (_RIGHT - _LEFT) / len(conditions)
        across = {name: _LEFT + step * (index + 0.5) for index, name in enumerate(conditions)}
        for name, x in across.items():
            label = name if name == "clean" else f"{snr_of(name):g} dB"
            drawing.text(x, _BOTTOM + 16, label, "middle", faint=True)
        drawing.text((_LEFT + _RIGHT) / 2, _BOTTOM + 33, "signal-to-noise ratio", "middle", True)
        for system, series in self.series.items():
            nudge = (series - (len(self.series) - 1) / 2) * min(5, 30 / len(self.series))
            own = [(across[r["condition"]] + nudge, r) for r in results if r["system"] == system]
            if own:
                drawing.line([(x, y(self._span(r)[1])) for x, r in own], series)
            for x, result in own:
                self._point(drawing, x, y, result)
        return drawing.finish(drawing.legend(self.series, _BOTTOM + 56))

    def _against(
        self, what: str, axis: str, measure: Callable[[Result], float | None]
    ) -> str | None:
        points = [(value, r) for r in self._results if (value := measure(r)) is not None]
        if len(points) < 2 or not any(value for value, _ in points):
            return None
        drawing = Drawing(f"{self._name} against {what}")
        y = self._y_axis(drawing, [result for _, result in points])
        x = Scale.over([value for value, _ in points], _LEFT + 8, _RIGHT)
        for tick in x.ticks:
            drawing.text(x(tick), _BOTTOM + 16, f"{tick:g}", "middle", faint=True)
        drawing.text((_LEFT + _RIGHT) / 2, _BOTTOM + 33, axis, "middle", faint=True)
        for value, result in points:
            self._point(drawing, x(value), y, result)
        shown = {r["system"]: self.series[r["system"]] for _, r in points}
        return drawing.finish(drawing.legend(shown, _BOTTOM + 56))

    def _y_axis(self, drawing: Drawing, results: list[Result]) -> Scale:
        y = Scale.over(self._ends(results), _BOTTOM, _TOP)
        for tick in y.ticks:
            drawing.rule(_LEFT, y(tick), _RIGHT, y(tick))
            drawing.text(_LEFT - 6, y(tick) + 4, self._tick(tick), "end", faint=True)
        return y

    def _point(self, drawing: Drawing, x: float, y: Scale, result: Result) -> None:
        low, value, high = self._span(result)
        series = self.series[result["system"]]
        drawing.line([(x, y(low)), (x, y(high))], series, faint=True)
        drawing.marker(x, y(value), series)

    def _figure(self, result: Result) -> Figure:
        return result["metrics"][self._view.metric["name"]]

    def _span(self, result: Result) -> tuple[float, float, float]:
        return span(self._figure(result))

    def _ends(self, results: list[Result]) -> list[float]:
        return [end for result in results for end in self._span(result)]

    def _tick(self, value: float) -> str:
        return f"{value * 100:g}%" if self._view.metric["unit"] == "rate" else f"{value:g}"


def _price(result: Result) -> float | None:
    return cost["per_hour"] if (cost := result.get("cost")) else None


def _price_of_one(result: Result) -> float | None:
    return cost["per_sample"] if (cost := result.get("cost")) else None


def _first_sound(result: Result) -> float | None:
    return result["metrics"]["first_sound_p50"]["value"]


def _final_delay(result: Result) -> float | None:
    return result["metrics"][P50]["value"]


def _median(result: Result) -> float | None:
    return latency["p50"] if (latency := result.get("latency")) else None
