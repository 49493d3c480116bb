"""What a task is: it asks, reads the reply, and returns counts that add up. It does no I/O."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal

from earmark.audio.clip import Clean, Condition
from earmark.data.sample import Sample
from earmark.stats.metric import Metric
from earmark.systems.base import Reply, Request

Outcome = Literal[
    "ok", "empty", "refusal", "off_task", "cut_short", "loop", "unparsed", "error", "unreadable"
]


@dataclass(slots=True)
class Score:
    """What one system made of one sample."""

    outcome: Outcome
    counts: tuple[float, ...]
    """One number for each of the task's `columns`."""
    parsed: Any = None
    """What was read from the reply, as a JSON value; None when it is unreadable."""
    from_prose: bool | None = field(default=None, kw_only=True)
    """Whether the answer had to be read out of a sentence. None in tasks that read no prose."""


Scored = tuple[Sample, Sequence[Reply], Score]


@dataclass(slots=True)
class Table:
    """Detail that every output format can draw without knowing the task."""

    title: str
    columns: list[str]
    rows: list[list[Any]]
    """JSON values, with None for an undefined figure."""
    rates: list[str] = field(default_factory=list)
    """The columns that hold fractions, to be shown as percentages."""
    note: str = ""
    style: Literal["detail", "headline", "matrix"] = "detail"
    """A headline is always printed. A matrix has the truth in its first column, then counts."""


@dataclass
class Task(ABC):
    """A kind of question. A task's dataclass fields are its settings, and are JSON values.

    A stored run keeps the settings, and makes the task from them again to rescore or to gate.
    So after `prepare`, all that `columns`, `metrics` and `score` depend on is in the fields.
    """

    kind: ClassVar[str]
    transcription: ClassVar[bool] = False
    """A system that takes no prompt can do it."""
    item_columns: ClassVar[tuple[str, ...]] = ()
    """The counts that each line of `--items` shows."""

    target: str = "answer"
    """The column that holds the truth."""
    prompt: str | None = None
    """A user's template in place of the task's own."""
    protocol: str = "default"
    """`paper` follows a paper to the letter, flaws included."""

    @abstractmethod
    def prepare(self, samples: Sequence[Sample]) -> None:
        """Check every sample (raise `sample.fault`), and learn the labels if there are any.

        It sees the data before `--limit`, so that prompts stay the same as a run grows.
        """

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The names of the counts."""

    @property
    @abstractmethod
    def metrics(self) -> tuple[Metric, ...]:
        """The figures that come from the counts. Systems are ranked by the first."""

    @abstractmethod
    def ask(self, sample: Sample, replies: Sequence[Reply]) -> Request | None:
        """The next request, given the replies so far. None when there is no more to ask."""

    @abstractmethod
    def score(self, sample: Sample, replies: Sequence[Reply]) -> Score:
        """Score the replies to all the requests, in order."""

    def worst(self, sample: Sample) -> Score:
        """A wholly wrong answer, which `--missing worst` gives to a failed call."""
        return self.score(sample, [Reply("")])

    def truth(self, sample: Sample) -> Any:
        """The right answer as a JSON value, in the form that `Score.parsed` takes."""
        return sample.fields.get(self.target)

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        """What needs no listening scores: `{"chance": {metric: value}, "majority": {...}}`."""
        return {}

    def details(self, scored: Sequence[Scored]) -> dict[str, Table]:
        """What explains one system's figures: a confusion matrix, the commonest errors."""
        return {}

    def findings(self, scored: Sequence[Scored]) -> list[str]:
        """Plain sentences on one system that belong beside the verdict: a bias, say."""
        return []

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        """What the reader should know of how these samples are scored."""
        return []

    def notes_on(self, system: str, scored: Sequence[Scored]) -> list[str]:
        """What the reader should know of how one system's replies were read."""
        return []

    @property
    def ranks(self) -> bool:
        """Whether the first metric says which system is better, so that a verdict is due."""
        return True

    def helpers(self) -> tuple[str, ...]:
        """The systems that `Request.helper` may name."""
        return ()

    def signature(self) -> dict[str, str]:
        """The settings that two figures must share to be comparable, each as a short word."""
        return {}

    def settings(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.init}


@dataclass
class Part:
    """One task on one set of samples. A manifest makes one part, and a suite makes several."""

    name: str
    task: Task
    """Already prepared."""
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
