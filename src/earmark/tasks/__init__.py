"""The kinds of question, a module each. These names are all that a plug-in needs to add one."""

from earmark.data.sample import Sample
from earmark.stats.metric import Metric, quantile, ratio
from earmark.tasks.base import Details, Score, Table, Task
from earmark.tasks.outcomes import outcome_of
from earmark.tasks.prompts import render, request
from earmark.text.replies.outcome import visible

__all__ = [
    "Details",
    "Metric",
    "Sample",
    "Score",
    "Table",
    "Task",
    "outcome_of",
    "quantile",
    "ratio",
    "render",
    "request",
    "visible",
]
