"""Each system's figure across stored runs."""

from collections.abc import Iterator, Sequence

from earmark.errors import InputError
from earmark.report.document import Document, PartInfo, PastRun, Result
from earmark.report.result.evidence import Evidence, unpack

MOST_RUNS = 24
_UNSCORED = ("earmark", "metric", "test", "seed", "repeats")
"""The entries of a signature that do not change what a figure means."""


def shares_a_system(document: Document, other: Document) -> bool:
    """Whether two runs tested the same system on the same part, task and mode."""
    ours, theirs = (
        {(r["part"], r["task"], r["system"], _mode(run, r["part"])) for r in run["results"]}
        for run in (document, other)
    )
    return not ours.isdisjoint(theirs)


def _mode(run: Document, part: str) -> str | None:
    """The part's live mode, or None for a batch run. Runs of two modes share no history."""
    live = (p["live"]["mode"] for p in run["parts"] if p["name"] == part and "live" in p)
    return next(live, None)


def history(document: Document, runs: Sequence[Document]) -> Iterator[PastRun]:
    """The first metric of each part in each of `runs`, and how they differ from `document`."""
    for part in document["parts"]:
        metric, own = part["metrics"][0]["name"], _evidence(part)
        ours = _results(document, part)
        for run in (r for r in runs if _mode(r, part["name"]) == _mode(document, part["name"])):
            if ours and (results := [r for r in _results(run, part) if metric in r["metrics"]]):
                theirs = next(p for p in run["parts"] if p["name"] == part["name"])
                yield PastRun(
                    run=run["run"],
                    created=run["created"] or "",
                    part=part["name"],
                    metric=metric,
                    figures={r["system"]: r["metrics"][metric] for r in results},
                    differs=list(_differences(own, _evidence(theirs), ours[0], results[0])),
                    asked=bool(run["calls"]["made"] or not run["calls"]["reused"]),
                    complete=run["complete"],
                )


def _results(run: Document, part: PartInfo) -> list[Result]:
    place: tuple[str, str, str, object] = part["name"], part["task"], part["conditions"][0], {}
    return [
        r for r in run["results"] if (r["part"], r["task"], r["condition"], r["slice"]) == place
    ]


def _evidence(part: PartInfo) -> Evidence | None:
    try:
        return unpack(part["task"], part["evidence"])
    except InputError:  # Its task was a plug-in that has changed since.
        return None


def _differences(
    ours: Evidence | None, theirs: Evidence | None, own: Result, other: Result
) -> Iterator[str]:
    if ours is None or theirs is None or _scoring(own) != _scoring(other):
        yield "scoring"
    if ours is None or theirs is None:
        return
    if set(ours.ids) != set(theirs.ids):
        yield "samples"
    condition = own["condition"]
    for what, a, b in (
        ("references", ours.truths, theirs.truths),
        ("audio", ours.audio.get(condition, ()), theirs.audio.get(condition, ())),
    ):
        known: dict[str, object] = dict(zip(ours.ids, a, strict=False))
        if any(
            x and known.get(name) not in (x, None, "")
            for name, x in zip(theirs.ids, b, strict=False)
        ):
            yield what


def _scoring(result: Result) -> set[str]:
    entries = result["signature"].split("|")
    return {entry for entry in entries if entry.partition(":")[0] not in _UNSCORED}
