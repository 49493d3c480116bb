"""The verdict's sentences where references are missing, and the step that supplies them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from earmark.filenames import join_command
from earmark.report.document import Disagreement, Document, PartInfo, Result
from earmark.report.result.figures import has_no_references
from earmark.report.wording import words
from earmark.text.prose import counted, listed

_NEXT = "Next, listen "
_NO_AUDIO = "This data names no recordings, "


def no_winner(document: Document, part: PartInfo, results: Sequence[Result]) -> Iterator[str]:
    """In place of the ranking, for a part with no references at all."""
    if not any(result["coverage"] for result in results):
        yield "No sample was answered."
    elif "live" in part:
        apart = f" {_how_far_apart(pairs)}" if (pairs := _pairs(document, part)) else ""
        yield f"There are no references, so there is no WER yet. The timings need none.{apart}"
    elif pairs := _pairs(document, part):
        apart = _how_far_apart(pairs)
        yield f"There are no references, so there is no WER and no winner yet. {apart}"
        yield "Agreement does not show who is right, since related models share mistakes."
    else:
        yield "There are no references, so there is no WER yet."


def coverage(document: Document, part: PartInfo) -> Iterator[str]:
    """For a part that is ranked although some samples, or all, have no reference."""
    if has_no_references(part):
        yield "There are no references, so this says nothing of which system is more accurate."
    elif part.get("unreferenced"):
        known = part["samples"] - part["unreferenced"]
        yield (
            f"Only {known:,} of the {counted(part['samples'], 'sample')} "
            f"{'has' if known == 1 else 'have'} a reference. The error rates speak for the others "
            "only if these were picked at random."
        )


def noise(document: Document, part: PartInfo) -> Iterator[str]:
    """A sentence on the condition that changes the systems' transcripts most."""
    found: dict[str, dict[str, float]] = {}
    for row in document.get("drift", ()):
        if row["part"] == part["name"] and row["rate"] is not None:
            found.setdefault(row["condition"], {})[row["system"]] = row["rate"]
    if found and has_no_references(part):
        worst = max(found, key=lambda condition: sum(found[condition].values()))
        each = [f"{words.quantity(rate)} for {system}" for system, rate in found[worst].items()]
        yield (
            f"{words.capitalised(words.where(worst))}, the share of its own words that change is "
            f"{listed(each)}."
        )


def unfilled_references(part: PartInfo, results: Sequence[Result]) -> Iterator[str]:
    """A warning if every system wrote words for most of the samples with an empty reference."""
    figures = [r["metrics"].get("invented_on_silence") for r in results if r["scored"]]
    not_silent = [f["units"] for f in figures if f and f["units"] > 1 and (f["value"] or 0) >= 0.8]
    # A suite has a name of its own, and chooses its own references.
    if part["name"] == part["task"] and figures and len(not_silent) == len(figures):
        yield (
            f"Check the {max(not_silent):,} empty references. They are scored as silence, yet "
            "every system wrote words for most. If they only lack a transcript, these figures are "
            "wrong: add --assume empty_text=missing."
        )


def next_step(document: Document) -> Iterator[str]:
    """The sentence that gives the command to go on with, if the result has one."""
    if command := document.get("next_step"):
        if all(part.get("no_audio") for part in document["parts"] if part.get("unreferenced")):
            yield (
                f"{_NO_AUDIO}so there is nothing to play. Give it a column `audio`, or score the "
                "recordings' folder. To listen in a player of your own, add --export spots.csv "
                f"to: {command}"
            )
            return
        rivals = any(row["rate"] for row in document.get("disagreement", ()))
        why = "to a few places where the systems differ" if rivals else "to a few clips"
        yield f"{_NEXT}{why}: {command}"


def add_next_step(document: Document, store: str | Path | None) -> None:
    """End the verdict with the command that reviews this run. `store` is where the run is kept."""
    if "disagreement" not in document or not any(r["coverage"] for r in document["results"]):
        return
    command = ["earmark", "review", *filter(None, [document["run"]])]
    if store is not None and Path(store) != Path(".earmark"):
        command += ["--store", str(store)]
    document["next_step"] = join_command(command)
    if store is None:
        document["next_step"] = f"{document['command']} --store .earmark && {document['next_step']}"
    kept = (line for line in document["verdict"] if not line.startswith((_NEXT, _NO_AUDIO)))
    document["verdict"] = [*kept, *next_step(document)]


def _pairs(document: Document, part: PartInfo) -> list[Disagreement]:
    rows = document.get("disagreement", ())
    return [row for row in rows if row["part"] == part["name"] and row["rate"] is not None]


def _how_far_apart(pairs: Sequence[Disagreement]) -> str:
    least, *_, most = sorted([*pairs, pairs[0]], key=lambda row: row["rate"] or 0)
    if len(pairs) > 1:
        span = " to ".join(dict.fromkeys(words.quantity(row["rate"]) for row in (least, most)))
        return f"Any two systems differ on {span} of the words."
    if not most["edits"]:
        return f"{most['a']} and {most['b']} wrote the same words."
    return f"{most['a']} and {most['b']} differ on {words.quantity(most['rate'])} of the words."
