"""What a run gathered: every answer, beside its sample. Scores are made from this alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.systems.base import Reply
from earmark.systems.roles import Profile, Role
from earmark.tasks.base import Task
from earmark.tasks.part import Part


class Exchange(NamedTuple):
    """Who was asked one question, in what role, and the reply."""

    system: str
    role: Role
    reply: Reply
    id: int | None = None
    """The reply's number in the store. None where no call was made: a column, or a composite."""
    parts: tuple["Exchange", ...] = ()
    """The calls that a composite made its reply from."""

    @property
    def calls(self) -> tuple["Exchange", ...]:
        """The calls behind this reply, which are what was paid for and timed."""
        return self.parts if self.id is None else (self,)


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a sample has no reply."""

    outcome: Literal["error", "unreadable"]
    cause: str
    blamed: bool = False
    """The system under test failed, so `--missing worst` may hold it against that system."""


Answer = tuple[Exchange, ...] | Failure | None
"""An exchange for each turn. None where the run had stopped asking this system."""


@dataclass(slots=True)
class Trial:
    """The answers to one part."""

    part: Part
    answers: dict[tuple[str, str], Sequence[Answer]]
    """For each system and condition, an answer for each of the part's samples."""
    systems: dict[str, Profile]
    not_applicable: dict[str, str] = field(default_factory=dict)
    """Each system that cannot do the task, with the reason."""
    audio: dict[str, NDArray[np.bytes_]] = field(default_factory=dict)
    """For each condition, a hash of each sample's audio. Empty when no system listened."""
    sequential: bool = False
    """The run was free to stop early, so its p-values are corrected for repeated looks."""

    def tasks(self) -> dict[str, Task]:
        """The task as each system is asked it, since a system may have a prompt of its own."""
        task, prompts = self.part.task, {profile.prompt for profile in self.systems.values()}
        worded = {prompt: replace(task, prompt=prompt) if prompt else task for prompt in prompts}
        return {name: worded[profile.prompt] for name, profile in self.systems.items()}

    def expect_audio(self) -> None:
        self.audio = {c.name: np.zeros(len(self.part.samples), "S32") for c in self.part.conditions}


# It has no `repr`, because `asyncio.run` builds that of its result, which is slow for a large run.
@dataclass(slots=True, repr=False)
class Record:
    trials: list[Trial]
    calls: dict[str, Any] = field(default_factory=lambda: {"made": 0, "reused": 0})
    plan: list[dict[str, Any]] | None = None
    """In a dry run, the calls and cost that each system would take."""
    origin: dict[str, Any] = field(default_factory=dict)
    """The arguments that made the parts, so that a reopened run can find its audio again."""
