"""From answers to a result like that of any run."""

from collections.abc import Iterator, Mapping
from itertools import combinations, compress

import numpy as np

from earmark.report.document import SCHEMA, Document, Listening
from earmark.review.spots import verdict
from earmark.review.spots.answers import CANNOT_TELL
from earmark.review.spots.draw import VERSION, Draw
from earmark.review.spots.estimate import Finding, GapEstimator, at_risk
from earmark.runner.grouping import Grouping
from earmark.text.prose import counted, listed
from earmark.version import __version__

Truths = Mapping[int, Mapping[str, str]]
"""By turn in the draw, what each rater says was said."""


def result(run: Document, draw: Draw, truths: Truths, grouping: Grouping, command: str) -> Document:
    """The result of a review, with `comparisons` and `review` and no `results`.

    Raters who answer the same spot share its weight, so each spot counts once.
    """
    spots = draw.spots
    judged = {
        turn: [spots.judge(int(draw.order.units[turn]), truth) for truth in told]
        for turn, own in truths.items()
        if (told := [truth for truth in own.values() if truth != CANNOT_TELL])
    }
    findings = {
        turn: Finding(np.mean([g for g, _ in own], axis=0), sum(n for _, n in own) / len(own))
        for turn, own in judged.items()
    }
    reached = max(truths, default=-1) + 1
    gaps = GapEstimator(draw, findings, reached, grouping).gaps()
    tests = [gap.comparison for gap in gaps]
    risky = at_risk(draw, findings, reached, grouping, gaps)
    best = verdict.shortlist(list(compress(spots.systems, map(np.any, spots.answered.T))), tests)
    advice = verdict.advice(best, tests, reached, len(spots), len(findings))
    settings = {"earmark": __version__, "task": spots.task.kind, "metric": "wer"}
    settings |= spots.task.signature() | {"test": f"spots/{VERSION}", "seed": str(draw.seed)}
    review = Listening(
        spots=len(spots),
        answered=len(findings),
        cannot_tell=len(truths) - len(findings),
        skipped=reached - len(truths),
        raters=sorted({rater for own in truths.values() for rater in own}),
        seed=draw.seed,
        words=round(max((gap.words for gap in gaps), default=float(spots.words.sum()))),
        referenced=int(spots.referenced.sum()),
        shortlist=best,
        stop=advice.stop,
        next_look=advice.next_look,
        signature="|".join(f"{name}:{value}" for name, value in settings.items()),
    )
    agreed = [
        np.array_equal(a[0], b[0]) for own in judged.values() for a, b in combinations(own, 2)
    ]
    return Document(
        schema=SCHEMA,
        run=run["run"],
        version=__version__,
        title=run.get("title", "Voice models compared"),
        created=run["created"],
        command=command,
        complete=True,
        verdict=[*verdict.sentences(best, tests, risky, grouping.column), advice.sentence],
        notes=list(_notes(draw, review, agreed, any(test["enough"] for test in tests))),
        calls={"made": 0, "reused": 0},
        results=[],
        comparisons=tests,
        robustness=[],
        attributions=[],
        suspects=[],
        faults=[],
        parts=[],
        review=review,
    )


def _notes(draw: Draw, review: Listening, agreed: list[bool], bounded: bool) -> Iterator[str]:
    spots = draw.spots
    yield (
        f"The recordings hold about {counted(review['words'], 'word')} in all. Spots cannot give "
        "a system's own WER, since they miss the errors that all the systems share."
    )
    if bounded and 0 < review["answered"] == review["spots"]:
        yield (
            "Every spot is answered, so more listening will not narrow the interval. It still "
            "allows for stray mistakes in the answers, and for the luck of the spots themselves: "
            "equal systems would not win exactly half of them each."
        )
    if spots.task.live_mode:
        yield "This is about the words alone. The run's own report has the delays and cut-offs."
    if spots.ignores_references:
        yield "Every sample has a reference. These gaps set them aside, and rest on the answers."
    if review["referenced"]:
        yield f"The gaps include {counted(review['referenced'], 'sample')} with a reference."
    if len(spots.trial.part.conditions) > 1:
        yield f"The spots are from the condition {spots.condition} alone."
    if missing := review["cannot_tell"] + review["skipped"]:
        like = ", and taken to be like the rest" if review["answered"] else ""
        yield (
            f"Left out{like}: {counted(missing, 'spot')}, of which "
            f"{review['cannot_tell']:,} could not be told and {review['skipped']:,} had no answer."
        )
    if agreed:
        yield (
            "Where two raters answered the same spot, their answers scored the systems alike in "
            f"{sum(agreed):,} of {counted(len(agreed), 'case')}. Wrong answers make a gap look "
            "smaller than it is."
        )
    lacking = zip(spots.systems, (~spots.answered).sum(axis=0), strict=True)
    if failed := [f"{count:,} for {system}" for system, count in lacking if count]:
        yield (
            f"Some samples have no reply: {listed(failed)}. "
            "Each pair is compared on the samples that both answered."
        )
