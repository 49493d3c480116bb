"""The few SVG shapes that the plots need. Text and axes take the colour of the page around them."""

import math
from dataclasses import dataclass, field
from html import escape

from earmark.report.document import Figure
from earmark.report.wording.printable import printable

WIDTH = 440
# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes say the same again.
_COLOURS = ("#2b83c6", "#e08a00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8a8a8a")
_SHAPES = (
    "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "M-4-4h8v8h-8z",
    "M0-5.5l5.5 9.5h-11z",
    "M0-6l5.5 6l-5.5 6l-5.5-6z",
    "M0 5.5l5.5-9.5h-11z",
)


def colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def span(figure: Figure) -> tuple[float, float, float]:
    """The low end, the value and the high end, as numbers that can be drawn."""
    value, low, high = figure["value"] or 0.0, figure["low"], figure["high"]
    return value if low is None else low, value, value if high is None else high


@dataclass(frozen=True, slots=True)
class Scale:
    """Maps values to pixels, on an axis that starts and ends at round numbers."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: list[float], start: float, end: float) -> "Scale":
        low, high = min(0.0, *values), max(0.0, *values)
        rough = ((high - low) or 0.01) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough)
        first = math.floor(low / step)
        last = max(first + 1, math.ceil(high / step - 1e-9))
        return cls([i * step for i in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)


@dataclass(slots=True)
class Drawing:
    """An SVG image that is built shape by shape. `series` numbers choose colours and markers."""

    title: str
    shapes: list[str] = field(default_factory=list)

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", faint: bool = False
    ) -> None:
        shown = escape(printable(text if len(text) <= 64 else f"{text[:30]}…{text[-33:]}"))
        opacity = ' opacity=".72"' if faint else ""
        self.shapes.append(
            f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{opacity}>{shown}</text>'
        )

    def rule(self, x1: float, y1: float, x2: float, y2: float, dashed: bool = False) -> None:
        look = 'opacity=".6" stroke-dasharray="4 3"' if dashed else 'opacity=".14"'
        self.shapes.append(
            f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="currentColor" {look}/>'
        )

    def line(
        self, points: list[tuple[float, float]], series: int, faint: bool = False, width: int = 2
    ) -> None:
        path = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
        self.shapes.append(
            f'<path d="M{path}" fill="none" stroke="{colour(series)}" stroke-width="{width}" '
            f'stroke-linecap="round" opacity="{0.45 if faint else 1}"/>'
        )

    def marker(self, x: float, y: float, series: int) -> None:
        shape = _SHAPES[series % len(_SHAPES)]
        self.shapes.append(
            f'<path d="{shape}" transform="translate({x:.1f} {y:.1f})" fill="{colour(series)}"/>'
        )

    def legend(self, series: dict[str, int], top: float) -> float:
        """Draw each name on a line of its own, and return the height at which the legend ends."""
        for row, (name, number) in enumerate(series.items()):
            self.marker(10, top + 18 * row - 4, number)
            self.text(22, top + 18 * row, name)
        return top + 18 * len(series) - 8

    def finish(self, height: float) -> str:
        title = escape(printable(self.title[:1].upper() + self.title[1:]))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.0f}" '
            f'width="{WIDTH}" role="img" aria-label="{title}" fill="currentColor" '
            f'font-family="system-ui, sans-serif" font-size="12"><title>{title}</title>'
            f'<text y="13" font-weight="600" font-size="13">{title}</text>'
            f"{''.join(self.shapes)}</svg>"
        )
