"""Puts the verdict together from its sentences on ranking, gaps, noise and timing."""

from collections.abc import Iterator

from earmark.report.decision.criteria import Criteria
from earmark.report.decision.shortlist import contest_of, decide
from earmark.report.document import Document, PartInfo, of_means
from earmark.report.result.figures import control_systems, has_sections, lacks_references
from earmark.report.verdict import advice, conditions, gaps, live, ranking, unreferenced


def add_verdict(document: Document, criteria: Criteria) -> None:
    """Set the result's `decision` and `verdict`, from its figures."""
    contest, opening, among_equals = contest_of(document, criteria), [], []
    if contest is not None:
        decision = document["decision"] = decide(contest, criteria)
        decision["sentences"] = list(advice.sentences(contest, decision))
        if decision["criteria"]:
            opening = decision["sentences"]
        elif not contest.unreferenced:
            among_equals = list(advice.cheapest(contest, decision))
    sentences = []
    for view in (of_means(document), document):
        for part in view["parts"]:
            label = f"{part['name']}: " if has_sections(document) else ""
            sentences += [label + sentence for sentence in _sentences(view, part)]
    # A live decision already has the drawbacks of the system to ship.
    sentences = [sentence for sentence in sentences if sentence not in opening]
    document["verdict"] = [*opening, *sentences[:1], *among_equals, *sentences[1:]]
    document["verdict"] += unreferenced.next_step(document)


def _sentences(document: Document, part: PartInfo) -> Iterator[str]:
    """Who is better in one part, then what else a buyer must know."""
    metric = part["metrics"][0]
    whole: tuple[str, str, object] = (part["name"], part["conditions"][0], {})
    results = [r for r in document["results"] if (r["part"], r["condition"], r["slice"]) == whole]
    controls = control_systems(document)
    out = gaps.ruled_out(document, part)
    tests = [
        c
        for c in document["comparisons"]
        if (c["part"], c["metric"]) == (part["name"], metric["name"])
    ]
    if lacks_references(part):
        yield from unreferenced.no_winner(document, part, results)
        yield from live.sentences(document, part)
        yield from unreferenced.noise(document, part)
    elif part["ranks"] and results:
        overall = [c for c in tests if (c["part"], c["condition"], c["slice"]) == whole]
        standings = ranking.standings(metric, results, overall, out)
        if standings:
            leader = standings[0]["system"]
            rivals = live.one_per_system(document, standings)
            yield ranking.sentence(metric, rivals, overall, within_limits=bool(out))
            yield from ranking.absent(metric, results)
            yield from gaps.outside_limits(leader, metric, overall, out)
            yield from ranking.repeat_variation(document, part, leader)
            yield from gaps.upsets(leader, tests, controls | out)
            yield from gaps.new_gaps(document, part, leader)
        else:
            yield ranking.unranked(metric, results)
        yield from live.sentences(document, part)
        yield from unreferenced.coverage(document, part)
        yield from unreferenced.unfilled_references(part, results)
        yield from ranking.baselines(metric, results)
    for result in results:
        for finding in result.get("findings", ()):
            if finding.startswith("It "):
                yield result["system"] + finding.removeprefix("It")
            else:
                yield f"{result['system']}: {finding}" if len(results) > 1 else finding
    # A system that is at chance on clean audio has nothing to lose, which is not robustness.
    guessing = {r["system"] for r in results if r["beats"].get("chance") is False}
    yield from conditions.noise(document, part, guessing, controls)
    yield from conditions.collapses(document, part, controls)
    yield from conditions.cliffs(document, part, guessing)
