"""From scored answers to a stored report. `score` needs no more, and so loads no runner."""

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from earmark.api.options import DecisionOptions
from earmark.report.analysis.part import Analysis
from earmark.report.decision.criteria import Criteria
from earmark.report.report import Report
from earmark.report.result.build import build
from earmark.report.verdict.unreferenced import add_next_step
from earmark.runner.record import Record
from earmark.tasks.part import Part


def with_criteria(
    parts: Sequence[Part], systems: Iterable[str], options: DecisionOptions
) -> tuple[list[Part], dict[str, Any]]:
    """The parts, ranked by the user's metric, and what the run's `origin` keeps of the options."""
    criteria = Criteria().updated(options)
    criteria.check_parts(parts, list(systems))
    wishes = {"criteria": criteria.given(), "title": options.get("title")}
    return criteria.ranking(parts), {name: value for name, value in wishes.items() if value}


def conclude(
    record: Record, analyses: Sequence[Analysis], command: str, store: str | Path | None
) -> Report:
    """The report of a scored run. With a store, the run is kept there and gets an id."""
    document = build(record, analyses, command)
    report = Report(document, lambda: analyses)
    if store is not None:
        now = datetime.now(UTC)
        document["run"] = f"{now:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
        document["created"] = created = now.isoformat(timespec="seconds")
        record.origin["folder"] = str(Path.cwd())
    add_next_step(document, store)
    if store is not None:
        from earmark.runner import runs
        from earmark.runner.store import Store, StoredRun

        with Store(store) as opened:
            run = StoredRun(report.run, created, command, report.verdict)
            runs.save(opened, run, report.to_json().encode(), record)
    return report
