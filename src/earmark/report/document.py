"""The shape of the result: plain JSON values.

scripts/make_schema.py writes result.schema.json from these classes and their docstrings.
"""

from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

SCHEMA = 1
MODEL_FAULTS = ("empty", "refusal", "off_task", "cut_short", "loop", "unparsed")

if TYPE_CHECKING:
    # The runner and the tasks, which cannot import this module, fill these as plain dictionaries.
    Calls = dict[str, Any]
    Planned = dict[str, Any]
    Table = dict[str, Any]
else:

    class Calls(TypedDict):
        """How many calls were made, and how many replies came from the store."""

        made: int
        reused: int
        lost: NotRequired[int]
        """The tries that gave no reply and may have been billed, if there were any."""
        planned: NotRequired[int]
        """Only in a dry run."""

    class Planned(TypedDict):
        """What a dry run expects of one system."""

        system: str
        calls: int
        reused: int
        cost: float | None

    class Table(TypedDict):
        """A task's own detail."""

        title: str
        columns: list[str]
        rows: list[list[Any]]
        rates: list[str]
        """The columns that hold fractions."""
        note: str
        style: str


class Figure(TypedDict):
    """A value and its 95% interval. Null is undefined, never zero."""

    value: float | None
    low: float | None
    high: float | None
    errors: NotRequired[float]
    units: NotRequired[float]
    at_least: NotRequired[bool]
    """The value is a lower bound: it rests on a delay that outlasted the wait."""


class Cost(TypedDict):
    """US dollars. Null is an unknown price."""

    total: float | None
    per_hour: float | None
    per_sample: float | None
    intervals: NotRequired[dict[str, Figure]]
    """Of `per_hour` and `per_sample`."""


class RequestLatency(TypedDict):
    """Seconds for a call, without queueing or back-off."""

    p50: float
    p95: float
    real_time_factor: float | None
    intervals: NotRequired[dict[str, Figure]]
    """Of `p50` and `p95`. An end is null where there are too few calls to place it."""


class Repeats(TypedDict):
    """How a system's first metric varies when the same samples are asked again."""

    values: list[float | None]
    """The figure of each repeat."""
    changed: float | None
    """The share of the samples whose score was not the same every time."""
    deviation: float | None
    """The standard deviation of one repeat's figure."""


class TurnCounts(TypedDict):
    """What the timings of a live result rest on. Under `--repeats`, each asking is a turn."""

    timed: int
    late: int
    """Those that were set aside, because earmark itself was late with their audio."""


class PairedChange(TypedDict):
    """A paired difference in a metric."""

    difference: float
    low: float | None
    high: float | None
    p: float


class Cell(TypedDict):
    """The data that a figure is about."""

    part: str
    task: str
    condition: str
    slice: dict[str, Any]
    """Column to value. Empty for all the samples."""


class Result(Cell):
    """One system's figures."""

    system: str
    role: NotRequired[str]
    """`tested`, or `control` for one that is given the true words or no audio, and cannot ship."""
    samples: int
    scored: int
    coverage: float
    outcomes: dict[str, int]
    outcome_rates: dict[str, Figure]
    from_prose: NotRequired[float]
    """The share of the scored samples whose answer had to be read out of a sentence."""
    signature: str
    metrics: dict[str, Figure]
    resampled: str
    """The column whose groups were resampled, or `sample`."""
    groups: int
    only_for: NotRequired[str | None]
    """Such as "3 speakers", where the groups are so few that the interval is for them alone."""
    rank: int | None
    """One more than the number of systems that are really better, so ties share a rank."""
    baselines: dict[str, dict[str, float]]
    beats: dict[str, bool]
    """For each baseline, whether the first metric's whole interval is on the good side of it."""
    turns: NotRequired[TurnCounts]
    # Slices go without the rest.
    changes: NotRequired[dict[str, PairedChange]]
    """In a live run, this condition minus clean audio, in WER, the delays and the cut-offs."""
    cost: NotRequired[Cost | None]
    latency: NotRequired[RequestLatency | None]
    models: NotRequired[list[str]]
    details: NotRequired[dict[str, Table]]
    findings: NotRequired[list[str]]
    repeats: NotRequired[Repeats]
    unreferenced: NotRequired[int]
    """The samples that were answered and have no reference, if any. They are in no error rate."""
    soundless: NotRequired[int]
    """For an assistant, how many of the replies that it made have no sound."""
    replies: NotRequired[str]
    """For an assistant, a hash of the spoken replies that were judged."""


class Comparison(Cell):
    """a minus b, on the samples that both answered."""

    a: str
    b: str
    metric: str
    difference: float
    low: float | None
    high: float | None
    p: float
    """After the correction for the other tests, as the interval is."""
    better: Literal["a", "b"] | None
    samples: int
    """Those that both systems answered."""
    resampled: str
    groups: int
    only_for: NotRequired[str | None]
    """Such as "3 speakers", where the groups are so few that the test is for them alone."""
    enough: bool
    """False when there are too few groups to judge."""
    samples_needed: int | None
    """When too close to call: about how many samples in all would settle a gap of this size."""
    repeat_deviation: NotRequired[float | None]
    """Under `--repeats`, the standard deviation of the gap from one asking to the next."""
    censored: NotRequired[bool]
    """One of the two figures is a lower bound, so the interval is open on that side."""


