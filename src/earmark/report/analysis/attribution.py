"""Where the loss comes from: each system beside its controls."""

from collections.abc import Iterator
from itertools import permutations
from typing import Literal

import numpy as np

from earmark.report.analysis.part import Analysis
from earmark.report.document import Attribution
from earmark.systems.roles import Input, Profile

Cause = Literal["mishearing", "language model", "hearing the voice", "hearing anything"]
_CAUSES: dict[tuple[Input, Input], Cause] = {
    ("audio", "transcript"): "hearing the voice",
    ("audio", "reference"): "hearing the voice",
    ("audio", "nothing"): "hearing anything",
    ("transcript", "reference"): "mishearing",
    ("transcript", "nothing"): "hearing anything",
}


def attributions(analysis: Analysis) -> Iterator[Attribution]:
    """The paired gap between each system and each control that is the same model."""
    if analysis.metrics[0].unit != "rate" or not analysis.task.ranks:
        return
    profiles = analysis.trial.systems
    for condition in analysis.part.conditions:
        sheets = analysis.under(condition.name)
        for system, control in permutations(sheets, 2):
            if cause := _cause(profiles[system], profiles[control]):
                yield from _attribute(analysis, condition.name, system, control, cause)


def _cause(system: Profile, other: Profile) -> Cause | None:
    """What the gap between two systems shows, if they are one model with different inputs."""
    same = (system.model, system.prompt) == (other.model, other.prompt)
    return _CAUSES.get((system.input, other.input)) if same else None


def _attribute(
    analysis: Analysis, condition: str, system: str, control: str, cause: Cause
) -> Iterator[Attribution]:
    metric = analysis.metrics[0]
    own, other = analysis.sheets[system, condition], analysis.sheets[control, condition]

    def row(cause: Cause, value: float, low: float | None, high: float | None) -> Attribution:
        return Attribution(
            part=analysis.part.name,
            condition=condition,
            system=system,
            control=control,
            metric=metric.name,
            cause=cause,
            value=value,
            low=low,
            high=high,
        )

    # Ordered so that a cost of mishearing, and a gain from hearing, come out positive.
    own_first = (cause == "mishearing") == (metric.better == "lower")
    a, b = (own, other) if own_first else (other, own)
    (gap,) = analysis.gaps(a, b, analysis.everything, [metric])
    if gap is None:
        return
    test = gap.judged()
    yield row(cause, test.difference, test.low, test.high)
    if analysis.trial.systems[control].input == "reference":
        # On the same samples, so that the two parts add up to the system's whole shortfall.
        (left,) = analysis.estimates(other, np.flatnonzero(own.scored), [metric])
        assert left.value is not None
        if metric.better == "lower":
            yield row("language model", left.value, left.low, left.high)
        else:
            low, high = (None if end is None else 1 - end for end in (left.high, left.low))
            yield row("language model", 1 - left.value, low, high)
