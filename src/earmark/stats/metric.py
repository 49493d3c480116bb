"""A metric is a function of summed counts, so that any subset of samples can be scored again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Better = Literal["higher", "lower", "neither"]
Unit = Literal["rate", "seconds", "number"]


@dataclass(frozen=True, slots=True)
class Metric:
    """How to turn summed counts into one figure."""

    name: str
    counts: tuple[str, ...]
    """The names of the counts that it reads."""
    value: Callable[[Floats], Floats]
    """Maps sums of shape (..., len(counts)) to shape (...), with NaN where it is undefined."""
    better: Better
    """Systems are not compared on a figure that is `neither`, such as a bias to either side."""
    bounds: tuple[float, float] = (0.0, 1.0)
    unit: Unit = "rate"
    """A rate is shown as a percentage."""
    is_ratio: bool = False
    """Whether the metric is its first count over its second."""
    reported: tuple[str, str] | None = None
    """The counts that a result gives as `errors` and `units`, where they are not a ratio's own."""
    level: float | None = None
    """For a quantile, its level, such as 0.95. `value` then serves only for one sample."""
    partial: bool = False
    """A reply may lack what it needs, and its last count is then above 0. A pair is compared on the
    samples where neither lacks it. If no system has the figure, the result leaves it out."""
    bursty: bool = False
    """Its errors come in long runs, so one sample gives no interval, even if it has one unit."""
    censored: str | None = None
    """For a quantile, the count that is 1 where a sample's value is only a lower bound."""

    @property
    def over(self) -> tuple[int, int] | None:
        """Where a ratio's numerator and denominator are among its counts."""
        return (0, 1) if self.is_ratio else None

    def comparable(self, a: Floats, b: Floats) -> NDArray[np.bool_]:
        """The rows of two systems' counts on which they can be compared."""
        if self.censored:  # A turn that is not timed for both makes no pair.
            return np.asarray(a[:, 1::2].any(axis=1) & b[:, 1::2].any(axis=1))
        if not self.partial:
            return np.ones(len(a), bool)
        defined = np.isfinite(self.value(np.stack([a.sum(axis=0), b.sum(axis=0)]))).all()
        return np.asarray((a[:, -1] == 0) & (b[:, -1] == 0) & defined)

    def of(self, sums: Mapping[str, float]) -> float:
        """The figure for one set of counts by name. An absent count is 0."""
        return float(self.value(np.array([sums.get(n, 0) for n in self.counts], np.float64)))


class Counts:
    """A table with a row for each sample and a named column for each count."""

    def __init__(self, names: Sequence[str], values: Floats) -> None:
        self.names = tuple(names)
        self.values = values
        self._places = {name: place for place, name in enumerate(names)}
        if values.shape[1:] != (len(self._places),):
            raise ValueError(f"{len(self._places)} distinct names cannot head {values.shape}.")

    @classmethod
    def zeros(cls, names: Sequence[str], rows: int) -> Self:
        return cls(names, np.zeros((rows, len(names))))

    def put(self, row: int, counts: Mapping[str, float]) -> None:
        """Fill in a row that is still zeros. A name that is no column raises `KeyError`."""
        cells, places = self.values[row], self._places
        for name, count in counts.items():
            cells[places[name]] = count

    def column(self, name: str) -> Floats:
        """One count for every row, as a view."""
        return self.values[:, self._places[name]]

    def of(self, metric: Metric, rows: Ints | None = None) -> Floats:
        """A copy of the columns that a metric reads, in its order, for some rows or for all."""
        places = [self._places[name] for name in metric.counts]
        if rows is None:
            return self.values.take(places, axis=1)
        return self.values[rows[:, None], places]


def divide(top: Floats, bottom: Floats, undefined: float = np.nan) -> Floats:
    """`top / bottom`, with `undefined` where there is nothing to divide by."""
    out = np.full(np.broadcast(top, bottom).shape, undefined)
    np.divide(top, bottom, out=out, where=bottom != 0)
    return out


def ratio(
    name: str,
    top: str,
    bottom: str,
    better: Better,
    bounds: tuple[float, float] = (0.0, 1.0),
    unit: Unit = "rate",
) -> Metric:
    """The sum of one count over the sum of another: an error rate, an accuracy, a mean."""
    return Metric(name, (top, bottom), _quotient, better, bounds, unit, is_ratio=True)


def quantile(
    name: str, value: str, present: str, level: float, better: Better, unit: Unit = "seconds"
) -> Metric:
    """A quantile of one count, over the samples where the count `present` is 1: a median delay."""
    return Metric(name, (value, present), _quotient, better, (-np.inf, np.inf), unit, level=level)


def _quotient(sums: Floats) -> Floats:
    return divide(sums[..., 0], sums[..., 1])