class Loss(PairedChange):
    """A condition minus clean audio."""

    condition: str
    snr: float | None


class Cliff(PairedChange):
    """The condition `end`, which is the loudest noise, minus the condition `start`."""

    start: str
    end: str


class CliffComparison(Cliff):
    """a's cliff minus b's, on the samples that both answered under both conditions."""

    part: str
    metric: str
    a: str
    b: str
    steeper: Literal["a", "b"] | None
    """The system that really loses more. It may still be the better one in noise."""
    samples: int
    only_for: str | None
    enough: bool


class Robustness(TypedDict):
    part: str
    system: str
    metric: str
    losses: list[Loss]
    breaks_at: float | None
    """The SNR at which the metric has become 10 points worse than on clean audio."""
    broken_throughout: bool
    """It is that much worse at the highest SNR tried, so it breaks there or above."""
    cliff: NotRequired[Cliff | None]


class CurvePoint(TypedDict):
    system: str
    """Its name in `results`: `NAME@VALUE`."""
    setting: float
    final_latency_p50: Figure
    final_latency_p95: Figure
    cut_off_rate: Figure


class Curve(TypedDict):
    """Delay against cut-offs, as one system's end-of-turn setting grows."""

    part: str
    condition: str
    system: str
    unit: str
    """What the setting is a number of."""
    points: list[CurvePoint]


class Attribution(TypedDict):
    """Where a system's shortfall from a perfect score comes from. Positive is a cost."""

    part: str
    condition: str
    system: str
    control: str
    metric: str
    cause: Literal["mishearing", "language model", "hearing the voice", "hearing anything"]
    """The last two are what the audio added, over the transcript and over the question alone."""
    value: float
    low: float | None
    high: float | None


class TextDistance(TypedDict):
    """How far two sets of transcripts are apart, on all the samples that both have."""

    part: str
    condition: str
    rate: float | None
    """`edits` over `units`, from 0 to 1."""
    low: float | None
    high: float | None
    edits: int
    units: int
    """The words of each sample's longer transcript."""
    samples: int


class Disagreement(TextDistance):
    """Two systems. It says nothing of which is right."""

    a: str
    b: str


class Drift(TextDistance):
    """A system under `condition`, against itself on the clean audio."""

    system: str


class Suspect(TypedDict):
    """A sample, or a span of one, where the systems agree against the reference."""

    part: str
    id: str
    reference: Any
    agreed: Any
    systems: list[str]
    span: NotRequired[list[int]]
    """In a long reference, the place of the first doubted word, and that after the last."""
    before: NotRequired[str]
    after: NotRequired[str]
    """The words around a span."""


class Fault(TypedDict):
    """Samples that have no answer, for one cause."""

    part: str
    system: str | None
    outcome: str
    cause: str
    ids: list[str]


Bound = Literal["max", "min"]


class Limit(TypedDict):
    """One system's figure, held against `--max` or `--min`."""

    name: str
    bound: Bound
    limit: float
    value: float | None
    """Null when it is unknown, which does not pass."""
    low: float | None
    high: float | None
    system: str
    part: str
    condition: str
    passed: bool
    straddles: bool
    """The figure's interval reaches the other side of the limit."""
    at_least: NotRequired[bool]
    """The value is a lower bound, which passes no maximum."""


class Excluded(TypedDict):
    """A limit that a system is not within."""

    system: str
    limit: str
    """As it was given: `latency_p95` or `wer@snr10`."""
    value: float | None
    """Null when the figure is unknown."""


class Decision(TypedDict):
    """What to ship."""

    metric: str
    ship: str | None
    """The only member of the shortlist, if it has just one."""
    shortlist: list[str]
    """The systems within the limits that no other such system really beats, the best first."""
    excluded: list[Excluded]
    monthly_cost: dict[str, float | None]
    """US dollars at `volume`. Null without one, or where the price is unknown."""
    volume: float | None
    """The hours of audio in a month."""
    condition: str
    parts: list[str]
    """Those that have the metric."""
    limits: list[Limit]
    criteria: dict[str, Any]
    """The options that were given: `metric`, `maximum`, `minimum`, `volume` and `prices`."""
    sentences: list[str]
    """The decision in words. With any criteria, the verdict begins with these."""


class PastRun(TypedDict):
    """One stored run's figures in a part's first metric."""

    run: str
    created: str
    part: str
    metric: str
    figures: dict[str, Figure]
    """By system."""
    differs: list[str]
    """What is not as in this run: `samples`, `references`, `audio` or `scoring`."""
    asked: bool
    """False if every reply came from the store, so that it cannot show a change in a model."""
    complete: bool


class MetricInfo(TypedDict):
    name: str
    better: Literal["higher", "lower", "neither"]
    unit: Literal["rate", "seconds", "number"]
    capped: NotRequired[bool]
    """True for a rate of errors that cannot pass 100%, as WER can."""


