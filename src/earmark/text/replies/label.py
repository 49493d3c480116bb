"""Reads which label a reply gives."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from earmark.text.replies.decision import decide
from earmark.text.replies.lexicon import Lexicon

Synonyms = Mapping[str, Sequence[str]]


class LabelReader:
    """Reads replies against one set of labels, in a time that does not grow with the set."""

    def __init__(self, labels: Sequence[str], synonyms: Synonyms | None = None) -> None:
        self._labels = labels
        self._lexicon = _lexicon(phrases(labels, synonyms))

    def __call__(self, reply: str) -> str | None:
        """The one label that `reply` settles on, by its name or a synonym, or None."""
        answers = decide(reply, self._lexicon.find, self._lexicon.exactly)
        return self._labels[min(answers)] if len(answers) == 1 else None


def read_label(reply: str, labels: Sequence[str], synonyms: Synonyms | None = None) -> str | None:
    return LabelReader(labels, synonyms)(reply)


def phrases(labels: Sequence[str], synonyms: Synonyms | None) -> tuple[tuple[str, int], ...]:
    """Each label and each of its synonyms, with the label's index."""
    named = synonyms or {}
    return tuple((p, n) for n, label in enumerate(labels) for p in (label, *named.get(label, ())))


def longest_prefix(reply: str, labels: Sequence[str]) -> str | None:
    """VoicePro-Bench's reading: the longest label that the reply starts with, ignoring case."""
    text = reply.strip().casefold()
    starts = (label for label in labels if text.startswith(label.casefold()))
    return max(starts, key=len, default=None)


_lexicon = lru_cache(maxsize=256)(Lexicon)
