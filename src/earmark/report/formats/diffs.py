"""The transcripts with the most errors, as aligned diffs in plain text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from earmark.report.analysis.part import Analysis
from earmark.tasks.base import AlignedTask
from earmark.text.align import Step

_CONTEXT = 4
_LONGEST = 400


def worst_lines(analysis: Analysis, most: int = 5) -> Iterator[tuple[str, list[str]]]:
    """For each system, a title and its worst samples in the first condition."""
    task = analysis.task
    if not isinstance(task, AlignedTask):
        return
    for system, sheet in analysis.under(analysis.part.conditions[0].name).items():
        errors = sheet.counts.column("errors")
        lines = []
        for index in np.argsort(-errors, kind="stable")[:most].tolist():
            sample, replies = analysis.part.samples[index], sheet.replies(index)
            if errors[index] and replies:
                lines.append(f"{sample.id}: {diff(task.alignment(sample, replies))}")
        if lines:
            yield f"Most errors: {system}, as [reference → reply]", lines


def diff(steps: Sequence[Step]) -> str:
    """An alignment on one line, with each error as `[reference → hypothesis]`."""
    pieces = []
    for same, run in groupby(steps, key=lambda step: step.op == "equal"):
        reference, hypothesis = (
            [w for w in side if w]
            for side in zip(*((s.reference, s.reply) for s in run), strict=True)
        )
        if not same:
            pieces.append(f"[{' '.join(reference) or '∅'} → {' '.join(hypothesis) or '∅'}]")
        elif len(reference) > 2 * _CONTEXT + 1:
            pieces += [*reference[:_CONTEXT], "…", *reference[-_CONTEXT:]]
        else:
            pieces += reference
    text = " ".join(pieces)
    return text if len(text) <= _LONGEST else text[:_LONGEST] + " …"
