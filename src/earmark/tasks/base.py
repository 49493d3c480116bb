"""What a task is: it asks, reads the reply, and returns counts that add up. It does no I/O."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from operator import countOf
from typing import Any, ClassVar, Literal, Self

from earmark.data.sample import Sample
from earmark.data.samples import values
from earmark.protocols import Protocol, protocol_named
from earmark.stats.metric import Metric
from earmark.systems.base import Reply, Request
from earmark.systems.live.options import Mode
from earmark.text.align import Step

Outcome = Literal[
    "ok", "empty", "refusal", "off_task", "cut_short", "loop", "unparsed", "error", "unreadable"
]


@dataclass(slots=True)
class Score:
    """One system's score on one sample."""

    outcome: Outcome
    counts: Mapping[str, float]
    """Numbers by the names in the task's `columns`. One that is left out is 0."""
    parsed: Any = None
    """What was read from the reply, as a JSON value; None when it is unreadable."""
    from_prose: bool | None = field(default=None, kw_only=True)
    """Whether the answer had to be read out of a sentence. None in tasks that read no prose."""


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


@dataclass(slots=True)
class Replaced:
    """What one system wrote in place of some words, from which suspect spans are found."""

    runs: dict[str, list[tuple[int, int, str]]] = field(default_factory=dict)
    """By id: each run's first token, the token after its last, and the reply's words."""
    room: int = 300_000
    """How many more runs will be kept. Below 0, some were not."""


class Details:
    """Gathers the tables and findings of one system under one condition. The base gathers none.

    It is given each answered sample once, in order. There may be a million, so it keeps totals,
    and not the samples, replies or scores. If it was given none, it is asked for nothing.
    """

    def add(self, sample: Sample, replies: Sequence[Reply], score: Score) -> None:
        """Take in one sample. Failed requests are never given, even under `--missing worst`."""

    def with_repeats(self, later: Sequence[Self]) -> Self:
        """The details of all the repeats: by default the first's, so that a sample counts once."""
        return self

    def replaced(self) -> Replaced:
        """For an `AlignedTask`: the runs of errors in its longer references."""
        return Replaced()

    def tables(self) -> dict[str, Table]:
        """Tables by their keys in the result: a confusion matrix, the commonest errors."""
        return {}

    def findings(self) -> list[str]:
        """Plain sentences that belong beside the verdict: a bias, say."""
        return []

    def notes(self, system: str) -> list[str]:
        """What the reader should know of how this system's replies were read."""
        return []


class MergeableDetails(Details, ABC):
    """Details that can be pickled and merged, so that several processes can score the samples."""

    @abstractmethod
    def merge(self, later: Self) -> None:
        """Take in the details of the next samples, just as if each had been given to `add`."""