class MeanTerm(TypedDict):
    """A figure that counts once in a mean, after it is multiplied by `factor`."""

    part: str
    slice: dict[str, str]
    metric: str
    factor: float


class LiveInfo(TypedDict):
    mode: Literal["native", "forced"]
    wait: float
    """The seconds after the end of speech for which a final was waited."""


class PartInfo(TypedDict):
    name: str
    task: str
    samples: int
    hours: NotRequired[float | None]
    """The length of the samples' audio, where it is known."""
    conditions: list[str]
    """Systems are ranked under the first."""
    metrics: list[MetricInfo]
    """Systems are ranked by the first."""
    ranks: bool
    not_applicable: dict[str, str]
    published: dict[str, dict[str, float]]
    cite: NotRequired[str]
    """Where and when the published figures appeared."""
    caveat: NotRequired[str]
    """Why this run does not compare with the published figures, or may not."""
    terms: NotRequired[list[MeanTerm]]
    """Only for a mean."""
    stopped: dict[str, int]
    """Under `--until-decided`, the samples that each system was spared."""
    unreferenced: NotRequired[int]
    """The samples that have no reference, if any."""
    live: NotRequired[LiveInfo]
    no_audio: NotRequired[bool]
    """References are missing, and the data names no recordings to listen to."""
    more_suspects: NotRequired[bool]
    """The search for suspect references stopped at a cap, so there may be more."""
    evidence: NotRequired[str]
    """Each sample's counts or, for a mean, its terms' samples, packed for `earmark gate`."""


class Assistants(TypedDict):
    """The figures of the assistants whose replies were judged. A sample here is a prompt.

    A comparison of win rates rests on the pairs of those two alone: wins less losses.
    """

    judge: str | None
    """The first judge, whose verdicts these are. Null if there was no pair to judge."""
    results: list[Result]
    comparisons: list[Comparison]
    parts: list[PartInfo]


class Means(TypedDict):
    """A suite's unweighted means over parts or slices. Each is described as a part is.

    One that lacks some of its terms says so in its name. A system that lacks one has no figure.
    """

    results: list[Result]
    comparisons: list[Comparison]
    parts: list[PartInfo]


class Listening(TypedDict):
    """What a result from `earmark review` rests on."""

    spots: int
    """All the places where the systems differ."""
    answered: int
    cannot_tell: int
    skipped: int
    """Those without an answer that were drawn before one that has an answer."""
    raters: list[str]
    seed: int
    words: int
    """An estimate of the words that were said, which turns errors into points of WER."""
    referenced: int
    """The samples that have a reference, and count in full."""
    shortlist: list[str]
    """The systems that no other really beats, the best first."""
    stop: bool
    """Whether more listening is unlikely to change the choice."""
    next_look: int | None
    """How many spots to have answered in all before looking again, if there are that many."""
    signature: str


class Document(TypedDict):
    """What `earmark run --json` and `earmark score --json` print. Later versions may add keys.

    Rates are fractions, and null is undefined or unknown, never zero.
    """

    schema: int
    run: str
    """The id in the store. Empty for a run that was not stored."""
    version: str
    title: NotRequired[str]
    created: str | None
    command: str
    complete: bool
    verdict: list[str]
    decision: NotRequired[Decision]
    """Absent where nothing is ranked, and from a run of several parts with no criteria."""
    notes: list[str]
    calls: Calls
    results: list[Result]
    comparisons: list[Comparison]
    robustness: list[Robustness]
    cliff_comparisons: NotRequired[list[CliffComparison]]
    curves: NotRequired[list[Curve]]
    """Only under `--sweep`."""
    attributions: list[Attribution]
    disagreement: NotRequired[list[Disagreement]]
    """Only where some samples have no reference, like `drift` and `next_step`."""
    drift: NotRequired[list[Drift]]
    next_step: NotRequired[str]
    """The command to go on with."""
    suspects: list[Suspect]
    faults: list[Fault]
    parts: list[PartInfo]
    means: NotRequired[Means]
    history: NotRequired[list[PastRun]]
    """Only from `earmark report --history`. The oldest run is first."""
    plan: NotRequired[list[Planned]]
    """Only in a dry run."""
    assistants: NotRequired[Assistants]
    """Only from `earmark judge`, where `results` and `comparisons` are about the judges."""
    review: NotRequired[Listening]
    """Only from `earmark review`, which has `comparisons` and no `results`."""


def of_assistants(document: Document) -> Document:
    """The result with the assistants' figures in the place of the judges'. It may have none."""
    return _with(document, document.get("assistants"))


def of_means(document: Document) -> Document:
    """The result with a suite's means in the place of its parts. It may have none."""
    return _with(document, document.get("means"))


def _with(document: Document, own: Assistants | Means | None) -> Document:
    view = document.copy()
    view["results"] = own["results"] if own else []
    view["comparisons"] = own["comparisons"] if own else []
    view["parts"] = own["parts"] if own else []
    return view
