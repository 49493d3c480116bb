"""What a user may say about how files are read, where a file does not say it itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from earmark.data.columns.names import KNOWN
from earmark.data.readers.vendors.field_paths import FieldPaths
from earmark.errors import InputError, suggest

_CHOICES = {
    "first_word": ("id", "speech"),
    "last_rows": ("data", "totals"),
    "empty_text": ("silence", "missing"),
    "times": ("seconds", "ms"),
    "each_file": ("recording", "speaker"),
}
_LISTS = ("header", "tiers")


@dataclass(frozen=True, slots=True)
class ReadOptions:
    known: frozenset[str] = KNOWN
    """Folded headers, which help to find a table below a title or in a later sheet."""
    audio: bool = False
    """Whether audio is needed. A format with no such column takes the recordings beside it."""
    transcripts: bool = False
    """The texts are what was said, and not labels or answers."""
    conversations: bool = False
    """A sample is a whole recording, and its truth and its replies are turns."""
    as_written: bool = False
    """Transcripts keep their time stamps and speaker labels."""
    encoding: str | None = None
    """The encoding of the files that are not Unicode."""
    fields: FieldPaths = field(default_factory=FieldPaths)
    first_word: str | None = None
    """Whether the first word of each line of a plain file is an id or speech."""
    last_rows: str | None = None
    """Whether doubtful rows at the end of a table are data or totals."""
    empty_text: str | None = None
    """Whether an empty reference is silence or missing."""
    times: str | None = None
    """What to make of a conversation's times where they look like milliseconds."""
    each_file: str | None = None
    """What each file in a folder of conversations holds."""
    tiers: Sequence[str] = ()
    """The tiers of a TextGrid that are speakers."""
    header: Sequence[str] = ()
    """The columns of a table that has no header row."""
    folder: Path = field(default_factory=Path)
    """Stands in for the working folder, wherever a relative path starts from that."""

    @property
    def speech_only(self) -> bool:
        return self.transcripts and not self.as_written

    def locate(self, path: str | Path) -> Path:
        """The file or folder that a user means by a path."""
        path = Path(path)
        return self.folder / (path.expanduser() if str(path).startswith("~/") else path)

    def assuming(self, assumptions: Mapping[str, str]) -> Self:
        """A copy with the answers of `--assume`. Raises `InputError` for an unknown one."""
        for name, value in assumptions.items():
            if name not in (*_CHOICES, *_LISTS):
                raise InputError(f"--assume {name}: {suggest(name, [*_CHOICES, *_LISTS])}")
            if value not in _CHOICES.get(name, [value]):
                raise InputError(f"--assume {name}={value}: {suggest(value, _CHOICES[name])}")
        header, tiers = map(assumptions.get, _LISTS)
        return replace(
            self,
            first_word=assumptions.get("first_word"),
            last_rows=assumptions.get("last_rows"),
            empty_text=assumptions.get("empty_text"),
            times=assumptions.get("times"),
            each_file=assumptions.get("each_file"),
            tiers=[name.strip() for name in tiers.split(",")] if tiers else (),
            header=[name.strip() for name in header.split(",")] if header else (),
        )
