"""The verdict's sentences on delay and cut-offs, which are told whatever the ranking goes by."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earmark.report.document import Comparison, Curve, Document, PartInfo, Result
from earmark.report.result.figures import (
    control_systems,
    excluded_systems,
    few_groups_clause,
    lacks_references,
    opponent,
    overall_results,
    shippable,
    winner,
)
from earmark.report.result.live import (
    CUT_OFFS,
    DECISIVE,
    MISSING,
    P50,
    P95,
    named,
    swept,
    turn_totals,
)
from earmark.report.verdict import gaps, ranking
from earmark.report.wording import words
from earmark.stats.intervals import ALPHA
from earmark.tasks.transcription.live_figures import TIMINGS
from earmark.text.prose import counted, listed

_MOST_SENTENCES = 4


class Topic(NamedTuple):
    """How to say that a system is really better, or really worse, in one live figure."""

    better: str
    worse: str
    remarks: tuple[str, str]
    """Short forms of `better` and `worse`, for a table."""


_DELAY = Topic("is really faster", "is really slower", ("faster", "slower"))
TOPICS = {
    "wer": Topic(
        "is really more accurate", "is really less accurate", ("more accurate", "less accurate")
    ),
    P50: _DELAY,
    P95: _DELAY,
    CUT_OFFS: Topic(
        "really cuts fewer callers off",
        "really cuts more callers off",
        ("fewer cut-offs", "more cut-offs"),
    ),
    MISSING: Topic(
        "really misses fewer finals",
        "really misses more finals",
        ("fewer missing finals", "more missing finals"),
    ),
}


def one_per_system(document: Document, order: Sequence[Result]) -> list[Result]:
    """The results in the same order, with only the first setting of each swept system."""
    bases, found = swept(document), dict[str, Result]()
    for result in order:
        found.setdefault(bases.get(result["system"], result["system"]), result)
    return list(found.values())


def between(document: Document, part: PartInfo, condition: str, a: str, b: str) -> list[Comparison]:
    """The tests of two systems in the decisive figures, under one condition."""
    tests = _tests(document, part)
    return [t for t in tests if t["condition"] == condition and {t["a"], t["b"]} == {a, b}]


def shown_gaps(document: Document, part: PartInfo) -> list[Comparison]:
    """The real gaps in timing that the table lists.

    Under a sweep, it lists only those of the settings that the verdict names. If nothing is ranked,
    it lists all the gaps between different systems too.
    """
    order = _order(document, part)
    standing = {result["system"] for result in order}
    ship = document["decision"]["ship"] if "decision" in document else None
    bases, ranked = swept(document), not lacks_references(part)
    chosen = {ship, order[0]["system"]} if order and ranked else {ship}

    def is_shown(a: str, b: str) -> bool:
        if not ranked and bases.get(a, a) != bases.get(b, b):
            return True
        return not bases or {a, b} <= standing or not chosen.isdisjoint((a, b))

    first = (part["metrics"][0]["name"], part["conditions"][0])
    return [
        test
        for test in _tests(document, part)
        if test["better"] and test["metric"] in TIMINGS and is_shown(test["a"], test["b"])
        if (test["metric"], test["condition"]) != first
    ]


def drawbacks(document: Document, part: PartInfo, system: str, ranked_by: str) -> Iterator[str]:
    """Sentences on each figure, other than `ranked_by`, in which `system` really loses."""
    if "live" not in part:
        return
    lost: dict[Topic, list[Comparison]] = {}
    for test in _tests(document, part):
        beaten = test["better"] and opponent(test, winner(test)) == system
        if beaten and test["metric"] != ranked_by:
            lost.setdefault(TOPICS[test["metric"]], []).append(test)
    for number, (topic, tests) in enumerate(lost.items()):
        than = _rivals_clause(document, part, system, tests)
        yield f"{'And' if number else 'But'} {system} {topic.worse} {than}"


def sentences(document: Document, part: PartInfo) -> Iterator[str]:
    """All the sentences on a live part's timings. A batch part has none."""
    if "live" not in part:
        return
    order = _order(document, part)
    leader = order[0]["system"] if order and not lacks_references(part) else None
    if leader:
        yield from drawbacks(document, part, leader, part["metrics"][0]["name"])
    curves = [c for c in document.get("curves", ()) if c["part"] == part["name"]]
    if len(order) == 1 and (leader or not curves):
        yield from _alone(part, order[0])
    elif len(order) > 1:
        yield from _wins(document, part, [result["system"] for result in order], leader)
    for curve in (curve for curve in curves if curve["condition"] == part["conditions"][0]):
        yield _sweep_sentence(document, part, curve)
    yield from _conditions(document, part)
    yield from _caveats(document, part)
    timed = any(result["turns"]["timed"] for result in order)
    if curves and timed and not document.get("decision", {}).get("criteria"):
        yield (
            "To pick a setting, limit the cut-offs and rank by the delay, as in: earmark report "
            f"--max {CUT_OFFS}=5% --metric {P50}"
        )


