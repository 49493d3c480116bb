"""The verdict of a run that judged assistants."""

from collections.abc import Iterator, Sequence

from earmark.report.document import Comparison, Document, of_assistants
from earmark.report.verdict.gaps import upsets
from earmark.report.verdict.ranking import repeat_variation
from earmark.report.wording import words
from earmark.text.prose import listed


def with_assistants(document: Document, standings: Sequence[str]) -> list[str]:
    """The verdict, with the sentences on the assistants added.

    They come first, unless people's labels rank the judges. `standings` are the first judge's
    findings on which assistant is better.
    """
    more, judge = list(_sentences(of_assistants(document))), document["assistants"]["judge"]
    more += _overweight(document)
    if any(part["ranks"] for part in document["parts"]):
        return document["verdict"] + more
    repeats = {*standings, *(f"{judge}: {sentence}" for sentence in standings)}
    rest = [sentence for sentence in document["verdict"] if sentence not in repeats]
    if standings and len({result["system"] for result in document["results"]}) > 1:
        rest.insert(0, f"The assistants' figures are by the first judge, {judge}.")
    if not standings and not rest:
        return ["No verdict: no two replies to one prompt could be judged.", *more]
    return [*standings, *more, *rest] if standings else [*rest, *more]


def _sentences(view: Document) -> Iterator[str]:
    results = {result["system"]: result for result in view["results"] if not result["slice"]}
    tests = view["comparisons"]
    ranked = [result for result in results.values() if result["rank"]]
    if ranked:
        leader = max(ranked, key=lambda result: result["metrics"]["strength"]["value"] or 0)
        sliced = [test for test in tests if test["slice"] and test["metric"] == "win_rate"]
        yield from repeat_variation(view, view["parts"][0], leader["system"])
        yield from upsets(leader["system"], sliced, set())
        if absent := [name for name, result in results.items() if not result["scored"]]:
            yield f"{listed(absent)} could not be ranked, for lack of judged replies."
    for name, result in results.items():
        if silent := result.get("soundless"):
            asked = sum(result["outcomes"].values())
            yield (
                f"{name} made no sound for {silent:,} of {asked:,} prompts, "
                "and lost those to every reply that did."
            )
    waits = {name: r["metrics"]["first_sound_p50"]["value"] for name, r in results.items()}
    if best := _lowest(tests, "first_sound_p50", waits):
        others = [f"{wait:.2f} s for {n}" for n, wait in waits.items() if n != best and wait]
        yield (
            f"{best} is really the quickest to start speaking: "
            f"a median of {waits[best]:.2f} s, against {listed(others)}."
        )
    costs = {name: (cost := r.get("cost")) and cost["per_sample"] for name, r in results.items()}
    if best := _lowest(tests, "cost_per_sample", costs):
        others = [f"{words.dollars(c)} for {n}" for n, c in costs.items() if n != best and c]
        unknown = " of those with a known price" * (None in costs.values())
        yield (
            f"{best} is really the cheapest{unknown}: "
            f"{words.dollars(costs[best])} a reply, against {listed(others)}."
        )


def _overweight(document: Document) -> Iterator[str]:
    """A warning if the judge left pairs undecided, since silent replies then weigh too much."""
    own = document["assistants"]
    judged = [r for r in document["results"] if r["system"] == own["judge"] and not r["slice"]]
    undecided = any(result["outcomes"].keys() - {"ok"} for result in judged)
    if undecided and any(result.get("soundless") for result in own["results"]):
        yield (
            "The judge did not decide every pair, so the pairs that silence decided weigh more in "
            "these figures than they should."
        )


def _lowest(
    tests: Sequence[Comparison], metric: str, values: dict[str, float | None]
) -> str | None:
    """The assistant that is really lower than each other one whose figure is known."""
    winners = [t[t["better"]] for t in tests if t["better"] and t["metric"] == metric]
    rivals = sum(value is not None for value in values.values()) - 1
    return next((name for name in winners if winners.count(name) == rivals), None)
