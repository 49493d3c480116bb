"""The verdict's sentences on who is better, and how sure that is."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from earmark.report.analysis.entries import round_up_estimate
from earmark.report.document import Comparison, Document, MetricInfo, PartInfo, Result
from earmark.report.result.figures import (
    few_groups,
    lead,
    opponent,
    sample_count,
    shippable,
    winner,
)
from earmark.report.wording import glossary, words
from earmark.stats.intervals import Z
from earmark.tasks.transcription.live_figures import TIMINGS
from earmark.text.prose import counted, listed

_FAR_MORE = 20
"""If settling a gap needs this many times the data, the systems are called equal."""


def standings(
    metric: MetricInfo, results: Sequence[Result], tests: Sequence[Comparison], out: Collection[str]
) -> list[Result]:
    """The systems that could be shipped, best first. Losing to a control does not count."""
    scored = [r for r in results if r["rank"] is not None and r["system"] not in out]
    candidates = shippable(scored)
    names = {r["system"] for r in candidates}
    defeats = Counter(opponent(t, won) for t in tests if (won := winner(t)) in names)
    sign = 1 if metric["better"] == "lower" else -1
    return sorted(
        candidates,
        key=lambda r: (defeats[r["system"]], sign * (r["metrics"][metric["name"]]["value"] or 0)),
    )


def absent(metric: MetricInfo, results: Sequence[Result]) -> Iterator[str]:
    """Sentences on the systems that could not be ranked, and why."""
    missing = [result for result in results if result["rank"] is None]
    if unscored := [result["system"] for result in missing if not _has_answers(result)]:
        yield f"{listed(unscored)} could not be ranked, for lack of scored answers."
    if lacking := [result["system"] for result in missing if _has_answers(result)]:
        name = words.metric_name(metric["name"], results[0]["task"])
        yield f"{listed(lacking)} could not be ranked, for lack of a figure for {name}."


def unranked(metric: MetricInfo, results: Sequence[Result]) -> str:
    """The verdict when no system can be ranked."""
    if any(map(_has_answers, results)):
        name = words.metric_name(metric["name"], results[0]["task"])
        return f"No verdict: {name} {glossary.verb(metric['name'])} undefined on these samples."
    return "No sample was scored."


def _has_answers(result: Result) -> bool:
    return bool(result["scored"] or ("turns" in result and result.get("unreferenced")))


def sentence(
    metric: MetricInfo, order: Sequence[Result], tests: Sequence[Comparison], *, within_limits: bool
) -> str:
    """The headline: which system is best, or which are too close to call.

    `order` has the systems from best to worst. Under limits, it has only those within them.
    """
    leader, *others = order
    count = f"{len(order)}" + " within your limits" * within_limits
    if not others:
        return _alone(metric, leader)
    best, names = leader["system"], {r["system"] for r in order}
    tests = [t for t in tests if {t["a"], t["b"]} <= names]
    against = [t for r in others for t in tests if {t["a"], t["b"]} == {best, r["system"]}]
    if len(against) < len(others):
        return "No verdict: some systems have no answered sample in common."
    beaten = {opponent(test, winner(test)): winner(test) for test in tests if test["better"]}
    if best in beaten:
        return "No verdict: the systems answered different samples, and each loses to another."
    won = [test for test in against if test["better"]]
    tied = [test for test in against if opponent(test, best) not in beaten]
    # A system that another has beaten is in no tie, even if the leader has not beaten it.
    others_won = [
        f"{beaten[name]} is better than {name}."
        for test in against
        if not test["better"] and (name := opponent(test, best)) in beaten
    ]
    if tied:
        sentences = list(_undecided(metric, best, tied))
    elif others_won:
        sentences = [f"{best} is the only one of {count} that no other system beats."]
    else:
        return _decided(metric, best, won, count)
    if won:
        sentences.append(f"{best} is better than {listed([opponent(t, best) for t in won])}.")
    sentences += others_won
    if few := few_groups(against):
        sentences.append(f"All this holds for these recordings of {few} only.")
    return " ".join(sentences)


def _alone(metric: MetricInfo, result: Result) -> str:
    own, unit = result["metrics"][metric["name"]], metric["unit"]
    interval = "" if own["low"] is None else f" ({words.confidence(own['low'], own['high'], unit)})"
    few = f" from only {few}" if (few := result.get("only_for")) else ""
    noun = "turn" if "turns" in result and metric["name"] in TIMINGS else "sample"
    count = sample_count(result, metric["name"])
    caveat = f" That holds for this {noun} only." if count == 1 and not interval else ""
    return (
        f"{result['system']} scores {words.metric_name(metric['name'], result['task'])} "
        f"{words.value_of(own, unit)}{interval} on {counted(count, noun)}{few}.{caveat}"
    )


def _decided(metric: MetricInfo, best: str, won: Sequence[Comparison], count: str) -> str:
    test, alone = won[0], len(won) == 1
    rival = opponent(test, best)
    standing = f"better than {rival}" if alone else f"the best of {count}"
    claim = ", and the gap is real"
    if few := few_groups(won):
        claim = f" on these recordings only, as {few} cannot show that it holds for others"
    than = "" if alone else f" than that of {rival}, the runner-up"
    direction = "lower" if metric["better"] == "lower" else "higher"
    name, verb = words.metric_name(metric["name"], test["task"]), glossary.verb(metric["name"])
    return (
        f"{best} is {standing}{claim}: its {name} {verb} "
        f"{words.size(test['difference'], metric)} {direction}{than} ({_evidence(test, metric)})."
    )


def _undecided(metric: MetricInfo, best: str, tied: Sequence[Comparison]) -> Iterator[str]:
    """A sentence on the gaps that a test found too small, and one on those it could not judge."""
    for enough in dict.fromkeys(test["enough"] for test in tied):
        tests = [test for test in tied if test["enough"] == enough]
        test, gap = tests[0], _lead(metric, tests[0], named=len(tests) > 1)
        rivals = listed([best, *(opponent(t, best) for t in tests)])
        if enough:
            evidence = _evidence(test, metric)
            more = _samples_needed(test, metric, named=len(tests) > 1)
            yield f"Too close to call between {rivals}: {gap} ({evidence}).{more}"
        else:
            kind = "samples" if test["resampled"] == "sample" else "groups"
            few = words.groups(test["groups"], test["resampled"])
            claim = "this gap is real" if test["difference"] else "they are alike on others"
            rest = test["samples"] - test["groups"] if kind == "samples" else 0
            left = (
                f" Of the {test['samples']:,} scored, the test leaves out {rest:,} with nothing "
                "to count in the reference and the same score for both."
            )
            yield (
                f"Too few {kind} to judge between {rivals}: {gap} on these recordings, "
                f"but {few} cannot show that {claim}.{left if rest > 0 else ''}"
            )


def _lead(metric: MetricInfo, test: Comparison, *, named: bool) -> str:
    name = words.metric_name(metric["name"], test["task"])
    if not test["difference"] and test.get("censored"):
        return f"the {name} of both {test['a']} and {test['b']} is beyond the wait"
    if not test["difference"]:
        return f"{test['a']} and {test['b']} have the same {name}"
    lower = test["a"] if test["difference"] < 0 else test["b"]
    ahead = lower if metric["better"] == "lower" else opponent(test, lower)
    over = f" over {opponent(test, ahead)}" if named else ""
    return f"{ahead} leads by {words.size(test['difference'], metric)} of {name}{over}"


def _samples_needed(test: Comparison, metric: MetricInfo, *, named: bool) -> str:
    if not (needed := test["samples_needed"]):
        return ""
    if needed > _FAR_MORE * test["samples"]:
        ends = [abs(end) for end in (test["low"], test["high"]) if end is not None]
        bound = f", to within {words.size(max(ends), metric)}" if len(ends) == 2 else ""
        pair = f"{test['a']} and {test['b']}" if named else "them"
        return f" Treat {pair} as practically equal{bound}."
    data = f"{needed:,} samples"
    if test["resampled"] != "sample":
        groups = round_up_estimate(math.ceil(test["groups"] * needed / test["samples"]))
        data += f" from {words.groups(groups, test['resampled'])}"
    return f" About {data} would probably settle a gap of this size."


def _evidence(test: Comparison, metric: MetricInfo) -> str:
    """A test's interval, p-value and sample count, with the lead written as positive."""
    *_, low, high = lead(test, "higher")
    data = counted(test["samples"], "sample")
    if test["resampled"] != "sample":
        data += f" from {words.groups(test['groups'], test['resampled'])}"
    return f"{words.confidence(low, high, metric['unit'])}, {words.p_value(test['p'])}, {data}"