def _tests(document: Document, part: PartInfo) -> list[Comparison]:
    controls = control_systems(document)
    return [
        test
        for test in document["comparisons"]
        if test["part"] == part["name"] and test["metric"] in DECISIVE and not test["slice"]
        if controls.isdisjoint((test["a"], test["b"]))
    ]


def _results(document: Document, part: PartInfo) -> Sequence[Result]:
    return shippable(overall_results(document, part))


def _order(document: Document, part: PartInfo) -> list[Result]:
    """The systems that the verdict is about, the leader first."""
    metric, condition = part["metrics"][0], part["conditions"][0]
    results = [r for r in _results(document, part) if r["condition"] == condition]
    out = gaps.ruled_out(document, part)
    if lacks_references(part):
        return one_per_system(document, [r for r in results if r["turns"]["timed"]])
    place: tuple[str, str, str, object] = part["name"], condition, metric["name"], {}
    tests = [
        t
        for t in document["comparisons"]
        if (t["part"], t["condition"], t["metric"], t["slice"]) == place
    ]
    return one_per_system(document, ranking.standings(metric, results, tests, out))


def _alone(part: PartInfo, result: Result) -> Iterator[str]:
    shown = (m for m in part["metrics"][1:] if m["name"] in (P50, P95, CUT_OFFS, "wer"))
    clauses = [
        f"{words.metric_name(metric['name'], part['task'])} {words.value_of(found, metric['unit'])}"
        for metric in shown
        if (found := result["metrics"][metric["name"]])["value"] is not None
    ]
    if clauses and (timed := result["turns"]["timed"]):
        yield f"On {counted(timed, 'turn')}, {result['system']} has {listed(clauses)}."


def _wins(
    document: Document, part: PartInfo, systems: Sequence[str], leader: str | None
) -> Iterator[str]:
    """The real gaps between the systems, except the leader's losses, which `drawbacks` gives."""
    bases, out = swept(document), gaps.ruled_out(document, part)
    ranked_by = part["metrics"][0]["name"]

    def is_about(test: Comparison) -> bool:
        a, b = test["a"], test["b"]
        return {a, b} <= set(systems) if leader else bases.get(a, a) != bases.get(b, b)

    tests = [t for t in _tests(document, part) if is_about(t) and out.isdisjoint((t["a"], t["b"]))]
    wins: dict[tuple[str, Topic], list[Comparison]] = {}
    for test in (test for test in tests if test["better"] and test["metric"] != ranked_by):
        if opponent(test, won := winner(test)) != leader:
            wins.setdefault((won, TOPICS[test["metric"]]), []).append(test)
    cases = sorted(wins, key=lambda case: (case[0] != leader, -len(wins[case])))
    # Each topic gets one sentence before any topic gets a second.
    firsts = {topic: (won, topic) for won, topic in reversed(cases)}.values()
    told = sorted(cases, key=lambda case: case not in firsts)[:_MOST_SENTENCES]
    for won, topic in (case for case in cases if case in told):
        yield f"{won} {topic.better} {_rivals_clause(document, part, won, wins[won, topic])}"
    if rest := sum(len(wins[case]) for case in cases if case not in told):
        yield f"The table of other real gaps has {counted(rest, 'more gap')}."
    names = {_DELAY: "delay", TOPICS[CUT_OFFS]: "cut-offs"}
    for topic in (TOPICS[t["metric"]] for t in tests if t["better"] or t["metric"] == ranked_by):
        names.pop(topic, None)
    tested = {TOPICS[test["metric"]] for test in tests}
    if ties := [name for topic, name in names.items() if topic in tested]:
        among = "the systems" + " within your limits" * bool(out)
        among = listed(systems) if leader and bases else among
        yield f"These turns show no real gap in {listed(ties, 'or')} between {among}."


