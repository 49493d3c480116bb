"""Samples with no reference, for which the page compares the transcripts with each other."""

from functools import reduce

import numpy as np

from earmark.data.sample import Sample
from earmark.report.analysis.disagreement import differences, rivals, summed_distances
from earmark.report.analysis.part import Analysis
from earmark.stats.metric import Floats
from earmark.tasks.base import AlignedTask


def with_pivot(analysis: Analysis, condition: str, index: int) -> Sample:
    """The sample with the most central transcript as its text, so that the others align to it.

    The page never shows that text as a reference, and marks a difference in every system alike.
    """
    task, sample = analysis.task, analysis.part.samples[index]
    replies = [r[-1] for sheet in analysis.under(condition).values() if (r := sheet.replies(index))]
    if not replies or not isinstance(task, AlignedTask):
        return sample
    texts = list(map(task.transcript, replies))
    tokens = [task.words(text, sample.language) for text in texts]
    apart = [
        (edits, -len(own)) for edits, own in zip(summed_distances(tokens), tokens, strict=True)
    ]
    fields = sample.fields | {task.target: texts[apart.index(min(apart))]}
    return Sample(sample.id, (), fields, sample.file, sample.row)


def edits_between(analysis: Analysis, condition: str) -> Floats:
    """For each sample, the most edits between any two systems."""
    edits = (counts[:, 0] for counts in differences(analysis, rivals(analysis, condition)))
    return reduce(np.fmax, edits, np.zeros(len(analysis.part.samples)))
