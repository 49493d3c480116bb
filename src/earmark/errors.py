"""The errors that earmark raises on purpose. Each message is written for the user."""

from collections.abc import Iterable

from earmark.filenames import escape_bytes


class EarmarkError(Exception):
    """Something the user can mend. The command line prints it without a traceback."""

    def __str__(self) -> str:
        return escape_bytes(super().__str__())


class InputError(EarmarkError, ValueError):
    """Wrong usage or input. The message names the file, the row and the cause."""


class ColumnError(InputError):
    """A file's column cannot be found or chosen, and the message advises a flag for it.

    `without_flags` is the message for a command that has no such flag, so the file must change.
    """

    def __init__(self, message: str, without_flags: str = "") -> None:
        super().__init__(message)
        self.without_flags = without_flags or message


class NothingToReviewError(InputError):
    """A run has no spots, or no drafts. It may still have the other."""


class UnreadableAudioError(EarmarkError):
    """A clip is missing or broken. Its sample is left out for every system."""


class EmptyClipError(UnreadableAudioError):
    """A clip is an intact audio file with no samples in it."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown X": the nearest known name, or else all of them."""
    from difflib import get_close_matches

    names = list(known)
    if near := get_close_matches(word.casefold(), names, n=1, cutoff=0.7):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from: {', '.join(names)}."