def _rivals_clause(
    document: Document, part: PartInfo, system: str, tests: Sequence[Comparison]
) -> str:
    """The rivals in some real gaps of one topic, where the gaps are, and how large."""
    places: dict[str, dict[str, None]] = {}
    for test in tests:
        places.setdefault(opponent(test, system), {})[words.where(test["condition"])] = None
    out, conditions = excluded_systems(document.get("decision")), len(part["conditions"])
    rivals: dict[str, list[str]] = {}
    for rival, wheres in places.items():
        where = "in every condition" if len(wheres) == conditions else listed(list(wheres))
        where = f" {where}" * (conditions > 1)
        rivals.setdefault(" (ruled out)" * (rival in out) + where, []).append(rival)
    than = ", and than ".join(named(document, names) + rest for rest, names in rivals.items())
    sizes = [
        gaps.by_how_much(own, metric)
        if metric["name"] in ("wer", P50, P95)
        else f"by {words.sizes([test['difference'] for test in own], metric)}"
        for metric in part["metrics"]
        if (own := [test for test in tests if test["metric"] == metric["name"]])
    ]
    return f"than {than}, {listed(sizes)}{few_groups_clause(tests)}."


def _sweep_sentence(document: Document, part: PartInfo, curve: Curve) -> str:
    """What a swept system gains and loses from its lowest setting to its highest."""
    low, high = curve["points"][0], curve["points"][-1]
    tests = between(document, part, curve["condition"], low["system"], high["system"])
    real = {test["metric"] for test in tests if test["better"]}
    results = {
        r["system"]: r for r in _results(document, part) if r["condition"] == curve["condition"]
    }
    moves = []
    for metric in (m for name in DECISIVE for m in part["metrics"] if m["name"] == name):
        ends = [results[point["system"]]["metrics"][metric["name"]] for point in (low, high)]
        usual = metric["name"] in (P50, CUT_OFFS) and None not in (e["value"] for e in ends)
        if usual or metric["name"] in real:
            first, last = (words.value_of(end, metric["unit"]) for end in ends)
            sure = "a real change" if metric["name"] in real else "too close to call"
            name = words.metric_name(metric["name"], part["task"])
            moves.append(f"{name} from {first} to {last} ({sure})")
    span = f"from {low['setting']:g} to {high['setting']:g} {curve['unit']}"
    if not moves:
        return f"The sweep of {curve['system']} has too few timed turns to draw."
    scope = few_groups_clause(tests) if real else ""
    return f"For {curve['system']}, going {span} takes {listed(moves)}{scope}."


def _conditions(document: Document, part: PartInfo) -> Iterator[str]:
    """What really gets worse than on clean audio."""
    for condition in part["conditions"]:
        results = [r for r in _results(document, part) if r["condition"] == condition]
        clauses, few = [], None
        for metric in (m for m in part["metrics"] if m["name"] in (P50, P95, CUT_OFFS)):
            worse = {
                r["system"]: change["difference"]
                for r in results
                if (change := r.get("changes", {}).get(metric["name"]))
                and change["p"] < ALPHA
                and change["difference"] > 0
            }
            if worse:
                name = words.metric_name(metric["name"], part["task"])
                size = words.sizes(list(worse.values()), metric)
                clauses.append(f"{name}, by {size} for {named(document, worse)}")
                few = few or next(filter(None, (r.get("only_for") for r in results)), None)
        if clauses:
            scope = f", on these recordings of {few} only" if few else ""
            yield (
                f"{words.capitalised(words.where(condition))}, there is a real rise from clean "
                f"audio in {'; in '.join(clauses)}{scope}."
            )


def _caveats(document: Document, part: PartInfo) -> Iterator[str]:
    results = _results(document, part)
    missing: dict[str, float] = {}
    for result in results:
        if rate := result["metrics"][MISSING]["value"]:
            missing[result["system"]] = max(rate, missing.get(result["system"], 0))
    if missing:
        least, most = (words.quantity(pick(missing.values())) for pick in (min, max))
        share = most if least == most and len(part["conditions"]) == 1 else f"up to {most}"
        bounded = any(r["metrics"][P95].get("at_least") for r in results)
        yield (
            f"{named(document, missing)} gave no final text within {part['live']['wait']:g} s in "
            f"{share} of the turns{', so a delay marked ≥ is only a lower bound' * bounded}."
        )
    turns = turn_totals(results)
    if turns.too_many_late:
        yield (
            f"The timings rest on only {turns.timed:,} of {counted(turns.total, 'turn')}, "
            "because earmark was itself late with the rest."
        )