def repeat_variation(document: Document, part: PartInfo, leader: str) -> Iterator[str]:
    """Under `--repeats`: how much of the leader's narrowest gap a second run could undo."""
    place, metric = (part["name"], part["conditions"][0]), part["metrics"][0]
    results = [r for r in document["results"] if (r["part"], r["condition"]) == place]
    varied = [r["repeats"] for r in results if "repeats" in r]
    if varied and all(found["changed"] == 0 for found in varied):
        yield f"No score changed in {len(varied[0]['values'])} repeats."
        return
    rivals = {r["system"] for r in results if r.get("role") != "control"}
    gaps = [
        (abs(test["difference"]), deviation, opponent(test, leader))
        for test in document["comparisons"]
        if (test["part"], test["condition"]) == place
        and leader in (test["a"], test["b"])
        and opponent(test, leader) in rivals
        and (deviation := test.get("repeat_deviation")) is not None
    ]
    if gaps:
        gap, deviation, rival = min(gaps)
        yield (
            f"The gap between {leader} and {rival} is {words.size(gap, metric)} over "
            f"{len(varied[0]['values'])} repeats. In a single run, the models' own chance would "
            f"move it by up to {words.size(Z * deviation, metric)} either way."
        )


def baselines(metric: MetricInfo, results: Sequence[Result]) -> Iterator[str]:
    """Sentences on the systems that do no better than chance, or than the commonest answer."""
    left = list(results)
    for baseline, meaning in (
        ("chance", "chance"),
        ("majority", "always giving the commonest answer"),
    ):
        if weak := [r for r in left if r["beats"].get(baseline) is False]:
            bar = words.quantity(weak[0]["baselines"][baseline][metric["name"]], metric["unit"])
            verb = "does" if len(weak) == 1 else "do"
            names = listed([r["system"] for r in weak])
            yield f"{names} {verb} no better than {meaning} ({bar}), as far as these samples show."
            left = [r for r in left if r not in weak]
