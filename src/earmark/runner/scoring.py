"""From a trial's answers to tables of counts, a sample at a time. No score is kept whole."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from earmark.data.sample import Sample
from earmark.data.spool import Spool, Spooled
from earmark.errors import InputError, suggest
from earmark.runner.ledger import Ledger
from earmark.runner.record import Answer, Failure, Trial
from earmark.stats.metric import Counts, Metric
from earmark.systems.base import Reply
from earmark.tasks.base import Details, Outcome, Part, Score, Task

Missing = Literal["skip", "worst"]
Mask = NDArray[np.bool_]
Sheets = dict[tuple[str, str], "Sheet"]

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Sheet:
    """One system's scores under one condition, with a row for each sample."""

    def __init__(self, task: Task, answers: Sequence[Answer], spool: Spool) -> None:
        size = len(answers)
        self.counts = Counts.zeros(task.columns, size)
        """Zeros where a sample is not scored."""
        self.scored, self.asked = np.zeros(size, bool), np.zeros(size, bool)
        self.unreferenced = np.zeros(size, bool)
        """The samples that were answered, and have no truth to be scored against."""
        self.outcomes = np.zeros(size, np.int8)
        """Places in `OUTCOMES`."""
        self.from_prose = np.full(size, -1, np.int8)
        """1 or 0, or -1 where the task does not say."""
        self.parsed = Spooled[Any](spool, size)
        self.failures: dict[Failure, list[int]] = defaultdict(list)
        self.ledger = Ledger(size)
        self.details: Details | None = None
        """None until a sample is answered."""
        self.answers = answers

    def outcome(self, index: int) -> Outcome:
        return OUTCOMES[int(self.outcomes[index])]

    def replies(self, index: int) -> list[Reply]:
        """The reply of each turn. There are none where the sample was not answered."""
        answer = None if self.outcome(index) == "unreadable" else self.answers[index]
        return [turn.reply for turn in answer] if isinstance(answer, tuple) else []

    @cached_property
    def causes(self) -> dict[int, str]:
        """The cause of each sample's failure. It is read once all the samples are scored."""
        return {index: f.cause for f, indices in self.failures.items() for index in indices}


def under(sheets: Sheets, condition: str) -> dict[str, Sheet]:
    """Each system's sheet under one condition."""
    return {system: sheet for (system, name), sheet in sheets.items() if name == condition}


def _others(answers: Mapping[tuple[str, str], Answer], own: tuple[str, str]) -> list[Reply]:
    """The last reply of each other system to the same audio."""
    return [
        answer[-1].reply
        for (system, condition), answer in answers.items()
        if system != own[0] and condition == own[1] and isinstance(answer, tuple)
    ]


def metrics_of(part: Part, sheets: Sheets) -> tuple[Metric, ...]:
    """The part's metrics, less those for which no system gives enough, unless the user chose it."""

    def is_given(metric: Metric) -> bool:
        sums = (sheet.counts.of(metric).sum(axis=0) for sheet in sheets.values())
        return any(np.isfinite(metric.value(total)) for total in sums)

    if part.task.live_mode:  # What it lacks is references or timed turns, which the report says.
        return part.metrics
    kept = (m for m in part.metrics if not m.partial or m.name == part.metric or is_given(m))
    return tuple(kept) or part.metrics


class Scorer:
    """Scores the samples in order, as far as their answers have landed."""

    def __init__(self, trial: Trial, missing: Missing) -> None:
        self.done = 0
        self._trial, self._task, self._missing, spool = trial, trial.part.task, missing, Spool()
        self._tasks = trial.tasks()
        self._sheets = {
            cell: Sheet(self._task, answers, spool) for cell, answers in trial.answers.items()
        }

    def advance(self, end: int) -> None:
        """The systems take turns on a sample, so that its truth is normalised once."""
        for index in range(self.done, end):
            answers = [sheet.answers[index] for sheet in self._sheets.values()]
            # Broken audio is the input's fault, so the sample is left out for every system.
            broken = [a for a in answers if isinstance(a, Failure) and a.outcome == "unreadable"]
            sample = self._trial.part.samples[index]
            referenced = self._task.has_truth(sample)
            for (cell, sheet), answer in zip(self._sheets.items(), answers, strict=True):
                task = self._tasks[cell[0]]
                if answer is None:
                    continue
                if referenced or broken or isinstance(answer, Failure):
                    self._mark(task, sheet, index, sample, broken[-1] if broken else answer)
                else:
                    replies = [turn.reply for turn in answer]
                    cells = dict(zip(self._sheets, answers, strict=True))
                    score = task.unscored(sample, replies, _others(cells, cell))
                    sheet.asked[index] = sheet.unreferenced[index] = True
                    sheet.outcomes[index] = OUTCOMES.index(score.outcome)
                    sheet.parsed[index] = score.parsed
                    if score.counts:
                        self._enter(sheet, index, score)
                    sheet.ledger.add(index, answer)
        self.done = end

    def finish(self) -> Sheets:
        self.advance(len(self._trial.part.samples))
        return self._sheets

    def _mark(self, task: Task, sheet: Sheet, index: int, sample: Sample, answer: Answer) -> None:
        sheet.asked[index] = True
        if isinstance(answer, Failure):
            sheet.failures[answer].append(index)
            sheet.outcomes[index] = OUTCOMES.index(answer.outcome)
            counted = task.has_truth(sample) or task.live_mode
            if answer.blamed and self._missing == "worst" and counted:
                self._enter(sheet, index, task.worst(sample))
        elif answer is not None:
            replies = [turn.reply for turn in answer]
            self._enter(sheet, index, score := task.score(sample, replies))
            sheet.outcomes[index] = OUTCOMES.index(score.outcome)
            sheet.ledger.add(index, answer)
            if sheet.details is None:
                sheet.details = task.details()
            sheet.details.add(sample, replies, score)

    def _enter(self, sheet: Sheet, index: int, score: Score) -> None:
        try:
            sheet.counts.put(index, score.counts)
        except KeyError as error:
            raise InputError(
                f"The {self._task.kind} task gave a count {error.args[0]!r}, which is not among "
                f"its `columns`. {suggest(error.args[0], self._task.columns)}"
            ) from None
        sheet.scored[index], sheet.parsed[index] = True, score.parsed
        if score.from_prose is not None:
            sheet.from_prose[index] = score.from_prose
