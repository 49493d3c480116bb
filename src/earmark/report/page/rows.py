"""One sample's reference and answers, as the JSON that the page's script reads."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

from earmark.data.sample import Sample
from earmark.report.analysis.part import Analysis
from earmark.report.page.replay import add_replay
from earmark.report.page.timeline import add_timeline
from earmark.report.page.turns import LONG, packed, turns
from earmark.report.page.unreferenced import with_pivot
from earmark.report.wording import words
from earmark.runner.scoring import Sheet
from earmark.tasks.base import AlignedTask
from earmark.tasks.conversation import Conversation
from earmark.text.align import Step

_SHOWN_COLUMNS = ("speaker", "language", "first_system", "second_system")


def row(analysis: Analysis, condition: str, index: int, systems: dict[str, int]) -> dict[str, Any]:
    """One sample under one condition.

    `systems` numbers the systems, and gains any new one, so that no row repeats a long name.
    """
    part, task = analysis.part, analysis.task
    sample = part.samples[index]
    aligned = sample if task.has_truth(sample) else with_pivot(analysis, condition, index)
    sliced = (column for by in part.by for column in by.split("+"))
    columns = dict.fromkeys((*task.question_fields, *_SHOWN_COLUMNS, *sliced))
    found: dict[str, Any] = {
        "id": sample.id,
        "part": part.name,
        "condition": condition,
        "truth": _text(task.truth(sample)),
        "about": {c: _text(sample.fields[c]) for c in columns if sample.fields.get(c) is not None},
        "answers": [],
    }
    for system, sheet in analysis.under(condition).items():
        if sheet.asked[index]:
            answer = _answer(analysis, sheet, index, aligned, found)
            found["answers"].append({"system": systems.setdefault(system, len(systems)), **answer})
    if isinstance(task, AlignedTask) and "words" in found:
        _add_structure(analysis, task, condition, index, aligned, found)
    if aligned is not sample:
        found["unreferenced"] = True
        found.pop("marks", None)
    sheets = [sheet for sheet in analysis.under(condition).values() if sheet.asked[index]]
    add_replay(analysis, sheets, index, found)
    if isinstance(task, Conversation) and found["answers"]:
        add_timeline(task, sample, [sheet.replies(index) for sheet in sheets], found)
    found["spread"] = _disagreement(found["answers"])
    for answer in found["answers"]:
        answer.pop("read", None)
        if "turns" in found and "edits" in answer:
            answer["errors"] = len(edits := answer.pop("edits"))
            answer["steps"], answer["written"] = packed(edits, [t["from"] for t in found["turns"]])
    return found


def _add_structure(
    analysis: Analysis,
    task: AlignedTask,
    condition: str,
    index: int,
    sample: Sample,
    found: dict[str, Any],
) -> None:
    """The spans that matter most and, for a long recording, its turns."""
    reference = found["words"].split()
    if marks := task.highlights(sample, reference):
        found["marks"] = [(span.start, span.stop, kind) for kind, span in marks]
    if len(reference) > LONG and not any("words" in answer for answer in found["answers"]):
        replies = [
            r[-1] for sheet in analysis.under(condition).values() if (r := sheet.replies(index))
        ]
        found["turns"], found["estimated"] = turns(task, sample, reference, replies)
        found["offset"] = sample.fields.get("start") or 0
        # The turns show every word, so the texts as written would only double the page.
        found["truth"] = ""
        for answer in (answer for answer in found["answers"] if "edits" in answer):
            answer["reply"] = ""
            answer.pop("heard", None)


def _disagreement(answers: Sequence[dict[str, Any]]) -> int:
    """How many edits are not shared by all the systems, or how many other answers there are."""
    if lists := {tuple(answer["edits"]) for answer in answers if "edits" in answer}:
        edits, reordered = list(map(Counter, lists)), len(lists) > 1
        return (reduce(or_, edits) - reduce(and_, edits)).total() or int(reordered)
    return max(len({answer["read"] for answer in answers if "read" in answer}) - 1, 0)


def _answer(
    analysis: Analysis, sheet: Sheet, index: int, sample: Sample, shared: dict[str, Any]
) -> dict[str, Any]:
    task = analysis.task
    replies, outcome = sheet.replies(index), sheet.outcome(index)
    if not replies:
        return {"outcome": outcome, "reply": sheet.causes[index]}
    then = f"\n\n{task.later_reply}: "
    answer: dict[str, Any] = {"reply": then.join(reply.text for reply in replies)}
    if outcome != "ok":
        answer["outcome"] = outcome
    if replies[0].heard is not None:
        answer["heard"] = replies[0].heard
    if isinstance(task, AlignedTask):
        reference, edits = _edits(task.alignment(sample, replies))
        # The normalised reference is nearly always the same for every system.
        if shared.setdefault("words", reference) != reference:
            answer["words"] = reference
        return answer | {"edits": edits}
    # A reply may lack what the first metric needs, and have a figure in another.
    for metric in analysis.metrics if isinstance(task, Conversation) else analysis.metrics[:1]:
        if not math.isnan(
            value := float(metric.value(sheet.counts.of(metric, np.array([index])))[0])
        ):
            break
    if (read := sheet.parsed[index]) is not None and (parsed := _text(read)) != answer["reply"]:
        answer["parsed"] = parsed
    answer["read"] = None if read is None else _comparable(read)
    if math.isnan(value):
        return answer
    if metric.unit == "rate" and task.ranks:
        answer["wrong"] = value != (0 if metric.better == "lower" else 1)
    name = words.metric_name(metric.name, task.kind)
    answer["score"] = f"{name} {words.quantity(value, metric.unit)}"
    if metric.name == "accuracy" and value in (0, 1):
        answer["score"] = "right" if value else "wrong"
    return answer


def _edits(steps: Sequence[Step]) -> tuple[str, list[tuple[int, str, str]]]:
    """The reference's words, and each error as its place in them, its kind and the word written."""
    reference: list[str] = []
    edits = []
    for step in steps:
        if step.op != "equal":
            edits.append((len(reference), step.op[0], step.reply))
        if step.op != "insert":
            reference.append(step.reference)
    return " ".join(reference), edits


def _comparable(read: Any) -> str:
    """An answer without the differences of case, end mark and order that mean nothing."""
    if isinstance(read, dict):
        return "\n".join(sorted(f"{name}: {_comparable(item)}" for name, item in read.items()))
    return " ".join(_text(read).casefold().split()).strip(".!?")


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(
            f"{name}: {_text(item)}".replace("\n", "; ") for name, item in value.items()
        )
    if isinstance(value, list | tuple):
        return " · ".join(map(_text, value))
    return "" if value is None else str(value)
