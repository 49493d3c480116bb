"""From one system's answers to a table of counts, with a row for each sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from earmark.data.sample import Sample
from earmark.runner.record import Answer, Failure
from earmark.stats.metric import Floats
from earmark.tasks.base import Score, Task

Missing = Literal["skip", "worst"]
K = TypeVar("K")
Mask = NDArray[np.bool_]


@dataclass(slots=True)
class Sheet:
    """One system's scores under one condition."""

    answers: Sequence[Answer]
    scores: list[Score | None]
    counts: Floats
    """Zeros where a sample is not scored."""
    scored: Mask
    asked: Mask

    def outcome(self, index: int) -> str:
        answer, score = self.answers[index], self.scores[index]
        if isinstance(answer, Failure):
            return answer.outcome
        assert score is not None
        return score.outcome


def mark(
    task: Task, samples: Sequence[Sample], answers: Mapping[K, Sequence[Answer]], missing: Missing
) -> dict[K, Sheet]:
    """A sheet for each system. They take turns on a sample, so its truth is normalised once."""
    scores: list[Score | None] = []
    for sample, *given in zip(samples, *answers.values(), strict=True):
        for answer in given:
            if isinstance(answer, tuple):
                scores.append(task.score(sample, answer))
            elif answer is not None and answer.blamed and missing == "worst":
                scores.append(task.worst(sample))
            else:
                scores.append(None)
    return {
        name: _sheet(task, answers[name], scores[turn :: len(answers)])
        for turn, name in enumerate(answers)
    }


def _sheet(task: Task, answers: Sequence[Answer], scores: list[Score | None]) -> Sheet:
    width = len(task.columns)
    zeros = (0.0,) * width
    cells = chain.from_iterable(zeros if score is None else score.counts for score in scores)
    return Sheet(
        answers,
        scores,
        np.fromiter(cells, np.float64, len(scores) * width).reshape(len(scores), width),
        np.array([score is not None for score in scores], dtype=bool),
        np.array([answer is not None for answer in answers], dtype=bool),
    )
