"""The notes on how a run went, which a reader needs in order to trust its figures."""

import re
from collections.abc import Iterator

from earmark.report.analysis.entries import only_for
from earmark.report.analysis.part import Analysis
from earmark.report.document import Document
from earmark.report.result.live import swept
from earmark.report.wording import words
from earmark.runner.record import Record
from earmark.text.prose import counted, listed


def run_notes(document: Document) -> Iterator[str]:
    """The notes on early stopping, controls, substituted models and missing answers."""
    whole = [result for result in document["results"] if not result["slice"]]
    for part in document["parts"]:
        if part["stopped"]:
            saved = sum(part["stopped"].values())
            asked = sum(r["samples"] for r in whole if r["part"] == part["name"])
            each = listed([f"{n:,} for {name}" for name, n in part["stopped"].items()])
            yield (
                f"These figures come from a run that stopped once the ranking was settled, which "
                f"saved {saved:,} of {saved + asked:,} answers ({each}). The verdict allows for "
                "that, but a gap tends to look wider at the moment of stopping than it is."
            )
    roles = {result["system"]: result["role"] for result in whole}
    controls = [name for name, role in roles.items() if role == "control"]
    if 0 < len(controls) < len(roles):
        yield (
            "A control is given the true words or no audio, and so is left out of the verdict: "
            f"{listed(controls)}."
        )
    bases = swept(document)
    for result in whole:
        name, models = bases.get(result["system"], result["system"]), result.get("models", [])
        if len(models) > 1:
            yield f"More than one model answered for {name}: {listed(models)}."
        elif models and _names_another(name, models[0]):
            yield f"{name} was answered by {models[0]}."
    if any(fault["outcome"] == "error" for fault in document["faults"]):
        if any("missing:worst" in result["signature"] for result in whole):
            yield "Samples that a system failed to answer are scored as wholly wrong."
            if "disagreement" in document:
                yield "Those with no reference are in no error rate."
            elif any(
                r["samples"] - r["scored"] > r["outcomes"].get("unreadable", 0) for r in whole
            ):
                yield "Those that a grader or the budget left without an answer are left out."
        else:
            yield (
                "Samples without an answer are left out of that system's figures, and each pair "
                "is compared on the samples that both answered."
            )


def _names_another(system: str, model: str) -> bool:
    """Whether a plain `PROVIDER:MODEL` got some other model than itself or a snapshot of it."""
    spec = re.fullmatch(r"(?!python:)[\w-]+:([^+]+)", system)
    return spec is not None and spec[1] not in model and model not in spec[1]


def few_groups_note(analysis: Analysis) -> Iterator[str]:
    if few := only_for(analysis.grouping.within(analysis.everything)):
        verb = "is" if few.startswith("1 ") else "are"
        yield (
            f"{few} {verb} too few to judge others by, so clips were resampled one by one: "
            "the intervals and the verdict hold for these recordings only."
        )


def plan_sentence(record: Record) -> str:
    """What a dry run says in place of a verdict."""
    costs = [row["cost"] for row in record.plan or () if row["calls"]]
    price = f"about {words.dollars(sum(filter(None, costs)))}"
    if None in costs:
        price = f"{price} and an unknown sum" if any(costs) else "an unknown sum"
    return (
        f"Dry run: this would make {counted(record.calls['planned'], 'request')} for {price}, "
        f"and reuse {record.calls['reused']:,}."
    )
