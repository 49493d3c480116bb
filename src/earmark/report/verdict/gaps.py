"""The real gaps that the ranking does not show: in a slice, under a condition, or on key terms."""

from collections.abc import Collection, Iterator, Sequence

from earmark.report.analysis.slices import slice_name
from earmark.report.document import Comparison, Document, MetricInfo, PartInfo
from earmark.report.result.figures import (
    control_systems,
    excluded_systems,
    few_groups_clause,
    opponent,
    winner,
)
from earmark.report.result.live import DECISIVE
from earmark.report.wording import words
from earmark.tasks.registry import traits
from earmark.text.prose import counted, listed

_MOST_NAMED = 3


def ruled_out(document: Document, part: PartInfo) -> set[str]:
    """The systems that are past a limit, unless that leaves none to rank in this part."""
    out = excluded_systems(document.get("decision"))
    left = (
        result["rank"] and result.get("role") != "control" and result["system"] not in out
        for result in document["results"]
        if result["part"] == part["name"] and not result["slice"]
    )
    return out if any(left) else set()


def outside_limits(
    leader: str, metric: MetricInfo, tests: Sequence[Comparison], out: Collection[str]
) -> Iterator[str]:
    """A sentence on the systems past a limit that are really better than the leader."""
    if lost := [t for t in tests if winner(t) in out and opponent(t, winner(t)) == leader]:
        verb = "is" if len(lost) == 1 else "are"
        yield (
            f"Outside your limits, {listed(list(map(winner, lost)))} {verb} really better than "
            f"{leader}, {by_how_much(lost, metric)}."
        )


def upsets(leader: str, tests: Sequence[Comparison], ignored: Collection[str]) -> Iterator[str]:
    """The slices and conditions in which the leader really loses."""
    places: dict[str, list[str]] = {}
    for test in tests:
        if (won := winner(test)) and won not in ignored and opponent(test, won) == leader:
            where = [] if test["condition"] == "clean" else [words.where(test["condition"])]
            if values := test["slice"]:
                where.append(f"where {'+'.join(values)} is {slice_name(values)}")
            if few := test.get("only_for"):
                where.append(f"(on these recordings of {few} only)")
            where = where if values or test["condition"] != "clean" else ["on clean audio", *where]
            places.setdefault(won, []).append(" ".join(where))
    for won, found in places.items():
        if len(found) > _MOST_NAMED + 1:
            found[_MOST_NAMED:] = [f"in {len(found) - _MOST_NAMED} more cases"]
        yield f"But {won} is better than {leader} {listed(found)}."


def other_gaps(document: Document, part: PartInfo) -> list[Comparison]:
    """The real gaps under the other conditions, and those in the task's key metrics under any."""
    first, condition = part["metrics"][0]["name"], part["conditions"][0]
    wanted = {first, *traits(part["task"]).key_metrics}
    controls = control_systems(document)
    return [
        test
        for test in document["comparisons"]
        if test["better"] and test["part"] == part["name"] and not test["slice"]
        if test["metric"] in wanted and (test["metric"], test["condition"]) != (first, condition)
        if controls.isdisjoint((test["a"], test["b"]))
    ]


def new_gaps(document: Document, part: PartInfo, leader: str) -> Iterator[str]:
    """The real gaps, in other conditions or metrics, that the ranking does not show."""
    metrics = {metric["name"]: metric for metric in part["metrics"]}
    first, condition = next(iter(metrics)), part["conditions"][0]
    out = ruled_out(document, part)
    told = {
        (winner(t), opponent(t, winner(t)))
        for t in document["comparisons"]
        if (t["part"], t["condition"], t["metric"], t["slice"])
        == (part["name"], condition, first, {})
    }
    news: dict[tuple[str, str], list[Comparison]] = {}
    for test in other_gaps(document, part):
        if "live" in part and test["metric"] != first and test["metric"] in DECISIVE:
            continue  # The live sentences already report this gap.
        won = winner(test)
        lost = opponent(test, won)
        upset = test["metric"] == first and lost == leader
        # A gap on key terms is worth a sentence even where the ranking agrees with it.
        wanted = (won, lost) not in told or (
            test["metric"] != first and won == leader and test["condition"] == condition
        )
        if wanted and not upset and out.isdisjoint((won, lost)):
            news.setdefault((test["metric"], won), []).append(test)
    # The gaps that involve the leader come first.
    cases = sorted(news.values(), key=lambda ts: all(leader not in (t["a"], t["b"]) for t in ts))
    shown = cases if len(cases) <= _MOST_NAMED + 2 else cases[: _MOST_NAMED + 1]
    for tests in shown:
        yield _gap(tests, metrics[tests[0]["metric"]], several=len(part["conditions"]) > 1)
    if rest := sum(map(len, cases[len(shown) :])):
        yield f"The table of other real gaps has {counted(rest, 'more gap')}."


def _gap(tests: Sequence[Comparison], metric: MetricInfo, *, several: bool) -> str:
    """One system's wins in one metric."""
    won, places = winner(tests[0]), dict[str, list[str]]()
    for test in tests:
        places.setdefault(opponent(test, won), []).append(words.where(test["condition"]))
    losers: dict[str, list[str]] = {}
    for lost, wheres in places.items():
        losers.setdefault(f" {listed(wheres)}" * several, []).append(lost)
    than = ", and than ".join(listed(names) + where for where, names in losers.items())
    scope = few_groups_clause(tests)
    return f"{won} is really better than {than}, {by_how_much(tests, metric)}{scope}."


def by_how_much(tests: Sequence[Comparison], metric: MetricInfo) -> str:
    """Such as "by 1.2 to 3.4 points of WER"."""
    span = words.sizes([test["difference"] for test in tests], metric)
    return f"by {span} of {words.metric_name(metric['name'], tests[0]['task'])}"
