"""What a user asks of a decision: the metric to go by, limits, a monthly volume and prices."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from earmark.errors import InputError, suggest
from earmark.filenames import escape_bytes
from earmark.report.decision.limits import check_condition, check_limits, check_mode, mode_of
from earmark.report.document import MetricInfo
from earmark.report.result.figures import COMMON, OPERATING
from earmark.stats.metric import Metric
from earmark.tasks.part import Part

Outline = tuple[Sequence[MetricInfo], Sequence[str]]
"""A part's metrics and conditions, which are known before it is run."""


@dataclass(frozen=True, slots=True)
class Criteria:
    """The user's options for a decision. All are optional."""

    metric: str | None = None
    """A metric's name, perhaps with a condition: `wer@telephone`."""
    maximum: Mapping[str, float | str] = field(default_factory=dict)
    minimum: Mapping[str, float | str] = field(default_factory=dict)
    volume: float | None = None
    """The hours of audio in a month."""
    prices: Mapping[str, float] = field(default_factory=dict)
    """US dollars for an hour of audio, in place of what a system's replies cost."""

    def updated(self, options: Mapping[str, Any]) -> Self:
        """A copy with the criteria in `options` applied. A limit or price of None is removed."""
        given = {f.name: options[f.name] for f in fields(self) if f.name in options}
        for name in given.keys() & {"maximum", "minimum", "prices"}:
            given[name] = {
                **getattr(self, name),
                **{escape_bytes(k): v for k, v in given[name].items()},
            }
            given[name] = {key: value for key, value in given[name].items() if value is not None}
        return replace(self, **given)

    def given(self) -> dict[str, Any]:
        """The criteria that are set, by name."""
        return {name: value for name, value in asdict(self).items() if value not in (None, {})}

    @property
    def metric_name(self) -> str:
        return (self.metric or "").partition("@")[0]

    @property
    def condition(self) -> str:
        return (self.metric or "").partition("@")[2]

    def ranking(self, parts: Sequence[Part]) -> list[Part]:
        """The parts, each to be ranked by the metric if its task has it."""
        return [replace(part, metric=self.metric_name or None) for part in parts]

    def check_parts(self, parts: Sequence[Part], systems: Collection[str]) -> None:
        """Raise `InputError` for criteria that do not fit, before any request is paid for."""
        outlines = [
            (list(map(metric_info, part.task.metrics)), [c.name for c in part.conditions])
            for part in parts
        ]
        if self.given() and not any(part.task.ranks for part in parts):
            raise InputError("This task ranks no systems, so there is nothing to decide.")
        self.check(outlines, systems)

    def check(self, parts: Sequence[Outline], systems: Collection[str]) -> None:
        """Raise `InputError` for a criterion that fits none of these parts or systems."""
        check_limits(parts, "max", self.maximum)
        check_limits(parts, "min", self.minimum)
        if self.volume is not None and not 0 < self.volume < 1e12:
            raise InputError(f"--volume is the hours of audio in a month, not {self.volume:g}.")
        for key in (*self.maximum, *self.minimum):
            if key.partition("@")[0] == "monthly_cost" and self.volume is None:
                raise InputError("A limit on monthly_cost needs --volume, the hours in a month.")
        for name, price in self.prices.items():
            if name not in systems:
                raise InputError(f"--price {name}: no such system. {suggest(name, systems)}")
            if not 0 <= price < math.inf:
                raise InputError(f"--price {name}: give dollars for an hour, not {price:g}.")
        if self.metric is not None:
            self._check_metric(parts)
        if self.given():
            self._check_one_mode(parts)

    def _check_one_mode(self, parts: Sequence[Outline]) -> None:
        name = self.metric_name or parts[0][0][0]["name"]
        modes = {mode_of(ms) for ms, _ in parts if any(m["name"] == name for m in ms)}
        if len(modes) > 1:
            raise InputError(
                f"These parts measure {name} in different ways ({', '.join(sorted(modes))}), which "
                "are never ranked together. Decide on each kind in a run of its own."
            )

    def _check_metric(self, parts: Sequence[Outline]) -> None:
        name, condition = self.metric_name, self.condition
        check_mode(f"--metric {self.metric}", name, [metrics for metrics, _ in parts])
        directed = [[m["name"] for m in ms if m["better"] != "neither"] for ms, _ in parts]
        having = [
            c for (_, c), ms in zip(parts, directed, strict=True) if name in (*ms, *OPERATING)
        ]
        if not having:
            known = dict.fromkeys([*(m for ms in directed for m in ms), *OPERATING])
            cause = "no paired test ranks by it" if name in COMMON else "there is no such metric"
            raise InputError(f"--metric {self.metric}: {cause}. {suggest(name, known)}")
        check_condition(f"--metric {self.metric}", condition, having)


def metric_info(metric: Metric) -> MetricInfo:
    info = MetricInfo(name=metric.name, better=metric.better, unit=metric.unit)
    if metric.unit == "rate" and metric.better == "lower" and metric.bounds[1] <= 1:
        info["capped"] = True
    return info
