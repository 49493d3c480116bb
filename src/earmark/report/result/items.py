"""One row for each sample, system and condition."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from earmark.report.analysis.entries import plain_number
from earmark.report.analysis.part import Analysis
from earmark.runner.scoring import Sheet
from earmark.stats.metric import Metric
from earmark.systems.base import Reply
from earmark.systems.live.options import Mode

_ABOUT = ("heard", "model", "latency", "first_sound", "cost")
_STRUCTURED = ("segments", "events", "extra")


def items(analysis: Analysis) -> Iterator[dict[str, Any]]:
    """The rows that `--items` writes for one part, with those of each repeat in turn."""
    for asking in analysis.each:
        number = {"repeat": asking.part.repeat} if analysis.repeats else {}
        yield from (item | number for item in _items(asking))


def _items(analysis: Analysis) -> Iterator[dict[str, Any]]:
    task = analysis.task
    partial = [m for m in analysis.metrics if m.partial and m.is_ratio and not task.live_mode]
    for (system, condition), sheet in analysis.sheets.items():
        shown = {name: sheet.counts.column(name) for name in task.item_columns}
        for index, sample in enumerate(analysis.part.samples):
            if not sheet.asked[index]:
                continue
            replies = sheet.replies(index)
            item: dict[str, Any] = {
                "id": sample.id,
                "system": system,
                "part": analysis.part.name,
                "task": task.kind,
                "condition": condition,
                "outcome": sheet.outcome(index),
                "truth": task.truth(sample),
                "reply": replies[0].text if replies else None,
                "parsed": sheet.parsed[index],
            }
            scored = sheet.scored[index] and analysis.referenced[index]
            for name, column in shown.items():
                item[name] = plain_number(column[index]) if scored else None
            if partial and sheet.scored[index]:
                item |= _counted(partial, sheet, index, analysis.metrics[0].name)
            item |= _about(replies) if replies else {"cause": sheet.causes[index]}
            if task.live_mode:
                item.pop("latency", None)  # A stream's request lasts as long as its audio.
                item |= timing(sheet, index, task.live_mode)
                item["lateness"] = replies[-1].lateness if replies else None
            yield item


def timing(sheet: Sheet, index: int, mode: Mode) -> dict[str, Any]:
    """One live turn's delays and outcomes. They are None if the turn was not timed."""

    def count(name: str) -> float:
        return float(sheet.counts.column(name)[index])

    found = {
        "final_latency": count("final_latency"),
        "first_partial": None if count("missing_first_words") else count("first_partial"),
        "cut_off": bool(count("cut_offs")) if mode == "native" else None,
        "missing_final": bool(count("missing_finals")),
    }
    late = {"late": bool(count("late_turns"))}
    return (found if count("timed_turns") else dict.fromkeys(found)) | late


def _counted(metrics: Sequence[Metric], sheet: Sheet, index: int, first: str) -> dict[str, Any]:
    """Each metric's counts under `metrics`, and those of the first as `errors` and `units`.

    A metric is left out if the reply lacks what it needs.
    """
    found = {}
    for metric in metrics:
        errors, units, *_, lacking = sheet.counts.of(metric, np.array([index]))[0]
        if (errors or units) and not lacking:
            found[metric.name] = {"errors": plain_number(errors), "units": plain_number(units)}
    unknown = {"errors": None, "units": None} if any(m.name == first for m in metrics) else {}
    return {**found.get(first, unknown), "metrics": found}


def _about(replies: Sequence[Reply]) -> dict[str, Any]:
    first, *later = replies
    about: dict[str, Any] = {"later_replies": [reply.text for reply in later]} if later else {}
    about |= {name: value for name in _ABOUT if (value := getattr(first, name)) is not None}
    held = {name: value for name in _STRUCTURED if (value := getattr(first, name))}
    return about | (orjson.loads(orjson.dumps(held)) if held else {})
