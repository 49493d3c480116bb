"""How far a judge can be trusted: its biases, its confusions, and what decides its verdicts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from earmark.data.sample import Sample
from earmark.judge import agreement
from earmark.judge.agreement import by_prompt, human_labels, share_by_prompt
from earmark.judge.fusion import DIMENSIONS, LABELS, QUESTIONS, RULES, fuse, question_key, swapped
from earmark.judge.rubric import Verdict
from earmark.stats.intervals import Estimate
from earmark.stats.metric import ratio
from earmark.tasks.base import Table

COLUMNS = ("consistent", "read", "earlier_lead", "wins", "longer_lead", "unequal_wins")

_LONGER = 1.1
"""A reply is the longer one if it lasts this many times as long as the other."""
_GAP = ratio("gap", "gap", "rated", "higher", (-1.0, 1.0))


@dataclass(frozen=True, slots=True)
class JudgedPair:
    """A pair, and the verdict in each order. In all of them `1` is the sample's first reply."""

    sample: Sample
    verdicts: Sequence[Verdict | None]

    @property
    def read(self) -> list[Verdict]:
        """Every order's verdict, or none if one is unreadable, since one has position bias."""
        read = [verdict for verdict in self.verdicts if verdict]
        return read if len(read) == len(self.verdicts) else []

    def labels(self, question: str) -> list[str]:
        return [verdict.labels[question] for verdict in self.read]

    def as_spoken(self) -> list[str]:
        """The overall labels as the judge gave them, where `1` is the reply that came earlier."""
        return [swapped(x) if order else x for order, x in enumerate(self.labels("overall"))]


def tally(pair: JudgedPair) -> dict[str, float]:
    """One pair's `COLUMNS`."""
    labels = pair.labels("overall")
    earlier, later = _wins(pair.as_spoken(), "1")
    longer, shorter = _length_wins(pair.sample, labels)
    return {
        "consistent": len(set(labels)) == 1,
        "read": bool(labels),
        "earlier_lead": earlier - later,
        "wins": earlier + later,
        "longer_lead": longer - shorter,
        "unequal_wins": longer + shorter,
    }


def _wins(labels: Sequence[str], side: str) -> tuple[float, float]:
    size = len(labels) or 1
    return labels.count(side) / size, labels.count(swapped(side)) / size


def _length_wins(sample: Sample, labels: Sequence[str]) -> tuple[float, float]:
    first, second = sample.fields.get("first_seconds"), sample.fields.get("second_seconds")
    if first is None or second is None or max(first, second) <= _LONGER * min(first, second):
        return 0.0, 0.0
    return _wins(labels, "1" if first > second else "2")


def findings(judged: Sequence[JudgedPair]) -> Iterator[str]:
    """Sentences on unreadable verdicts, on biases, and on agreement with the raters."""
    read = [pair for pair in judged if pair.read]
    if len(read) < len(judged):
        yield (
            f"No verdict could be read for {len(judged) - len(read)} of {len(judged)} pairs. "
            "They are left out of the ranking, and are not ties."
        )
    if not read:
        return
    spoken = [label for pair in read for label in pair.as_spoken()]
    both_orders = len(spoken) > len(read)
    if len(set(spoken)) == 1 and len(read) > 1 and (both_orders or len(read) > 4):
        yield (
            f"This judge's verdict was {spoken[0]} all {len(spoken)} times"
            + (", whichever reply came first: it tells no two apart." if both_orders else ".")
        )
    elif both_orders and (bias := _bias(read, lambda pair: _wins(pair.as_spoken(), "1"))):
        side = "earlier" if bias > 0 else "later"
        yield f"This judge favours the {side} reply, which gets {_share(bias)} of its wins."
    if not both_orders:
        yield "Each pair was asked in one order only, so position bias may be in these figures."
    yield from _length_finding(read)
    if beside := _beside_raters(judged, "overall"):
        yield beside.finding()


@dataclass(frozen=True, slots=True)
class _BesideRaters:
    """The judge's agreement with the raters and theirs with each other, on the same pairs."""

    pairs: int
    raters: Estimate
    judge: Estimate
    gap: Estimate

    def finding(self) -> str:
        if self.gap.high is not None and self.gap.high < 0:
            end = "The judge really falls short of another rater."
        elif self.gap.low is not None and self.gap.low > 0:
            end = "The judge really agrees with them more than another rater does."
        else:
            end = "These pairs do not show which is higher."
        pairs = f"{self.pairs:,} pairs that have" if self.pairs > 1 else "one pair that has"
        return (
            f"On the {pairs} several raters, they agree with each other {self.raters.value:.0%} "
            f"of the time, and this judge agrees with them {self.judge.value:.0%}. {end}"
        )


def _beside_raters(judged: Sequence[JudgedPair], question: str) -> _BesideRaters | None:
    counts, samples = [], []
    for pair in judged:
        labels = human_labels(pair.sample, question)
        if raters := agreement.tally_raters(labels):
            predicted = [verdict.labels[question] if verdict else None for verdict in pair.verdicts]
            judge = agreement.tally(labels, predicted)["agreed"]
            counts.append(raters | {"judge": judge, "gap": judge - raters["agreed"]})
            samples.append(pair.sample)
    if not counts:
        return None
    metrics = (agreement.accuracy(), ratio("judge", "judge", "rated", "higher"), _GAP)
    return _BesideRaters(len(counts), *(by_prompt(metric, counts, samples) for metric in metrics))