@dataclass
class Task(ABC):
    """A kind of question. A task's dataclass fields are its settings, and are JSON values.

    A stored run keeps the settings, and makes the task from them again to rescore or to gate.
    So after `prepare`, all that `columns`, `metrics` and `score` depend on is in the fields.

    The class variables are its traits: all that the runner and the report know of its kind.
    """

    kind: ClassVar[str]
    transcription: ClassVar[bool] = False
    """A system that takes no prompt can do it."""
    truth_optional: ClassVar[bool] = False
    """It takes rows whose `target` is None. They are asked, and given to `unscored`."""
    guessable: ClassVar[bool] = False
    """A model might pass it from the question alone, so it has a `no-audio` control."""
    picks_one: ClassVar[bool] = False
    """A reply picks one of a few answers, and the first metric is 0 for a wrong one.
    Where all systems pick the same wrong one, the truth is suspect."""
    pairwise: ClassVar[bool] = False
    """A sample is a pair of spoken replies. It has no length of its own, and is priced whole."""
    spoken: ClassVar[bool] = False
    """Its replies are speech for a judge to compare, and a sample may be text alone."""
    has_turns: ClassVar[bool] = False
    """A reference is a recording's turns, with their speakers and times, and so is a reply."""
    measures_latency: ClassVar[bool] = False
    """Its figures are the times of the requests, so a system that has none cannot do it."""
    sliced_by_language: ClassVar[bool] = False
    """Data in several languages is sliced by them, even without `--by`."""
    item_columns: ClassVar[tuple[str, ...]] = ()
    """The counts that each line of `--items` shows."""
    question_fields: ClassVar[tuple[str, ...]] = ()
    """The columns of a row that the page shows as what was asked."""
    later_reply: ClassVar[str] = "Next reply"
    """The page's heading for each of a sample's replies after the first."""
    metric_names: ClassVar[Mapping[str, str]] = {}
    """How tables write a metric, where that is not just its key with spaces."""
    accuracy_metrics: ClassVar[tuple[str, ...]] = ("accuracy",)
    """The system that is best on one of these is called "the most accurate"."""
    key_metrics: ClassVar[tuple[str, ...]] = ()
    """A real gap in one of these reaches the verdict, whatever the ranking goes by."""
    headline_metrics: ClassVar[int] = 2
    """How many metrics the ranking shows. The rest get a table of their own."""
    brief: ClassVar[bool] = False
    """The other metrics are variants of the first, and are printed only with `--details`."""

    target: str = "answer"
    """The column that holds the truth."""
    prompt: str | None = None
    """A user's template in place of the task's own."""
    protocol: str = "default"
    """The name of a protocol. `rules` holds what it changes."""

    @cached_property
    def rules(self) -> Protocol:
        return protocol_named(self.protocol)

    @abstractmethod
    def prepare(self, samples: Sequence[Sample]) -> None:
        """Check every sample (raise `sample.fault`), and learn the labels if there are any.

        It sees the data before `--limit`, so that prompts stay the same as a run grows.
        Samples may be read afresh on each pass, so it makes few, and neither keeps nor changes any.
        """

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]:
        """The names of the counts. The page lists first the samples with the most `errors`."""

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

    def score_many(
        self, samples: Sequence[Sample], replies: Sequence[Sequence[Reply]]
    ) -> list[Score]:
        """`score` for each sample, which a task may override with something quicker."""
        return list(map(self.score, samples, replies))

    def has_truth(self, sample: Sample) -> bool:
        """Whether there is something to score this sample's replies against."""
        return not self.truth_optional or sample.fields.get(self.target) is not None

    def kept(self, samples: Sequence[Sample]) -> tuple[Sequence[Sample], list[str]]:
        """The rows that the task's rules do not drop, and a note on the others."""
        return samples, []

    def unreferenced(self, samples: Sequence[Sample]) -> int:
        """How many of the samples have no truth."""
        return countOf(values(samples, self.target), None) if self.truth_optional else 0

    def unscored(self, sample: Sample, replies: Sequence[Reply], others: Sequence[Reply]) -> Score:
        """The outcome of a sample with no truth, and any counts that need none, such as delays.

        `others` are the other systems' last replies.
        """
        return Score("ok", {})

    def worst(self, sample: Sample) -> Score:
        """A wholly wrong answer, which `--missing worst` gives to a failed request."""
        return self.score(sample, [Reply("")])

    @property
    def truth_columns(self) -> tuple[str, ...]:
        """The columns that a reply is scored against, with `target` first."""
        return (self.target,)

    def truth(self, sample: Sample) -> Any:
        """The right answer as a JSON value, in the form that `Score.parsed` takes."""
        return sample.fields.get(self.target)

    def baselines(self, samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
        """The scores of guessing: `{"chance": {metric: value}, "majority": {...}}`."""
        return {}

    def details(self) -> Details:
        """A new, empty `Details` for one system under one condition."""
        return Details()

    def notes(self, samples: Sequence[Sample]) -> list[str]:
        """What the reader should know of how these samples are scored."""
        return []

    @property
    def ranks(self) -> bool:
        """Whether the first metric says which system is better, so that a verdict is due."""
        return True

    @property
    def live_mode(self) -> Mode | None:
        """Who ends the turn, if the task's requests are live."""
        return None

    def helpers(self) -> tuple[str, ...]:
        """The systems that `Request.helper` may name."""
        return ()

    def signature(self) -> dict[str, str]:
        """The settings that two figures must share to be comparable, each as a short word."""
        return {}

    def settings(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.init}


class AlignedTask(Task):
    """A task that aligns a reply with its reference, and counts the edits as `errors`.

    Its reports show the worst samples word by word, and the references that may be wrong.
    """

    @abstractmethod
    def alignment(self, sample: Sample, replies: Sequence[Reply]) -> list[Step]:
        """The tokens side by side, with the errors that `score` counts."""

    def transcript(self, reply: Reply) -> str:
        """A reply as it is scored: without its reasoning blocks and what nobody said."""
        return reply.text

    def compared(self, sample: Sample, first: Reply, second: Reply) -> tuple[list[str], list[str]]:
        """The tokens of two replies, to be aligned with each other."""
        return self.words(first.text, sample.language), self.words(second.text, sample.language)

    def highlights(self, sample: Sample, words: list[str]) -> list[tuple[str, range]]:
        """The spans of a reference's tokens that matter most, each after its kind."""
        return []

    @abstractmethod
    def words(self, text: str, language: str | None) -> list[str]:
        """The tokens of one text."""
