"""From a trial's answers to tables of counts, a sample at a time. No score is kept whole."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, Literal, cast, get_args

import numpy as np
from numpy.typing import NDArray

from earmark.data.sample import Sample
from earmark.data.storage.spool import Spool, Spooled
from earmark.errors import InputError, suggest
from earmark.runner import forks
from earmark.runner.ledger import Ledger
from earmark.runner.record import Answer, Failure, Trial
from earmark.stats.metric import Counts, Metric
from earmark.systems.base import Reply
from earmark.tasks.base import Details, MergeableDetails, Outcome, Score, Task
from earmark.tasks.part import Part

Missing = Literal["skip", "worst"]
Mask = NDArray[np.bool_]
Sheets = dict[tuple[str, str], "Sheet"]
_Answered = tuple[Task, "Sheet", int, Sample, list[Reply]]
"""A sample, after its index, with the replies that are to be scored on a sheet."""

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

_BATCH = 64
_BLOCK = 150_000
"""The characters of truth in a block of samples, counted once for each sheet. A block is about a
twentieth of a second's work, so that sending its scores costs little, and no process waits long."""
_BLOCKS_EACH = 2
"""The fewest blocks for which a process is worth starting."""
_MOST_PROCESSES = 16
"""More would only wait for the one that gathers their scores, and each has caches of its own."""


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

    def paste(self, start: int, block: "Sheet") -> None:
        """Copy in the sheet of the next samples, of which the first is at `start`."""
        rows = slice(start, start + len(block.asked))
        self.counts.values[rows] = block.counts.values
        self.scored[rows], self.asked[rows] = block.scored, block.asked
        self.unreferenced[rows], self.outcomes[rows] = block.unreferenced, block.outcomes
        self.from_prose[rows] = block.from_prose
        self.parsed.paste(start, block.parsed)
        for failure, indices in block.failures.items():
            self.failures[failure] += [start + index for index in indices]
        # A block cannot know which of its replies an earlier sample has paid for.
        for index in (start + np.flatnonzero(block.ledger.called)).tolist():
            if isinstance(answer := self.answers[index], tuple):
                self.ledger.add(index, answer)
        if self.details is None:
            self.details = block.details
        elif isinstance(self.details, MergeableDetails) and block.details is not None:
            self.details.merge(cast(MergeableDetails, block.details))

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

    def __init__(self, trial: Trial, missing: Missing, *, is_block: bool = False) -> None:
        """The sheets of a block share no spool, since each is pasted by itself."""
        self.done = 0
        self._trial, self._task, self._missing = trial, trial.part.task, missing
        self._tasks, shared = trial.tasks(), Spool()
        # A batch has one task, and is held in memory, which only a quicker way to score justifies.
        alike = all(task is self._task for task in self._tasks.values())
        self._batch = _BATCH if alike and type(self._task).score_many is not Task.score_many else 1
        self._sheets = {
            cell: Sheet(self._task, answers, Spool() if is_block else shared)
            for cell, answers in trial.answers.items()
        }

    def advance(self, end: int) -> None:
        """The systems take turns on a sample, so that its truth is normalised once."""
        answered = self._answered(range(self.done, end))
        while batch := list(islice(answered, self._batch)):
            self._score(batch)
        self.done = end

    def finish(self) -> Sheets:
        """Score the rest, on several cores if there is much of it and the task allows that."""
        blocks = self._blocks()
        processes = min(len(blocks) // _BLOCKS_EACH, _MOST_PROCESSES)
        if processes > 1 and (processes := min(processes, forks.available())) > 1:
            with closing(forks.in_order(self._score_block, blocks, processes)) as scored:
                for rows, sheets in zip(blocks, scored, strict=True):
                    for cell, sheet in sheets.items():
                        self._sheets[cell].paste(rows.start, sheet)
            self.done = len(self._trial.part.samples)
        self.advance(len(self._trial.part.samples))
        return self._sheets

    def _blocks(self) -> list[slice]:
        """The samples that are left, in blocks. There are none if they must be scored as one."""
        samples = self._trial.part.samples
        left = range(self.done, len(samples))
        if not left or not self._sheets or not isinstance(self._task.details(), MergeableDetails):
            return []
        some = left[:: 1 + len(left) // 100]
        length = sum(len(str(self._task.truth(samples[index]))) for index in some) / len(some)
        size = 1 + int(_BLOCK / (max(length, 50) * len(self._sheets)))
        return [slice(start, start + size) for start in left[::size]]

    def _score_block(self, rows: slice) -> Sheets:
        trial = self._trial
        part = replace(trial.part, samples=trial.part.samples[rows])
        answers = {cell: column[rows] for cell, column in trial.answers.items()}
        scorer = Scorer(Trial(part, answers, trial.systems), self._missing, is_block=True)
        scorer.advance(len(part.samples))
        for sheet in scorer._sheets.values():
            sheet.answers = ()  # The whole sheet has them already.
        return scorer._sheets

    def _answered(self, indices: range) -> Iterator[_Answered]:
        """The answers that have a truth to be scored against. The others are entered here."""
        samples = self._trial.part.samples
        columns = [(self._tasks[cell[0]], cell, sheet) for cell, sheet in self._sheets.items()]
        for index in indices:
            sample, answers, broken = samples[index], {}, None
            for _, cell, sheet in columns:
                answer = answers[cell] = sheet.answers[index]
                # Broken audio is the input's fault, so the sample is left out for every system.
                if isinstance(answer, Failure) and answer.outcome == "unreadable":
                    broken = answer
            referenced = self._task.has_truth(sample)
            for task, cell, sheet in columns:
                if (answer := answers[cell]) is None:
                    continue
                sheet.asked[index] = True
                if isinstance(answer := broken or answer, Failure):
                    self._enter_failure(task, sheet, index, sample, answer)
                    continue
                sheet.ledger.add(index, answer)
                replies = [turn.reply for turn in answer]
                if referenced:
                    yield task, sheet, index, sample, replies
                else:
                    score = task.unscored(sample, replies, _others(answers, cell))
                    self._enter_unscored(sheet, index, score)

    def _score(self, batch: Sequence[_Answered]) -> None:
        task = batch[0][0]
        scores = task.score_many([row[3] for row in batch], [row[4] for row in batch])
        for (_, sheet, index, sample, replies), score in zip(batch, scores, strict=True):
            self._enter(sheet, index, score)
            sheet.outcomes[index] = OUTCOMES.index(score.outcome)
            if sheet.details is None:
                sheet.details = task.details()
            sheet.details.add(sample, replies, score)

    def _enter_failure(
        self, task: Task, sheet: Sheet, index: int, sample: Sample, failure: Failure
    ) -> None:
        sheet.failures[failure].append(index)
        sheet.outcomes[index] = OUTCOMES.index(failure.outcome)
        counted = task.has_truth(sample) or task.live_mode
        if failure.blamed and self._missing == "worst" and counted:
            self._enter(sheet, index, task.worst(sample))

    def _enter_unscored(self, sheet: Sheet, index: int, score: Score) -> None:
        sheet.unreferenced[index] = True
        sheet.outcomes[index] = OUTCOMES.index(score.outcome)
        sheet.parsed[index] = score.parsed
        if score.counts:
            self._enter(sheet, index, score)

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
