"""Delay against cut-offs: a curve for each swept system, and a point for each of the others."""

from collections.abc import Mapping

from earmark.report.document import Result
from earmark.report.plots.svg import WIDTH, Drawing, Scale, span
from earmark.report.result.live import CUT_OFFS, P50
from earmark.report.tables.live import LiveView
from earmark.report.wording import words

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, WIDTH - 22, 36, 236
_LABEL = (30, 13)
"""About the room that a setting's label takes."""
_Place = tuple[float, float]


def curve_plot(view: LiveView, condition: str, colours: Mapping[str, int]) -> str | None:
    """`colours` numbers the systems. A curve takes the lowest number among its settings."""
    results = [
        r
        for r in view.results
        if r["condition"] == condition and not r["slice"] and CUT_OFFS in r["metrics"]
        if r["turns"]["timed"]
    ]
    if len(results) < 2:
        return None
    where = f" {words.where(condition)}" * (len(view.part["conditions"]) > 1)
    drawing = Drawing(f"Final delay p50 against cut-offs{where}")
    x = Scale.over(
        [end for r in results for end in span(r["metrics"][CUT_OFFS])], _LEFT + 8, _RIGHT
    )
    y = Scale.over([end for r in results for end in span(r["metrics"][P50])], _BOTTOM, _TOP)
    for tick in y.ticks:
        drawing.rule(_LEFT, y(tick), _RIGHT, y(tick))
        drawing.text(_LEFT - 6, y(tick) + 4, f"{tick:g} s", "end", faint=True)
    for tick in x.ticks:
        drawing.text(x(tick), _BOTTOM + 16, f"{tick * 100:g}%", "middle", faint=True)
    axis = "callers cut off (nearer the lower left is better)"
    drawing.text((_LEFT + _RIGHT) / 2, _BOTTOM + 33, axis, "middle", faint=True)
    families: dict[str, list[Result]] = {}
    for result in results:
        families.setdefault(view.family(result["system"]), []).append(result)
    units = {curve["system"]: curve["unit"] for curve in view.curves}
    legend, labelled = {}, list[_Place]()
    for name, own in families.items():
        series = min(colours[result["system"]] for result in own)
        legend[f"{name}, by {units[name]}" if name in units else name] = series
        places = []
        for result in own:
            left, across, right = map(x, span(result["metrics"][CUT_OFFS]))
            bottom, up, top = map(y, span(delay := result["metrics"][P50]))
            drawing.line([(left, up), (right, up)], series, faint=True, width=1)
            drawing.line([(across, bottom), (across, top)], series, faint=True, width=1)
            drawing.marker(across, up, series)
            places.append((across, up))
            setting = result["system"].removeprefix(name).removeprefix("@")
            label = f"{setting} {'(or slower)' * delay.get('at_least', False)}".strip()
            _label(drawing, label, across, up, labelled)
        drawing.line(places, series)
    return drawing.finish(drawing.legend(legend, _BOTTOM + 56))


def _label(drawing: Drawing, text: str, x: float, y: float, taken: list[_Place]) -> None:
    """Label a point above or below. If both places are taken, the label is left out."""
    free = [p for p in ((x, y - 6), (x, y + 14)) if not any(_overlap(p, old) for old in taken)]
    if text and free:
        taken.append(free[0])
        side = -1 if x > _RIGHT - 7 * len(text) else 1
        drawing.text(x + 7 * side, free[0][1], text, "start" if side > 0 else "end")


def _overlap(a: _Place, b: _Place) -> bool:
    return all(abs(first - second) < room for first, second, room in zip(a, b, _LABEL, strict=True))
