"""What the page needs of the things that it asks about: spots, drafts or suspect references."""

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from earmark.review.excerpts import Excerpt


@dataclass(frozen=True, slots=True)
class QueueProgress:
    """How far the rater has come. It names no system, so that the listening stays blind."""

    done: int
    goal: int
    count: str
    advice: str
    enough: bool
    """Whether it is time to stop."""


@dataclass(frozen=True, slots=True)
class VerdictView:
    """Sentences, of which the first is the headline, then a table and its notes."""

    sentences: list[str]
    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


class Queue(ABC):
    """One rater's items, each under a key that is safe in a URL."""

    @abstractmethod
    def __contains__(self, key: str) -> bool: ...

    @abstractmethod
    def next(self) -> str | None:
        """The item to ask about now, or None when all are done."""

    @abstractmethod
    def item(self, key: str) -> dict[str, Any]:
        """What the page shows of an item. Nothing in it tells which system wrote what."""

    @abstractmethod
    def excerpt(self, key: str) -> Excerpt | None: ...

    @abstractmethod
    def saved(self) -> dict[str, str | None]:
        """The rater's answers, the newest last. None means that they could not tell."""

    @abstractmethod
    def save(self, key: str, text: str | None) -> None: ...

    @abstractmethod
    def undo(self) -> None:
        """Take back the rater's newest answer."""

    @abstractmethod
    def standing(self) -> QueueProgress: ...

    @abstractmethod
    def verdict(self) -> VerdictView: ...


def direction(text: str) -> str:
    """The writing direction of most letters. A browser would go by the first letter alone."""
    kinds = Counter(map(unicodedata.bidirectional, text))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"