def _length_finding(read: Sequence[JudgedPair]) -> Iterator[str]:
    bias = _bias(read, lambda pair: _length_wins(pair.sample, pair.labels("overall")))
    if not bias:
        return
    side = "longer" if bias > 0 else "shorter"
    sentence = f"This judge gives the {side} reply {_share(bias)} of its wins"
    by_people = [_length_wins(pair.sample, human_labels(pair.sample, "overall")) for pair in read]
    longer, shorter = map(sum, zip(*by_people, strict=True))
    if longer + shorter:
        theirs = (longer if bias > 0 else shorter) / (longer + shorter)
        yield f"{sentence}, and people {theirs:.0%} of theirs."
    else:
        yield f"{sentence}. Only human labels can tell whether that is merit or bias."


def _bias(read: Sequence[JudgedPair], wins: Callable[[JudgedPair], tuple[float, float]]) -> float:
    """How far the wins lean to one side, or 0 if the interval allows that they do not."""
    decided = [pair for pair in read if any(wins(pair))]
    if not decided:
        return 0.0
    rows = [(won, won + lost) for won, lost in map(wins, decided)]
    share = share_by_prompt(rows, [pair.sample for pair in decided])
    if share.value is None or share.low is None or share.high is None:
        return 0.0
    return 2 * share.value - 1 if share.low > 0.5 or share.high < 0.5 else 0.0


def _share(bias: float) -> str:
    return f"{(1 + abs(bias)) / 2:.0%}"


def tables(judged: Sequence[JudgedPair], rule: str) -> dict[str, Table]:
    """The confusions with people, the accuracy of each rule, and which dimensions decide."""
    found: dict[str, Table] = {}
    for question in QUESTIONS:
        if rated := [pair for pair in judged if human_labels(pair.sample, question)]:
            found[question_key("confusion", question)] = _confusion(rated, question)
            if question == "overall":
                found["rules"] = _rules(rated)
    if (raters := _raters(judged)).rows:
        found["raters"] = raters
    if read := [pair for pair in judged if pair.read]:
        found["deciders"] = _deciders(read, rule)
    return found


def _raters(judged: Sequence[JudgedPair]) -> Table:
    rows = []
    for question in QUESTIONS:
        if beside := _beside_raters(judged, question):
            raters, gap = beside.raters, beside.gap
            figures = [raters.value, raters.low, raters.high, beside.judge.value]
            rows.append([question, beside.pairs, *figures, gap.value, gap.low, gap.high])
    rates = ["raters", "low", "high", "judge", "gap", "at least", "at most"]
    return Table(
        "The judge beside the raters",
        ["question", "pairs", *rates],
        rows,
        rates,
        "On the pairs that have several raters: how often they agree with each other, how often "
        "the judge agrees with them, and the second less the first.",
    )


def _confusion(rated: Sequence[JudgedPair], question: str) -> Table:
    cells = Counter(
        (truth, verdict.labels[question] if verdict else "unparsed")
        for pair in rated
        for truth in human_labels(pair.sample, question)
        for verdict in pair.verdicts
    )
    predicted = [*LABELS, "unparsed"]
    return Table(
        f"People against the judge ({question.replace('_', ' ')})",
        ["people", *predicted],
        [[truth, *(cells[truth, label] for label in predicted)] for truth in LABELS],
        note="A pair counts once for each order and each rater.",
        style="matrix",
    )


def _fused(verdict: Verdict, rule: str, **changes: str) -> str:
    return fuse(**{name: changes.get(name, verdict.labels[name]) for name in DIMENSIONS}, rule=rule)


def _rules(rated: Sequence[JudgedPair]) -> Table:
    rows = []
    for rule in RULES:
        counts = [
            agreement.tally(
                human_labels(pair.sample, "overall"),
                [_fused(verdict, rule) if verdict else None for verdict in pair.verdicts],
            )
            for pair in rated
        ]
        accuracy = by_prompt(agreement.accuracy(), counts, [pair.sample for pair in rated])
        rows.append([rule, accuracy.value, accuracy.low, accuracy.high])
    rates = ["accuracy", "low", "high"]
    return Table("Overall accuracy under each fusion rule", ["rule", *rates], rows, rates)


def _deciders(read: Sequence[JudgedPair], rule: str) -> Table:
    def changed(pair: JudgedPair, name: str, labels: Sequence[str]) -> tuple[float, float]:
        changes = [
            any(_fused(v, rule, **{name: label}) != v.labels["overall"] for label in labels)
            for v in pair.read
        ]
        return sum(changes) / len(changes), 1.0

    samples = [pair.sample for pair in read]
    rows = []
    for name in DIMENSIONS:
        decides = share_by_prompt([changed(pair, name, ["both_good"]) for pair in read], samples)
        could = share_by_prompt([changed(pair, name, LABELS) for pair in read], samples)
        rows.append([name, decides.value, decides.low, decides.high, could.value])
    rates = ["decides", "low", "high", "could decide"]
    return Table(
        "How often one dimension decides the verdict",
        ["dimension", *rates],
        rows,
        rates,
        "A dimension decides if the verdict would differ were it both_good, "
        "and could decide if some other label for it would change the verdict.",
    )
