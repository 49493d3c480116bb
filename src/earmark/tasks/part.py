"""The unit of a run: one prepared task, with its samples and its conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from earmark.audio.clip import Clean, Condition
from earmark.data.sample import Sample
from earmark.errors import InputError, suggest
from earmark.stats.metric import Metric
from earmark.tasks.base import Task


@dataclass(frozen=True, slots=True)
class MeanShare:
    """What a part gives to one of its suite's unweighted means."""

    mean: str
    metric: str
    factor: float
    parts: int
    """How many parts the whole mean has."""
    over: str | None
    """A column, each of whose values gives a term. Without it the part gives one."""
    slices: int
    """How many terms all the part's rows would give. A small sample may lack some."""
    published: Mapping[str, float]
    cite: str


@dataclass(frozen=True, slots=True)
class PublishedBasis:
    """What a part's published figures assume, where a run may depart from it."""

    samples: int | None = None
    """The size of the suite's own draw, if the run has another."""
    protocols: Sequence[str] = ()
    """Those under which they compare. Empty where that is not known."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The suite's value of each setting of the task that the user gave."""
    unchecked: Sequence[str] = ()
    """The flags that brought data which earmark cannot tell from the suite's own."""


@dataclass
class Part:
    """One task on one set of samples. A manifest makes one part, and a suite makes several."""

    name: str
    task: Task
    """The task, on which `prepare` has been called."""
    samples: Sequence[Sample]
    conditions: tuple[Condition, ...] = (Clean(),)
    by: tuple[str, ...] = ()
    """Columns to slice by. `a+b` slices by both together."""
    cluster: str | None = None
    """The column whose groups are resampled whole. None takes `speaker` where it can."""
    published: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Others' figures, shown for reference: a name to `{metric: value}`."""
    notes: tuple[str, ...] = ()
    """What a reader of the figures should know."""
    repeat: int = 1
    """Under `--repeats`, a run has the part once for each asking, under the same name."""
    metric: str | None = None
    """What to rank by, in place of the task's first metric, if the task has it."""
    cite: str = ""
    """Where and when the `published` figures appeared."""
    means: tuple[MeanShare, ...] = ()
    basis: PublishedBasis = field(default_factory=PublishedBasis)
    unreferenced_note: str = ""
    """The one of `notes` that says that references are missing. It goes once some are added."""

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The task's metrics, with the one to rank by first."""
        return tuple(sorted(self.task.metrics, key=lambda metric: metric.name != self.metric))

    def __post_init__(self) -> None:
        """Refuse a task whose metrics and counts do not fit, before any request is paid for."""
        task = self.task
        columns, metrics = task.columns, task.metrics
        known = set(columns)
        if (
            not metrics
            or len(known) < len(columns)
            or len({m.name for m in metrics}) < len(metrics)
        ):
            raise InputError(
                f"The {task.kind} task needs at least one metric, and no two of its `metrics` "
                "or of its `columns` may share a name."
            )
        for name in (*task.item_columns, *(name for metric in metrics for name in metric.counts)):
            if name not in known:
                raise InputError(
                    f"The {task.kind} task reads a count {name!r}, which is not among its "
                    f"`columns`. {suggest(name, columns)}"
                )
