"""The samples that the page lists: the most informative first, up to a budget of bytes."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import orjson

from earmark.data.samples import ids
from earmark.report.analysis.entries import plain_number
from earmark.report.analysis.part import Analysis
from earmark.report.document import Document
from earmark.report.page.players import Players
from earmark.report.page.replay import timing_sort_keys
from earmark.report.page.rows import row
from earmark.report.page.unreferenced import edits_between
from earmark.runner.record import Trial
from earmark.runner.scoring import Mask, Sheet
from earmark.stats.metric import Floats
from earmark.tasks.part import Part

TEXT_BUDGET = 15_000_000


@dataclass(frozen=True, slots=True)
class _Entry:
    """One sample under one condition."""

    analysis: Analysis
    condition: str
    index: int
    harm: float
    """The systems' mean number of errors or, without transcripts, the metric's shortfall."""


@dataclass(slots=True)
class SampleList:
    """The listed samples as `rows`, out of a `total` that may be larger."""

    total: int
    players: Players | None
    rows: list[dict[str, Any]] = field(default_factory=list)
    systems: dict[str, int] = field(default_factory=dict)

    @property
    def playable(self) -> int:
        return sum("audio" in row for row in self.rows)

    @property
    def live(self) -> bool:
        return any("live" in row for row in self.rows)

    def payload(self) -> dict[str, Any]:
        audio = self.players.recordings if self.players else []
        return {"systems": list(self.systems), "rows": self.rows, "audio": audio}


def gather(
    document: Document,
    analyses: Sequence[Analysis],
    with_audio: Callable[[Trial], Part | None] | None,
) -> SampleList:
    """List the samples, taking from each part and condition in turn until the budget is spent."""
    suspects: dict[tuple[str, str], list[list[int]]] = {}
    for suspect in document["suspects"]:
        spans = suspects.setdefault((suspect["part"], suspect["id"]), [])
        spans += [suspect["span"]] if "span" in suspect else []
    queues = [
        _in_listing_order(analysis, condition.name, suspects)
        for analysis in analyses
        for condition in analysis.part.conditions
    ]
    entries = (entry for turn in zip_longest(*queues) for entry in turn if entry is not None)
    total = sum(int(_asked(a, c.name).sum()) for a in analyses for c in a.part.conditions)
    samples = SampleList(total, None if with_audio is None else Players(with_audio))
    size = 0
    for entry in entries:
        found = row(entry.analysis, entry.condition, entry.index, samples.systems)
        found["harm"] = plain_number(round(entry.harm, 3))
        if entry.condition == "clean" and (found["part"], found["id"]) in suspects:
            found["suspect"] = suspects[found["part"], found["id"]]
        text = orjson.dumps(found)
        size += len(text) + 5 * text.count(b"<")
        if size > TEXT_BUDGET:
            break
        if samples.players and (
            audio := samples.players.add(entry.analysis.trial, entry.condition, entry.index)
        ):
            found["audio"] = audio
        samples.rows.append(found)
    return samples


def _in_listing_order(
    analysis: Analysis, condition: str, suspects: Container[tuple[str, str]]
) -> Iterator[_Entry]:
    """In turn: the worst sample, the one with most disagreement, and a suspect reference."""
    sheets = list(analysis.under(condition).values())
    if not sheets:
        return
    harms = np.ma.masked_invalid([_harm(analysis, sheet) for sheet in sheets])
    harm = harms.mean(axis=0).filled(0)
    disagreement = (harms.max(axis=0) - harms.min(axis=0)).filled(0)
    if (unreferenced := np.any([sheet.unreferenced for sheet in sheets], axis=0)).any():
        edits = edits_between(analysis, condition)
        harm, disagreement = (
            np.where(unreferenced, edits, harm),
            np.where(unreferenced, edits, disagreement),
        )
    part, unlisted = analysis.part, _asked(analysis, condition)
    doubted = [i for i, name in enumerate(ids(part.samples)) if (part.name, name) in suspects]
    doubted = doubted if condition == "clean" else []
    timings = timing_sort_keys(sheets) if analysis.task.live_mode else []
    orders = [map(int, np.argsort(-by, kind="stable")) for by in (harm, disagreement, *timings)]
    for index in chain.from_iterable(zip_longest(*orders, doubted)):
        if index is not None and unlisted[index]:
            unlisted[index] = False
            yield _Entry(analysis, condition, index, float(harm[index]))


def _asked(analysis: Analysis, condition: str) -> Mask:
    """The samples that any system was asked about."""
    return np.asarray(np.any([s.asked for s in analysis.under(condition).values()], axis=0))


def _harm(analysis: Analysis, sheet: Sheet) -> Floats:
    metric = analysis.metrics[0]
    if "errors" in sheet.counts.names:
        harm = sheet.counts.column("errors")
    else:
        values = metric.value(sheet.counts.of(metric))
        harm = values if metric.better == "lower" else 1 - values
    return np.where(sheet.scored, harm, np.nan)
