"""How calls are made. Nothing here can change a reply."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from earmark.errors import InputError
from earmark.runner.dispatch.limits import Budget


class Progress:
    """Receives a run's progress. This base class ignores it, and the command line shows it."""

    def expect(self, system: str, samples: int) -> None:
        """The system has this many more samples to answer (fewer, when negative)."""

    def advance(self, system: str, called: bool) -> None:
        """The system is done with one sample, by a call or from the store."""

    def say(self, message: str) -> None:
        """Show a message now, without waiting for the end of the run."""


@dataclass(frozen=True, slots=True)
class Settings:
    """The flags of `earmark run` that concern calls."""

    store: str | Path = ".earmark"
    concurrency: int | None = None
    timeout: float | None = None
    budget: float | None = None
    shared_budget: Budget | None = None
    """What is left of `budget`, where a run has several stages that spend it."""
    dry_run: bool = False
    max_age: float | None = None
    """Hours after which a stored reply is asked for again. 0 asks everything afresh."""
    until_decided: bool = False
    ray: str | None = None
    """A Ray cluster's address, or `local`."""
    seed: int = 42
    missing: Literal["skip", "worst"] = "skip"
    """How failed calls are scored, so that `until_decided` agrees with the report."""
    progress: Progress = Progress()  # noqa: RUF009 (it holds no state)

    def __post_init__(self) -> None:
        for name, value in (("concurrency", self.concurrency), ("timeout", self.timeout)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name} must be above 0, not {value}.")
        for name, value in (("budget", self.budget), ("fresh", self.max_age)):
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"--{name} must be 0 or more, not {value}.")

    def with_shared_budget(self) -> Self:
        """These settings for a command with several stages, which all spend the one budget."""
        return self if self.budget is None else replace(self, shared_budget=Budget(self.budget))
